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
	assert_grep 'liblate.so is not loaded yet' messages
	kill -USR1 "$pid"
	wait_for fired 'connection->backlog' 33
	wait_for fired liblate.so:late_level 7
	wait_for fired liblate.so:late_local 1000
	wait_for fired liblate.so:late_local 2000
}

a_named_pointer_is_followed_as_it_moves() {
	follows_the_pointer 'connection->backlog'
}

the_breakpoint_moves_with_the_pointer() {
	follows_the_pointer 'connection->backlog' --exact
}

# The pointer is one element past the start, which is 8 bytes.
a_difference_of_pointers_is_tested_and_shown_in_elements() {
	start_faults "$NAMES/pointers"
	start_watching -w 'connection{many} - pool_start > 1' -w 'connection{one} - pool_start == 1' \
		-w 'pool_start{back} - connection < 0' -p "$pid"
	kill -USR1 "$pid"
	wait_for fired 'one - pool_start' 1
	wait_for fired 'back - connection' -1
	assert_no_grep '"many' events
}

a_masked_value_is_called_so() {
	start_faults "$NAMES/faults"
	run varwatch watch -n 1 --user-stack 0 -w 'flags & 0x2 != 0' -p "$pid"
	assert_grep 'flags & 0x2 = 2' "$OUT"
}

# The two libraries are alike, so the second takes the first's addresses and its TLS index.
watches_end_with_a_library_and_return_with_it() {
	cp "$NAMES/libearly.so" "$NAMES/liblate.so" .
	start_plugins
	plugins 'open ./liblate.so' 'set 1'
	start_watching -w 'liblate.so:last{level} > 100' -w 'late_local > 100' \
		-w 'commands{limit} < liblate.so:last' -w 'commands == 6' -p "$pid"
	plugins close 'open ./libearly.so' 'set 8080'
	wait_for fired commands 6
	plugins 'open ./liblate.so' 'set 500'
	wait_for fired level 500
	wait_for fired late_local 500
	wait_for fired limit
	assert_eq "$(triggers | grep -c 'level\|late_local\|limit')" 3
}

a_library_that_is_rebuilt_in_place_is_read_anew() {
	cp "$NAMES/liblate.so" .
	start_plugins
	plugins 'open ./liblate.so'
	start_watching -w 'liblate.so:late_level > 100' -p "$pid"
	# It must not see the library gone, which would hide that the inode is the same.
	kill -STOP "$watcher"
	plugins close
	cat "$NAMES/librebuilt.so" >liblate.so
	plugins 'open ./liblate.so'
	kill -CONT "$watcher"
	wait_for fired liblate.so:late_level 200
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
	a_named_pointer_is_followed_as_it_moves the_breakpoint_moves_with_the_pointer \
	a_difference_of_pointers_is_tested_and_shown_in_elements a_masked_value_is_called_so \
	watches_end_with_a_library_and_return_with_it a_library_that_is_rebuilt_in_place_is_read_anew \
	a_mistake_is_refused_before_the_program_starts
