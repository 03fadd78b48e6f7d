/* SPDX-License-Identifier: GPL-2.0 */
/* Added to the linker's own script for the small recorder. musl never unwinds a stack. */
SECTIONS
{
	/DISCARD/ : { *(.eh_frame) *(.comment) }
}
INSERT AFTER .text;
