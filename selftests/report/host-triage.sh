#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Signatures and triage, on captures of five faults that a guest plants in two builds of a
# program, and on real crashes. ROUNDS=20 makes 200 captures of the faults.
# KEEP=DIR keeps a copy of them.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"
# shellcheck source=selftests/report/lib.sh
. "$TOP/selftests/report/lib.sh"

HERE=$TOP/selftests/report
S=$TMP/share
ROUNDS=${ROUNDS:-2}
CONDITION='stuck == 1 for 200ms'

# One build is kept whole, and the other as a stripped file and its debug file.
the_guest_plants_the_faults() {
	mkdir -p "$S/stripped" "$TMP/builds/old" "$TMP/builds/new"
	set -- -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -Wl,--build-id
	gcc -O2 -o "$TMP/builds/crashes" "$@" "$HERE/fixtures/crashes.c"
	strip -K stuck -o "$S/stripped/crashes" "$TMP/builds/crashes"
	set -- "$@" "$HERE/fixtures/faults.c"
	gcc -O2 -o "$TMP/builds/old/server" "$@"
	gcc -O0 -DUPGRADE -o server "$@"
	strip -K stuck -o "$S/stripped/1.0" "$TMP/builds/old/server"
	strip -K stuck -o "$S/stripped/1.1" server
	objcopy --only-keep-debug server "$TMP/builds/new/symbols"
	cp "$S/stripped/1.1" "$TMP/builds/new/server"
	make -s -C "$TOP" BUILD="$BUILD" "$BUILD/musl/varwatch"
	"$TOP/tools/vm/run" --timeout 3000 --share "$S" -- sh "$HERE/plant.sh" "$S" "$ROUNDS"
	[ -z "${KEEP:-}" ] || cp -R "$S/." "$TMP/builds" "$KEEP"
}

triage() {
	run varwatch triage --debug-dir "$TMP/builds" "$@"
	assert_status 0
}

build_id() {
	readelf -n "$S/stripped/$1" | sed -n 's/.*Build ID: //p'
}

five_faults_over_two_builds_give_five_groups() {
	triage --format json "$S/uploads"
	# Every capture may have caught the loop in the function that it calls.
	jq -r '"\(.count) \(.cause.kind) \(.signature)"' "$OUT" | sed 's/ > take_turn$//' >got
	sed "s/^[a-z]*/$((2 * ROUNDS)) & $CONDITION | &/" >wanted <<-EOF
		deadlock | restore & store
		lock | auditor > audit_ledger
		lock | compactor > compact_ledger
		loop | main > retry_for_ever
		peer | main > full_pipe > forget_to_read
	EOF
	diff wanted got
	assert_jq '[.captures[] | sub(".*/"; "") | sub("-.*"; "")] | [unique[], length]' \
		"$(for fault in deadlock audit compact loop pipe; do
			echo "[\"$fault\",$((2 * ROUNDS))]"
		done | paste -sd ' ')"
	assert_eq "$(jq -r '[.builds[] | .file, .build_id, .count] | join(" ")' "$OUT" | uniq)" \
		"server $(build_id 1.1) $ROUNDS server $(build_id 1.0) $ROUNDS"
}

a_group_agrees_with_the_reports_of_its_captures() {
	for capture in "$S"/uploads/*/audit-*; do
		varwatch report --json --debug-dir "$TMP/builds" "$capture"
	done | jq -sc 'map(select(.event == "trigger")) | sort_by(.wall_ns) |
		[(map(.signature) | unique[]), .[0].wall_ns, .[-1].wall_ns, .[-1].causes[0]]' >wanted
	triage --json "$S"/uploads/*/audit-*
	assert_jq '[.signature, .first_wall_ns, .last_wall_ns, .cause]' "$(cat wanted)"
}

one_capture_has_names_from_before_and_after_an_upgrade() {
	cat "$S"/uploads/*/audit-1.vw >both.vw
	for option in --debug-dir --sysroot; do
		run varwatch report --json "$option" "$TMP/builds" both.vw
		assert_jq '.tasks[]?.user_stack[] | select(.symbol == "audit_ledger") | .line > 500' \
			'false true'
	done
}

the_text_gives_a_command_that_opens_an_example() {
	mkdir "it's \$(here)"
	cat "$S/uploads/1.0/deadlock-1.vw" "$S/uploads/1.1/compact-1.vw" >"it's \$(here)/two.vw"
	triage "it's \$(here)"
	assert_grep '^2 incidents in 2 groups, from 1 capture\.$' "$OUT"
	assert_grep '^  Cause: +Deadlock: ' "$OUT"
	assert_grep '^ +> compact_ledger at .*faults.c:5' "$OUT"
	sed -n 's/^  Open: *//p' "$OUT" | tail -n 1 | sh >report
	assert_grep '^  record 2; ' report
	assert_grep 'holds it.* compact_ledger at faults.c' report
}

