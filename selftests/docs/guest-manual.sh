#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Run the commands, and compile the code, that the README and the manual show.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# blocks PAGE HEADING LANGUAGE: the code blocks under that heading.
blocks() {
	awk -v heading="$2" -v start=".. code-block:: $3" '
		/^====/ { here = previous == heading }
		/^[^ ]/ { inside = 0 }
		inside { print substr($0, 4) }
		here && $0 == start { inside = 1 }
		{ previous = $0 }' "$TOP/Documentation/$1.rst"
}

# readme_blocks HEADING LANGUAGE
readme_blocks() {
	awk -v heading="## $1" -v start="\`\`\`$2" '
		/^## / { here = $0 == heading }
		/^```/ { inside = here && $0 == start; next }
		inside' "$TOP/README.md"
}

# Run the script in the file "commands", beside the example that it names.
run_commands() {
	assert_grep . commands
	cp "$BUILD/examples/server" .
	run sh -e commands
	assert_status 0
}

follow() {
	blocks "$1" "$2" sh >commands
	run_commands
}

the_readme_command_finds_the_stall() {
	readme_blocks 'Use it' sh >commands
	run_commands
	assert_grep 'wait_for_reply at .*server\.c' "$OUT"
}

the_first_watch_fires() {
	follow getting-started 'Watch a variable'
	assert_grep 'ring.head - ring.tail = [0-9]{3}' "$OUT"
}

the_first_capture_reads_back() {
	follow getting-started 'Keep the evidence'
	rm /tmp/flood.vw
	assert_eq "$(jq 'select(.event == "trigger").watches[0].value > 500' "$OUT")" true
}

the_first_program_leaves_a_report() {
	blocks getting-started 'From inside a program' c >first.c
	cc -Wall -Wextra -Werror -I "$TOP/patches/src/include/uapi" -o first first.c
	./first
	assert_grep '^task: name first,' /proc/varwatch
}

a_stalled_loop_names_the_callback_and_the_call() {
	follow recipes 'A stalled loop'
	assert_grep 'wait_for_reply at .*server\.c' "$OUT"
	assert_grep 'pipe_read' "$OUT"
}

a_filling_queue_is_plotted() {
	follow recipes 'A filling queue'
	assert_grep '<svg' queue.html
}

a_late_cycle_names_the_lock_that_is_free_again() {
	follow recipes 'A late cycle'
	assert_grep "^Cause: .* for the mutex 'settings_lock', in apply_settings" "$OUT"
	assert_grep 'released it in reload_settings at server\.c' "$OUT"
}

the_writer_is_named() {
	follow recipes 'Who wrote this?'
	assert_grep 'refund at .*server\.c' "$OUT"
	assert_grep '-50' "$OUT"
}

the_worker_that_exited_has_its_peak() {
	follow recipes 'Sizing stacks'
	assert_grep ' 4[6-9]%' "$OUT"
}

a_stripped_program_unwinds_on_the_host() {
	follow recipes 'A stripped board'
	assert_grep 'wait_for_reply at .*server\.c' "$OUT"
}

a_limit_shows_the_chain_that_went_deep() {
	follow stacks 'Finding the call chain that goes deep'
	assert_grep 'parse_nested at .*server\.c' "$OUT"
	assert_grep 'serve at .*server\.c' "$OUT"
}

run_tests \
	the_readme_command_finds_the_stall \
	the_first_watch_fires \
	the_first_capture_reads_back \
	the_first_program_leaves_a_report \
	a_stalled_loop_names_the_callback_and_the_call \
	a_filling_queue_is_plotted \
	a_late_cycle_names_the_lock_that_is_free_again \
	the_writer_is_named \
	the_worker_that_exited_has_its_peak \
	a_stripped_program_unwinds_on_the_host \
	a_limit_shows_the_chain_that_went_deep
