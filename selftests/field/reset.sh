#!/bin/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Process 1 of host-reset.sh. Two recorders save a trigger, and miss what comes next.

/bin/busybox --install -s /bin
# shellcheck source=selftests/field/script.sh
. /script.sh

start_recorders() {
	recorders=
	for output in "--spool /spool" "-o /capture --append"; do
		rm -f /run/ready
		# shellcheck disable=SC2016,SC2086
		varwatch watch -f /conditions -i 50ms -q $output --ready-fd 3 "$@" \
			--exec 'echo "$VARWATCH_EVENT $VARWATCH_NAME $VARWATCH_CAPTURE" >>/events' \
			3>/run/ready &
		recorders="$recorders $!"
		await test -s /run/ready
	done
}

has_events() {
	[ "$(grep -c . /events)" -eq "$1" ]
}

# stall_recorders EVENTS
stall_recorders() {
	subject cue break idle 2>/run/subject &
	subject=$!
	echo $subject >>/pids
	await grep -q ready /run/subject
	start_recorders -p $subject
	await has_events "$1"
	# shellcheck disable=SC2086
	kill -STOP $recorders
}

case $boot in
1)
	: >/events
	printf 's32@seven == 7\ns32@state == 2\n' >/conditions
	# More than the copy of a crash has room for
	seq 39 | sed 's/^/s32@depth > /' >>/conditions
	stall_recorders 2
	kill -USR1 $subject
	await has_reports 2 state
	panic
	;;
2)
	stall_recorders 6
	kill -SEGV $subject
	wait $subject || true
	sync
	# Once it is open, it resets the machine without a word to the kernel.
	exec 4>/dev/watchdog
	sleep 240
	;;
3)
	for signal in KILL TERM TERM; do
		start_recorders --name nothing
		await has_events 8
		# shellcheck disable=SC2086
		kill -$signal $recorders
		wait
	done
	mount -t pstore pstore /sys/fs/pstore
	cat /sys/fs/pstore/pmsg-ramoops-0 >/ring
	touch /passed
	;;
esac
