#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A recorder that nobody attends to loses no incident. These run the small
# recorder, as a board does; $RECORDER names another.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

RECORDER=${RECORDER:-$BUILD/musl/varwatch}

# record ARG...: start the recorder on the condition that "raise" and "flip" make true.
record() {
	start "$RECORDER" watch -w 's32@level > 100' -i 5ms --user-stack 0 "$@"
}

finish_recording() {
	kill -TERM "$started"
	await_end
	assert_status 0
}

# await_trigger PID
await_trigger() {
	wait_for grep -q "^{\"event\":\"trigger\"[^[]*\"pid\":$1," "$OUT"
}

# has_triggers COUNT CAPTURE: at least that many.
has_triggers() {
	[ "$(grep -aos 'level > 100' "$2" | wc -l)" -ge "$1" ]
}

triggers_of() {
	awk -v pid="$1" '$1 == "level" && $2 == pid { print $10 }' /proc/varwatch
}

# has_fired PID COUNT
has_fired() {
	[ "$(triggers_of "$1")" -ge "$2" ]
}

# The service gets a name of its own, so that no other test's process has it.
install_service() {
	cp "$SUBJECT" service
}

a_wrapper_and_a_second_instance_hide_nothing() {
	install_service
	mkdir bin
	# shellcheck disable=SC2016
	printf '#!/bin/sh\nread -r _ <go\nexec ./service raise idle\n' >bin/service
	chmod +x bin/service
	mkfifo go
	spawn bin/service
	wrapper=$!
	spawn ./service idle
	record --json --name service
	await_message "passing over process $wrapper"
	spawn ./service raise idle
	await_trigger $!
	echo >go
	await_trigger "$wrapper"
	finish_recording
	assert_eq "$(events summary .triggers)" 2
}

a_user_at_the_limit_does_not_hide_another() {
	install_service
	# shellcheck disable=SC2046
	spawn setpriv --reuid 65534 --regid 65534 --clear-groups \
		./service $(yes helper | head -n 33) idle 2>helpers
	wait_for has_lines 33 helper helpers
	record --json -i 100ms --name service
	await_message 'is not watched for now: user 65534 has 32 others'
	assert_eq "$(grep -c 'watching 1 variable' "$ERR")" 32
	spawn ./service raise idle
	await_trigger $!
	finish_recording
}

a_user_who_fires_all_the_time_costs_another_nothing() {
	install_service
	spawn ./service cue raise idle 2>log
	service=$!
	wait_for grep -q ^ready log
	record --holdoff 0 --buffer 16K -n 1 --json -o capture --max-size 32K --rotate --name service
	await_message "in process $service"
	spawn setpriv --reuid 65534 --regid 65534 --clear-groups ./service flip
	stranger=$!
	await_trigger "$stranger"
	# The stranger's buffer overflows, and then the service fires.
	kill -STOP "$started"
	wait_for has_fired "$stranger" $(($(triggers_of "$stranger") + 40))
	kill -USR1 "$service"
	wait_for has_fired "$service" 1
	kill -CONT "$started"
	await_end
	assert_status 0
	assert_eq "$(events summary '.lost > 0')" true
	assert_eq "$(events summary '.triggers - .lost_triggers')" "$(events trigger .pid | wc -w)"
	varwatch report --json capture >"$OUT"
	assert_eq "$(events trigger "select(.pid == $service).watches[].condition")" 's32@level > 100'
}

only_a_fork_that_has_run_the_loop_can_stall() {
	install_service
	spawn ./service helper worker idle 2>forks
	wait_for has_lines 2 ' is ' forks
	helper=$(tid_of helper forks) worker=$(tid_of worker forks)
	start "$RECORDER" watch -w 'u32@beat unchanged for 300ms' --json --name service
	await_message "in process $helper"
	await_message 'now watching'
	kill -USR1 "$worker"
	await_trigger "$worker"
	finish_recording
	assert_eq "$(events trigger "select(.pid == $helper)")" ""
}

a_process_is_found_after_its_main_thread_has_exited() {
	install_service
	spawn ./service leaderless
	service=$!
	wait_for grep -q '^State:.Z' "/proc/$service/status"
	record --json --name "$PWD/service"
	await_trigger "$service"
	finish_recording
}