the_page_links_each_row_to_its_group() {
	triage --format html -o page.html "$S/uploads"
	browse "file://$PWD/page.html#search=compact_ledger"
	assert_eq "$(grep -o 'href="#group-.' "$OUT" | tr -dc 0-9)" 12345
	assert_eq "$(grep -o 'section id="group-.' "$OUT" | tr -dc 0-9)" 12345
	assert_grep '>1 of 5 stacks<' "$OUT"
}

each_binary_is_opened_once_however_many_captures_name_it() {
	for captures in "$S/uploads/1.0/audit-1.vw $S/uploads/1.1/audit-1.vw" "$S/uploads"; do
		# shellcheck disable=SC2086
		strace -o calls -e trace=openat varwatch triage --debug-dir "$TMP/builds" $captures
		grep -c "$TMP/builds/.*/s" calls >>counts
	done
	assert_eq "$(uniq counts | wc -l)" 1
}

a_build_that_is_missing_is_named_once() {
	run varwatch triage --debug-dir "$TMP/builds/old" --json "$S/uploads"
	assert_status 0
	assert_eq "$(grep -c "/tmp/server.*$(build_id 1.1)" "$ERR")" 1
	assert_jq 'select(.signature | test("audit_ledger")).count' "$ROUNDS"
}

# crash_is_explained WAY SIGNATURE TEXT
crash_is_explained() {
	run varwatch report --json --debug-dir "$TMP/builds" "$S/crashes/$1.vw"
	assert_jq 'select(.event == "crash") | [.signature, .watches[].name]' "[\"$2\",\"stuck\"]"
	assert_grep "\"text\":\"[^\"]*$3" "$OUT"
	assert_grep '^Cause: crashes .* got SIG' "$S/crashes/$1.live"
}

gdb_opens_a_crash_at_its_signal() {
	varwatch report --format core -o core --debug-dir "$TMP/builds" "$S/crashes/null_pointer.vw"
	run gdb -batch -nx -ex 'print stuck' "$TMP/builds/crashes" core
	assert_grep 'terminated with signal SIGSEGV' "$OUT"
	assert_grep '^#0 .*null_pointer' "$OUT"
	assert_grep '^.1 = 0$' "$OUT"
}

triage_counts_crashes_too() {
	triage --json "$S/crashes"
	assert_eq "$(jq -r '"\(.count) \(.cause.kind)"' "$OUT" | uniq -c | xargs)" '9 1 crash'
}

unset MAKEFLAGS
check "the guest plants the faults" the_guest_plants_the_faults
[ "$tap_failures" -eq 0 ] || finish
while IFS=';' read -r way signature text <&4; do
	check "a crash is explained: $way" crash_is_explained "$way" "$signature" "$text"
done 4<<-EOF
	null_pointer;SIGSEGV | crash | main > null_pointer;at address 0x4, in null_pointer.*null pointer
	bad_call;SIGSEGV | crash | main > bad_call;in bad_call.*has no code
	read_only;SIGSEGV | crash | main > read_only;not for this kind of access
	short_file;SIGBUS | crash | main > short_file;too short
	division;SIGFPE | crash | main > division;by zero
	assertion;SIGABRT | crash | main > assertion;assertion failed
	overflow;SIGSEGV | crash | descend, visit;ran out of stack
	handled;SIGSEGV | crash | main > handled;in handled.*null pointer.*ended the program with SIGABRT
	killed;SIGKILL | crash | crashes;got SIGKILL
EOF
run_tests five_faults_over_two_builds_give_five_groups \
	a_group_agrees_with_the_reports_of_its_captures \
	one_capture_has_names_from_before_and_after_an_upgrade \
	the_text_gives_a_command_that_opens_an_example the_page_links_each_row_to_its_group \
	each_binary_is_opened_once_however_many_captures_name_it a_build_that_is_missing_is_named_once \
	gdb_opens_a_crash_at_its_signal triage_counts_crashes_too
