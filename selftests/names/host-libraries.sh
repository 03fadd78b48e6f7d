#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Of all the copies of a library's variable, a name leads to those that its code uses.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

the_copy_that_the_named_code_uses_is_read() {
	set -- g++ -std=c++17 -g -O1 "$FIXTURES/copies.cc" "$@"
	"$@" -shared -fPIC -DFIRST -DNAME=first -o libfirst.so
	"$@" -shared -fPIC -DNAME=second -o libsecond.so
	"$@" -shared -fPIC -DBOUND -Wl,-Bsymbolic -o libbound.so
	"$@" -DPROGRAM -o program -L. -lfirst -lsecond -lbound -Wl,-rpath,"$PWD"
	cat >table <<-END
		libsecond.so:interposed[1] = 10
		libsecond.so:inlined = 11
		libsecond.so:replaced = 12
		libbound.so:symbolic = 13
		libbound.so:copied_symbolic = 14
		libsecond.so:untouched = 15
		libsecond.so:per_thread = 16
		exe:symbolic = 1
	END
	as_conditions table | varwatch resolve -f - program >raw
	spawn ./program >log
	pid=$!
	wait_for grep -q ready log
	thread_pointer=$(sed 's/ready //' log)
	assert_values table "$pid" "$thread_pointer"
	"$NAMES/probe" raw "$pid" "$thread_pointer" | diff table -
	# Two definitions that the loader made one are not ambiguous.
	assert_reads 'inlined = 11' "$pid" 0

	# As after sstrip: e_shnum is 0.
	kill "$pid"
	for file in program lib*.so; do
		cp "$file" bare
		printf '\0\0' | dd of=bare bs=1 seek=60 conv=notrunc status=none
		mv bare "$file"
	done
	spawn ./program >log2
	wait_for grep -q ready log2
	"$NAMES/probe" raw $! "$(sed 's/ready //' log2)" | diff table -
}

a_file_that_is_only_mapped_is_no_copy() {
	start_plugins
	plugins "map $NAMES/liblate.so" "open $NAMES/liblate.so" "map $NAMES/liblate.so" 'set 5'
	assert_reads 'liblate.so:last = 5' "$pid" 0
}

each_loaded_copy_is_watched() {
	start_plugins
	plugins "open $NAMES/liblate.so" 'set 5' "copy $NAMES/liblate.so" 'set 6'
	printf '%s changed\n' liblate.so:last late_local |
		"$NAMES/probe" - "$pid" "$thread_pointer" | sort >got
	assert_eq "$(xargs <got)" 'late_local = 5 late_local = 6 liblate.so:last = 5 liblate.so:last = 6'
}

two_libraries_of_one_name_must_be_told_apart() {
	mkdir old new
	cp "$NAMES/libearly.so" old/libplugin.so
	cp "$NAMES/liblate.so" new/libplugin.so
	start_plugins
	plugins 'open old/libplugin.so' 'set 5' 'open new/libplugin.so' 'set 6'
	echo 'libplugin.so:last changed' >watches
	run "$NAMES/probe" watches "$pid" 0
	assert_status 2
	assert_reads "$(grep -o '"[^"]*/old/libplugin.so"~[0-9a-f]*' "$ERR"):last = 5" "$pid" 0
	assert_reads "$(grep -o '"[^"]*/new/libplugin.so"~[0-9a-f]*' "$ERR"):last = 6" "$pid" 0
}

a_block_that_an_unloaded_library_left_is_never_read() {
	start_plugins
	plugins "open $NAMES/libearly.so" 'set 8080' close "open $NAMES/liblate.so"
	echo 'late_local changed' >watches
	spawn "$NAMES/probe" watches "$pid" "$thread_pointer" >got 2>said
	wait_for grep -q 'has not used\|late_local' said got
	assert_eq "$(cat got)" ''
	plugins 'set 5'
	wait_for test -s got
	# The library's initial value may be seen on the way.
	assert_grep '^late_local = (5|-1)$' got
}

# glibc before 2.34 does not export the symbol that says where its generations are.
without_generations_only_a_library_that_cannot_leave_is_trusted() {
	sed 's/__dl_tls_dtv_slotinfo_list/__dl_tls_dtv_slotinfo_none/' \
		"$(gcc -print-file-name=libc.so.6)" >libc.so.6
	start_service env LD_LIBRARY_PATH="$PWD" "$NAMES/service"
	kill -USR1 "$pid"
	wait_for grep -q '^late 2' log
	assert_reads 'early_local = 200' "$pid" "$(thread_pointer 2)"
	echo 'late_local changed' >watches
	run "$NAMES/probe" watches "$pid" "$(thread_pointer 2)"
	assert_status 1
	assert_grep 'glibc 2.34 or later' "$ERR"
}

the_program_is_found_after_a_start_through_its_loader() {
	for library in early late; do
		"$1" -O2 -g -DLIBRARY="$library" -shared -fPIC -o "lib$library.so" "$FIXTURES/library.c"
	done
	"$@" -O2 -g -pthread -o service "$FIXTURES/service.c" -L. -learly -Wl,-rpath,"$PWD"
	start_service "$(readelf -l service | sed -n 's/.*interpreter: \(.*\)]/\1/p')" ./service
	printf '%s\n' 'exe:depth = 7' 'handled = 20' 'early_local = 200' 'early_copied = 9' >table
	assert_values table "$pid" "$(thread_pointer 2)"
	as_conditions table | varwatch resolve -f - service >raw
	"$NAMES/probe" raw "$pid" "$(thread_pointer 2)" | diff table -
}

for flags in -Wl,-z,relro '-mtls-dialect=gnu2 -Wl,-z,norelro'; do
	# shellcheck disable=SC2086 # several flags
	check "the copy that the named code uses is read: $flags" \
		the_copy_that_the_named_code_uses_is_read $flags
done
for build in gcc 'gcc -no-pie' musl-gcc; do
	# shellcheck disable=SC2086 # a compiler and its flags
	check "the program is found after a start through its loader: $build" \
		the_program_is_found_after_a_start_through_its_loader $build
done
run_tests a_file_that_is_only_mapped_is_no_copy each_loaded_copy_is_watched \
	two_libraries_of_one_name_must_be_told_apart a_block_that_an_unloaded_library_left_is_never_read \
	without_generations_only_a_library_that_cannot_leave_is_trusted
