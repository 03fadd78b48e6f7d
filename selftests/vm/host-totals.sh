#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# selftests/run counts a broken test as a failure, however it broke.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# totals SCRIPT STATUS LAST-LINE: run a suite whose one test is SCRIPT.
totals() {
	mkdir -p selftests/fake
	cp "$TOP/selftests/run" "$TOP/selftests/lib.sh" selftests
	printf '#!/bin/sh\n%s\n' "$1" >selftests/fake/host-fake.sh
	chmod +x selftests/fake/host-fake.sh
	run env BUILD="$PWD/build" SELFTEST_TIMEOUT="${limit:-900}" selftests/run --host
	assert_status "$2"
	assert_eq "$(tail -n 1 "$OUT")" "$3"
}

passes_failures_and_skips_are_counted() {
	totals 'echo 1..2; echo ok 1; echo ok 2' 0 "2 passed, 0 failed"
	totals 'echo ok 1; echo not ok 2; echo "ok 3 # skip why"; echo 1..3' 1 \
		"1 passed, 1 failed, 1 skipped"
	totals 'echo "1..0 # SKIP why"; exit 4' 0 "0 passed, 0 failed, 1 skipped"
}

a_test_that_ends_badly_fails() {
	totals 'echo 1..1; echo ok 1; exit 1' 1 "1 passed, 1 failed"
	totals 'echo 1..2; echo ok 1' 1 "1 passed, 1 failed"
	totals 'echo ok 1' 1 "1 passed, 1 failed"
	totals 'true' 1 "0 passed, 1 failed"
	limit=1 totals 'exec sleep 999' 1 "0 passed, 1 failed"
}

a_failing_command_fails_its_shell_test() {
	totals '. selftests/lib.sh; early() { false; true; }; run_tests early true' 1 \
		"1 passed, 1 failed"
}

run_tests passes_failures_and_skips_are_counted a_test_that_ends_badly_fails \
	a_failing_command_fails_its_shell_test
