#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Capture files: how they are written, and what is left of a damaged one.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

PATH=$BUILD/selftests/report:$PATH
FIXTURES=$TOP/selftests/report/fixtures

# Five triggers of much the same size, which start at $FIRST and so on, and then a summary
FIVE=$TMP/five
forge -q -n 5 -o "$FIVE" trigger
read -r _ FIRST SECOND THIRD FOURTH FIFTH _ <<EOF
$(grep -oba VWR "$FIVE" | awk -F: '{ printf "%d ", $1 - 1 }')
EOF

# assert_triggers CAPTURE NUMBERS
assert_triggers() {
	run varwatch report --json "$1"
	assert_status 0
	assert_eq "$(sed -n 's/^{"event":"trigger"[^[]*"seq":\([0-9]*\).*/\1/p' "$OUT" | paste -sd ' ')" "$2"
}

# flip FILE OFFSET
flip() {
	byte=$(od -An -tu1 -j "$2" -N 1 "$1")
	le32 $((byte ^ 0x55)) | dd of="$1" bs=1 count=1 seek="$2" conv=notrunc status=none
}

le32() {
	for bits in 0 8 16 24; do
		printf '%b' "\\0$(printf %o $(($1 >> bits & 255)))"
	done
}

# gzip ends its output with the same CRC-32, and the length.
crc() {
	gzip <"$1" | tail -c 8 | head -c 4
}

# block_head SIZE RECORD [FLAGS]: a sound head, made from the specification alone
block_head() {
	{ printf '\367VWR' && le32 "${3:-0}" && le32 "$1" && crc "$2" && le32 0; } >block
	cat block
	crc block
}

it_is_private_whatever_the_umask() {
	umask 0
	forge -q -o new trigger
	touch old
	forge -qf -o old trigger
	assert_eq "$(stat -c %a new old | paste -sd ' ')" "600 600"
}

an_existing_file_is_kept_unless_asked() {
	echo precious >file
	run forge -o file trigger
	assert_status 1
	assert_grep 'file exists.*--overwrite' "$ERR"
	run forge -a -o file trigger
	assert_status 1
	assert_grep 'not a capture' "$ERR"
	assert_eq "$(cat file)" precious
	forge -qf -o file trigger
	assert_triggers file 1
}

two_writers_cannot_share_a_file() {
	cp "$FIVE" file
	run flock file forge -f -o file trigger
	assert_status 1
	assert_grep 'another process is writing' "$ERR"
	cmp file "$FIVE"
}

a_command_that_records_nothing_leaves_no_file() {
	run forge -o file malformed
	assert_status 1
	test ! -e file
}

each_record_is_one_write_and_a_sync() {
	strace -o trace -P "$PWD/file" -e trace=write,fdatasync forge -q -n 3 -o "$PWD/file" trigger
	assert_eq "$(sed -n 's/(.*//p' trace | paste -d ' ' - - | uniq -c | xargs)" "6 write fdatasync"
}

a_build_id_that_the_kernel_lacks_is_filled_in() {
	forge -q -o file no-id
	od -An -v -tx1 file | tr -d ' \n' >hex
	assert_grep "14000000$(readelf -n "$(command -v forge)" | sed -n 's/.*Build ID: //p')" hex
}

each_json_line_is_one_write() {
	strace -o trace -e trace=write forge -j everything >lines
	assert_eq "$(grep -c '^write(1,' trace)" "$(wc -l <lines)"
}

a_full_disk_is_an_error_that_keeps_the_whole_records() {
	run forge -o /dev/full trigger
	assert_status 1
	assert_grep 'cannot write the capture /dev/full: No space left on device' "$ERR"
	run prlimit --fsize=$((THIRD + 100)) forge -q -n 5 -o file trigger
	assert_status 1
	assert_triggers file "1 2"
	assert_no_grep 'cut off' "$ERR"
}

max_size_keeps_the_first_records_and_counts_the_rest() {
	limit=$((FIFTH + 1000))
	run forge -q -n 7 -s "$limit" -o file trigger
	assert_status 0
	assert_eq "$(grep -c 'file is full' "$ERR")" 1
	test "$(wc -c <file)" -le "$limit"
	assert_triggers file "1 2 3 4"
	assert_eq "$(jq -cs '[.[-2].event, .[-1].left_out]' "$OUT")" '["capture_full",3]'
}

rotation_keeps_the_latest_records() {
	forge -qr -n 9 -s $((FIFTH + 500)) -o file trigger
	assert_triggers file.old "5 6 7 8"
	assert_triggers file 9
}

