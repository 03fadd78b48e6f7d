#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# varwatch stacks has a row for every thread, with a size that is safe to use.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

WORKERS=$BUILD/selftests/stacks/subject

the_suggested_size_has_room_for_thread_local_storage() {
	for program in "$WORKERS" "$WORKERS-musl"; do
		run varwatch stacks --json -- "$program" 1048576 1
		size=$(events stack 'select(.comm == "worker").suggested_bytes')
		[ "$size" -le $((170 * 1024)) ] || fail "$size bytes are more than $program can need"
		run "$program" "$size" 1
		assert_status 0
	done
}

has_saved_rows() {
	varwatch report --format json rows.vw >saved 2>&1 || true
	has_lines "$1" '"comm":"worker"' saved
}

rows_are_saved_as_they_arrive_and_only_once() {
	for quiet in -q ''; do
		# shellcheck disable=SC2086
		start varwatch stacks $quiet --overwrite -o rows.vw -- "$WORKERS" 1048576 20 wait
		await_message ^ready
		wait_for has_saved_rows 20
		kill "$started"
		await_end
		assert_status 0
		has_saved_rows 20
		assert_eq "$(grep -c '"comm":"worker"' saved)" 20
	done
	assert_eq "$(grep -c worker "$OUT")" 20
}

# await_pid NAME: of the process that has said "ready" in the file NAME.
await_pid() {
	wait_for grep -qs ^ready "$1"
	sed -n 's/^ready //p' "$1" | tee -a "$TMP/spawned"
}

children_have_rows_however_old_they_are_and_whether_or_not_they_exit() {
	mkfifo cue
	# shellcheck disable=SC2016
	spawn sh -c '"$0" 1048576 0 wait 2>child &
		("$0" 1048576 0 wait 2>grandchild; true) &
		read -r _ <cue
		("$0" 1048576 0 wait 2>orphan &)
		echo >orphaned
		wait' "$WORKERS"
	parent=$!
	child=$(await_pid child)
	grandchild=$(await_pid grandchild)
	start varwatch stacks --json --children -p "$parent"
	await_message following
	echo >cue
	orphan=$(await_pid orphan)
	wait_for test -e orphaned
	kill "$child"
	wait_for has_ended "$child"
	kill "$started"
	await_end
	assert_status 0
	for expected in "$child true" "$grandchild false" "$orphan false"; do
		assert_eq "$(events stack "select(.comm == \"subject\" and .pid == ${expected% *}) |
			.pid, .exited")" "$expected"
	done
	assert_eq "$(events thread_start .tid)" ""
}

the_rows_behind_the_last_record_of_a_count_are_shown() {
	mkfifo cue
	# shellcheck disable=SC2016
	spawn sh -c 'read -r _ <cue; exec "$0" 1048576 5 wait 2>log' "$WORKERS"
	start varwatch stacks --json --limit 32K -n 1 -p $!
	await_message following
	kill -STOP "$started"
	echo >cue
	await_pid log
	kill -CONT "$started"
	await_end
	assert_eq "$(events stack_limit .limit_bytes)" 32768
	assert_eq "$(events stack 'select(.comm == "worker").exited')" 'true true true true true'
}

run_tests \
	the_suggested_size_has_room_for_thread_local_storage \
	rows_are_saved_as_they_arrive_and_only_once \
	children_have_rows_however_old_they_are_and_whether_or_not_they_exit \
	the_rows_behind_the_last_record_of_a_count_are_shown
