#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# varwatch watch: how it starts, acts and ends.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

the_end_of_the_count_terminates_a_started_program() {
	run varwatch watch -w 's32@seven == 7' --repeat --holdoff 10ms --history 3 -n 3 --json -- \
		"$SUBJECT" idle
	assert_status 0
	assert_eq "$(events trigger '.watches[].value')" '7 7 7'
	[ "$(events trigger '.watches[].history | length' | cut -d ' ' -f 3)" -le 3 ]
	has_ended "$(events trigger .pid | cut -d ' ' -f 1)"
}

a_program_that_ignores_sigterm_is_killed() {
	start varwatch watch -w 's32@depth > 1' -- "$SUBJECT" stubborn cue
	await_message ^ready
	kill -INT "$started"
	await_end
	assert_status 0
	has_ended "$(sed -n 's/^ready //p' "$ERR")"
}

the_duration_ends_it_and_leaves_a_pid_running() {
	start_subject cue
	run varwatch watch -w 's32@depth > 1' -i 1ns -d 100ms --json -p "$subject"
	assert_status 0
	assert_grep 'not 1ns.*min_interval_ns' "$ERR"
	assert_eq "$(events summary '[.samples > 0, .triggers]')" '[true,0]'
	! has_ended "$subject" || fail "the target was ended"
}

a_program_keeps_its_signals_and_its_failure_is_told() {
	"$SUBJECT" inspect 2>alone
	run varwatch watch -w 's32@depth > 1' -- "$SUBJECT" inspect fail
	assert_status 0
	assert_grep "$(grep SigIgn alone)" "$ERR"
	assert_grep 'exited with status 3' "$ERR"
}

an_exec_ends_the_watches() {
	start_subject cue exec
	start varwatch watch -w 's32@depth > 1' --json -p "$subject"
	await_message watching
	kill -USR1 "$subject"
	await_end
	assert_status 0
	assert_eq "$(events watch_state '[.state, .reason]')" '["ended","exec"]'
}

a_one_shot_watch_stops_the_target_and_logs() {
	start_subject cue
	run varwatch watch -w 's32@seven > 6' --oneshot --signal sigstop --dmesg --json -p "$subject"
	assert_status 0
	assert_eq "$(events summary .triggers)" 1
	wait_for grep -q '^State:.T' "/proc/$subject/status"
	dmesg | grep 'seven, threshold: 6, value: 7'
}

a_trigger_stops_the_ftrace_buffer() {
	switch=/sys/kernel/tracing/tracing_on
	[ -w "$switch" ] || skip "no tracefs"
	echo 1 >"$switch"
	run varwatch watch -w 's32@seven == 7' --stop-trace -n 1 -q -- "$SUBJECT" idle
	tracing=$(cat "$switch")
	echo 1 >"$switch"
	assert_eq "$tracing" 0
}

a_process_is_awaited_by_name_and_again_after_a_restart() {
	cp "$SUBJECT" a-service-with-a-long-name
	start varwatch watch -w 'depth > 150' --json -o capture --name a-service-with-a-long-name
	await_message 'waiting for a process'
	pids=
	for restart in 1 2; do
		spawn ./a-service-with-a-long-name ramp
		pids="$pids $!"
		wait_for has_lines "$restart" '"ended"' "$OUT"
	done
	kill -TERM "$started"
	await_end
	assert_status 0
	assert_eq " $(events trigger .pid)" "$pids"
	tail -n 1 "$OUT" | grep '"event":"summary"'
	run varwatch report --format json capture
	assert_eq " $(events trigger .pid)" "$pids"
}

a_capture_stays_within_its_size_and_is_not_overwritten() {
	start_subject cue
	set -- varwatch watch -w 's32@seven == 7' --repeat --holdoff 1ms -q -o capture -p "$subject"
	run "$@" -n 40 --max-size 30K --rotate
	assert_status 0
	[ "$(wc -c <capture)" -le 30720 ]
	[ "$(wc -c <capture.old)" -le 30720 ]
	refuses 1 --overwrite "$@" -n 1
}

a_reader_that_leaves_ends_the_command_and_its_program() {
	mkfifo pipe
	spawn sh -c 'exec "$@" >pipe' sh \
		varwatch watch -w 's32@seven == 7' --repeat --holdoff 10ms --json -- "$SUBJECT" idle 2>"$ERR"
	started=$!
	head -n 1 pipe >"$OUT"
	assert_eq "$(events trigger '.watches[].value')" 7
	await_end
	assert_status 1
	assert_grep 'cannot write to the output: Broken pipe' "$ERR"
	has_ended "$(events trigger .pid)"
}

