#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/incidents/record.sh DIR RECORDER
#
# The guest's half of score.sh. For each line of DIR/rows, plant the incident and save a
# capture of it as DIR/NUMBER.vw. The programs are DIR/PROGRAM, and are stripped.

set -eu
share=$1 recorder=$2
here=$(cd "$(dirname "$0")" && pwd)
cgroup=/sys/fs/cgroup/incident

# Everything that an incident leaves behind is in its session.
clean_up() {
	if [ -d $cgroup ]; then
		echo max >$cgroup/memory.high
		echo max >$cgroup/cpu.max
		echo 1:0 rbps=max wbps=max >$cgroup/io.max
	fi
	kill -KILL "-$started" 2>/dev/null || true
	wait "$started" 2>/dev/null || true
	while kill -0 "-$started" 2>/dev/null; do
		sleep 0.05
	done
	[ ! -d $cgroup ] || until rmdir $cgroup 2>/dev/null; do sleep 0.05; done
}

# record PROGRAM INCIDENT PLACE WATCH
record() {
	as='' wrapper='' before='' program=$share/$1
	[ "$1" != sh ] || program=$here/services.sh
	case $3 in
	user) as='setpriv --reuid 65534 --regid 65534 --clear-groups' ;;
	container) wrapper='unshare --pid --fork' ;;
	root) mkdir $cgroup ;;
	esac
	case $4 in
	stall*) echo 'u32@beats unchanged for 500ms' ;;
	queue*) echo 'u32@depth > 150' ;;
	past) echo 'u32@latency_us > 200000' ;;
	esac >condition
	case $4 in
	past | *+) before='--before 1500ms' ;;
	esac

	mkfifo -m 666 input
	exec 3<>input
	# shellcheck disable=SC2086
	setsid $as $wrapper "$program" "$2" <input 3>&- &
	started=$!
	while [ ! -e started ] && kill -0 $started; do
		sleep 0.05
	done
	pid=$started
	[ ! -e pid ] || pid=$(cat pid)
	[ -z "$wrapper" ] || pid=$(pgrep -P $started)
	# shellcheck disable=SC2086
	$as ./varwatch watch -q -n 1 -d 60s $before -f condition -o capture --ready-fd 3 -p "$pid" \
		2>log || cat log >&2
	clean_up
}

[ ! -e /sys/fs/cgroup/cgroup.subtree_control ] ||
	echo +cpu +io +memory >/sys/fs/cgroup/cgroup.subtree_control
echo 1 >/proc/sys/kernel/varwatch/unprivileged_timeline
# The user may not be able to reach the build directory.
cp "$recorder" /tmp/varwatch
while read -r number program incident place watch _ <&4; do
	mkdir -m 777 "/tmp/$number"
	cd "/tmp/$number"
	ln -s ../varwatch .
	record "$program" "$incident" "$place" "$watch" 4<&-
	cp capture "$share/$number.vw" || true
done 4<"$share/rows"
