#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/report/record.sh DIR
#
# The guest's half of unwind.sh: record a capture of each subject in DIR.

set -e
cd "$1"
# The environment is on the first thread's stack, and a capture may become a fixture.
for subject in static dynamic signed no-tables clang lto no-id musl cxx; do
	[ ! -f $subject ] ||
		env -i "$BUILD/varwatch" watch -n 1 -w 's32@depth > 150' -o "$subject.vw" \
			-- "./$subject" >"$subject.live"
done
for subject in lines-*; do
	case $subject in *.*) continue ;; esac
	env -i "$BUILD/varwatch" watch -q -n 1 -w 's32@depth > 150 for 300ms' -o "$subject.vw" -- "./$subject"
done
varwatch watch -q -n 1 -w 's32@depth > 150 for 500ms' -o obstacles.vw -- ./obstacles
varwatch watch -q -n 1 -w 's32@depth > 150 for 500ms' -o moved-text.vw -- ./obstacles move
[ -f stripped ] || exit 0
varwatch watch -n 1 --exact -w 'depth > 150' -- ./unseen read >read.live
mkswap -q /dev/ram0
swapon /dev/ram0
timeout 120 taskset -c 0 varwatch watch -n 1 -w 'depth > 150' -- ./unseen >swap.live
varwatch watch -n 1 --exact -w 'depth > 150' -- ./static >exact.live

# A container with its own pids and root, whose program dies at the trigger
mkdir /tmp/root
mount -t tmpfs root /tmp/root
mkdir /tmp/root/app /tmp/root/proc /tmp/root/old
cp stripped /tmp/root/app/server
unshare --mount --pid --fork sh -c \
	'cd /tmp/root && mount -t proc proc proc && pivot_root . old && exec /app/server' &
until pidof server >container.pid; do
	kill -0 $!
	sleep 0.1
done
varwatch watch -f condition --signal KILL -o container.vw -p "$(cat container.pid)" >container.live
