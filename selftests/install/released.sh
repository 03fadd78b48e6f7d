#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/install/released.sh DIRECTORY
#
# What was built from the last release, in DIRECTORY, works on today's kernel and
# with today's library, and today's command opens the captures that it saves.
# The "released" row of tools/vm/matrix builds it, and runs this in a guest.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

RELEASED=$(realpath "${1:?usage: $0 DIRECTORY}")
SUBJECT=$RELEASED/build/selftests/cli/subject

# passes NAME...: the release's own tests of those names.
passes() {
	env -u TOP -u BUILD "$RELEASED/selftests/run" "$@"
}

the_released_command_library_and_examples_pass_their_tests() {
	passes cli/board- cli/guest-threads
}

the_released_manual_can_still_be_followed() {
	passes docs/
}

a_released_program_runs_with_todays_library() {
	cc -D_GNU_SOURCE -pthread -I "$RELEASED/tools/lib" -o library \
		"$RELEASED/selftests/cli/library.c" -L "$RELEASED/build" -lvarwatch
	export LD_LIBRARY_PATH="$BUILD"
	ldd library | grep -F "$BUILD/libvarwatch.so.1"
	./library
}

# events COMMAND CAPTURE: print what the capture holds, as that build of the command reads it.
events() {
	"$1" report --format json "$2" | jq -c '[.event, .pid, .tid, .time_ns, .peak_bytes,
		[.watches[]? | objects | .name, .value, .history], [.tasks[]?.tid]]'
}

# opens_whole EVENT ARG...: the capture that the released command saves, given these arguments.
opens_whole() {
	event=$1 command=$2
	shift 2
	"$RELEASED/build/varwatch" "$command" -q -o "$command.vw" "$@"
	events "$RELEASED/build/varwatch" "$command.vw" | sort >released
	events "$BUILD/varwatch" "$command.vw" | sort >today
	assert_grep "^\\[\"$event\"" released
	assert_eq "$(comm -23 released today)" ""
	for format in text html perfetto; do
		"$BUILD/varwatch" report --format "$format" "$command.vw" >"report.$format"
		test -s "report.$format"
	done
}

todays_command_opens_released_captures() {
	opens_whole trigger watch -w 'depth > 150' -- "$SUBJECT" ramp
	assert_grep 'subject\.c:[0-9]+' report.text
	opens_whole thread_exit threads -- "$SUBJECT" threads
	opens_whole stack stacks -- "$SUBJECT" deep
	spawn sleep 999
	opens_whole snapshot snapshot -p $!
}

run_tests \
	the_released_command_library_and_examples_pass_their_tests \
	the_released_manual_can_still_be_followed \
	a_released_program_runs_with_todays_library \
	todays_command_opens_released_captures
