#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A report claims what its capture shows and no more, and says what the capture lacks.
#
# shellcheck disable=SC2086 # craft takes lists of words

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"
# shellcheck source=selftests/report/lib.sh
. "$TOP/selftests/report/lib.sh"

# The numbers of <linux/varwatch.h> and of record.h
RUNNING=1 RUNNABLE=2 BLOCKED=3 SLEEPING=4 STOPPED=5
THROTTLED=4
KTHREAD=2 ORIGIN=32 CPU_FREE=64 OURS=128
STORE=0 KERNEL=1 UNSEEN=2 SAMPLE=3
FULL=1 CONTINUED=2
RECORDER=300

assert_facts() {
	assert_eq "$(sed -n 's/^  \* //p' "$OUT" | paste -sd '|')" "$1"
}

# assert_said REGEX WORD...: every format says it, in its output or else as a warning.
assert_said() {
	regex=$1
	shift
	for format in text brief json html perfetto csv folded core; do
		show "$format" "$@"
		case $format in
		folded | core) assert_grep "warning: .*($regex)" "$ERR" ;;
		*) assert_grep "$regex" "$OUT" ;;
		esac
	done
	run varwatch report --record 1 capture
	assert_grep "warning: .*($regex)" "$ERR"
}

INCIDENT="trigger hit:151 target:$SLEEPING user"

every_format_counts_lost_triggers() {
	assert_said '7 lost triggers|lost_triggers"[:,]7' host $INCIDENT summary:7
	show json host lost:5:3 summary:0:4
	assert_jq '[.event, .records, .lost_triggers, .unprinted]' '["lost",5,3,null] ["summary",null,0,4]'
	show text host lost:5:3 summary:0:4
	assert_grep '^Lost 5 records here, with 3 triggers' "$OUT"
	assert_grep ' 0 lost triggers$' "$OUT"
	assert_grep '^4 events were not printed' "$OUT"
}

a_released_capture_claims_no_count_of_lost_triggers() {
	for format in text brief json html perfetto csv; do
		show "$format" released host lost:5 summary
		assert_grep '[Ll]ost' "$OUT"
		assert_no_grep 'lost.triggers|with [0-9]+ triggers' "$OUT"
	done
}

every_format_says_that_a_capture_was_full_or_not_closed() {
	assert_said 'capture.(became )?full' host $INCIDENT mark:$FULL summary
	assert_said 'not.closed' host $INCIDENT
	show json host $INCIDENT host $INCIDENT summary host
	assert_jq .event '"trigger" "not_closed" "trigger" "summary" "not_closed"'
}

a_recording_that_ended_raises_no_alarm() {
	for words in "host $INCIDENT summary" "host $INCIDENT mark:$CONTINUED" \
		"host mark:$CONTINUED host $INCIDENT summary host summary" "released host $INCIDENT host"; do
		show text $words
		assert_grep ^Trigger "$OUT"
		assert_no_grep 'not closed' "$OUT"
	done
}

a_released_capture_says_that_it_matched_a_binary_by_name() {
	mkdir root
	echo 'int main(void) { return 0; }' | gcc -x c -Wl,--build-id=none -o root/libc.so.6depth -
	craft released trigger target:$SLEEPING user >capture
	run varwatch report --sysroot root capture
	assert_grep 'note: no build ID: root/libc.so.6depth was matched by name' "$OUT"
}

a_page_keeps_its_summary_however_many_events_come_first() {
	# shellcheck disable=SC2046
	show html host $(yes lost:1 | head -n 20100) summary:7
	assert_grep 'more events are only in the text' "$OUT"
	assert_grep '7 lost triggers' "$OUT"
}

a_trimmed_record_counts_what_it_lacks() {
	# shellcheck disable=SC2046
	show json trim:2048 trigger $(yes hit:151 | head -n 20) $(yes target:$SLEEPING | head -n 50)
	assert_jq '[.trimmed, (.watches | length) + .omitted_watches, (.tasks | length) + .omitted_tasks]' \
		'[true,20,50]'
	run varwatch report capture
	assert_grep 'note: this record was trimmed' "$OUT"
	assert_grep 'note: 1[0-9] more watches fired' "$OUT"
}

