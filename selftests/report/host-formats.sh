#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What each format says, checked by the programs that people read it with.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"
# shellcheck source=selftests/report/lib.sh
. "$TOP/selftests/report/lib.sh"

FORMATS="text brief json html perfetto folded csv"
for story in everything values hostile; do
	forge -q -o "$TMP/$story" $story
done

# report STORY FORMAT [OPTION...]
report() {
	story=$1
	shift
	run varwatch report "$TMP/$story" --format "$@"
	assert_status 0
}

text_leads_with_the_cause_the_value_and_the_facts() {
	report everything text
	head -n 11 "$OUT" >top
	assert_grep '^Cause \(inferred\): consumer .* is waiting for CPU 1' top
	assert_grep '^Trigger in consumer \(pid 100\) at 2023-11-14 22:13:25.040000 UTC$' top
	assert_grep '^  queue.depth > 150: queue.depth = 151$' top
	assert_grep 'history: 64 samples over 63ms, min -38, max 151: .* 148, 151$' top
	assert_grep 'consumer .* was runnable, and CPU 1 was running hog .* at SCHED_FIFO 50' top
	assert_grep '14 threads .* were blocked in the same call: fsync\(\) \(wait_on_page\)' top
	assert_grep '7 tasks did not fit' top
}

text_shows_identical_stacks_once() {
	report everything text --record 1
	assert_eq "$(grep -c 'kernel  io_schedule+0x12/0x40$' "$OUT")" 1
	assert_grep '^  14 threads: writer \(tid 101\), .* and 8 more: blocked$' "$OUT"
}

text_has_a_row_for_each_stack() {
	report everything text
	assert_grep '^ +100 +150 +128K +512 +96K +160K +75% \[#{15}\.{5}\] worker \(exited\)$' "$OUT"
}

json_has_every_event_in_order() {
	report everything json
	assert_eq "$(jq -r .event "$OUT" | uniq | paste -sd ' ')" \
		"trigger watch_state thread_start stack thread_exit lost snapshot stack_limit watch_state summary"
	assert_eq "$(jq -c . "$OUT" | wc -l)" "$(wc -l <"$OUT")"
	assert_jq 'select(.event == "watch_state") | "\(.name):\(.state):\(.reason // "")"' \
		'"other:blind:" "other:readable:" "once:ended:oneshot" "queue.depth:ended:exit" "other:ended:exit"'
	assert_jq 'select(.event == "thread_start") | [.tid, .registers.pc]' '[150,"0x1234"]'
	assert_jq 'select(.event == "thread_exit") | [.pid, .tid, .exit_code]' '[100,150,3]'
	assert_jq 'select(.size_bytes) | [.comm, .current_bytes, .peak_bytes, .size_bytes, .exited]' \
		'["worker",512,98304,131072,true] ["consumer",0,102400,1048576,false]'
	assert_jq 'select(.event == "summary") |
		[.samples, .unreadable, .overruns, .triggers, .suppressed, .lost]' '[1000,2,3,1,4,5]'
}

json_describes_a_trigger() {
	report everything json --record 1
	assert_jq '[.time_ns, .pid, .load, .running, .blocked]' '["5040000000",100,[0.52,0.31,1.05],2,14]'
	assert_jq '.watches[] | [.name, .condition, .value, .history[0]]' \
		'["queue.depth","queue.depth > 150",151,{"time_ns":"4977000000","value":-38}]'
	assert_jq '.tasks[0] | [.tid, .comm, .state, .cpu, .registers.rax, .user_stack[0].symbol]' \
		'[101,"writer","blocked",0,"0xabc","server+0x2020"]'
	assert_jq '.tasks[0].kernel_stack[0]' \
		'{"address":"0xffffffff81000000","symbol":"io_schedule","offset":"0x12"}'
	assert_jq .missing_binaries '["/no/such/server"]'
}

# jq would round them.
json_values_keep_all_their_digits() {
	report values json
	assert_eq "$(grep -o '"value":[^,]*,"[ae]' "$OUT" | sed 's/"value"://; s/,.*//' | paste -sd ' ')" \
		'18446744073709551615 -9223372036854775808 1.1 0.30000000000000004 "NaN" "-Infinity" "Infinity" -2'
	assert_jq '.watches[-1]? | values | [.enumerator, .tid]' '["BROKEN",77]'
}

json_gives_hostile_names_back_unchanged() {
	report hostile json
	jq -j 'select(.event == "thread_exit").comm' "$OUT" >got
	printf '<b>\n\033";x\357\277\275,=01234' | cmp - got
}

live_output_is_the_same_as_the_report() {
	forge -j -o capture everything >live
	varwatch report --json capture | cmp live -
	varwatch report --json - <capture | cmp live -
}

records_of_a_later_kernel_read_the_same() {
	forge -q -o "$TMP/future" future
	report everything text
	mv "$OUT" expected
	report future text
	diff expected "$OUT"
}

# The name is that of everything that has one, in each sentence that can hold it.
no_format_passes_on_controls_or_bad_utf8() {
	craft "=$EVIL" host state:1 thread stack trigger hit:154 hit:77 \
		target:2 user other:1 other:3:0:0:201 kernel target:3 kernel target:3 kernel \
		trigger exact:1:100:9999 target:1:32 "=sys_$EVIL" kernel target:3 kernel \
		"=$EVIL" stack:1 target:1:32 user:0:0:5 "=$EVIL\";" trigger hit:151 target:1 kernel >"$EVIL"
	assert_escaped "$EVIL"
	run varwatch report --format csv "$EVIL"
	assert_grep ',trigger,100,,"<q\\x0aZ' "$OUT"
	run varwatch report --format brief "$EVIL"
	assert_grep '^Trigger in <q\\x0aZ.*: <q\\x0aZ.*; see <q\\x0aZ' "$OUT"
}