a_terminal_shows_value_range_and_sparkline() {
	start_subject cue ramp idle
	start env LC_ALL=C.UTF-8 TERM=xterm script -qfec \
		"exec varwatch watch -w 'depth > 500' -p $subject" /dev/null
	wait_for grep -q 'now 0 ' "$OUT"
	kill -USR1 "$subject"
	wait_for grep -Eq 'depth > 500 +now 200 +min 0 +max 200 .*▁.*█' "$OUT"
	kill "$subject"
	await_end
	assert_status 0
	# The last that it does to the scrolling region is to reset it.
	assert_eq "$(grep -Eo '\[[0-9;]*r' "$OUT" | tail -n 1)" '[r'
}

status_lists_a_watch_with_its_value() {
	start_subject cue
	spawn varwatch watch -w 'gain > 1.5' -i 2ms -p "$subject"
	wait_for grep -q "^gain *$subject .*0x" /proc/varwatch
	run varwatch status
	assert_grep "^gain +$subject .* -2 +2ms " "$OUT"
	run varwatch status --json
	assert_eq "$(events watch "select(.pid == $subject) | [.name, .value, .interval_ns]")" \
		'["gain",-2,"2000000"]'
}

what_the_kernel_refuses_is_explained() {
	start_subject cue
	refuses 1 'nothing is mapped' varwatch watch -w 'u32@0x10 > 1' -o capture -p "$subject"
	[ ! -e capture ]
	refuses 2 aligned varwatch watch -w 'u32@0x1001 > 1' -p "$subject"
	refuses 1 'no such process' varwatch watch -w 'u32@0x10 > 1' -p 4194304
	refuses 1 'debug register' varwatch watch --exact -p "$subject" -w 's32@depth > 1' \
		-w 's32@seven > 9' -w 'f32@gain > 9' -w 'u32@state > 9' -w 'u32@loop > 9'
	cp "$BUILD/varwatch" "$SUBJECT" .
	refuses 1 'ermission' as_nobody ./varwatch watch -w 's32@depth > 1' -p "$subject"
	refuses 1 CAP_SYS_ADMIN as_nobody ./varwatch watch -w 's32@depth > 1' --dmesg -- ./subject idle
}

past_the_quota_the_rest_go_on() {
	cp "$BUILD/varwatch" "$SUBJECT" .
	run as_nobody ./varwatch watch -w 'many[*] > 0' -i 100ms -n 1 --json -- ./subject break
	assert_status 1
	assert_eq "$(grep -c 'per-user quota' "$ERR")" 1
	assert_eq "$(events trigger '.watches[].name')" 'many[1]'
}

snapshots_repeat_at_uneven_times_with_jitter() {
	run varwatch snapshot --every 200ms --jitter -n 8 --user-stack 0 --json -- "$SUBJECT" idle
	assert_status 0
	assert_eq "$(jq -s 'map(select(.event == "snapshot").time_ns | tonumber) |
		[length, ([range(7) as $i | .[$i + 1] - .[$i]] | max - min > 2e7)] | tostring' "$OUT")" \
		'"[8,true]"'
}

losing_the_right_to_a_process_is_told() {
	cp "$BUILD/varwatch" "$SUBJECT" .
	refuses 1 undumpable as_nobody ./varwatch threads -- ./subject hide
}

a_closed_standard_error_does_not_harm_the_capture() {
	varwatch watch -w 's32@seven == 7' -n 1 -q -o capture -- "$SUBJECT" idle <&- >&- 2>&-
	assert_no_grep watching capture
	assert_grep seven capture
}

the_demo_names_the_cause_of_the_backlog() {
	run "$TOP/tools/examples/demo.sh" .
	assert_status 0
	line=$(grep -n 'poll(&reply' "$TOP/tools/examples/backlog.c" | cut -d: -f1)
	assert_grep "^Cause: consumer .* for the mutex 'ledger.lock', in book_order at backlog.c" "$OUT"
	assert_grep "^ +auditor .* holds it, .* p?poll\(\), called from audit_ledger at backlog.c:$line\.$" "$OUT"
	assert_grep "class='blamed'><b>auditor" backlog.html
}

run_tests \
	losing_the_right_to_a_process_is_told \
	a_closed_standard_error_does_not_harm_the_capture \
	the_demo_names_the_cause_of_the_backlog \
	the_end_of_the_count_terminates_a_started_program \
	a_program_that_ignores_sigterm_is_killed \
	the_duration_ends_it_and_leaves_a_pid_running \
	a_program_keeps_its_signals_and_its_failure_is_told \
	an_exec_ends_the_watches \
	a_one_shot_watch_stops_the_target_and_logs \
	a_trigger_stops_the_ftrace_buffer \
	a_process_is_awaited_by_name_and_again_after_a_restart \
	a_capture_stays_within_its_size_and_is_not_overwritten \
	a_reader_that_leaves_ends_the_command_and_its_program \
	a_terminal_shows_value_range_and_sparkline \
	status_lists_a_watch_with_its_value \
	what_the_kernel_refuses_is_explained \
	past_the_quota_the_rest_go_on \
	snapshots_repeat_at_uneven_times_with_jitter
