#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# usage: tools/bench/resolve.sh [MEGABYTES]
#
# Time "varwatch resolve" and gdb on one name in a program with 100 MB of debug
# information, and print one JSON object. Each figure is the median of five runs.
#
# The program is one C file with the types, globals and functions of a typical
# unit, compiled once and linked many times, and a last unit that has the name.

set -euo pipefail
shopt -s inherit_errexit

TOP=$(cd "$(dirname "$0")/../.." && pwd -P)
BUILD=$(realpath "${BUILD:-$TOP/build}")
RUNS=5
megabytes=${1:-100}
export DEBUGINFOD_URLS=

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

debug_info_bytes() {
	size -A "$1" | awk '$1 == ".debug_info" { print $2 }'
}

write_unit() {
	awk 'BEGIN {
		for (i = 0; i < 600; i++) {
			printf "typedef struct record%d { struct record%d *next;", i, i
			for (j = 0; j < 12; j++)
				printf " %s field%d;", j % 3 ? "int" : "unsigned long", j
			printf " } record%d_t;\n", i
			if (i % 6)
				continue
			printf "static record%d_t table%d[1];\n", i, i
			printf "static int step%d(record%d_t *record, int limit) {", i, i
			printf " int sum = table%d->field1; for (int n = 0; n < limit; n++)", i
			print " sum += record->field2; return sum; }"
		}
	}'
}

build_program() {
	local copies objects

	write_unit | gcc -g -fno-eliminate-unused-debug-types -c -o unit.o -x c -
	echo 'struct { long ticks, heartbeat; } loop; int main(void) { return 0; }' |
		gcc -g -c -o main.o -x c -
	copies=$((megabytes * 1000000 / $(debug_info_bytes unit.o) + 1))
	mapfile -t objects < <(seq $copies | sed 's/.*/unit.o/')
	gcc -o program "${objects[@]}" main.o
}

median() {
	cut -d' ' -f"$1" runs | sort -n | sed -n "$((RUNS / 2 + 1))p"
}

# measure COMMAND...: it has to find the address.
measure() {
	rm -f raw
	for _ in $(seq $RUNS); do
		env time -a -o raw -f '%e %M %U %S' "$@" >answer
		grep -q "$address" answer
	done
	awk '{ print $1, $2, $3 + $4 }' raw >runs
	printf '{"seconds": %s, "cpu_seconds": %s, "peak_kb": %s}' \
		"$(median 1)" "$(median 3)" "$(median 2)"
}

build_program
printf -v address '%#x' $((0x$(nm program | sed -n 's/ B loop$//p') + 8))
ours=$(measure "$BUILD/varwatch" resolve -w 'loop.heartbeat > 1' program)
theirs=$(measure gdb -nx -batch -ex 'print &loop.heartbeat' program)
printf '{"debug_info_bytes": %s, "varwatch": %s, "gdb": %s}\n' \
	"$(debug_info_bytes program)" "$ours" "$theirs"
