#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Libraries and debug files are found where distributions and build systems put them.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# split_debug FILE DEBUG-FILE
split_debug() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

build_id_path() {
	readelf -n "$1" | sed -n 's|.*Build ID: \(..\)\(.*\)|usr/lib/debug/.build-id/\1/\2.debug|p'
}

a_debug_link_is_followed() {
	build_values gcc -O2 -g "$@"
	split_debug values .debug/values.dbg
	objcopy --add-gnu-debuglink=.debug/values.dbg values
	assert_values "$FIXTURES/values.txt" values
	assert_reads 'only_here = 8' values
	echo 's32@only_here changed' | "$NAMES/probe" - values | grep -qx 'only_here = 8'

	# The debug file of another build would give wrong addresses.
	mv values old
	build_values gcc -O0 -g "$@"
	split_debug values .debug/values.dbg
	assert_refused old 'depth > 1' 'has no debug information'
}

a_sysroot_gives_libraries_and_debug_files_by_build_id() {
	mkdir -p root/usr/bin root/usr/lib/x86_64-linux-gnu
	cp "$NAMES/service" root/usr/bin
	cp "$NAMES/libearly.so" "$NAMES/liblate.so" root/usr/lib/x86_64-linux-gnu
	set -- -w 'depth > 1' -w 'early_level > 1' -w 'liblate.so:late_local > 1'
	varwatch resolve "$@" "$NAMES/service" >wanted
	assert_grep '^s64@liblate.so~[0-9a-f]{8}\+tls\+0x[0-9a-f]+\{liblate.so:late_local\} > 1$' wanted
	for file in root/usr/bin/service root/usr/lib/*/*.so; do
		split_debug "$file" "root/$(build_id_path "$file")"
	done
	varwatch resolve "$@" --sysroot root /usr/bin/service | diff wanted -
	assert_refused root/usr/bin/service 'depth > 1' 'has no debug information'
}

a_debug_dir_gives_files_of_any_name_but_only_of_the_right_build() {
	build_values gcc -O0 -g
	split_debug values other/values.debug
	build_values gcc -O2 -g
	varwatch resolve -w 'depth > 1' values >wanted
	mkdir copies
	cp values copies/unstripped
	split_debug values symbols/deep/any-name
	for dir in symbols copies; do
		varwatch resolve -w 'depth > 1' --debug-dir other --debug-dir "$dir" values | diff wanted -
	done
	run varwatch resolve -w 'depth > 1' --debug-dir other values
	assert_status 2
	assert_grep 'has no debug information' "$ERR"
	run varwatch resolve -w 'depth > 1' --debug-dir absent values
	assert_status 2
	assert_grep 'no such directory' "$ERR"
}

without_a_build_id_only_a_debug_link_is_trusted() {
	build_values gcc -O2 -g -Wl,--build-id=none
	split_debug values values.debug
	assert_refused values 'depth > 1' 'has no debug information'
	objcopy --add-gnu-debuglink=values.debug values
	mkdir symbols
	mv values.debug symbols
	varwatch resolve -w 'depth > 1' --debug-dir symbols values | grep -q '^s32@exe'
}

types_that_dwz_moved_are_found() {
	build_values gcc -O2 -g
	cp values twin
	dwz -m shared.debug -r values twin
	readelf -S values | grep -q gnu_debugaltlink
	assert_values "$FIXTURES/values.txt" values
}

a_library_without_debug_information_takes_the_programs_declaration() {
	cp "$NAMES/service" "$NAMES/libearly.so" .
	strip libearly.so
	varwatch resolve -w 'early_copied > 1' service | grep -q '^s32@exe'
	assert_refused service 'early_level > 1' 'give the type, as in s32@early_level'
	rm libearly.so
	assert_refused service 'early_level > 1' 'libearly.so was not found'
}

a_library_can_be_resolved_alone() {
	cp "$NAMES/liblate.so" lib-odd++.so
	varwatch resolve -w 'late_level > 1' lib-odd++.so >raw
	assert_eq "$("$NAMES/probe" raw lib-odd++.so)" 'late_level = 7'
	echo 's32@lib-odd++.so:late_level > 1' | "$NAMES/probe" - lib-odd++.so | grep -q '= 7$'
}

an_offset_is_the_address_that_nm_prints() {
	build_values gcc -g
	address=0x$(nm values | sed -n 's/ D depth$//p')
	for base in "exe+$address" "values+$address" "values+$((address - 0x400000))" depth; do
		echo "s32@$base{x} changed" | "$NAMES/probe" - values | grep -qx 'x = 7'
	done
}

check "a debug link is followed" a_debug_link_is_followed
check "a debug link is followed without a build ID" a_debug_link_is_followed -Wl,--build-id=none
run_tests a_sysroot_gives_libraries_and_debug_files_by_build_id types_that_dwz_moved_are_found \
	a_debug_dir_gives_files_of_any_name_but_only_of_the_right_build \
	without_a_build_id_only_a_debug_link_is_trusted \
	a_library_without_debug_information_takes_the_programs_declaration \
	a_library_can_be_resolved_alone an_offset_is_the_address_that_nm_prints
