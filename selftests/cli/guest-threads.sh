#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# varwatch threads and varwatch stacks, alone and beside a debugger.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

batch_gdb() {
	gdb -nx -batch -iex 'set auto-load off' -iex 'set debug-file-directory /nonexistent' "$@"
}

# start_holding ARG...: start "threads --hold", whose keyboard is descriptor 3.
start_holding() {
	mkfifo keyboard
	exec 3<>keyboard
	start sh -c 'exec "$@" <keyboard' sh varwatch threads --hold --hold-limit 10min "$@"
}

enter_releases_one_held_thread_at_a_time() {
	start_holding --json -- "$SUBJECT" inspect threads
	await_message 'is held'
	assert_no_grep TracerPid "$ERR"
	echo >&3
	wait_for has_lines 2 'is held' "$ERR"
	assert_grep '^TracerPid:.0$' "$ERR"
	assert_no_grep worker "$ERR"
	printf '\n\n' >&3
	await_end
	assert_status 0
	assert_eq "$(events thread_start 'select(.tid != .pid).tid')" "$(tid_of worker "$ERR" | xargs)"
}

killing_the_monitor_releases_a_held_thread() {
	start_subject cue threads
	start_holding -p "$subject"
	wait_for grep -q "$subject" "$OUT"
	kill -USR1 "$subject"
	await_message 'is held'
	assert_no_grep worker subject.log
	kill -KILL "$started"
	wait_for has_lines 2 worker subject.log
}

children_are_followed_on_request() {
	run varwatch threads --children --json -- sh -c "'$SUBJECT' threads; true"
	assert_status 0
	assert_eq "$(events thread_exit 'select(.tid != .pid).tid')" "$(tid_of worker "$ERR" | xargs)"
}

# beside TRACER...: it is given the subject's pid, and sees the same threads.
beside() {
	start varwatch threads --json -- "$SUBJECT" cue threads
	await_message ^ready
	subject=$(sed -n 's/^ready //p' "$ERR")
	"$@" -p "$subject" >tracer.log 2>&1 &
	wait_for grep -q '^TracerPid:.[1-9]' "/proc/$subject/status"
	kill -USR1 "$subject"
	wait $!
	await_end
	assert_eq "$(events thread_start 'select(.tid != .pid).tid')" "$(tid_of worker "$ERR" | xargs)"
	assert_grep "$(tid_of worker "$ERR" | tail -n 1)" tracer.log
}

strace_attaches_beside_the_command() {
	beside strace -f
}

gdb_attaches_beside_the_command() {
	beside batch_gdb -ex 'handle SIGUSR1 nostop' -ex continue
}

a_brief_peak_is_reported_and_a_limit_catches_it() {
	for program in "$SUBJECT" "$SUBJECT-musl"; do
		run varwatch stacks --json -- "$program" deep
		assert_status 0
		assert_eq "$(events stack 'select(.comm == "diver") |
			[.exited, .peak_bytes >= 102400 and .peak_bytes < 110592]')" '[true,true]'
		run varwatch stacks --limit 96K --json -- "$program" deep
		assert_eq "$(events stack_limit .tid)" "$(tid_of diver "$ERR")"
		assert_grep '"recurse.*"dive' "$OUT"
		run varwatch stacks --limit 112K --json -- "$program" deep
		assert_eq "$(events stack_limit .tid)" ""
	done
}

the_table_has_threads_that_exited_and_that_run() {
	start varwatch stacks -- "$SUBJECT" deep cue
	await_message ^ready
	kill "$started"
	await_end
	assert_status 0
	assert_eq "$(grep -c diver "$OUT") $(grep -c subject "$OUT")" '1 1'
}

the_present_is_shown_for_one_process_or_all() {
	start_subject write
	run varwatch stacks --json -p "$subject"
	assert_eq "$(events stack "[.pid == $subject, .exited]")" '[true,false] [true,false]'
	refuses 1 'is a thread' varwatch stacks -p "$(events stack 'select(.tid != .pid).tid')"
	run varwatch stacks --json
	assert_eq "$(events stack "select(.tid == 1 or .tid == $subject).tid")" "1 $subject"
}

gdb_receives_the_trap_and_shows_the_recursion() {
	start_subject cue deep
	start varwatch stacks --limit 96K --trap -q -p "$subject"
	await_message following
	batch_gdb -p "$subject" -ex 'handle SIGUSR1 nostop' -ex "shell kill -USR1 $subject" \
		-ex continue -ex backtrace -ex kill >gdb.log 2>&1
	assert_grep '"diver" received signal SIGTRAP' gdb.log
	has_lines 80 ' recurse \(' gdb.log || fail "$(cat gdb.log)"
}

run_tests \
	enter_releases_one_held_thread_at_a_time \
	killing_the_monitor_releases_a_held_thread \
	children_are_followed_on_request \
	strace_attaches_beside_the_command \
	gdb_attaches_beside_the_command \
	a_brief_peak_is_reported_and_a_limit_catches_it \
	the_table_has_threads_that_exited_and_that_run \
	the_present_is_shown_for_one_process_or_all \
	gdb_receives_the_trap_and_shows_the_recursion
