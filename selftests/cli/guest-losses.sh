#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Every trigger is delivered or counted, and after a loss the command finds out
# the true state. These run the small recorder; $RECORDER names another.

# shellcheck disable=SC2016 # jq has variables too

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

RECORDER=${RECORDER:-$BUILD/musl/varwatch}

varwatch resolve -w 'slots[*] > 0' "$SUBJECT" >"$TMP/slots"

# Of the JSON on standard input: triggers, delivered, lost, and delivered without their condition.
tally() {
	jq -rs '[.[] | select(.event == "trigger").watches[].condition] as $hits | .[-1] |
		"\(.triggers) \($hits | length) \(.lost_triggers) \($hits |
		map(select(test(" > ") | not)) | length)"'
}

# assert_balance FILE: adds to $all_delivered and $all_lost.
assert_balance() {
	read -r triggers delivered lost unnamed <<-EOF
		$(tally <"$1")
	EOF
	echo "$1: $triggers triggers, $delivered delivered, $lost lost"
	assert_eq "$((delivered + lost)) $unnamed" "$triggers 0"
	all_delivered=$((all_delivered + delivered)) all_lost=$((all_lost + lost))
}

# pick CHOICE...: the next that $random gives, as $choice.
pick() {
	random=$(((random * 1103515245 + 12345) % 2147483648))
	shift $((random / 65536 % $#))
	choice=$1
}

stop_reader() {
	kill -STOP "$started"
	wait_for grep -q '^State:.T' "/proc/$started/status"
}

# one_round ENDING: the seed chooses the rest.
one_round() {
	ending=$1
	pick 16K 64K 1M && set -- --buffer "$choice"
	pick 1 64 && set -- "$@" --history "$choice"
	pick 8K 64K 8M && set -- "$@" --max-size "$choice"
	pick fast stopped && reader=$choice
	case $ending in
	exit) last=random ;;
	exec) last='exec' ;;
	count) last=idle && set -- "$@" -n 2 ;;
	duration) last=idle && set -- "$@" -d 1s ;;
	signal) last=idle ;;
	esac
	echo "seed $random, $reader reader, ends by $ending: $*"
	export SEED="$random"
	start_subject fill cue random cue "$last"
	start "$RECORDER" watch -f "$TMP/slots" -w 's32@mine > 100' -i 5ms --holdoff 0 --user-stack 0 \
		--json -o capture --overwrite -p "$subject" "$@"
	await_message watching
	case $reader$ending in stoppede* | stoppeds*) stop_reader ;; *) reader=fast ;; esac
	kill -USR1 "$subject"
	# A new thread waits for the reader, and the subject does not wait for its threads.
	wait_for has_lines 2 ^ready subject.log
	kill -USR1 "$subject"
	[ "$ending" != signal ] || kill -TERM "$started"
	[ "$reader" = fast ] || kill -CONT "$started"
	await_end
	[ "$status" -eq 0 ] || fail "exit status $status: $(cat "$ERR")"
	kill "$subject" 2>/dev/null || true
	assert_balance "$OUT"
	varwatch report --json capture >saved
	assert_balance saved
}

every_trigger_is_delivered_or_counted() {
	random=${SEED:-1} all_delivered=0 all_lost=0
	for ending in exit exec count duration signal; do
		one_round "$ending"
	done
	[ "$all_delivered" -gt 0 ] || fail "nothing was delivered"
	[ "$all_lost" -gt 0 ] || fail "nothing was lost, so nothing was counted"
}

a_count_of_one_takes_every_record_of_that_tick() {
	start_subject cue fill idle
	# A record takes at most half of the buffer, so these need two.
	start "$RECORDER" watch -f "$TMP/slots" -i 500ms --history 0 --buffer 128K --user-stack 0 -n 1 \
		--json -p "$subject"
	await_message watching
	kill -USR1 "$subject"
	await_end
	assert_status 0
	assert_balance "$OUT"
	assert_eq "$(events trigger .time_ns | xargs -n 1 | sort -u | wc -l)" 1
	[ "$(grep -c '"event":"trigger"' "$OUT")" -ge 2 ] || fail "the tick took only one record"
}

threads_whose_records_were_lost_are_watched() {
	start_subject crowd cue
	start "$RECORDER" watch -w 's32@mine > 100' -i 100ms --buffer 16K -n 1 --json -p "$subject"
	await_end
	assert_status 0
	assert_eq "$(events trigger '.watches[].value') $(events summary '.lost > 0')" '500 true'
}

threads_that_were_held_unseen_are_released() {
	start_subject cue crowd cue
	start "$RECORDER" watch -w 's32@mine > 100' -i 100ms --buffer 16K -n 1 --json -p "$subject"
	await_message watching
	stop_reader
	kill -USR1 "$subject"
	wait_for has_lines 2 ^ready subject.log
	kill -CONT "$started"
	await_end
	assert_eq "$(events trigger '.watches[].value') $(events summary '.lost > 0')" '500 true'
}

an_exec_whose_record_was_lost_is_noticed() {
	cp "$SUBJECT" service
	spawn ./service cue crowd restart 2>log
	service=$!
	wait_for grep -q ^ready log
	start "$RECORDER" watch -w 's32@level > 100' -w 's32@mine > 1000' -i 100ms --buffer 16K -n 1 \
		--json --name service
	await_message watching
	stop_reader
	kill -USR1 "$service"
	wait_for grep -q raise "/proc/$service/cmdline"
	kill -CONT "$started"
	await_end
	assert_eq "$(events trigger '.watches[].value') $(events summary '.lost > 0')" '500 true'
	assert_eq "$(events watch_state 'select(.name | test("level")).reason')" exec
}

a_held_thread_whose_record_was_lost_can_be_released() {
	mkfifo keyboard
	exec 3<>keyboard
	start_subject cue crowd cue
	start sh -c 'exec "$@" <keyboard' sh "$RECORDER" threads --hold --hold-limit 10min --buffer 16K \
		--json -p "$subject"
	wait_for grep -q thread_start "$OUT"
	stop_reader
	kill -USR1 "$subject"
	wait_for has_lines 2 ^ready subject.log
	kill -CONT "$started"
	wait_for has_lines 120 'is held' "$ERR"
	assert_grep '"event":"lost"' "$OUT"
}

histories_that_outgrow_the_memory_are_refused_before_any_is_armed() {
	start_subject cue
	count=$(awk '/^MemAvailable/ { print int($2 / 160 / 2000) + 1 }' /proc/meminfo)
	yes 'many[*] > 0' | head -n "$count" >conditions
	refuses 1 "$((count * 2000)) watches with --history 4096 need [0-9.]+[MG] of kernel memory" \
		varwatch watch -f conditions --history 4096 -o capture -p "$subject"
	[ ! -e capture ]
}

run_tests \
	every_trigger_is_delivered_or_counted \
	a_count_of_one_takes_every_record_of_that_tick \
	threads_whose_records_were_lost_are_watched \
	threads_that_were_held_unseen_are_released \
	an_exec_whose_record_was_lost_is_noticed \
	a_held_thread_whose_record_was_lost_can_be_released \
	histories_that_outgrow_the_memory_are_refused_before_any_is_armed
