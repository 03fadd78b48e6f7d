#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The kernel's objects call only downwards, and its private headers stay short.

# shellcheck source=selftests/layers/lib.sh
. "$(dirname "$0")/lib.sh"

CALLS=$TMP/calls

every_source_file_has_an_object() {
	"$TOP/tools/vm/kernel" --kernel 6.1 --objects >objects
	# step.c is for arm64 alone.
	assert_eq "$(wc -l <objects)" \
		"$(find "$TOP/patches/src/kernel" -name '*.c' ! -name '*_test.c' ! -name step.c | wc -l)"
	# shellcheck disable=SC2046
	print_calls $(cat objects) | sed 's|[^ ]*/kernel/\(varwatch/\)\{0,1\}||g' >"$CALLS"
}

no_layer_calls_a_higher_one_and_no_service_another() {
	assert_layers "$CALLS" . "watch process stack timeline" snapshot session base
}

the_objects_form_no_cycle() {
	cut -d ' ' -f 1,2 "$CALLS" | tsort >order
	assert_grep base/ order
}

no_private_header_is_much_over_300_lines() {
	cd "$TOP"
	find patches/src/kernel tools/cli -name '*.h' -exec wc -l {} + >"$OUT"
	assert_grep 'session\.h' "$OUT"
	assert_eq "$(awk '$1 > 320 && $2 != "total"' "$OUT")" ""
}

run_tests every_source_file_has_an_object no_layer_calls_a_higher_one_and_no_service_another \
	the_objects_form_no_cycle no_private_header_is_much_over_300_lines
