# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

PROGRAMS=$BUILD/selftests/cli
SUBJECT=$PROGRAMS/subject

# start COMMAND...: spawn it as $started, with its output in $OUT and $ERR.
start() {
	: >"$ERR"
	spawn "$@" >"$OUT" 2>>"$ERR"
	started=$!
}

# start_subject ACT...: spawn the subject as $subject, and wait for its first "cue".
start_subject() {
	spawn "$SUBJECT" "$@" 2>subject.log
	subject=$!
	wait_for grep -q "^ready $subject" subject.log
}

# await_message REGEX: from the started command, which must not end without it.
await_message() {
	wait_for has_message_or_ended "$1"
	assert_grep "$1" "$ERR"
}

has_message_or_ended() {
	grep -Eq -e "$1" "$ERR" || has_ended "$started"
}

# await_end: of the started command, and set $status.
await_end() {
	wait_for has_ended "$started"
	status=0
	wait "$started" || status=$?
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# has_lines COUNT REGEX FILE: at least that many match.
has_lines() {
	[ "$(grep -Ec -e "$2" "$3")" -ge "$1" ]
}

# events EVENT FILTER: print what jq's FILTER makes of each such event in $OUT, on one line.
events() {
	jq -rs "map(select(.event == \"$1\") | $2 | tostring) | join(\" \")" "$OUT"
}

# tid_of NAME FILE: of the thread that introduced itself there.
tid_of() {
	sed -n "s/^$1 is //p" "$2"
}

# refuses STATUS REGEX COMMAND...
refuses() {
	expected=$1 message=$2
	shift 2
	run "$@"
	assert_status "$expected"
	assert_grep "$message" "$ERR"
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}
