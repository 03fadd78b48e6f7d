#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Names and conditions, from the command line to a trigger in the kernel.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# Each becomes true, with this value, when fixtures/faults.c gets its signal.
write_table() {
	cat >table <<-END
		depth > 150 = 151
		depth >= 151 = 151
		depth == 151 = 151
		depth != 7 = 151
		temp < 0 = -5
		temp <= -5 = -5
		gain > 1.1 = 1.75
		drift < -0.25 = -0.5
		temp outside 10..80 = -5
		temp inside -5..-5 = -5
		flags & 0x4 != 0 = 4
		ring.head - ring.tail >= 900 = 900
		active->head - active->tail >= 900 = 900
		used > limit = 101
		lingering > 0 for 50ms = 1
		state changed = 2
		state == FAILED = 2
		drops increased by 10 within 60s = 10
		credit decreased by 600 within 60s = 400
		ports[1].depth > 0 = 9
		status.level < -99 = -100
	END
	{
		sed 's/ = .*//; s/ports\[1\]/ports[*]/' table
		# These come close, and must stay silent.
		printf '%s\n' 'depth > 151' 'temp outside -5..20' 'flags & 0x8 != 0' 'limit changed' \
			'ring.head - ring.tail > 900' 'lingering > 0 for 1h' 'status.after != 0xfff' \
			'drops increased by 11 within 60s' 'depth unchanged for 1h'
		echo 'heartbeat unchanged for 3s'
	} >watches
}

triggers() {
	jq -r 'select(.event == "trigger") | .watches[] | "\(.condition) = \(.value)"' events
}

# break_and_compare FILE: watch those conditions, and see the table's come true.
break_and_compare() {
	start_watching -f "$1" -p "$pid"
	assert_no_grep trigger events
	kill -USR1 "$pid"
	wait_for fired heartbeat
	kill -TERM "$watcher"
	wait "$watcher"
	triggers | grep -v '^heartbeat' | sort >got
	sort table | diff - got
}

every_condition_fires_by_name_and_near_misses_do_not() {
	write_table
	start_faults "$NAMES/faults"
	break_and_compare watches
}

what_resolve_prints_does_the_same_on_a_stripped_copy() {
	write_table
	sed -i 's/== FAILED/== 2/' table
	varwatch resolve -f watches "$NAMES/faults" >raw
	strip -o renamed "$NAMES/faults"
	start_faults ./renamed
	break_and_compare raw
}

a_replaced_program_is_read_as_it_runs() {
	cp "$NAMES/faults" program
	start_faults ./program
	rm program
	cp "$NAMES/probe" program
	start_watching -w 'depth == 7' -p "$pid"
	wait_for fired depth 7
}

# Here the same paths lead to other files, and the debug file is only in there.
a_target_in_another_mount_namespace_is_read_in_its_own_files() {
	mkdir inside staged staged/.debug
	cp "$NAMES/service" "$NAMES/libearly.so" "$NAMES/liblate.so" staged
	objcopy --only-keep-debug staged/service staged/.debug/service.dbg
	objcopy --strip-all --add-gnu-debuglink=staged/.debug/service.dbg staged/service
	cp "$NAMES/faults" inside/service
	cp "$NAMES/liblate.so" inside/libearly.so
	start_service unshare --mount sh -c 'mount --bind staged inside && exec inside/service'
	start_watching -w 'depth == 7' -w 'libearly.so:calls == 2' -p "$pid"
	wait_for fired depth 7
	wait_for fired libearly.so:calls 2
	# Without the privilege to open mapped files.
	printf '%s\n' 'depth = 7' 'early_level = 7' >table
	as_conditions table |
		setpriv --bounding-set -sys_admin,-checkpoint_restore "$NAMES/probe" - "$pid" 0 |
		diff table -
}

pointers_libraries_and_their_thread_locals_are_armed_when_they_appear() {
	start_service "$NAMES/service"
	start_watching -w 'early_local == 200' -w 'connection->backlog > 0' \
		-w 'liblate.so:late_level > 0' -w 'liblate.so:late_local > 0' -p "$pid"
	wait_for fired early_local 200
	assert_grep 'connection->backlog.*still null' messages
	assert_grep 'liblate.so is not loaded yet' messages
	kill -USR1 "$pid"
	wait_for fired 'connection->backlog' 33
	wait_for fired liblate.so:late_level 7
	wait_for fired liblate.so:late_local 1000
	wait_for fired liblate.so:late_local 2000
}

a_mistake_is_refused_before_the_program_starts() {
	run varwatch watch -w 'depth > 1' -w 'early_levle > 1' -- "$NAMES/service"
	assert_status 2
	assert_grep "did you mean 'early_level'" "$ERR"
	assert_eq "$(cat "$OUT")" ""
}

run_tests every_condition_fires_by_name_and_near_misses_do_not \
	what_resolve_prints_does_the_same_on_a_stripped_copy a_replaced_program_is_read_as_it_runs \
	a_target_in_another_mount_namespace_is_read_in_its_own_files \
	pointers_libraries_and_their_thread_locals_are_armed_when_they_appear \
	a_mistake_is_refused_before_the_program_starts
