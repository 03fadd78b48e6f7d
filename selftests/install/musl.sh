#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The full command compiles and links against musl. Debian has no elfutils for musl, so
# it is linked with those for glibc, and is not run.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

the_full_command_needs_nothing_that_musl_lacks() {
	mkdir include lib
	for name in elfutils dwarf.h gelf.h libelf.h zconf.h zlib.h; do
		ln -s "/usr/include/$name" include
	done
	for name in dw elf z; do
		ln -s "$(gcc "-print-file-name=lib$name.so")" lib
	done
	make -s -C "$TOP" -j"$(nproc)" BUILD="$PWD/build" CC=musl-gcc CFLAGS=-O0 \
		CPPFLAGS="-idirafter $PWD/include" LDFLAGS="-L$PWD/lib -Wl,--allow-shlib-undefined" \
		"$PWD/build/varwatch"
	nm -Du build/varwatch >needed
	assert_grep ' dwfl_begin' needed
	# Since 1.2.5, <string.h> does not declare basename().
	assert_no_grep '@GLIBC|basename' needed
}

run_tests the_full_command_needs_nothing_that_musl_lacks