brief_has_one_line_for_each_trigger_and_no_address() {
	show brief host trigger hit:151 hit:152 =server target:$RUNNING user \
		=u64@0x7f0012345678 trigger hit:0x7f001234 state:1 state:3:5 \
		"=$(printf '%0500d' 0)" trigger followed:151:0x7f005678
	head -n 1 "$OUT" >first
	assert_eq "$(cat first)" \
		'Trigger in server (pid 100) at 2023-11-14 22:13:20.000000 UTC: depth > 150 (value 151), and 1 more; see capture'
	assert_grep ': u64@ADDRESS > 150; see capture$' "$OUT"
	assert_grep '^Watch u64@ADDRESS is blind' "$OUT"
	assert_no_grep "0x|7f00|$((0x7f001234))|.{250}" "$OUT"
	assert_eq "$(wc -l <"$OUT")" 5
}

samples_have_a_stride() {
	show json trigger hit:150:0:3
	assert_jq '[.watches[0].history[].value]' '[75,150]'
}

a_difference_of_pointers_counts_elements() {
	show json trigger hit:-2400:12
	assert_jq '.watches[0] | [.value, .history[].value]' '[-200,-100,-200]'
	show html trigger hit:2400:12
	assert_grep 'depth = 200<' "$OUT"
	assert_grep 'threshold 150<' "$OUT"
}

a_followed_pointer_gives_the_address_that_it_led_to() {
	show json trigger followed:151:0x7f5008 target:$RUNNING user
	assert_jq '.watches[0].address' '"0x7f5008"'
	varwatch report --format core -o core capture
	gdb -nx -batch -c core -ex 'x/dw 0x7f5008' -ex 'x/xg 0x601000' >"$OUT" 2>&1
	assert_grep '^0x7f5008:.151$' "$OUT"
	assert_grep '^0x601000:.0x0*7f5000$' "$OUT"
}

a_store_by_the_kernel_names_the_system_call() {
	show text trigger exact:$KERNEL:100:0 =main target:$RUNNING:$ORIGIN user
	assert_grep 'depth = 151, was 10; stored by the system call read\(\)$' "$OUT"
	assert_facts 'main (tid 100) stored the value through read()'
	# A 32-bit program has other numbers.
	show json trigger exact:$KERNEL:100:3 target:$RUNNING:$ORIGIN user:0:1
	assert_jq '.watches[0] | [.source, .syscall, .writer_tid]' '["kernel","read",100]'
	show json trigger exact:$KERNEL:100:441 target:$RUNNING:$ORIGIN user
	assert_jq '.watches[0].syscall' '"epoll_pwait2"'
	show text trigger exact:$KERNEL:100:-1 target:$RUNNING:$ORIGIN user
	assert_grep 'stored by the kernel, outside any system call$' "$OUT"
}

only_a_store_that_was_seen_is_blamed() {
	show text trigger exact:$STORE:100 target:$RUNNING:$ORIGIN
	assert_grep 'depth = 151, was 10$' "$OUT"
	assert_facts 'depth (tid 100) stored the value'
	for format in text html; do
		show $format trigger exact:$UNSEEN:100 target:$RUNNING:$ORIGIN
		assert_grep 'depth = 151; the value changed unseen' "$OUT"
		assert_grep 'may be innocent' "$OUT"
		assert_no_grep 'was 10|stored the value' "$OUT"
		show $format trigger exact:$SAMPLE target:$RUNNING
		assert_grep 'depth = 151; found by sampling' "$OUT"
	done
	show json trigger exact:$UNSEEN:100 exact:$SAMPLE target:$RUNNING:$ORIGIN
	assert_jq '(.watches[] | [.source, .old_value, .writer_tid, .next_writer_tid]), .tasks[0].origin' \
		'["unseen",null,null,100] ["sample",null,null,null] null'
}

new_states_of_a_watch_have_words() {
	show text state:4 state:3:7
	assert_grep '^Watch depth is throttled: .* goes on by sampling$' "$OUT"
	assert_grep '^Watch depth ended: .* was unmapped$' "$OUT"
	show json state:3:7
	assert_jq .reason '"unmapped"'
}