appending_after_a_power_cut_loses_only_the_cut_record() {
	head -c $((FIFTH + 100)) "$FIVE" >file
	forge -qa -n 2 -o file trigger
	assert_triggers file "1 2 3 4 1 2"
	assert_grep "skipped 100 bytes at offset $FIFTH" "$ERR"
}

a_cut_off_file_gives_up_its_whole_records() {
	for extra in 1 4 23 24 25 1000 $((FOURTH - THIRD - 1)); do
		head -c $((THIRD + extra)) "$FIVE" >file
		assert_triggers file "1 2"
		assert_grep "cut off or damaged: its last $extra bytes" "$ERR"
	done
}

a_changed_byte_costs_only_its_record() {
	size=$((THIRD - SECOND))
	for offset in $(seq 0 27) $(seq 100 97 $((size - 1))) $((size - 1)); do
		cp "$FIVE" file
		flip file $((SECOND + offset))
		assert_triggers file "1 3 4 5"
		assert_grep "skipped $size bytes at offset $SECOND" "$ERR"
	done
}

lost_and_added_bytes_are_stepped_over() {
	{ head -c $((FIRST + 50)) "$FIVE" && tail -c +$((FIRST + 54)) "$FIVE"; } >file
	assert_triggers file "2 3 4 5"
	{ head -c "$SECOND" "$FIVE" && echo junk && tail -c +$((SECOND + 1)) "$FIVE"; } >file
	assert_triggers file "1 2 3 4 5"
}

a_damaged_head_costs_nothing() {
	for offset in 0 8 15; do
		cp "$FIVE" file
		flip file "$offset"
		assert_triggers file "1 2 3 4 5"
		assert_grep 'its head is missing' "$ERR"
	done
}

captures_can_be_concatenated() {
	cat "$FIVE" "$FIVE" >file
	assert_triggers file "1 2 3 4 5 1 2 3 4 5"
	assert_no_grep damaged "$ERR"
}

what_is_no_capture_is_refused() {
	: >empty
	for file in empty "$BUILD/varwatch" /dev/zero; do
		run varwatch report "$file"
		assert_status 1
		assert_grep 'not a capture' "$ERR"
	done
	run varwatch report .
	assert_status 1
	assert_grep 'Is a directory' "$ERR"
}

a_later_format_is_refused_by_name() {
	{ printf VARWATCH && le32 3; } >start
	{ cat start && crc start && tail -c +17 "$FIVE"; } >file
	run varwatch report file
	assert_status 1
	assert_grep 'has capture format 3, and this varwatch reads up to 2' "$ERR"
}

absurd_sizes_allocate_nothing() {
	for size in 4294967295 2147483648 67108864; do
		{ head -c "$FIRST" "$FIVE" && block_head "$size" /dev/null && tail -c +$((FIRST + 1)) "$FIVE"; } >file
		prlimit --data=16000000 varwatch report file >"$OUT" 2>"$ERR"
		assert_eq "$(grep -c ^Trigger "$OUT")" 5
		assert_grep 'skipped 24 bytes' "$ERR"
	done
}

a_malformed_record_with_a_right_crc_is_skipped() {
	size=$((SECOND - FIRST - 24))
	tail -c +$((FIRST + 25)) "$FIVE" | head -c "$size" >record
	{ head -c 16 "$FIVE" && block_head "$size" record 2 && cat record; } >file
	assert_triggers file 1
	# The count of its first literals, and the size of its first section
	for offset in 0 45; do
		cp record changed
		flip changed "$offset"
		{ cat file && block_head "$size" changed 2 && cat changed; } >both
		assert_triggers both 1
		assert_grep 'skipped a malformed record' "$ERR"
	done
}

a_few_packed_bytes_cannot_claim_much_memory() {
	# A literal, 60 MiB of copies of it, and the end
	printf '\037A\200\200\200\036\001\000\000' >record
	{ cat "$FIVE" && block_head 9 record 2 && cat record; } >file
	prlimit --data=16000000 varwatch report file >"$OUT" 2>"$ERR"
	assert_grep 'skipped a malformed record' "$ERR"
}

