#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What board-family.sh cannot show with BusyBox alone: cgroups, libraries, cores and names.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

FAMILY=$PROGRAMS/family
CGROUP=/sys/fs/cgroup/family.slice

# in_cgroup PATH COMMAND...
in_cgroup() {
	mkdir -p "$1"
	# shellcheck disable=SC2016
	sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$@"
}

a_cgroup_is_watched_through_restarts_with_the_small_recorder() {
	spawn in_cgroup "$CGROUP/one.service" "$FAMILY" cue old raise 2>log
	wait_for grep -q '^old is' log
	start "$BUILD/musl/varwatch" watch -w 's32@level > 100' --json --cgroup "$CGROUP//one.service/"
	await_message 'watching 1 variable'
	kill -USR1 "$(tid_of old log)"
	wait_for rmdir "$CGROUP/one.service"

	in_cgroup "$CGROUP/one.service/inner" "$FAMILY" [ raise ] wait system true
	in_cgroup "$CGROUP/one.service2" "$FAMILY" raise
	"$FAMILY" raise
	kill -TERM "$started"
	await_end
	assert_status 0
	assert_eq "$(events summary .triggers)" 2
}

a_variable_in_a_library_is_armed_before_main() {
	cp "$PROGRAMS/libseven.so" .
	start varwatch watch -w 'in_seven == 7' --json --name family
	await_message 'waiting for a process'
	LD_PRELOAD=$PWD/libseven.so "$FAMILY" inspect [ inspect ] wait 2>log
	assert_eq "$(grep -c 'has 1 watches' log)" 2
}

a_running_family_is_found_and_a_shared_expression_fires_once() {
	spawn "$FAMILY" share [ cue first raise-common settle cue end ] [ cue second ] wait 2>log
	master=$!
	wait_for has_lines 2 ' is ' log
	start varwatch watch -w '*common * 2 > 300' --holdoff 1min --json --children -p "$master"
	wait_for has_lines 3 'watching 1 variable' "$ERR"
	kill -USR1 "$(tid_of first log)"
	wait_for grep -q '^end is' log
	kill -USR1 "$(tid_of first log)" "$(tid_of second log)"
	await_end
	assert_eq "$(events trigger '.watches[].value') $(events summary .suppressed)" '1000 2'
}

a_crash_names_its_line_and_still_dumps_core() {
	run prlimit --core=unlimited varwatch watch -w 'level > 100' --show other --before 1s --json \
		-- "$FAMILY" thread segv
	# shellcheck disable=SC2016
	assert_eq "$(events crash '.tid as $tid | .tasks[] | select(.tid == $tid).user_stack[0].symbol')" \
		write_through_bad_pointer
	assert_eq "$(events crash '[.shown[0].value, (.timeline.spans | length > 0)]')" '[42,true]'
	ls core*
}

the_oom_killer_is_named() {
	mkdir -p "$CGROUP"
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	start varwatch watch -w 's32@level > 100' --children -- sh -c "$FAMILY settle & wait
		echo \$\$ >$CGROUP/cgroup.procs; echo 4M >$CGROUP/memory.max; exec tail /dev/zero"
	await_end
	echo max >"$CGROUP/memory.max"
	assert_grep 'OOM killer' "$OUT"
}

run_tests \
	a_cgroup_is_watched_through_restarts_with_the_small_recorder \
	a_variable_in_a_library_is_armed_before_main \
	a_running_family_is_found_and_a_shared_expression_fires_once \
	a_crash_names_its_line_and_still_dumps_core \
	the_oom_killer_is_named
