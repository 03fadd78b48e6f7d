#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The real gdb gets the signal of a stack limit.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

gdb_stops_at_the_limit_and_shows_the_recursion() {
	run gdb -batch -nx -iex 'set auto-solib-add off' -ex 'set startup-with-shell off' -ex run \
		-ex 'sharedlibrary libc' -ex backtrace \
		--args "$BUILD/selftests/kernel/booted" --role recursion
	assert_grep 'received signal SIGTRAP' "$OUT"
	# The eighth frame of 32 KiB reaches 256 KiB.
	assert_eq "$(grep -Ec '^#.* recurse \(' "$OUT")" 8
}

run_tests gdb_stops_at_the_limit_and_shows_the_recursion
