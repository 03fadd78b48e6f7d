#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The examples, and programs written for watch.h. Their reports are in
# /proc/varwatch among those of earlier tests, so each is found by its pid.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# reports PID: print the line with the name and the value, of each report of that process.
reports() {
	awk -v pid="$1" '/^    condition: / && $NF == pid { print previous } { previous = $0 }' \
		/proc/varwatch
}

has_report() {
	reports "$1" | grep -Eq "^  name: $2\$"
}

# triggers PID: print the count in the row of that process's watch.
triggers() {
	awk -v pid="$1" '/^$/ { exit } $2 == pid { print $10 }' /proc/varwatch
}

has_fired() {
	count=$(triggers "$1")
	[ "${count:-0}" -ge "$2" ]
}

one_watch_h_program_cancels_and_the_other_goes_on() {
	spawn "$PROGRAMS/legacy" second
	second=$!
	start "$PROGRAMS/legacy" first
	wait_for has_fired "$started" 1
	wait_for has_fired "$second" 1
	kill -USR1 "$started"
	await_message cancelled
	assert_eq "$(triggers "$started")" ""
	wait_for has_fired "$second" $(($(triggers "$second") + 1))
	wait_for has_report "$second" 'second, threshold: -150, value: -200'
}

# Four reports are kept for a process.
repeats_do_not_push_out_the_first_report() {
	start "$PROGRAMS/legacy" stuck
	wait_for has_report "$started" 'stuck, threshold: -150, value: -200'
	kill -USR2 "$started"
	wait_for has_report "$started" 'stuck, threshold: -150, value: -300'
	wait_for has_fired "$started" $(($(triggers "$started") + 4))
	assert_eq "$(reports "$started" | sed 's/.* //' | uniq | xargs)" "-200 -300"
}

# run_example NAME: to its end, as $started.
run_example() {
	start "$BUILD/examples/$1"
	await_end
	assert_status 0
}

the_examples_catch_their_variables() {
	run_example prctl
	wait_for has_report "$started" 'depth, threshold: 150, value: (1[5-9][0-9]|200)'
	run_example variable-monitor
	wait_for has_report "$started" 'temp, threshold: 150, value: 1(5[1-9]|60)'
	run_example library
	assert_grep '^depth reached [1-9][0-9]{2,}$' "$OUT"
}

run_tests \
	one_watch_h_program_cancels_and_the_other_goes_on \
	repeats_do_not_push_out_the_first_report \
	the_examples_catch_their_variables