an_exec_is_noticed_while_the_watches_wait() {
	install_service
	spawn ./service cue exec 2>log
	service=$!
	wait_for grep -q ^ready log
	start "$RECORDER" watch -w 's32@libplugin.so:in_plugin > 1' --name service
	await_message 'waiting to watch'
	kill -USR1 "$service"
	wait_for has_lines 1 'was never armed' "$ERR"
	finish_recording

	start_subject cue exec
	start "$RECORDER" watch -w 's32@libplugin.so:in_plugin > 1' -p "$subject"
	await_message 'waiting to watch'
	kill -USR1 "$subject"
	await_end
	assert_status 0
}

a_stale_line_is_reported_and_the_others_are_armed() {
	install_service
	printf 's32@retired > 1\ns32@level > 100\n' >conditions
	start "$RECORDER" watch -f conditions --format brief -o capture --ready-fd 3 --name service 3>ready
	wait_for test -s ready
	"$RECORDER" status >listing
	assert_grep "^Recorder $started is waiting for a process named 'service'" listing
	spawn ./service raise idle
	wait_for grep -q 'level > 100 (value 500); see capture$' "$OUT"
	assert_grep "conditions:1: .*'retired'" "$ERR"
	"$RECORDER" status --json >listing
	assert_no_grep waiting listing
	finish_recording
}

an_output_that_is_closed_or_unread_stops_nothing() {
	start_subject cue flip
	kill -USR1 "$subject"
	mkfifo unread
	exec 3<>unread
	# Until the pipe is full. Messages go there too, as they do in a service.
	dd if=/dev/zero of=unread bs=4096 oflag=nonblock 2>/dev/null || true
	for redirection in '>&-' '>unread 2>&1'; do
		rm -f capture
		start sh -c "exec \"\$@\" $redirection" sh "$RECORDER" watch -w 's32@level > 100' \
			--holdoff 0 --user-stack 0 --json -o capture -p "$subject"
		wait_for has_triggers 3 capture
		finish_recording
		run varwatch report --json capture
		count=$(grep -c '^{"event":"trigger"' "$OUT")
		assert_eq "$(events summary '[.triggers - .lost_triggers, .unprinted]')" "[$count,$count]"
	done
	# shellcheck disable=SC2016
	run timeout -s KILL 120 sh -c 'exec "$@" >unread' sh "$RECORDER" watch -w 's32@seven == 7' \
		-d 200ms -o timed -p "$subject"
	assert_status 0
}

a_rotating_recorder_outlives_a_full_disk_and_a_moved_capture() {
	mkdir disk
	mount -t tmpfs -o size=512k none disk
	trap 'umount -l disk' EXIT
	cat /dev/zero >disk/filler 2>/dev/null || true
	start_subject cue flip
	kill -USR1 "$subject"
	record --holdoff 0 --format brief -o disk/capture --max-size 128K --rotate -p "$subject"
	await_message 'No space left on device'
	wait_for has_lines 2 Trigger "$OUT"
	rm disk/filler
	wait_for has_triggers 1 disk/capture
	wait_for mv disk/capture disk/fetched
	wait_for has_triggers 1 disk/capture
	finish_recording
	run varwatch report --json disk/capture
	assert_eq "$(events summary '[.left_out > 0, .lost_triggers > 0]')" '[true,true]'
}

thread_exits_do_not_push_out_a_trigger() {
	start_subject raise cue churn
	record -w 's32@mine > 100' -q -o capture --max-size 12K --rotate -p "$subject"
	wait_for has_triggers 1 capture
	kill -USR1 "$subject"
	await_end
	assert_status 0
	run varwatch report --json capture
	assert_eq "$(events trigger '.watches[].value') $(events summary '.left_out > 0')" '500 true'
}

run_tests \
	a_wrapper_and_a_second_instance_hide_nothing \
	a_user_at_the_limit_does_not_hide_another \
	a_user_who_fires_all_the_time_costs_another_nothing \
	only_a_fork_that_has_run_the_loop_can_stall \
	a_process_is_found_after_its_main_thread_has_exited \
	an_exec_is_noticed_while_the_watches_wait \
	a_stale_line_is_reported_and_the_others_are_armed \
	an_output_that_is_closed_or_unread_stops_nothing \
	a_rotating_recorder_outlives_a_full_disk_and_a_moved_capture \
	thread_exits_do_not_push_out_a_trigger
