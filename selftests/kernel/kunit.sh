#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Print, as TAP, the results of the unit tests that the kernel ran at boot. It needs
# CONFIG_VARWATCH_KUNIT_TEST, as the debug profile has.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# passed SUITE CASE
passed() {
	assert_grep "^ *ok [0-9]+ (- )?$2\$" "/sys/kernel/debug/kunit/varwatch_$1/results"
}

# The sources say what must have run.
find "$TOP/patches/src/kernel" -name '*_test.c' -exec grep -Ho 'KUNIT_CASE([a-z0-9_]*' {} + |
	sed 's|.*/\(.*\)_test.c:KUNIT_CASE(|\1 |' >"$TMP/cases"
while read -r suite name; do
	check "$suite: $(echo "$name" | tr _ ' ')" passed "$suite" "$name"
done <"$TMP/cases"
finish