a_short_stack_has_its_reason_and_no_made_up_caller() {
	for row in '2 size see --user-stack' '3 room had no room' '4 swap was in swap' \
		'5 locked was locked' '0 unknown does not say why'; do
		cut=${row%% *} row=${row#* }
		show text trigger hit:151 target:$SLEEPING "user:$cut" =__x64_sys_pause kernel
		assert_facts 'depth (tid 100) was sleeping in pause()'
		assert_grep "the rest was not copied: .*${row#* }" "$OUT"
		run varwatch report --json capture
		assert_jq '.tasks[0] | [.user_stack_cut, .user_stack_cut_reason]' "[true,\"${row%% *}\"]"
	done
}

# assert_no_finding WORD...: of a runnable thread that varwatch alone may have held up
assert_no_finding() {
	show text "$@"
	assert_facts 'depth (tid 100) was active'
	run varwatch report --format html capture
	assert_no_grep 'waiting: ' "$OUT"
}

the_effect_of_varwatch_is_no_finding() {
	assert_no_finding trigger target:$RUNNABLE:$CPU_FREE
	assert_no_finding trigger:1 target:$RUNNABLE:$CPU_FREE
	assert_no_finding trigger target:$RUNNABLE:$CPU_FREE =earlier other:$RUNNING
	assert_no_finding trigger target:$RUNNABLE =any other:$RUNNING:$((KTHREAD | OURS)):98
	assert_no_finding trigger target:$RUNNABLE =renamed other:$RUNNING:0:0:$RECORDER
	assert_no_finding trigger target:$RUNNABLE =renamed other:$RUNNABLE:0:0:$RECORDER
	assert_no_finding trigger =rcu_sched other:$RUNNING:$KTHREAD later:9000 =depth target:$RUNNABLE
	assert_no_finding trigger target:$BLOCKED =varwatch_copy_stack kernel
	show text trigger target:$RUNNING other:$BLOCKED:0:0:$RECORDER other:$BLOCKED:$OURS
	assert_facts 'depth (tid 100) was running on CPU 1'
	run varwatch report --json capture
	assert_jq '[.tasks[].varwatch]' '[null,true,true]'
}

nor_is_it_in_a_released_capture() {
	assert_no_finding released trigger target:$RUNNABLE
	assert_no_finding released trigger:1 target:$RUNNABLE
	assert_no_finding released trigger target:$RUNNABLE =varwatch/pages other:$RUNNING:$KTHREAD
	assert_no_finding released trigger target:$RUNNABLE =varwatch other:$RUNNING
}

a_real_wait_for_a_cpu_is_still_a_finding() {
	lead='depth (tid 100) was runnable,'
	show text trigger target:$RUNNABLE =varwatch other:$RUNNING:0:50
	assert_facts "$lead and CPU 1 was running varwatch (pid 200) at SCHED_FIFO 50"
	show text trigger target:$RUNNABLE other:$RUNNING:$OURS:98:7 =hog other:$RUNNABLE:0:50
	assert_facts "$lead and CPU 1 was also wanted by hog (pid 200) at SCHED_FIFO 50"
	show text trigger =ksoftirqd/1 other:$RUNNING:$KTHREAD later:200 =depth target:$RUNNABLE
	assert_facts "$lead and CPU 1 was running ksoftirqd/1 (pid 200) at SCHED_OTHER"
	show text trigger =hog other:$RUNNING later:9000 =depth target:$RUNNABLE
	assert_facts "$lead and CPU 1 was running hog (pid 200) at SCHED_OTHER"
	show text trigger:1 target:$RUNNABLE
	assert_facts "$lead waiting for CPU 1"
}

EPOLL_WAIT=232
WAITER="target:$SLEEPING user"
CAUSES='[.causes[] | [.kind, .certainty, .chain[].tid]]'

a_short_wait_is_no_cause() {
	show json later:900000 trigger hit:151 $WAITER futex:101:49 $WAITER
	assert_jq "$CAUSES, .tasks[0].waits_on.holder.tid" '[] 101'
	run varwatch report capture
	assert_grep '^No cause found' "$OUT"
	show json later:900000 trigger hit:151 $WAITER futex:101:50 $WAITER
	assert_jq "$CAUSES" '[["lock","observed",100,101]]'
}

a_moment_in_a_tracer_or_a_throttled_cgroup_is_not_observed() {
	show json later:900000 trigger hit:151 target:$STOPPED waited:2
	assert_jq "$CAUSES" '[]'
	show json later:900000 trigger hit:151 target:$STOPPED waited:20
	assert_jq "$CAUSES" '[["stopped","observed",100]]'
	show json later:900000 trigger hit:151 target:$RUNNABLE waited:2:$THROTTLED
	assert_jq "$CAUSES" '[["throttled","inferred",100]]'
	show json later:900000 trigger hit:151 target:$RUNNABLE waited:200:$THROTTLED
	assert_jq "$CAUSES" '[["throttled","observed",100]]'
}

a_pool_that_awaits_work_is_not_observed() {
	show json later:900000 trigger hit:151 $WAITER futex:101:500 $WAITER waited:500:0:$EPOLL_WAIT
	assert_jq "$CAUSES" '[["lock","inferred",100,101]]'
}

a_wait_of_unknown_length_has_no_time() {
	show json later:900000 trigger hit:151 target:$RUNNABLE waited:-1 =hog other:$RUNNING:0:50
	assert_jq "$CAUSES, .tasks[0].waits_on.since_ns" '[["cpu","inferred",100,200]] null'
}

facts_that_contradict_each_other_are_read() {
	show json later:900000 trigger hit:151 target:$SLEEPING =futex_wait kernel waited:500:0:0:4096
	assert_jq '.tasks[0].waits_on.kind' '"futex"'
	show json later:900000 trigger hit:151 $WAITER futex:101:500 target:$RUNNABLE pipe:555:700
	assert_jq "$CAUSES" '[["lock","observed",100,101]]'
}

a_deadlock_is_told_once_and_from_within() {
	show json later:900000 trigger $WAITER futex:101:500 $WAITER futex:102:500 $WAITER futex:101:500
	assert_jq '[.causes[] | [.kind, (.chain | map(.tid) | sort)]]' '[["deadlock",[101,102]]]'
}

a_chain_has_a_limit() {
	# shellcheck disable=SC2046
	show json later:900000 trigger $(seq -f "$WAITER futex:%g:500" 101 200) $WAITER
	assert_jq '.causes[0].chain | length' 32
}

an_owner_that_the_record_lacks_is_not_said_to_have_exited() {
	# shellcheck disable=SC2046
	show json later:900000 trim:2048 trigger $WAITER futex:149:500 $(yes target:$SLEEPING | head -n 50)
	assert_jq "$CAUSES, .tasks[0].waits_on.holder" '[["lock","inferred",100]] null'
}

a_peer_that_may_not_be_seen_is_still_named() {
	show text later:900000 trigger:1 $WAITER =logger pipe:555:700
	assert_grep "^Cause: depth \(tid 100\) has waited 700 ms to write to the pipe 'logger'" "$OUT"
	assert_grep '^ +logger \(pid 555\) is at the other end\.$' "$OUT"
}

names_in_a_cause_are_escaped() {
	craft later:900000 "=$EVIL" trigger hit:151 $WAITER pipe:555:700 >capture
	assert_escaped capture
}

a_released_capture_gets_the_cause_that_it_shows() {
	show json released trigger target:$RUNNABLE =hog other:$RUNNING:0:50
	assert_jq "$CAUSES" '[["cpu","inferred",100,200]]'
	show json released trigger target:$RUNNABLE =equal other:$RUNNING
	assert_jq "$CAUSES" '[]'
}

processes_are_not_called_threads() {
	show text trigger =dd other:$BLOCKED:0:0:200 other:$BLOCKED:0:0:202
	assert_facts '2 processes (dd, ...) were blocked'
}

run_tests a_short_wait_is_no_cause a_deadlock_is_told_once_and_from_within a_chain_has_a_limit \
	an_owner_that_the_record_lacks_is_not_said_to_have_exited \
	a_moment_in_a_tracer_or_a_throttled_cgroup_is_not_observed \
	a_pool_that_awaits_work_is_not_observed a_wait_of_unknown_length_has_no_time \
	facts_that_contradict_each_other_are_read \
	a_peer_that_may_not_be_seen_is_still_named names_in_a_cause_are_escaped \
	a_released_capture_gets_the_cause_that_it_shows processes_are_not_called_threads \
	every_format_counts_lost_triggers a_released_capture_claims_no_count_of_lost_triggers \
	every_format_says_that_a_capture_was_full_or_not_closed a_recording_that_ended_raises_no_alarm \
	a_released_capture_says_that_it_matched_a_binary_by_name \
	a_page_keeps_its_summary_however_many_events_come_first a_trimmed_record_counts_what_it_lacks \
	brief_has_one_line_for_each_trigger_and_no_address samples_have_a_stride \
	a_difference_of_pointers_counts_elements a_followed_pointer_gives_the_address_that_it_led_to \
	a_store_by_the_kernel_names_the_system_call only_a_store_that_was_seen_is_blamed \
	new_states_of_a_watch_have_words a_short_stack_has_its_reason_and_no_made_up_caller \
	the_effect_of_varwatch_is_no_finding nor_is_it_in_a_released_capture \
	a_real_wait_for_a_cpu_is_still_a_finding
