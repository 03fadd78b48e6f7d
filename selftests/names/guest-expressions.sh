#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The kernel evaluates expressions, and a trigger has their operands and what --show reads.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# record COMMAND OPTION...: the first trigger of each line of the file "watches", in $pid
record() {
	recorder=$1
	shift
	timeout 200 "$recorder" watch -f watches --oneshot -i 20ms --user-stack 0 --history 2 --json \
		"$@" -p "$pid" >events
}

# shows TABLE CONDITION: the small recorder shows each value, from the raw form.
shows() {
	expressions_in "$1" | sed "s/^/$2 --show /" | varwatch resolve -f - "/proc/$pid/exe" >watches
	record "$BUILD/musl/varwatch"
	jq -c 'select(.event == "trigger").shown[]' events | assert_table "$1"
}

c_expressions_have_their_values() {
	start_faults "$NAMES/pool"
	shows "$HERE/expressions.txt" up
}

cxx_names_and_containers_have_their_values() {
	start_faults "$NAMES/stock"
	shows "$HERE/stock.txt" 'shop::open'
}

random_expressions_agree_with_the_compiler() {
	start_random 2 150
	shows log up
}

only_the_conditions_that_hold_fire() {
	start_faults "$NAMES/pool"
	sed -n 's/ => \(0\|1\|null\)$//p' "$HERE/expressions.txt" | grep -v '^[*]' >watches
	sed -n 's/ => 1$//p' "$HERE/expressions.txt" | sort >wanted
	record varwatch -d 1s
	jq -r '.watches[]?.condition' events | sort | diff wanted -
}

tests_of_time_combine_with_the_rest() {
	start_faults "$NAMES/pool"
	cat >watches <<-END
		total unchanged for 200ms && phase == SERVING
		(skew > 5 || level > 5) for 200ms
		total unchanged for 200ms && phase == CLOSING
		level increased by 1 within 1s || level changed || up for 1h
	END
	record varwatch -d 1500ms
	assert_eq "$(jq -r '.watches[]? | "\(.name) \(.value) \((.time_ns | tonumber) -
		(.since_ns | tonumber) >= 200000000)"' events | sort | xargs)" \
		'skew -9 true total 3145728 true'
}

every_format_has_operands_and_shown_values() {
	start_faults "$NAMES/pool"
	echo 'spare->size > 1 || pool->taken > level --show phase' >watches
	record varwatch --show 'request->id' --show label --user-stack 16K -o capture
	assert_eq "$(jq -c '.watches[]? | [.value, (.operands[] | .name, .value)]' events)" \
		'[null,"spare->size",null,"pool->taken",48,"level",25]'
	varwatch report capture >page.txt
	assert_grep '^    phase = 1 \(SERVING\)$' page.txt
	assert_grep '^    pool->taken = 48$' page.txt
	varwatch report --format csv capture >rows.csv
	assert_grep ',shown,[0-9]*,,"request->id",42,$' rows.csv
	varwatch report --format html capture >page.html
	assert_grep 'label = [^ ]*idle' page.html
	varwatch report --format perfetto capture >trace
	assert_grep '"expression":"label","value":"idle"' trace
	varwatch report --format core capture >pool.core
	gdb -batch -ex 'print request->id' -ex 'print pool->taken' "$NAMES/pool" pool.core >printed 2>&1
	assert_eq "$(sed -n 's/^[$][12] = //p' printed | xargs)" '42 48'
}

the_small_recorder_shows_a_raw_variable_and_sends_the_rest_to_the_host() {
	start_faults "$NAMES/pool"
	echo 's32@level > 1' >watches
	record "$BUILD/musl/varwatch" --show 'u32@pool->4{size}' --show s32@skew
	assert_eq "$(jq -r '.shown[]? | .expression, .value' events | xargs)" 'size 50 s32@skew -9'
	for condition in 's32@level > 1 && s32@skew < 0' 'level > 1'; do
		run "$BUILD/musl/varwatch" watch -w "$condition" -p "$pid"
		assert_status 2
		assert_grep "run 'varwatch resolve' on the host" "$ERR"
	done
}

exact_mode_names_the_writer_of_any_operand() {
	start_faults "$NAMES/faults"
	start_watching -w 'gain > 100 || depth > 150' --show depth --exact -p "$pid"
	kill -USR1 "$pid"
	wait_for grep -q '"source":"store"' events
	assert_eq "$(jq -r '.shown[]?.value' events)" 151
}

run_tests c_expressions_have_their_values cxx_names_and_containers_have_their_values \
	random_expressions_agree_with_the_compiler only_the_conditions_that_hold_fire \
	tests_of_time_combine_with_the_rest every_format_has_operands_and_shown_values \
	the_small_recorder_shows_a_raw_variable_and_sends_the_rest_to_the_host \
	exact_mode_names_the_writer_of_any_operand
