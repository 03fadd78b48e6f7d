#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/kernel/soak.sh SECONDS
#
# In a guest: run the random caller with stress-ng beside it, then look for
# leaks. SEED repeats a run; the default is the time.

case ${1:-} in
"" | *[!0-9]*) echo "usage: $0 SECONDS" >&2 && exit 2 ;;
esac
top=$(cd "$(dirname "$0")/../.." && pwd -P)
command -v stress-ng >/dev/null || { echo "$0: install stress-ng" >&2 && exit 1; }

export SEED="${SEED:-$(date +%s)}" SOAK_SECONDS="$1" SELFTEST_TIMEOUT=$(($1 + 900))
echo "# SEED=$SEED"
# At equal priority, its many tasks would leave the caller next to no time.
nice -n 15 stress-ng --quiet --temp-path /tmp --timeout "$1" --vm 1 --vm-bytes 64M \
	--mmap 1 --mmap-bytes 8M --fork 1 --pthread 1 --pthread-max 16 --switch 1 &
stress=$!
"$top/selftests/run" kernel/board-random
status=$?
wait $stress || { echo "$0: stress-ng failed" >&2 && exit 1; }
exit $status
