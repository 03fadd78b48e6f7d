/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Added to the linker's own script for the small recorder. musl never unwinds a stack, and
 * its functions need not be padded to 16 bytes.
 */
SECTIONS
{
	/DISCARD/ : { *(.eh_frame) *(.comment) }
	.libc : SUBALIGN(4) { *libc.a:*(.text .text.*) }
}
INSERT AFTER .text;
