#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The spool, --exec and the size of a capture, with the small recorder and real triggers.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

RECORDER=$BUILD/musl/varwatch

# record_flapping OPTION...
record_flapping() {
	start "$RECORDER" watch -w 's32@seven == 7' --repeat -i 20ms --holdoff 200ms "$@"
}

has_file() {
	[ -e "$1" ]
}

has_match() {
	# shellcheck disable=SC2086
	has_file $1
}

a_flapping_watch_on_a_full_disk_keeps_its_first_trigger_and_a_crash() {
	mkdir disk
	mount -t tmpfs -o size=96k none disk
	trap 'umount -l disk' EXIT
	cp "$SUBJECT" flapper
	SUBJECT=./flapper start_subject cue
	record_flapping --spool disk/spool --format brief --name flapper
	wait_for has_lines 2 Trigger "$OUT"
	kill -SEGV "$subject"
	wait_for has_match 'disk/spool/*-crash-*'
	SUBJECT=./flapper start_subject cue
	wait_for has_lines $(($(wc -l <"$OUT") + 30)) Trigger "$OUT"
	kill "$started"
	await_end
	assert_status 0
	assert_no_grep 'cannot save' "$ERR"
	grep Trigger "$OUT" >triggers
	for line in "$(head -n 1 triggers)" "$(grep Crash "$OUT")" "$(tail -n 1 triggers)"; do
		run varwatch report --json "${line##*; see }"
		assert_status 0
		assert_eq "$(jq -s 'map(select(.tasks)) | length' "$OUT")" 1
		assert_no_grep 'damaged|not closed' "$ERR"
	done
}

four_commands_run_at_once_and_each_incident_gets_one() {
	start_subject cue
	exec 5>gate
	flock 5
	echo 's32@seven == 7' >conditions
	# shellcheck disable=SC2016
	start "$RECORDER" watch -f conditions -i 20ms --repeat --holdoff 1s --json -o capture \
		--exec 'echo "ran $VARWATCH_PID $VARWATCH_CAPTURE"; exec flock -s 0 <gate' \
		-p "$subject" 5>&-
	wait_for has_lines 6 '"trigger"' "$OUT"
	# From here on, only the end of a command wakes the recorder.
	echo 's32@seven == 8' >conditions
	kill -USR1 "$started"
	await_message 'read the watch file again'
	wait_for has_lines 4 ^ran "$ERR"
	assert_eq "$(grep -c ^ran "$ERR")" 4
	flock -u 5
	wait_for has_lines "$(grep -c '"trigger"' "$OUT")" "^ran $subject capture$" "$ERR"
}

triggers_take_under_a_third_of_their_size() {
	start_subject cue
	record_flapping -n 32 -q -o capture -p "$subject"
	await_end
	"$BUILD/selftests/field/sizes" capture >totals
	read -r count plain stored <totals
	assert_eq "$count" 32
	test $((stored * 3)) -le "$plain"
}

run_tests a_flapping_watch_on_a_full_disk_keeps_its_first_trigger_and_a_crash \
	four_commands_run_at_once_and_each_incident_gets_one \
	triggers_take_under_a_third_of_their_size
