#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/series/compile.sh [--oldest]
#
# Each prefix of the series compiles, clean under W=1 and sparse. With --oldest,
# the whole series does, on the oldest releases that Debian has.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# compiles KERNEL ARCH PATCHES OPTIONS
compiles() {
	check "$1 $2 compiles after patch $3 with options $4" "$TOP/tools/series/compile" "$@"
}

if [ "${1:-}" = --oldest ]; then
	compiles 6.1-oldest x86_64 3 on
	compiles 6.12-oldest x86_64 3 on
	finish
fi

compiles 6.12 x86_64 1 off
compiles 6.12 x86_64 2 off
compiles 6.12 x86_64 2 on
compiles 6.12 x86_64 3 off
compiles 6.12 x86_64 3 core
compiles 6.12 x86_64 3 on
compiles 6.1 arm 1 off
compiles 6.1 arm 2 on
compiles 6.1 arm 3 off
compiles 6.1 arm 3 on
compiles 6.12 ppc 3 on
finish
