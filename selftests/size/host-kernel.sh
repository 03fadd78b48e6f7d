#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The kernel's code keeps to the budgets in tools/bench/budgets.json. Where a budget has been
# missed, "held_to" there is the size that was reached, and the code must not grow past that.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

measure() {
	"$TOP/tools/bench/size" >"$TMP/sizes"
}

# fits KEY LIMIT
fits() {
	size=$(awk -v key="$1" '$1 == key { print $2 }' "$TMP/sizes")
	[ "${size:-0}" -gt 0 ] || fail "$1 was not measured"
	[ "$size" -le "$2" ] || fail "$1 is $size bytes: see tools/bench/budgets.json"
}

check "all that is called is built, with the options and without" measure
jq -r '.[] | "\(.key) \(.held_to // .budget)"' "$TOP/tools/bench/budgets.json" >"$TMP/limits"
while read -r key limit; do
	check "$key is at most $limit bytes" fits "$key" "$limit" </dev/null
done <"$TMP/limits"
finish
