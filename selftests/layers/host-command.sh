#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The command's objects call only downwards, in the full build and in the small recorder.

# shellcheck source=selftests/layers/lib.sh
. "$(dirname "$0")/lib.sh"

# no_layer_calls_a_higher_one BUILD PREFIX: that build lacks the files named PREFIX*.
no_layer_calls_a_higher_one() {
	find "$TOP/tools/cli" -name '*.c' ! -name "$2*" -printf '%P\n' | sed 's/\.c$/.o/' >objects
	(
		cd "$1/tools/cli"
		xargs ls <"$OLDPWD/objects" >"$OUT"
		# shellcheck disable=SC2046
		print_calls $(cat "$OUT")
	) >calls
	assert_grep '^format/view.o unwind/[a-z_]*.o unwind_event$' calls
	assert_layers calls cmd run "resolve format" "syntax analysis" unwind record program base
}

check "no layer of the command calls a higher one" no_layer_calls_a_higher_one "$BUILD" nodwarf
check "no layer of the small recorder does" no_layer_calls_a_higher_one "$BUILD/musl" dwarf_
finish
