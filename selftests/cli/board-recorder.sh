#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The command on any board: raw conditions, and only BusyBox beside it.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=${RECORDER_DIR:-$BUILD}:$PATH

a_program_is_armed_and_untraced_at_main() {
	run varwatch watch -w 's32@depth > 150' --json -- "$SUBJECT" inspect ramp
	assert_status 0
	assert_grep '^watched: 1' "$ERR"
	assert_grep '^TracerPid:.0$' "$ERR"
	assert_eq "$(grep -c '"event":"trigger"' "$OUT")" 1
	assert_grep '"value":160' "$OUT"
	tail -n 1 "$OUT" | grep '"event":"summary".*"triggers":1,'
}

a_running_process_is_captured_and_left_running() {
	start_subject cue
	run varwatch watch -w 's32@seven == 7' -n 1 -q -o capture -p "$subject"
	assert_status 0
	assert_eq "$(cat "$OUT")" ""
	assert_grep 'seven == 7' capture
	kill -0 "$subject"
}

a_snapshot_shows_the_target_asleep() {
	start_subject cue
	wait_for grep -q '^State:.S' "/proc/$subject/status"
	run varwatch snapshot --json -p "$subject"
	assert_status 0
	assert_grep "\"tid\":$subject,\"comm\":\"subject\",\"state\":\"sleeping\"" "$OUT"
}

each_thread_starts_and_exits() {
	run varwatch threads --json -- "$SUBJECT" threads fail
	assert_status 0
	assert_eq "$(grep -c '"event":"thread_start"' "$OUT")" 3
	assert_eq "$(grep -c '"event":"thread_exit"' "$OUT")" 3
	assert_grep '"exit_code":3' "$OUT"
}

the_peak_of_an_exited_thread_is_reported() {
	run varwatch stacks --json -- "$SUBJECT" deep
	assert_status 0
	assert_grep '"comm":"diver".*"peak_bytes":10[2-9][0-9]{3},' "$OUT"
}

run_tests \
	a_program_is_armed_and_untraced_at_main \
	a_running_process_is_captured_and_left_running \
	a_snapshot_shows_the_target_asleep \
	each_thread_starts_and_exits \
	the_peak_of_an_exited_thread_is_reported
