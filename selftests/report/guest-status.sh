#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# varwatch status, as node_exporter's text file collector would read it.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/../cli/lib.sh"

has_watches() {
	[ "$(grep -Ec " $subject .* [1-9][0-9]* +[0-9]+ +[0-9]+ +[0-9]+\$" /proc/varwatch)" -ge "$1" ]
}

promtool_accepts_the_values_and_counters() {
	start_subject cue
	spawn varwatch watch -q -i 2ms -w 'gain > 1.5' -w 'seven == 7' -p "$subject"
	# The same watch twice, and a name that has to be escaped
	spawn varwatch watch -q -i 2ms -w 'gain > 1.5' -w 's32@seven{a"b\c} > 9' -p "$subject"
	wait_for has_watches 4
	wait_for grep -Eq "^seven +$subject .* 1\$" /proc/varwatch
	for recorder in "$BUILD/varwatch" "$BUILD/musl/varwatch"; do
		run "$recorder" status --format prometheus
		assert_status 0
		grep "pid=\"$subject\"" "$OUT" >ours
		assert_eq "$(grep -c '^varwatch_value{name="gain",.*} -2$' ours)" 2
		assert_grep '^varwatch_value\{name="a\\"b\\\\c",.*\} 7$' ours
		assert_grep '^varwatch_triggers_total\{name="seven",pid="[0-9]+",condition="==7"\} 1$' ours
		assert_eq "$(awk '/^varwatch_interval_seconds/ { print $NF + 0 }' ours | uniq)" 0.002
		# The collector refuses a series that stands twice, and promtool does not look.
		assert_eq "$(sed 's/ [^ ]*$//' "$OUT" | grep -v '^#' | sort | uniq -d)" ""
	done
	promtool check metrics <"$OUT"
}

run_tests promtool_accepts_the_values_and_counters
