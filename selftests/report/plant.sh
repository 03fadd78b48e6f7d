#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/report/plant.sh DIR ROUNDS
#
# The guest's half of host-triage.sh. Each build of the program in turn is installed as
# /tmp/server, and the small recorder captures each of its faults ROUNDS times.
# Then it captures one crash of each kind.

set -eu
cd "$1"
cp "$BUILD/musl/varwatch" /tmp/varwatch
for version in 1.0 1.1; do
	rm -f /tmp/server
	cp "stripped/$version" /tmp/server
	mkdir -p "/tmp/uploads/$version"
	for round in $(seq "$2"); do
		for fault in deadlock audit compact pipe loop; do
			/tmp/varwatch watch -q -n 1 -w 'u32@stuck == 1 for 200ms' \
				-o "/tmp/uploads/$version/$fault-$round.vw" -- /tmp/server $fault
		done
	done
done
mkdir /tmp/crashes
for way in null_pointer bad_call read_only short_file division assertion overflow handled killed; do
	/tmp/varwatch watch -w 'u32@stuck == 1' -o "/tmp/crashes/$way.vw" -- stripped/crashes $way \
		>"/tmp/crashes/$way.live" 2>&1 || true
done
cp -R /tmp/uploads /tmp/crashes .
