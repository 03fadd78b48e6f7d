# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# What the tests of names share.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

HERE=$TOP/selftests/names
FIXTURES=$HERE/fixtures
NAMES=$BUILD/selftests/names

# build_values COMPILER FLAG...: make ./values, whose file holds its pointers' values.
build_values() {
	"$@" -fno-pie -no-pie -o values "$FIXTURES/values.c" "$FIXTURES/other.c"
}

# Make a condition of each "NAME = VALUE" line.
as_conditions() {
	sed 's/ = .*/ changed/' "$@"
}

# assert_values TABLE PROBE-ARGUMENT...: each name in the file TABLE leads to its value.
assert_values() {
	table=$1
	shift
	as_conditions "$table" | timeout 120 "$NAMES/probe" - "$@" >got
	diff "$table" got
}

# assert_reads 'NAME = VALUE' PROBE-ARGUMENT...
assert_reads() {
	printf '%s\n' "$1" >wanted
	shift
	assert_values wanted "$@"
}

# assert_refused PROGRAM CONDITION TEXT: resolve exits with 2, and its message holds TEXT.
assert_refused() {
	run varwatch resolve -w "$2" "$1"
	assert_status 2
	assert_eq "$(cat "$OUT")" ""
	grep -qF -e "$3" "$ERR" || fail "'$2' should say '$3', and said: $(cat "$ERR")"
}

# start_service COMMAND...: run fixtures/service.c as $pid, until both its threads are up.
start_service() {
	spawn "$@" >log
	# shellcheck disable=SC2034 # for the caller
	pid=$!
	wait_for grep -q '^early 1' log
	wait_for grep -q '^early 2' log
}

# thread_pointer NUMBER: of a thread of the service.
thread_pointer() {
	sed -n "s/^early $1 //p" log
}
