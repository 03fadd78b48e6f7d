# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# TAP for shell tests, in POSIX sh so that BusyBox runs it. A test is a
# function named for the behaviour it shows:
#
#	. "$(dirname "$0")/../lib.sh"
#
#	bad_usage_exits_with_2() {
#		run varwatch frobnicate
#		assert_status 2
#		assert_grep frobnicate "$ERR"
#	}
#
#	run_tests bad_usage_exits_with_2
#
# Each runs in a subshell under "set -e", in an empty directory of its own.
# What it prints is shown only if it fails. $TOP is the checkout, $BUILD the
# build directory and $TMP a directory that lasts as long as the script.

TOP=${TOP:-$(cd "$(dirname "$0")/../.." && pwd -P)}
BUILD=${BUILD:-$TOP/build}
PATH=$BUILD:$PATH
DEBUGINFOD_URLS=
export TOP BUILD PATH DEBUGINFOD_URLS

TMP=$(mktemp -d) || exit
chmod 755 "$TMP"
OUT=$TMP/stdout
ERR=$TMP/stderr
trap 'rm -rf "$TMP"' EXIT
trap 'exit 1' HUP INT TERM

tap_count=0
tap_failures=0
KSFT_SKIP=4

# fail MESSAGE: end the current test as failed.
fail() {
	printf '%s\n' "$*" >&2
	exit 1
}

# skip REASON: end the current test as skipped.
skip() {
	printf '%s\n' "$*" >"$TMP/skip"
	exit $KSFT_SKIP
}

# skip_all REASON: end the script before its first test.
skip_all() {
	echo "1..0 # SKIP $*"
	exit $KSFT_SKIP
}

# run COMMAND...: keep its output in the files $OUT and $ERR, and set $status.
run() {
	status=0
	"$@" >"$OUT" 2>"$ERR" || status=$?
}

# spawn COMMAND...: start it as $!, to be killed when the test ends.
spawn() {
	"$@" &
	echo $! >>"$TMP/spawned"
}

# wait_for COMMAND...: repeat it until it succeeds, for up to $DEADLINE seconds.
wait_for() {
	wait_until=$(($(date +%s) + ${DEADLINE:-120}))
	until "$@"; do
		[ "$(date +%s)" -lt "$wait_until" ] || fail "timed out waiting for: $*"
		sleep 0.1
	done
}

# assert_status EXPECTED: of the last "run".
assert_status() {
	[ "$status" -eq "$1" ] || fail "exit status $status, not $1: $(cat "$OUT" "$ERR")"
}

# assert_eq ACTUAL EXPECTED
assert_eq() {
	[ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

# assert_grep REGEX FILE
assert_grep() {
	grep -Eq -e "$1" "$2" || fail "nothing matches '$1' in: $(cat "$2")"
}

# assert_no_grep REGEX FILE
assert_no_grep() {
	[ -r "$2" ] || fail "cannot read $2"
	! grep -E -e "$1" "$2" || fail "'$1' should not match in $2"
}

# check NAME COMMAND...: run one test and print its result.
check() {
	tap_name=$1
	shift
	tap_count=$((tap_count + 1))
	mkdir "$TMP/$tap_count"
	rm -f "$TMP/skip"
	: >"$TMP/spawned"
	# The shell would ignore "set -e" if this were the condition of an "if".
	(
		set -e
		cd "$TMP/$tap_count"
		"$@"
	) >"$TMP/log" 2>&1
	tap_status=$?
	while read -r tap_pid; do
		kill -KILL "$tap_pid" 2>/dev/null
	done <"$TMP/spawned"

	if [ $tap_status -eq 0 ]; then
		echo "ok $tap_count $tap_name"
	elif [ $tap_status -eq $KSFT_SKIP ] && [ -f "$TMP/skip" ]; then
		echo "ok $tap_count $tap_name # SKIP $(cat "$TMP/skip")"
	else
		awk '{ print "# " $0 }' "$TMP/log"
		echo "not ok $tap_count $tap_name"
		tap_failures=$((tap_failures + 1))
	fi
}

# finish: print the plan and exit.
finish() {
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

# run_tests FUNCTION...: check each under its own name, then finish.
run_tests() {
	for tap_test; do
		check "$(echo "$tap_test" | tr _ ' ')" "$tap_test"
	done
	finish
}
