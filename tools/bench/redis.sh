#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: the requests that redis-server answers in a second, unwatched and watched.
#
# Debian's redis has no debug information, so its counters and clocks are found by their
# rising. They get the mix of conditions of the other benchmarks, which never come true.

set -euo pipefail
shopt -s inherit_errexit

REQUESTS=30000
NEVER=$((1 << 60))
TRACING=/sys/kernel/tracing

requests_a_second() {
	redis-benchmark -t set -n "$1" --csv | awk -F '"' '$2 == "SET" { print $4 }'
}

measure() {
	echo "redis.$1 $(requests_a_second $REQUESTS)"
}

# symbol NAME: its address in the server, and its size
symbol() {
	local value size base

	read -r value size < <(readelf -W --dyn-syms "/proc/$server/exe" |
		awk -v name="$1" '$8 == name { print $2, $3 }')
	IFS=- read -r base _ <"/proc/$server/maps"
	echo $((0x$base + 0x$value)) $((size))
}

dump() {
	dd if="/proc/$server/mem" iflag=skip_bytes,count_bytes skip="$state" count="$state_size" \
		status=none | od -An -v -w8 -td8
}

# The addresses of the words that keep rising under load, from the least value to the greatest
find_counters() {
	local n

	for n in 1 2 3; do
		requests_a_second 4000 >/dev/null
		dump >dump.$n
	done
	paste dump.[123] | awk -v never=$NEVER -v state="$state" \
		'0 < $1 && $1 < $2 && $2 < $3 && $3 < never { printf "%s %.0f\n", $3, state + 8 * (NR - 1) }' |
		sort -n | cut -d ' ' -f 2 | xargs printf '%#x\n'
}

# Write the same 32 conditions to "watches" and, for bpftrace, to "tests".
write_conditions() {
	local count=$((${#counters[@]} - 1)) n a b c clock=${counters[-1]}

	((count >= 4)) || { echo "redis has only $count counters" >&2 && exit 1; }
	for ((n = 0; n < 32; n++)); do
		a=${counters[n % count]} b=${counters[(n + 1) % count]} c=${counters[(n + 2) % count]}
		case $((n % 8)) in
		1)
			echo "s64@$a unchanged for 1h"
			echo "\$v = s64@$a; if (\$v != @last$n) { @last$n = \$v; @at$n = nsecs; }" \
				"else if (nsecs - @at$n > 3600000000000) { exit(); }" >&3
			;;
		2) both "s64@$a - s64@$b > $NEVER" ;;
		3) both "s64@${counters[0]} > s64@$clock" ;;
		4)
			echo "s64@$a increased by $NEVER within 1s"
			echo "\$v = s64@$a; if (nsecs - @at$n > 1000000000) { @at$n = nsecs; @last$n = \$v; }" \
				"else if (\$v - @last$n >= $NEVER) { exit(); }" >&3
			;;
		5) both "s64@$a > 0 && s64@$b > $NEVER || s64@$c > $NEVER" ;;
		6)
			echo "s64@$users->8 > $NEVER"
			echo "if (*uptr((int64 *)(s64@$users + 8)) > $NEVER) { exit(); }" >&3
			;;
		*) both "s64@$a > $NEVER" ;;
		esac
	done >watches 3>tests
	cat >script.bt <<-END
		BEGIN { printf("ready\\n"); }
		profile:hz:1000 /pid == $server/ {
		$(sed -E 's/s64@(0x[0-9a-f]+)/*uptr((int64 *)\1)/g' tests)
		}
	END
}

both() {
	echo "$1"
	echo "if ($1) { exit(); }" >&3
}

# beside NAME COMMAND...: measure while COMMAND, which says when it is ready, is running.
beside() {
	local name=$1 watcher

	shift
	rm -f said
	"$@" >said 3>&1 &
	watcher=$!
	until grep -qs ready said; do
		kill -0 $watcher
		sleep 0.2
	done
	sleep 1
	measure "$name"
	# It would have ended, had a condition come true.
	kill -TERM $watcher
	wait $watcher || true
}

set_ftrace() {
	echo "$1" | tee $TRACING/events/sched/sched_{switch,waking}/enable >/dev/null
}

redis-server --bind 127.0.0.1 --save '' >redis.log &
server=$!
trap 'kill $server' EXIT
until redis-cli ping &>/dev/null; do
	kill -0 $server
	sleep 0.2
done

read -r state state_size < <(symbol server)
read -r users _ < <(symbol Users)
printf -v users %#x "$users"
mapfile -t counters < <(find_counters)
write_conditions

watch=("$BUILD/varwatch" watch -p "$server" -f watches -n 1 -q -o capture.vw --overwrite --ready-fd 3)
measure unwatched
beside varwatch "${watch[@]}"
beside before "${watch[@]}" --before 1s
measure again
beside bpftrace bpftrace -q -B line script.bt
set_ftrace 1
beside ftrace bpftrace -q -B line script.bt
set_ftrace 0
