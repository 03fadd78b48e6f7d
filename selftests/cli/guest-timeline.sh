#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# --before and --after, as the command has them.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

ALLOWED=/proc/sys/kernel/varwatch/unprivileged_timeline
# Milliseconds from the event
# shellcheck disable=SC2016
SINCE='def since($event): (tonumber - ($event.time_ns | tonumber)) / 1e6 | floor; . as $event'

a_snapshot_first_records_for_that_long() {
	start_subject cue
	run varwatch snapshot --before 300ms --json -p "$subject"
	assert_status 0
	assert_eq "$(events snapshot "$SINCE | .timeline.start_ns | since(\$event)")" -300
	assert_eq "$(events snapshot "[.timeline.spans[] | select(.tid == $subject).state] | last")" \
		sleeping
}

there_is_no_timeline_unless_it_is_asked_for() {
	start_subject cue
	run varwatch watch -w 'seven == 7' -n 1 --json -p "$subject"
	assert_eq "$(events trigger 'has("timeline")')" false
}

the_history_and_the_timeline_go_on_after_the_trigger() {
	start_subject cue
	run "$BUILD/musl/varwatch" watch -w 's32@seven == 7' -n 1 --before 100ms --after 400ms -q \
		-o capture -p "$subject"
	assert_status 0
	run varwatch report --json capture
	assert_eq "$(events trigger "$SINCE | [.timeline.end_ns, .watches[0].history[-1].time_ns] |
		map(since(\$event) >= 350)")" '[true,true]'
	assert_eq "$(events summary '[.triggers, .lost_triggers]')" '[1,0]'
	run varwatch report capture
	assert_grep '^    afterwards: still 7 after [0-9]+ ms$' "$OUT"
}

a_trigger_that_waits_is_not_lost_when_its_program_exits() {
	run varwatch watch -w 'depth > 150' --before 1s --after 60s --json -- "$SUBJECT" ramp
	assert_status 0
	assert_eq "$(jq -rs 'map(.event) | join(" ")' "$OUT")" "trigger watch_state summary"
	assert_eq "$(events trigger '[.watches[0].condition, has("timeline")]')" '["depth > 150",true]'
}

nor_when_the_command_is_ended() {
	start_subject cue
	start varwatch watch -w 'seven == 7' --after 60s --json -p "$subject"
	wait_for grep -Eq "^seven .* 1 *$" /proc/varwatch
	kill "$started"
	await_end
	assert_eq "$(events trigger .pid) $(events summary .lost_triggers)" "$subject 0"
}

more_triggers_than_can_wait_are_all_delivered() {
	start_subject cue
	run varwatch watch -w 'seven == 7' --repeat --holdoff 10ms --history 0 --after 60s -n 20 -d 5s \
		--json -p "$subject"
	assert_eq "$(events trigger 1 | wc -w)" "$(events summary '.triggers - .lost_triggers')"
	assert_eq "$(events trigger 1 | wc -w)" 20
}

a_user_is_told_what_root_must_allow() {
	cp "$BUILD/varwatch" "$SUBJECT" .
	chmod 755 . ..
	refuses 1 "needs root, or $ALLOWED set to 1" \
		as_nobody ./varwatch watch -w 'depth > 150' --before 1s -- ./subject ramp
}

a_window_has_limits() {
	refuses 2 "--before '61s': expected a time from 1ns to 60s" \
		varwatch watch -w 'depth > 1' --before 61s -p 1
	refuses 2 "--after '0': expected" varwatch watch -w 'depth > 1' --after 0 -p 1
}

run_tests a_snapshot_first_records_for_that_long there_is_no_timeline_unless_it_is_asked_for \
	the_history_and_the_timeline_go_on_after_the_trigger \
	a_trigger_that_waits_is_not_lost_when_its_program_exits nor_when_the_command_is_ended \
	more_triggers_than_can_wait_are_all_delivered a_user_is_told_what_root_must_allow \
	a_window_has_limits
