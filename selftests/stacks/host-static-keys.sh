#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Switching a static key patches code, which interrupts every CPU, isolated ones too. Only
# a kernel with jump labels shows that, and most guests have none, so look at the source.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

stack_tracking_patches_no_code() {
	cat "$TOP"/patches/src/kernel/varwatch/stack/* \
		"$TOP"/patches/src/include/linux/varwatch_stack.h >code
	assert_no_grep 'static_(branch|key|call)|STATIC_(KEY|CALL)' code
}

run_tests stack_tracking_patches_no_code