csv_has_each_sample_once() {
	forge -q -n 3 -o "$TMP/three" trigger
	report three csv
	assert_eq "$(head -n 1 "$OUT")" time_ns,event,pid,tid,name,value,detail
	assert_eq "$(grep -c ,sample, "$OUT")" $((64 + 40 + 40))
	assert_grep '^5040000000,trigger,100,,"queue.depth",151,"queue.depth > 150"$' "$OUT"
}

csv_cells_stay_cells_and_are_no_formulas() {
	report hostile csv
	python3 -c 'import csv, sys
rows = list(csv.reader(sys.stdin, strict=True))
assert {len(row) for row in rows} == {7}
assert rows[1][4].startswith(chr(39) + "=cmd|\"a,b\";")
assert not [cell for row in rows for cell in row if cell.startswith("=")]' <"$OUT"
}

folded_adds_up_stacks_outermost_first() {
	report everything folded
	assert_grep '^writer;server\+0x2020;__x64_sys_fsync_\[k\];wait_on_page_\[k\];io_schedule_\[k\] 42$' "$OUT"
	assert_eq "$(wc -l <"$OUT")" 3
	report hostile folded
	assert_eq "$(awk -F';' '{ print NF }' "$OUT" | paste -sd ' ')" "5 2 2"
}

perfetto_has_counters_and_instants() {
	report everything perfetto
	assert_jq '[.traceEvents[] | select(.ph == "C")] | length, (.[-1] | [.name, .ts, .pid, .args])' \
		'64 ["queue.depth",5040000,100,{"value":151}]'
	assert_jq '.traceEvents[] | select(.name == "queue.depth > 150") | [.ph, .s, .ts]' '["i","p",5040000]'
	for story in values hostile; do
		report "$story" perfetto
		assert_jq '[.traceEvents[] | select(.ph == "C").args.value | type] | unique' '["number"]'
	done
}

html_plots_and_searches_in_a_browser() {
	report everything html -o page.html
	assert_no_grep 'https?:|src=|href=' page.html
	browse "file://$PWD/page.html#search=IO_schedule"
	assert_grep '<output id="matches">3 of 9 stacks' "$OUT"
	assert_eq "$(grep -o '<details[^>]* hidden' "$OUT" | wc -l)" 6
	assert_grep '<polyline class="history" points="56.0,186.0 .* 526.0,22.0 "' "$OUT"
	assert_grep 'class="threshold".*threshold 150' "$OUT"
	assert_grep 'class="trigger".*trigger: 151' "$OUT"
	assert_grep 'CPU 1</b> hog \(pid 200\) at SCHED_FIFO 50.*waiting: consumer' "$OUT"
}

html_keeps_hostile_names_as_text() {
	report hostile html -o page.html
	browse "file://$PWD/page.html"
	assert_grep '<title>varwatch report</title>' "$OUT"
	assert_eq "$(grep -o '<script' "$OUT" | wc -l)" 1
	assert_grep '<h2>=cmd\|"a,b";&lt;/script&gt;.*&amp;lt;' "$OUT"
}

html_plots_any_value_inside_the_frame() {
	report values html
	assert_eq "$(grep -c '^<g class=.trigger' "$OUT")" 8
	assert_no_grep "(points|[xy][12]?)='[^']*(nan|inf|-|[0-9]{4})" "$OUT"
}

a_core_needs_a_snapshot() {
	forge -q -n 0 -o capture trigger
	run varwatch report --format core -o core capture
	assert_status 1
	assert_grep 'no core to write' "$ERR"
}

bad_usage_is_explained() {
	run varwatch report --format pdf "$TMP/everything"
	assert_status 2
	assert_grep "no format 'pdf'; choose text, brief, json" "$ERR"
	run varwatch report --sysroot nowhere "$TMP/everything"
	assert_status 2
	run varwatch report
	assert_status 2
	run varwatch report --record 4 "$TMP/everything"
	assert_status 1
	assert_grep 'it has 3 triggers and snapshots' "$ERR"
}

a_report_never_overwrites_a_capture() {
	cp "$TMP/everything" capture
	run varwatch report -o capture capture
	assert_status 1
	cmp capture "$TMP/everything"
}

output_that_cannot_be_written_is_an_error() {
	for format in $FORMATS core; do
		run varwatch report --format "$format" -o /dev/full "$TMP/everything"
		assert_status 1
		assert_grep 'cannot write to /dev/full: No space left' "$ERR"
	done
}

run_tests text_leads_with_the_cause_the_value_and_the_facts text_shows_identical_stacks_once \
	text_has_a_row_for_each_stack json_has_every_event_in_order json_describes_a_trigger \
	json_values_keep_all_their_digits json_gives_hostile_names_back_unchanged \
	live_output_is_the_same_as_the_report records_of_a_later_kernel_read_the_same \
	no_format_passes_on_controls_or_bad_utf8 csv_has_each_sample_once \
	csv_cells_stay_cells_and_are_no_formulas folded_adds_up_stacks_outermost_first \
	perfetto_has_counters_and_instants html_plots_and_searches_in_a_browser \
	html_keeps_hostile_names_as_text html_plots_any_value_inside_the_frame \
	a_core_needs_a_snapshot bad_usage_is_explained a_report_never_overwrites_a_capture \
	output_that_cannot_be_written_is_an_error
