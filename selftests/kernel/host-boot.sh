#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/kernel/host-boot.sh [OPTION...]
#
# What depends on boot parameters, each set in a guest of its own. The options
# of tools/vm/run choose another guest than Linux 6.1.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

guest=${*:---kernel 6.1}

# boot PARAMETERS CASE...: run these cases of booted.c.
boot() {
	parameters=$1
	shift
	# shellcheck disable=SC2086
	"$TOP/tools/vm/run" $guest --timeout 800 --append "$parameters" -- \
		"$BUILD/selftests/kernel/booted" "$@"
}

stackmon_sets_the_limit_from_boot() {
	boot stackmon=2048:1:5 good_stackmon
}

a_bad_stackmon_is_logged_and_ignored() {
	boot "$(printf 'stackmon=%s ' 64:1:x 0:1:1 64:1:0 64:1:1:1 -64:1:1)" bad_stackmon
}

an_isolated_cpu_is_left_alone() {
	boot isolcpus=1 isolated_cpu
}

lockdown_hides_the_kernel_from_root() {
	boot lockdown=confidentiality lockdown
}

unset MAKEFLAGS
run_tests stackmon_sets_the_limit_from_boot a_bad_stackmon_is_logged_and_ignored \
	an_isolated_cpu_is_left_alone lockdown_hides_the_kernel_from_root
