#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: tools/vm/packages dpdk && tools/vm/run --timeout 1800 -- tools/examples/dpdk/run.sh
#
# Watch the depth of a DPDK ring, starve its consumer with a real-time task, and
# print the report. It fails unless the report names that task. It reserves huge
# pages and takes over CPU 1, so it is meant for the guest.

set -eu
source=$(cd "$(dirname "$0")" && pwd)/forward.c
cd "$(mktemp -d)"
pids=
trap 'kill $pids 2>/dev/null || true; rm -rf "$PWD"' EXIT

# await REGEX FILE: for as long as the command runs, which -d bounds.
await() {
	until grep -Eq "$1" "$2"; do
		kill -0 "$monitor" || { cat messages report >&2 && exit 1; }
		sleep 1
	done
}

echo "Building forward.c"
# The shared libraries would load every driver that is installed, which takes a guest minutes.
# shellcheck disable=SC2046
cc -O1 -g -Wall -Wextra -Werror -D_GNU_SOURCE $(pkg-config --cflags libdpdk) -o forward "$source" \
	-Wl,-Bstatic,--whole-archive -lrte_net_null -lrte_bus_vdev -lrte_mempool_ring -lrte_eal \
	-Wl,--no-whole-archive -lrte_ethdev -lrte_net -lrte_mbuf -lrte_mempool -lrte_ring \
	-lrte_telemetry -lrte_kvargs -Wl,-Bdynamic -lm -lnuma -lbsd
echo 32 >/proc/sys/vm/nr_hugepages
mkdir -p /dev/hugepages
grep -q ' /dev/hugepages ' /proc/mounts || mount -t hugetlbfs none /dev/hugepages
cp /bin/sh log-rotator

echo "Watching the ring"
taskset -cp 0 $$ >/dev/null
touch report messages
varwatch watch -w 'ring->prod.tail - ring->cons.tail >= 900' -i 10ms --holdoff 5s -d 10min -- \
	./forward -l 0,1 --no-pci --no-telemetry --vdev net_null0 >report 2>messages &
monitor=$!
pids=$monitor
await 'now watching' messages
grep -q /dev/hugepages/ "/proc/$(pgrep -x forward)/maps"

echo "Starving the transmitter"
taskset -c 1 chrt -f 50 ./log-rotator -c 'while :; do :; done' &
pids="$pids $!"
await 'transmitter.* runnable.*log-rotator.*SCHED_FIFO 50' report
kill $! "$monitor"
wait "$monitor"
cat report