gzip_files_open_whole_joined_piped_or_cut_off() {
	gzip <"$FIVE" >file.gz
	assert_triggers file.gz "1 2 3 4 5"
	assert_no_grep 'damaged|cut off' "$ERR"
	cat file.gz file.gz >two
	assert_triggers - "1 2 3 4 5 1 2 3 4 5" <two
	head -c -8 file.gz >short
	assert_triggers short "1 2 3 4 5"
	assert_grep 'cut off' "$ERR"
	flip two $(($(wc -c <file.gz) + 2))
	assert_triggers two "1 2 3 4 5"
	assert_grep 'is damaged: gzip' "$ERR"
	run varwatch report -o file.gz "$FIVE"
	assert_status 1
	assert_grep 'would destroy the capture' "$ERR"
	echo text | gzip >other.gz
	run varwatch report other.gz
	assert_status 1
	assert_grep 'not a capture' "$ERR"
}

appending_to_version_1_keeps_its_records_and_raises_its_version() {
	cp "$FIXTURES/v1-i386.vw" file
	varwatch report --json file >before 2>/dev/null
	forge -qa -o file trigger
	varwatch report --json file >after 2>"$ERR"
	assert_no_grep damaged "$ERR"
	head -n "$(wc -l <before)" after | cmp - before
	assert_grep 'queue.depth > 150' after
	cmp -n 16 file "$FIVE"
}

a_100_mb_capture_is_read_in_flat_memory() {
	forge -q -n 100 -o part trigger
	# Unpacked, each trigger has over 8,000 bytes.
	parts=125
	craft host =last trigger hit:151 target:1 summary:7 >last
	{
		for _ in $(seq "$parts"); do cat part; done
		cat last
	} >big
	# Each row is a format, what it has for each trigger, and for the end of the file.
	while read -r format each end; do
		{ prlimit --data=16000000 varwatch report --format "$format" big || echo failed; } |
			awk -v each="$each" -v end="$end" '
				$0 ~ each { count += each ~ /^hog/ ? $NF : 1 }
				match($0, /of [0-9]+ records; see/) { count = substr($0, RSTART + 3) - 1 }
				$0 ~ end { ended = 1 }
				/^failed$/ { count = -1 }
				END { print count, ended }' >seen
		assert_eq "$format $(cat seen)" "$format $((100 * parts)) 1"
	done <<-'EOF'
		text ^Trigger.in.consumer 7 lost triggers
		brief ^Trigger.in.consumer 7 lost triggers
		json ^..event...trigger.*consumer "lost_triggers":7
		html ^$ 7 lost triggers
		perfetto queue.depth.>.150 "lost_triggers":7
		folded hog; ^last 1$
		csv ,trigger,.*queue "lost_triggers",7
	EOF
}

# Every release must pass this, so neither the files nor what is expected may change.
version_1_captures_still_open() {
	for capture in "$FIXTURES"/v1-*.vw; do
		run varwatch report --json "$capture"
		assert_status 0
		assert_no_grep 'damaged' "$ERR"
		assert_eq "$(jq -c 'select(.event == "trigger") | [
			(.watches[0] | .name, .value, .history[-1].value),
			([.tasks[] | select(.comm == "idler" and .state == "sleeping")] | length),
			(.tasks[] | select(.comm == "reader") |
				.registers.pc == .user_stack[0].address and
				any(.user_stack[].symbol; startswith("static+0x")))]' "$OUT")" \
			'["depth",151,151,3,true]'
	done
}

run_tests it_is_private_whatever_the_umask an_existing_file_is_kept_unless_asked \
	two_writers_cannot_share_a_file a_command_that_records_nothing_leaves_no_file \
	each_record_is_one_write_and_a_sync each_json_line_is_one_write \
	a_build_id_that_the_kernel_lacks_is_filled_in \
	a_full_disk_is_an_error_that_keeps_the_whole_records \
	max_size_keeps_the_first_records_and_counts_the_rest rotation_keeps_the_latest_records \
	appending_after_a_power_cut_loses_only_the_cut_record \
	a_cut_off_file_gives_up_its_whole_records a_changed_byte_costs_only_its_record \
	lost_and_added_bytes_are_stepped_over a_damaged_head_costs_nothing \
	captures_can_be_concatenated what_is_no_capture_is_refused a_later_format_is_refused_by_name \
	absurd_sizes_allocate_nothing a_malformed_record_with_a_right_crc_is_skipped \
	a_few_packed_bytes_cannot_claim_much_memory gzip_files_open_whole_joined_piped_or_cut_off \
	appending_to_version_1_keeps_its_records_and_raises_its_version \
	a_100_mb_capture_is_read_in_flat_memory version_1_captures_still_open
