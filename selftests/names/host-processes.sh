#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Names lead to the right addresses in a running process.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

copy_service() {
	cp "$NAMES/service" "$NAMES/libearly.so" "$NAMES/liblate.so" .
}

globals_are_found_in_a_program_and_its_libraries() {
	start_service "$NAMES/service"
	cat >table <<-END
		depth = 7
		early_level = 7
		libearly.so:early_level = 7
		libearly:calls = 2
		*early_pointer = 7
		s32@early_pointer->0 = 7
		s32@libearly.so+0x$(nm "$NAMES/libearly.so" | sed -n 's/ D early_level$//p') = 7
	END
	assert_values table "$pid" 0
}

a_variable_that_the_program_copied_is_read_in_the_copy() {
	readelf -r "$NAMES/service" | grep -q 'COPY.*early_copied'
	start_service "$NAMES/service"
	assert_reads 'libearly.so:early_copied = 9' "$pid" 0
	assert_reads 's32@libearly.so:early_copied+0 = 9' "$pid" 0
}

# waits_and_then_reads 'NAME = VALUE' REASON
waits_and_then_reads() {
	start_service "$NAMES/service"
	echo "$1" | as_conditions >watches
	spawn "$NAMES/probe" watches "$pid" 0 >got 2>said
	wait_for grep -q "$2" said
	kill -USR1 "$pid"
	wait_for test -s got
	assert_eq "$(cat got)" "$1"
}

a_library_is_waited_for_until_it_is_relocated() {
	waits_and_then_reads '*liblate.so:late_pointer = 7' 'liblate.so is not loaded yet'
}

# The loader blocks as it opens a library that is a FIFO.
a_program_that_is_still_being_loaded_is_waited_for() {
	cp "$NAMES/service" .
	mkfifo libearly.so
	spawn ./service
	pid=$!
	wait_for grep -q service "/proc/$pid/comm"
	for name in early_level 'connection->backlog'; do
		echo "$name changed" >watches
		spawn "$NAMES/probe" watches "$pid" 0 2>"said-$name"
		wait_for grep -q 'still being loaded' "said-$name"
	done
}

each_thread_has_its_own_copy() {
	for library in early late; do
		"$@" -O2 -g -DLIBRARY="$library" -shared -fPIC -o "lib$library.so" "$FIXTURES/library.c"
	done
	[ "$1" != i686-linux-gnu-gcc ] || set -- "$@" -Wl,-rpath,/usr/i686-linux-gnu/lib \
		-Wl,--dynamic-linker,/usr/i686-linux-gnu/lib/ld-linux.so.2
	"$@" -O2 -g -pthread -o service "$FIXTURES/service.c" -L. -learly -Wl,-rpath,"$PWD"
	start_service ./service
	kill -USR1 "$pid"
	for n in 1 2; do
		wait_for grep -q "^late $n" log
		cat >table <<-END
			handled = ${n}0
			mine->backlog = 5$n
			early_local = ${n}00
			libearly.so:private_local = ${n}01
			late_local = ${n}000
			liblate.so:private_local = ${n}001
			s32@handled+0 = ${n}0
		END
		assert_values table "$pid" "$(thread_pointer "$n")"
	done
}

replaced_files_are_not_mistaken_for_those_that_run() {
	copy_service
	start_service ./service
	rm service libearly.so
	cp "$NAMES/faults" service
	cp liblate.so libearly.so
	assert_reads 'depth = 7' "$pid" 0
	echo 'libearly.so:calls changed' >watches
	# Only root may open the copy that is mapped.
	if [ "$(id -u)" -eq 0 ]; then
		assert_eq "$("$NAMES/probe" watches "$pid" 0)" 'libearly.so:calls = 2'
		set -- setpriv --bounding-set -sys_admin,-checkpoint_restore
	fi
	run "$@" "$NAMES/probe" watches "$pid" 0
	assert_status 1
	assert_grep 'libearly.so was replaced' "$ERR"
}

a_dead_process_is_named_as_such() {
	true &
	wait $!
	echo 'depth > 1' >watches
	run "$NAMES/probe" watches $! 0
	assert_status 1
	assert_grep 'no such process' "$ERR"
}

for build in gcc 'gcc -ftls-model=initial-exec' 'gcc -mtls-dialect=gnu2' musl-gcc \
	'musl-gcc -mtls-dialect=gnu2' i686-linux-gnu-gcc 'i686-linux-gnu-gcc -mtls-dialect=gnu2' \
	'i686-linux-gnu-gcc -ftls-model=initial-exec'; do
	# shellcheck disable=SC2086 # a compiler and its flags
	check "each thread has its own copy: $build" each_thread_has_its_own_copy $build
done
run_tests globals_are_found_in_a_program_and_its_libraries \
	a_variable_that_the_program_copied_is_read_in_the_copy \
	a_library_is_waited_for_until_it_is_relocated \
	a_program_that_is_still_being_loaded_is_waited_for \
	replaced_files_are_not_mistaken_for_those_that_run a_dead_process_is_named_as_such
