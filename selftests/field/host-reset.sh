#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What had not reached the disk outlasts a panic and a watchdog's reset, in ramoops.

# shellcheck source=selftests/field/lib.sh
. "$(dirname "$0")/lib.sh"

INCIDENT='select(.tasks)'

# survives_resets PARAMETERS
survives_resets() {
	mkdir -p root/bin
	cp "$TOP"/selftests/field/script.sh "$TOP"/selftests/field/reset.sh root
	cp "$BUILD/musl/varwatch" root/bin
	cp "$BUILD/selftests/cli/subject-musl" root/bin/subject
	boot x86_64 root /reset.sh "$RAMOOPS $1 i6300esb.heartbeat=2"
	assert_eq "$(grep -ac 'Linux version' root.console) $(grep -ac 'Kernel panic' root.console)" "3 1"

	{ read -r first && read -r second; } <root/pids
	for captures in root/capture "root/spool/*"; do
		# shellcheck disable=SC2086
		set -- $captures
		assert_eq "$(in_captures "$INCIDENT | .event, .pid, .recovered" "$@")" \
			"trigger $first null trigger $first true trigger $second null crash $second true"
		assert_eq "$(in_captures "$INCIDENT | select(.recovered) |
			(.watches | length) + .omitted_watches,
			(.watches[0] | .value, .history[-1].value),
			any(.tasks[].user_stack[]?; .symbol)" "$@")" \
			"1 2 2 true 41 7 7 true"
	done
	assert_eq "$(in_captures 'select(.event | test("trigger|crash|boot")) | .event' root/capture)" \
		"trigger trigger boot trigger crash boot"
	run varwatch report --sysroot root root/capture
	assert_grep 'got the signal in main' "$OUT"
	assert_grep 'state ==2' "$OUT"
	assert_grep 'recovered from pstore' "$OUT"
	assert_eq "$(grep -Ec '^(trigger|crash) subject /' root/events)" 8

	# Others can read pstore.
	test "$(wc -c <root/ring)" -gt 2000
	assert_no_grep 'subject|state' root/ring
	test ! -e root/capture.pstore
	test ! -e root/spool/.pstore
}

check "a trigger survives a panic, and a crash a watchdog, once" survives_resets ramoops.pmsg_size=65536
check "so they do in a ring of 8 KiB with error correction" \
	survives_resets "ramoops.pmsg_size=8192 ramoops.ecc=1"
finish
