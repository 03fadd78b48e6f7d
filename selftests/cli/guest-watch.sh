#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# varwatch watch: finding variables, and what a trigger tells.

# shellcheck disable=SC2016 # jq has variables too

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

globals_in_a_pie_and_a_library_both_read_7() {
	start varwatch watch -w 'in_program != 0' -w 'in_seven >= 0' --json -- "$PROGRAMS/linked"
	wait_for grep -q '"name":"in_seven"' "$OUT"
	kill "$started"
	await_end
	assert_eq "$(events trigger '.watches[] | [.name, .value]')" '["in_program",7] ["in_seven",7]'
}

a_float_fires_once_past_nan_and_its_threshold() {
	run varwatch watch -w 'gain > 1.5' --holdoff 0 --history 4096 --json -- "$SUBJECT" gain
	assert_status 0
	assert_eq "$(events trigger '.watches[].value')" 1.75
	assert_eq "$(events trigger '[.watches[].history[].value] | unique | length')" 4
}

a_file_of_conditions_takes_enumerators_and_arrays() {
	printf '\357\273\277# as saved on Windows\r\n\r\nstate == BROKEN\r\nmany[1] > 0\r\n' >conditions
	run varwatch watch -f conditions -- "$SUBJECT" break
	assert_status 0
	assert_grep 'state == BROKEN' "$OUT"
	assert_grep 'many\[1\] > 0' "$OUT"
	assert_no_grep "$(printf '\033')" "$OUT"
}

each_thread_has_its_own_thread_local() {
	for program in "$SUBJECT" "$SUBJECT-musl"; do
		run varwatch watch -w 'counter > 100' -w 'counter == 1' --json -- "$program" count
		assert_status 0
		assert_eq "$(events trigger '.pid as $pid | .watches[] | [.value, .tid - $pid > 0]')" \
			'[500,true] [1,false]'
		assert_eq "$(events trigger '.watches[] | select(.value == 500).tid')" "$(tid_of high "$ERR")"
	done
}

a_stalled_loop_names_the_callback_and_the_system_call() {
	run varwatch watch -w 'loop.heartbeat unchanged for 1s' -n 1 --json -- "$SUBJECT" stall
	assert_status 0
	events trigger '.pid as $pid | .tasks[] | select(.tid == $pid) |
		(.user_stack, .kernel_stack)[].symbol' >frames
	assert_grep 'blocking_callback.* stall.*pipe_read' frames
}

