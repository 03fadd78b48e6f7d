#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# tools/vm/run passes on exactly what the command did, and notices a sick kernel.
# shellcheck disable=SC2016

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

vm() {
	run "$TOP/tools/vm/run" --kernel 6.1 "$@"
}

output_and_status_are_kept_apart() {
	head -c 300000 /dev/urandom >noise
	vm -- sh -c 'cat noise; printf "no newline" >/dev/stderr; sleep 999 & exit 42'
	assert_status 42
	cmp noise "$OUT"
	assert_eq "$(tail -c 10 "$ERR")" "no newline"
}

arguments_and_directory_survive() {
	mkdir "it's, here"
	cd "it's, here"
	set -- 'two  words' "it's" '"$HOME" `id` \n *' '' 'line
break' --share
	vm -- sh -c 'pwd; printf "[%s]" "$@"' sh "$@"
	assert_status 0
	assert_eq "$(cat "$OUT")" "$(pwd -P && printf '[%s]' "$@")"
}

only_the_share_is_writable() {
	mkdir 'a, b'
	vm --share 'a, b' --cpus 3 -- sh -ec 'nproc >"a, b/cpus"; echo >/tmp/scratch
		command -v varwatch; test -r /proc/varwatch
		if touch here || touch "$BUILD/here"; then exit 1; fi'
	assert_status 0
	assert_eq "$(cat 'a, b/cpus')" 3
	assert_eq "$(cat "$OUT")" "$TOP/build/varwatch"
}

no_command_reads_a_script() {
	echo 'echo $((6 * 7)); exit 3' >script
	vm <script
	assert_status 3
	assert_eq "$(cat "$OUT")" 42
}

a_kernel_warning_fails_the_run() {
	vm -- sh -c 'echo "WARNING: staged by the test" >/dev/kmsg'
	assert_status 125
	assert_grep "Linux version 6" "$ERR"
	assert_grep "the kernel logged: .*staged by the test" "$ERR"
}

a_panic_fails_the_run() {
	vm -- sh -c 'echo c >/proc/sysrq-trigger'
	assert_status 125
	assert_grep "Kernel panic" "$ERR"
}

a_guest_that_stops_early_fails_the_run() {
	vm -- sh -c 'echo b >/proc/sysrq-trigger'
	assert_status 125
	assert_grep "stopped before the command ended" "$ERR"
}

a_time_out_fails_the_run() {
	vm --timeout 2 -- sleep 999
	assert_status 124
	assert_grep "kernel log" "$ERR"
}

bad_options_are_named() {
	for options in "--kernel 5.4" "--arch vax" "--profile fast" "--cpus 0" "--timeout soon" \
		"--share /no/such" "--frobnicate" "--arch arm --profile debug" "--profile rt"; do
		# shellcheck disable=SC2086
		vm $options -- true
		assert_status 2
		assert_grep "see --help" "$ERR"
	done
}

run_tests output_and_status_are_kept_apart arguments_and_directory_survive \
	only_the_share_is_writable no_command_reads_a_script a_kernel_warning_fails_the_run \
	a_panic_fails_the_run a_guest_that_stops_early_fails_the_run a_time_out_fails_the_run \
	bad_options_are_named
