#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A whole service on any board: its children, its daemon, its crashes and its watch file.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

PATH=${RECORDER_DIR:-$BUILD}:$PATH
FAMILY=$PROGRAMS/family
LEVEL='s32@level > 100'

count() {
	grep -c "^{\"event\":\"$1\"" "$OUT" || true
}

# await_cue NAME FILE: and set $pid to the process that waits there.
await_cue() {
	wait_for grep -q "^$1 is " "$2"
	pid=$(tid_of "$1" "$2")
}

stop_recorder() {
	kill -TERM "$started"
	await_end
	assert_status 0
}

children_have_their_watches_at_their_first_instruction() {
	run varwatch watch -w "$LEVEL" --json --children -- \
		"$FAMILY" [ inspect [ inspect raise ] wait ] [ exec inspect raise ] system true wait
	assert_status 0
	assert_eq "$(grep -c ' has 1 watches' "$ERR")" 3
	assert_eq "$(count trigger)" 2
}

the_command_ends_with_the_last_child() {
	start varwatch watch -w "$LEVEL" --json --children --error-exitcode 7 -- \
		sh -c "$FAMILY cue orphan raise &"
	await_cue orphan "$ERR"
	kill -USR1 "$pid"
	await_end
	assert_status 7
	assert_grep "^\{\"event\":\"trigger\"[^[]*\"pid\":$pid," "$OUT"
}

children_that_all_lack_the_variable_are_an_error() {
	refuses 2 'nothing was watched' varwatch watch -w 's32@levle > 1' --children -- \
		"$FAMILY" [ ] [ exec ] wait
	assert_eq "$(grep -c 'passing over' "$ERR")" 1
}

a_daemon_is_followed() {
	start varwatch watch -w "$LEVEL" --json -- "$FAMILY" daemon daemon cue daemon raise
	await_cue daemon "$ERR"
	await_message "watching 1 variable in process $pid"
	kill -USR1 "$pid"
	await_end
	assert_status 0
	assert_eq "$(count trigger)" 1
	assert_no_grep 'add --children' "$ERR"
}

unwatched_children_are_mentioned_once() {
	run varwatch watch -w "$LEVEL" --json --error-exitcode 7 -- \
		"$FAMILY" system true [ raise ] [ raise ] wait
	assert_status 0
	assert_eq "$(grep -c 'add --children' "$ERR") $(count trigger)" '1 0'
}

shared_memory_fires_once() {
	run varwatch watch -w 's32@common->0 > 100' --holdoff 1min --json --children -- \
		"$FAMILY" share [ [ raise-common settle ] wait settle ] wait settle [ settle ] wait
	assert_eq "$(count trigger)" 1
	assert_grep '"event":"summary".*"triggers":1,' "$OUT"
}

only_a_process_that_runs_the_loop_can_stall() {
	start varwatch watch -w 'u32@beat unchanged for 2s' --json --children -- \
		"$FAMILY" [ cue helper ] [ tick cue worker ] wait
	await_cue worker "$ERR"
	wait_for grep -q '"event":"trigger"' "$OUT"
	stop_recorder
	assert_eq "$(count trigger)" 1
	assert_grep "^\{\"event\":\"trigger\"[^[]*\"pid\":$pid," "$OUT"
}

a_name_catches_every_fault_at_start_up() {
	cp "$FAMILY" starter
	start varwatch watch -w "$LEVEL" --json --name starter
	await_message 'waiting for a process'
	for _ in 1 2 3 4 5 6 7 8 9; do
		./starter raise
	done
	"$FAMILY" rename starter raise
	stop_recorder
	assert_eq "$(count trigger)" 10
}

a_stuck_or_dead_recorder_holds_nobody_for_long() {
	cp "$FAMILY" starter
	start varwatch watch -w "$LEVEL" --json --name starter
	await_message 'waiting for a process'
	kill -STOP "$started"
	./starter inspect 2>log
	assert_grep 'has 0 watches' log
	kill -KILL "$started"
	./starter [ ] wait
}

a_crash_has_its_address_and_every_history() {
	run varwatch watch -w "$LEVEL" -w 's32@other > 100' --json --error-exitcode 9 -- \
		"$FAMILY" thread handler segv
	assert_status 9
	assert_grep 'the handler ran' "$ERR"
	assert_grep 'ended with signal 11' "$ERR"
	assert_eq "$(count crash) $(count trigger)" '1 0'
	assert_grep '"fault_address":"?(64|0x40)' "$OUT"
	assert_grep '"event":"crash".*level > 100.*other > 100.*42' "$OUT"

	run varwatch watch -w "$LEVEL" --json --no-crashes --error-exitcode 9 -- "$FAMILY" segv
	assert_status 0
	assert_eq "$(count crash)" 0
}

# reload LINE...: have the recorder read these, and wait until it has.
reload() {
	reloads=$((reloads + 1))
	printf '%s\r\n' "$@" >conditions
	kill -USR1 "$started"
	wait_for has_lines "$reloads" 'watch file again|old watches stay' "$ERR"
}

watched_names() {
	awk -v pid="$pid" '$2 == pid { printf "%s:%s ", $1, $5 }' /proc/varwatch
}

a_watch_file_is_read_again_unless_it_is_wrong() {
	reloads=0
	printf 's32@level == 0 --interval 10ms\nu32@beat > 0\n' >conditions
	start varwatch watch -f conditions --json -- "$FAMILY" cue service
	await_cue service "$ERR"
	before=$(watched_names)

	reload 's32@other > 1' 's32@level == 0 --interval 0'
	assert_grep "conditions:2: --interval '0'" "$ERR"
	reload 's32@other > 1' 's32@levle == 0'
	assert_grep "conditions:2: .*levle" "$ERR"
	assert_eq "$(watched_names)" "$before"

	reload 's32@other == 0  --Interval=20ms --history 3' 's32@level == 0 -i 10ms'
	wait_for grep -q '"event":"trigger".*other == 0' "$OUT"
	assert_eq "$(watched_names)" 'level:10000000 other:20000000 '
	stop_recorder
	# The line that stayed has not fired a second time.
	assert_eq "$(count trigger)" 2
}

a_crash_counts_though_the_death_is_seen_first() {
	echo "$LEVEL" >conditions
	start varwatch watch -f conditions --json --children -- \
		"$FAMILY" [ cue worker segv ] wait cue master
	await_cue worker "$ERR"
	kill -STOP "$started"
	kill -USR1 "$pid"
	await_cue master "$ERR"
	kill -USR1 "$started"
	kill -CONT "$started"
	wait_for grep -q 'watch file again' "$ERR"
	stop_recorder
	assert_grep '"event":"crash".*level > 100' "$OUT"
}

run_tests \
	children_have_their_watches_at_their_first_instruction \
	the_command_ends_with_the_last_child \
	children_that_all_lack_the_variable_are_an_error \
	a_daemon_is_followed \
	unwatched_children_are_mentioned_once \
	shared_memory_fires_once \
	only_a_process_that_runs_the_loop_can_stall \
	a_name_catches_every_fault_at_start_up \
	a_stuck_or_dead_recorder_holds_nobody_for_long \
	a_crash_has_its_address_and_every_history \
	a_watch_file_is_read_again_unless_it_is_wrong \
	a_crash_counts_though_the_death_is_seen_first