a_starved_poller_is_runnable_and_the_hog_is_named() {
	[ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
	run taskset -c 0 varwatch watch -w 'ring.head - ring.tail >= 900' -n 1 --json -- \
		"$SUBJECT" starve idle
	assert_status 0
	assert_eq "$(events trigger '.tasks[] | select(.comm == "poller") | [.state, .cpu]')" \
		'["runnable",1]'
	events trigger '.tasks[] | select(.comm == "hog") | .state, .cpu, .user_stack[].symbol' >hog
	assert_grep '^running 1 hog_cpu' hog
}

exact_mode_names_writers_from_before_and_after() {
	start_subject write
	start varwatch watch -w 'owner != 0' --exact --holdoff 0 --json -p "$subject"
	await_message watching
	kill -USR1 "$subject"
	wait_for has_lines 2 ^ready subject.log
	wait_for grep -q '"trigger"' "$OUT"
	kill -USR1 "$subject"
	await_end
	assert_status 0
	assert_eq "$(events trigger '.watches[] | [.value, .writer_tid]')" \
		"[1,$(tid_of early subject.log)] [2,$(tid_of late subject.log)]"
}

a_null_pointer_is_blind_until_it_is_set() {
	start_subject cue connect
	start varwatch watch -w 'conn->errors > 0' --json -p "$subject"
	wait_for grep -q '"state":"blind"' "$OUT"
	kill -USR1 "$subject"
	await_end
	assert_eq "$(events trigger '.watches[].value')" 3
}

a_library_that_loads_later_is_awaited() {
	start varwatch watch -w 'libplugin.so:in_plugin == 7' -n 1 --json -- "$PROGRAMS/linked"
	await_message 'waiting to watch.*libplugin'
	await_message 'running with 7'
	kill -USR1 "$(pgrep -P "$started")"
	await_end
	assert_eq "$(events trigger '.watches[].value')" 7
}

a_library_is_watched_again_when_it_is_back() {
	spawn "$PROGRAMS/reloader" 2>log
	program=$!
	wait_for grep -q ^ready log
	start varwatch watch -w 'in_plugin > 100' -w 'libplugin.so:per_thread > 100' --json -p "$program"
	wait_for has_lines 2 "^[^ ]+ +$program " /proc/varwatch
	kill -USR1 "$program"
	wait_for has_lines 2 '"reason":"unmapped"' "$OUT"
	wait_for has_lines 2 ^ready log
	kill -USR1 "$program"
	wait_for grep -q '"trigger".*in_plugin' "$OUT"
	wait_for grep -q '"trigger".*per_thread' "$OUT"
	kill -USR1 "$program"
	await_end
	assert_status 0
	assert_eq "$(events trigger '.watches[].value')" '500 500'
}

a_program_that_is_started_through_the_loader_is_armed_at_main() {
	loader=$(readelf -l "$PROGRAMS/linked" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
	run varwatch watch -w 'exe:seven == 7' -w 'counter == 0' -n 1 --json -- \
		"$loader" "$SUBJECT" inspect idle
	assert_status 0
	assert_grep 'watching 2 variables' "$ERR"
	assert_no_grep 'waiting|watched: 0' "$ERR"
	cp "$SUBJECT" loaded
	spawn "$loader" ./loaded idle
	run varwatch watch -w 'seven == 7' -n 1 -d 2min --json --name loaded
	assert_eq "$(events trigger .pid)" $!
}

# Opening a FIFO as the capture keeps the command waiting, with the program armed and held.
the_hold_at_launch_is_no_stall() {
	mkfifo capture
	start varwatch watch -w 'loop.heartbeat unchanged for 5ms' -n 1 --json -o capture -- \
		"$SUBJECT" idle
	wait_for awk '$1 == "loop.heartbeat" && $7 > 50 { found = 1 } END { exit !found }' /proc/varwatch
	assert_eq "$(awk '$1 == "loop.heartbeat" { print $10 }' /proc/varwatch)" 0
	cat capture >/dev/null
	await_end
	assert_eq "$(events summary .triggers)" 1
}

a_fork_before_main_is_unharmed() {
	start env FORK_BEFORE_MAIN=1 varwatch watch -w 'in_program > 100' -- "$PROGRAMS/linked"
	await_message 'running with 7'
	await_message 'running with 8'
	kill "$started"
	await_end
}

unmodified_redis_fires_on_a_value_that_its_client_confirms() {
	spawn redis-server --port 0 --unixsocket redis.sock --save '' >redis.log
	server=$!
	wait_for test -S redis.sock
	start varwatch watch -w 'u64@TrackingTableTotalItems >= 3' -n 1 --json -p "$server"
	await_message watching
	printf '%s\n' 'hello 3' 'client tracking on' 'get a' 'get b' 'get c' 'info stats' |
		redis-cli -s redis.sock >replies
	await_end
	assert_status 0
	assert_eq "$(events trigger '.watches[].value')" \
		"$(sed -n 's/^tracking_total_items:\([0-9]*\).*/\1/p' replies)"
}

run_tests \
	globals_in_a_pie_and_a_library_both_read_7 \
	a_float_fires_once_past_nan_and_its_threshold \
	a_file_of_conditions_takes_enumerators_and_arrays \
	each_thread_has_its_own_thread_local \
	a_stalled_loop_names_the_callback_and_the_system_call \
	a_starved_poller_is_runnable_and_the_hog_is_named \
	exact_mode_names_writers_from_before_and_after \
	a_null_pointer_is_blind_until_it_is_set \
	a_library_that_loads_later_is_awaited \
	a_library_is_watched_again_when_it_is_back \
	a_program_that_is_started_through_the_loader_is_armed_at_main \
	the_hold_at_launch_is_no_stall \
	a_fork_before_main_is_unharmed \
	unmodified_redis_fires_on_a_value_that_its_client_confirms
