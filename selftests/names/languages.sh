#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Names in Rust and Go, and every number of three programs against gdb. A row of tools/vm/matrix.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# prints VALUES NAME...: in $pid
prints() {
	wanted=$1
	shift
	assert_eq "$(varwatch print --json -p "$pid" "$@" | jq .value | xargs)" "$wanted"
}

start_rust() {
	rustc --edition 2021 -g -o meters "$FIXTURES/meters.rs"
	start_faults ./meters
}

rust_wrappers_tuples_and_paths_need_no_spelling_out() {
	start_rust
	prints '3 -4 9 8 2.5' OPEN crate::disk::ERRORS LIMIT PAIR.0 PAIR.1
}

go_globals_are_found_by_their_package() {
	cat >main.go <<-'END'
		package main

		import "time"

		var queued int32 = 17
		var link = struct{ up, down uint16 }{5, 6}

		func main() {
			for ; queued > 0; link.up++ {
				time.Sleep(time.Hour)
				queued--
			}
		}
	END
	GOCACHE=$PWD/cache go build -o main main.go
	start_faults sh -c 'echo worker; exec ./main'
	wait_for grep -q main "/proc/$pid/comm"
	prints '17 6' main.queued main.link.down
}

# Each number that is listed for $pid is printed as gdb has it, or refused.
agrees_with_gdb() {
	kill -STOP "$pid"
	varwatch list --json "/proc/$pid/exe" | jq -r .name >names
	xargs -d '\n' "$BUILD/varwatch" print --json -p "$pid" -- <names >printed 2>refused || true
	gdb -batch -p "$pid" -x "$HERE/compare.py" 2>/dev/null | grep '^[a-z]*:' >verdicts
	echo "$(wc -l <names) listed, $(grep -c '^varwatch' refused || true) refused;" \
		"$(cut -d: -f1 verdicts | sort | uniq -c | xargs)" >>"$TMP/counts"
	assert_no_grep '^differs' verdicts
	assert_grep '^agrees' verdicts
}

a_c_program_agrees_with_gdb() {
	start_faults python3.11-dbg -uc 'import time; print("worker"); time.sleep(3600)'
	agrees_with_gdb
}

a_cxx_program_agrees_with_gdb() {
	start_faults "$NAMES/stock"
	agrees_with_gdb
}

a_rust_program_agrees_with_gdb() {
	start_rust
	agrees_with_gdb
}

for name in rust_wrappers_tuples_and_paths_need_no_spelling_out \
	go_globals_are_found_by_their_package a_c_program_agrees_with_gdb \
	a_cxx_program_agrees_with_gdb a_rust_program_agrees_with_gdb; do
	check "$name" "$name"
done
sed 's/^/# /' "$TMP/counts"
finish
