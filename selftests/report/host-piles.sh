#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# How triage finds and reads a pile of captures, and how report lists one. These are crafted;
# host-triage.sh has real ones.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"
# shellcheck source=selftests/report/lib.sh
. "$TOP/selftests/report/lib.sh"

# incident NAME: a capture of a trigger on that variable, with no cause
incident() {
	craft "=$1" trigger hit:151 target:4
}

triage() {
	run varwatch triage "$@"
	assert_status 0
}

groups_come_commonest_first_from_any_depth() {
	mkdir -p spool/a/b
	incident rare >spool/one.vw
	incident common | gzip >spool/a/two.vw.old
	{ incident common; incident rare; incident common; } >spool/a/b/three
	triage --json spool/
	assert_jq '[.event, .signature, .count, .cause, .captures]' \
		'["group","common > 150 | no cause",3,null,["spool/a/b/three","spool/a/two.vw.old"]] ["group","rare > 150 | no cause",2,null,["spool/a/b/three","spool/one.vw"]]'
	assert_jq '.example | [.capture, .record]' '["spool/a/b/three",1] ["spool/a/b/three",2]'
}

what_is_no_capture_is_left_alone() {
	mkdir spool
	incident depth >spool/one.vw
	cp spool/one.vw spool/.new
	echo notes >spool/README
	mkfifo spool/fifo.vw
	ln -s . spool/loop
	triage spool
	assert_grep '^1 incident in 1 group, from 1 capture\.$' "$OUT"
	assert_no_grep warning "$ERR"
}

a_damaged_file_gets_a_warning_and_the_rest_are_read() {
	mkdir spool
	incident depth >spool/whole.vw
	: >spool/empty.vw
	echo rubbish >spool/rubbish.vw
	{ incident depth; incident depth | head -c 100; } >spool/cut.vw
	triage spool
	assert_grep '^2 incidents in 1 group, from 2 captures\. 2 more could not be read\.$' "$OUT"
	for name in empty rubbish cut; do
		assert_grep "warning: .*spool/$name.vw" "$ERR"
	done
}

it_fails_only_if_nothing_can_be_read() {
	mkdir spool
	triage spool
	assert_grep '^0 incidents' "$OUT"
	echo rubbish >spool/rubbish.vw
	run varwatch triage spool
	assert_status 1
	run varwatch triage spool typo
	assert_status 1
	assert_grep 'typo: No such file' "$ERR"
	run varwatch triage --format csv spool
	assert_status 2
	assert_grep 'choose text, json or html' "$ERR"
	incident depth >spool/one.vw
	run varwatch triage -o spool/one.vw spool
	assert_status 1
	incident depth | cmp - spool/one.vw
}

a_recording_that_lost_triggers_is_mentioned() {
	craft host trigger hit:151 target:4 summary:7 >lossy.vw
	triage lossy.vw
	assert_grep 'recordings are incomplete' "$OUT"
}

binaries_are_closed_before_descriptors_run_out() {
	set --
	for n in $(seq 500); do
		mkdir -p "root/$n"
		ln -s "$BUILD/selftests/report/craft" "root/$n/libc.so.6$n"
		set -- "$@" "=$n" trigger target:4 user
	done
	craft "$@" "$@" >many.vw
	run prlimit --nofile=400 varwatch triage --sysroot root many.vw
	assert_grep '^1000 incidents' "$OUT"
	assert_grep 'root/500/.* was matched by name' "$ERR"
	assert_no_grep 'missing|cannot' "$ERR"
}

a_terminal_is_shown_the_progress() {
	mkdir spool
	for n in 1 2 3; do incident depth >"spool/$n.vw"; done
	script -qec 'varwatch triage spool >groups' terminal
	assert_grep 'varwatch: 1 of 3 captures' terminal
	assert_no_grep ' of 3 captures' groups
}

names_stay_text_in_every_format() {
	mkdir spool
	craft "=$EVIL" later:900000 trigger hit:151 target:4 user pipe:200:800 >"spool/$EVIL.vw"
	for format in text json html; do
		triage --format "$format" spool
		assert_harmless "$format" "$OUT"
		assert_grep 'q\\(x0a|u000a)Z.* \| peer \| ' "$OUT"
	done
	assert_no_grep '<q' "$OUT"
}

# signature WORD...
signature() {
	show json "$@"
	jq -r .signature "$OUT"
}

a_signature_leaves_out_what_differs_between_runs() {
	assert_eq "$(signature '=s32@depth' trigger hit:151 target:4)" 'depth > 150 | no cause'
	assert_eq "$(signature '=ports[12].len' trigger hit:999 target:4)" 'ports[*].len > 150 | no cause'
	assert_eq "$(signature '=u8@0x5581a0' trigger hit:151 target:4)" '@ > 150 | no cause'
	assert_eq "$(signature later:900000 trigger hit:151 target:4 user =logger/12 pipe:200:800)" \
		'depth > 150 | peer | logger/N'
	assert_eq "$(signature stack:1 target:1)" stack_limit
}

report_lists_the_numbers_that_choose_records() {
	forge -q -o capture everything
	run varwatch report --list capture
	assert_status 0
	assert_eq "$(awk 'NR > 1 { print $1, $5 }' "$OUT" | xargs)" '1 trigger 2 snapshot 3 stack_limit'
	assert_grep '^ +1 +2023-11-14 .* 100 +consumer +queue.depth > 150 \| cpu \| hog$' "$OUT"
	run varwatch report --json capture
	assert_jq 'select(.record) | [.record, has("signature")]' '[1,true] [2,false] [3,true]'
	run varwatch report --record 3 capture
	assert_grep '^  record 3; ' "$OUT"
}

run_tests groups_come_commonest_first_from_any_depth what_is_no_capture_is_left_alone \
	a_damaged_file_gets_a_warning_and_the_rest_are_read it_fails_only_if_nothing_can_be_read \
	a_recording_that_lost_triggers_is_mentioned a_terminal_is_shown_the_progress \
	binaries_are_closed_before_descriptors_run_out \
	names_stay_text_in_every_format a_signature_leaves_out_what_differs_between_runs \
	report_lists_the_numbers_that_choose_records
