#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Raw variables are watched with no debug information, on every processor.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

symbols_offsets_pointers_bit_fields_and_thread_locals_fire() {
	start_faults "$NAMES/faults"
	cat >watches <<-END
		s32@depth > 150
		f32@gain > 1.1
		s32@ports+4{port} != 0
		u32@active->0{head} - u32@active->4{tail} >= 900
		s32[12..19]@status{level} < -99
		s32@errors > 0
	END
	start_watching -f watches -p "$pid"
	assert_no_grep trigger events
	kill -USR1 "$pid"
	wait_for fired depth 151
	wait_for fired gain 1.75
	wait_for fired port 9
	wait_for fired 'head - tail' 900
	wait_for fired level -100
	wait_for fired errors 5
	assert_grep "\"name\": ?\"errors\"[^[]*\"tid\": ?$(sed -n 's/^worker //p' log)[,}]" events
}

a_pointer_is_followed_as_it_moves() {
	follows_the_pointer 's32@connection->4'
}

run_tests symbols_offsets_pointers_bit_fields_and_thread_locals_fire \
	a_pointer_is_followed_as_it_moves
