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

# start_watching ARGUMENT...: run "varwatch watch --json" as $watcher, until its watches are armed.
start_watching() {
	spawn varwatch watch --json -i 20ms --history 1 --user-stack 0 "$@" >events 2>messages
	watcher=$!
	wait_for is_watching
}

is_watching() {
	grep -qs '^State:.[^Z]' "/proc/$watcher/status" || fail "varwatch ended: $(cat messages)"
	grep -q 'watching [0-9]' messages
}

# start_faults COMMAND...: run fixtures/faults.c as $pid, until its worker is up.
start_faults() {
	spawn "$@" >log
	# shellcheck disable=SC2034 # for the caller
	pid=$!
	wait_for grep -q '^worker' log
}

# fired NAME [VALUE]: whether a trigger has told of that. It needs no jq, which boards lack.
fired() {
	sed 's/": /":/g; s/, "/,"/g; s/"name":"/\n/g' events | grep -F -e "$1\",\"condition\"" |
		grep -Eq "\"value\":${2:-[^,]*},(\"[a-z_]*\":[^,[]*,)*\"history\""
}

# start_plugins: run fixtures/plugins.c as $pid.
start_plugins() {
	mkfifo commands
	spawn "$NAMES/plugins" commands >log
	# shellcheck disable=SC2034 # for the caller
	pid=$!
	commands=0
	plugins nothing
}

# plugins COMMAND...: have it carry out each, and set $thread_pointer.
plugins() {
	printf '%s\n' "$@" >commands
	commands=$((commands + $#))
	wait_for grep -q "^done $commands " log
	# shellcheck disable=SC2034 # for the caller
	thread_pointer=$(sed -n 's/^done 1 //p' log)
}

# follows_the_pointer VARIABLE [OPTION...]: VARIABLE is the backlog in fixtures/pointers.c.
follows_the_pointer() {
	variable=$1
	shift
	start_faults "$NAMES/pointers"
	start_watching -w "$variable{backlog} > 100" -w 's32@step changed' --holdoff 1ms "$@" -p "$pid"
	for step in 1 2 3 4 5; do
		kill -USR1 "$pid"
		wait_for fired step "$step"
	done
	! fired backlog || fail "it fired early: $(cat events)"
	kill -USR1 "$pid"
	wait_for fired backlog 500
}

# Of a table with "EXPRESSION => VALUE" on each line
expressions_in() {
	sed -n '/^#/d; s/ => .*//p' "$1"
}

# assert_table TABLE: the lines of JSON on standard input have its expressions and values.
assert_table() {
	jq -r '"\(.expression) => \(.value | tojson)"' | sort >got
	grep -v '^#' "$1" | grep -e ' => ' | sort | diff - got
}

# start_random SEED COUNT: run a program as $pid, whose log is a table of random expressions.
start_random() {
	awk -v seed="$1" -v count="$2" -f "$HERE/generate.awk" | gcc -g -w -fwrapv -x c -o random -
	start_faults ./random
}
