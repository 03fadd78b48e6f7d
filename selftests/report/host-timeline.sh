#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What each format makes of a timeline, and which delays in one are causes.
#
# shellcheck disable=SC2086 # craft takes lists of words

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"
# shellcheck source=selftests/report/lib.sh
. "$TOP/selftests/report/lib.sh"

# The numbers of <linux/varwatch.h>
RUNNABLE=2 SLEEPING=4 EXITED=6 HARD=1 OURS=128
CAUSES='[.causes[] | [.kind, .certainty, .chain[].comm]]'

# Thread 100 works for 100 us in every 10 ms. Then task 200 keeps it from its CPU for 300 ms.
USUAL="later:1000 begin rounds:100:20:100:9900"
HOGGED="switch:0:200 wake:100:200:$HARD later:300000 switch:200:100:$EXITED later:100
	switch:100:0:$SLEEPING later:500"
NAMES="cpu name:100 =hog name:200:$EXITED:40"

a_hog_that_has_exited_is_the_cause() {
	show json $USUAL $HOGGED trigger hit:300000 $NAMES
	assert_jq "$CAUSES" '[["cpu","observed","depth","hog"]]'
	assert_jq '.timeline.spans | map(select(.tid == 100))[-3] | [.state, .cpu, .end_ns]' \
		'["runnable",0,"501000000"]'
	run varwatch report capture
	assert_grep '^Cause: depth \(tid 100\) was runnable for 300 ms, until 600 us before the trigger' \
		"$OUT"
	assert_grep '^ +hog \(pid 200, SCHED_FIFO 40, has exited\) had CPU 0 for 300 ms of that\.' "$OUT"
	assert_grep 'took 300 ms, where it usually takes 100 us: 100 us running, 300 ms runnable' "$OUT"
}

a_delay_that_ended_long_before_the_store_is_not() {
	show json $USUAL $HOGGED later:9400 rounds:100:20:100:9900 trigger hit:300000 $NAMES
	assert_jq "$CAUSES" '[]'
}

nor_is_one_that_varwatch_made() {
	show json $USUAL $HOGGED trigger hit:300000 cpu name:100 =snap name:200:0:98:$OURS
	assert_jq "$CAUSES" '[]'
}

a_long_sleep_counts_only_if_it_fits_the_value() {
	sleep="later:300000 rounds:100:1:100:500"
	show json $USUAL $sleep trigger hit:300 cpu name:100
	assert_jq "$CAUSES" '[["sleep","inferred","depth"]]'
	show json $USUAL $sleep trigger hit:7000 cpu name:100
	assert_jq "$CAUSES" '[]'
	show json later:1000 begin rounds:100:9:100:300000 rounds:100:1:100:500 trigger hit:300 cpu \
		name:100
	assert_jq "$CAUSES" '[]'
}

a_task_that_was_interrupted_is_no_waker() {
	show json $USUAL $HOGGED trigger hit:300000 $NAMES
	assert_jq '[.timeline.spans[] | select(.waker)] | length' 0
}

without_privilege_the_hog_is_another_task() {
	show json $USUAL wake:100:-1:$HARD later:300000 switch:-1:100 later:100 \
		switch:100:0:$SLEEPING later:500 trigger:1 hit:300000 cpu name:100
	assert_jq "$CAUSES" '[["cpu","observed","depth","another task"]]'
}

# Task 200 wakes thread 100, and is preempted by it.
WOKEN="switch:0:200 later:300000 wake:100:200 later:10 switch:200:100:$RUNNABLE later:100"

perfetto_has_slices_and_an_arrow_for_each_wake_up_by_a_task() {
	show perfetto $USUAL $WOKEN trigger hit:300000 $NAMES
	assert_jq '[.traceEvents[] | select(.ph == "X" and .tid == 100 and .name == "running")] | length' 21
	assert_jq '[.traceEvents[] | select(.name == "wake-up") | [.ph, .tid, .id, .ts]]' \
		'[["s",200,1,501000],["f",100,1,501000]]'
	assert_jq '.traceEvents[] | select(.ph == "X" and .name == "hog").dur' 300010
}

a_trimmed_timeline_says_how_far_it_reaches() {
	show json trim:2048 $USUAL $HOGGED trigger hit:300000 $NAMES
	assert_jq '[.trimmed, (.timeline.start_ns | tonumber > 1000000), .causes[0].kind]' \
		'[true,true,"cpu"]'
}

names_in_a_timeline_are_escaped() {
	craft "=$EVIL" $USUAL $HOGGED trigger hit:300000 target:$SLEEPING user cpu name:100 \
		name:200:$EXITED:40 >capture
	assert_escaped capture
}

# use_page SCRIPT: run it in the page of "capture". What it returns is left in $OUT.
use_page() {
	varwatch report --format html -o page.html capture
	cat >>page.html <<-END
		<script>
		const canvas = document.querySelector('canvas'), box = canvas.getBoundingClientRect();
		const send = (type, x, y, more) => canvas.dispatchEvent(new WheelEvent(type,
			{ clientX: box.left + x, clientY: box.top + y, ...more }));
		const shown = () => canvas.dataset.shown.split(' ').map(Math.round);
		const tip = () => document.querySelector('.lanes output').textContent;
		document.body.textContent = 'RESULT' + JSON.stringify((() => { $1 })()) + 'RESULT';
		</script>
	END
	browse "file://$PWD/page.html"
	sed -n 's/.*RESULT\(.*\)RESULT.*/\1/p' "$OUT" >result
	mv result "$OUT"
}

the_lanes_zoom_and_tell_what_is_under_the_pointer() {
	craft $USUAL $HOGGED trigger hit:300000 $NAMES >capture
	use_page "const all = shown(), x = box.width - 100;
		send('pointermove', x, 85);
		const first = tip();
		send('wheel', x, 85, { deltaY: -1 });
		const zoomed = shown();
		send('pointerdown', x - 50, 85);
		send('pointermove', x - 30, 85, { buttons: 1 });
		const moved = shown();
		send('dblclick', x, 85);
		const red = canvas.getContext('2d').getImageData(x, 40, 1, 1).data;
		return [all, first, Math.round((zoomed[1] - zoomed[0]) / 1000), moved[0] < zoomed[0],
			shown(), red[0] > 2 * red[2]];"
	assert_jq '.[]' '[-500600,0] "depth 100 was runnable for 300 ms, from -300.6 ms" 350 true [-500600,0] true'
}

a_hundred_thousand_spans_take_no_more_bars_than_there_are_pixels() {
	craft later:1000 begin rounds:100:50000:5:5 trigger hit:1 cpu name:100 >capture
	use_page "let bars = 0;
		canvas.getContext('2d').fillRect = () => bars++;
		send('wheel', 300, 85, { deltaY: -1 });
		return bars > box.width / 2 && bars < 8 * box.width;"
	assert_jq . true
	run varwatch report --json capture
	assert_jq '.timeline.spans | length' 100000
}

run_tests a_hog_that_has_exited_is_the_cause a_delay_that_ended_long_before_the_store_is_not \
	nor_is_one_that_varwatch_made a_long_sleep_counts_only_if_it_fits_the_value \
	a_task_that_was_interrupted_is_no_waker without_privilege_the_hog_is_another_task \
	perfetto_has_slices_and_an_arrow_for_each_wake_up_by_a_task \
	a_trimmed_timeline_says_how_far_it_reaches names_in_a_timeline_are_escaped \
	the_lanes_zoom_and_tell_what_is_under_the_pointer \
	a_hundred_thousand_spans_take_no_more_bars_than_there_are_pixels
