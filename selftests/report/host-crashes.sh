#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# How each format shows a crash. These are crafted; host-triage.sh has real ones.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"
# shellcheck source=selftests/report/lib.sh
. "$TOP/selftests/report/lib.sh"

# The thread that died has the flag 32.
SEGV='=server crash:11:1:0x18 =depth hit:7 =level exact:0:0:-1 =server target:1:32 user'
OOM='=server crash:9:12 =depth hit:7'

# show_words FORMAT WORDS
show_words() {
	# shellcheck disable=SC2086
	show "$1" $2
}

text_leads_with_the_fault_and_has_every_history() {
	show_words text "$SEGV"
	assert_grep '^Crash in server \(pid 100\) at ' "$OUT"
	assert_grep '^Cause: server \(tid 100\) got SIGSEGV at address 0x18, in ' "$OUT"
	assert_grep '^ +It followed a null pointer\.$' "$OUT"
	assert_grep '^  depth > 150: depth = 7; triggers so far: 0$' "$OUT"
	assert_eq "$(grep -c '^    history: 2 samples' "$OUT")" 2
	assert_no_grep 'No cause|stored|, was ' "$OUT"
}

json_has_the_signal_a_snapshot_and_watches_that_have_not_fired() {
	show_words json "$SEGV"
	assert_jq '[.event, .signal, .signal_name, .fault_address, .tid, .causes, .cpus, .tasks[].origin]' \
		'["crash",11,"SIGSEGV","0x18",100,[],2,true]'
	assert_jq '.watches[] | [.name, .triggers, .history[].value, .source, .old_value]' \
		'["depth",0,3,7,null,null] ["level",0,75,151,null,null]'
}

a_killed_process_has_its_histories_and_the_reason() {
	show_words text "$OOM"
	assert_grep '^Cause: server \(pid 100\) got SIGKILL from the OOM killer\.$' "$OUT"
	assert_grep 'history: 2 samples' "$OUT"
	assert_eq "$(grep note: "$OUT")" '  note: the process was killed at once, so there are no stacks'
	assert_no_grep load "$OUT"
	show_words json "$OOM"
	assert_jq '[.signal, .oom, .fault_address, .tasks, .load, .signature]' \
		'[9,true,null,[],null,"out of memory | crash | server"]'
	run varwatch report --format core -o core capture
	assert_status 1
}

the_end_of_its_watches_is_not_called_an_exit() {
	show_words text "$SEGV state:3:1 state:3:1"
	assert_eq "$(sed -n 's/^Watch .* ended: //p' "$OUT" | xargs)" 'the process died the process exited'
}

the_log_gets_no_address() {
	show_words brief "$SEGV $OOM"
	assert_eq "$(sed 's/ at .* UTC//' "$OUT")" "Crash in server (pid 100): SIGSEGV; see capture
Crash in server (pid 100): killed for lack of memory; see capture"
}

no_format_takes_a_watch_for_a_trigger() {
	show_words csv "$SEGV"
	assert_eq "$(sed 1d "$OUT" | cut -d , -f 2 | uniq | xargs)" 'sample watch sample watch crash running'
	assert_grep ',crash,100,100,"server",11,"SIGSEGV"$' "$OUT"
	show_words perfetto "$SEGV"
	assert_jq '[.traceEvents[] | select(.ph == "i") | .name, .args.signal]' '["crash",11,"running",null]'
	assert_jq '[.traceEvents[] | select(.ph == "C")] | length' 4
	show_words html "$SEGV $OOM"
	assert_eq "$(grep -o '>crash: [0-9]*<' "$OUT" | xargs)" '>crash: 7< >crash: 151< >crash: 7<'
	assert_grep '<h2>SIGSEGV</h2>' "$OUT"
	show_words folded "$SEGV $OOM"
	assert_grep '^server;.* 1$' "$OUT"
}

# Thread 101 waits for a lock that thread 102 holds.
HANG='target:1:32 user target:4 user futex:102:800 target:4 user'

waits_are_causes_only_after_a_signal_from_outside() {
	show_words json "later:900000 crash:6:0:0:1 $HANG"
	assert_jq '[.sender, .causes[].kind, .signature]' '[1,"lock","SIGABRT | lock"]'
	show_words json "later:900000 crash:6:0:0:100 $HANG"
	assert_jq '[.causes, .signature]' '[[],"SIGABRT | crash"]'
	show_words json "later:900000 crash:11:1 $HANG futex:101:800"
	assert_jq '[.causes[].kind, .signature]' '["deadlock","SIGSEGV | crash"]'
}

names_are_escaped() {
	craft "=$EVIL" crash:11:1 hit:7 target:1:32 user crash:9:4 hit:7 >capture
	assert_escaped capture
}

run_tests text_leads_with_the_fault_and_has_every_history \
	json_has_the_signal_a_snapshot_and_watches_that_have_not_fired \
	a_killed_process_has_its_histories_and_the_reason the_log_gets_no_address \
	no_format_takes_a_watch_for_a_trigger waits_are_causes_only_after_a_signal_from_outside \
	the_end_of_its_watches_is_not_called_an_exit names_are_escaped
