#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The linters find nothing, in tests and tools as in the kernel code.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# sources FIND-TEST...: the project's files outside the series.
sources() {
	find .ci tools selftests -type f "$@" | sort
}

find_checkpatch() {
	checkpatch=$("$TOP/tools/series/source" 6.12)/scripts/checkpatch.pl
}

checkpatch_accepts_the_patches() {
	find_checkpatch
	# It asks for a MAINTAINERS hunk in patch 3 too, whose files the entry of patch 2 covers.
	"$checkpatch" --strict --no-signoff --show-types --quiet --root "${checkpatch%/*/*}" \
		--ignore FILE_PATH_CHANGES "$TOP"/patches/*.patch
}

checkpatch_accepts_user_space() {
	find_checkpatch
	cd "$TOP"
	sources -name '*.[ch]' | xargs -n 8 -P "$(nproc)" "$checkpatch" --quiet --terse --no-summary --file
}

sparse_accepts_user_space() {
	make -s -C "$TOP" sparse
}

shellcheck_accepts_the_scripts() {
	cd "$TOP"
	sources -exec awk '/^#!.*sh$|^# shellcheck shell=/ && !seen[FILENAME]++ { print FILENAME }' {} + |
		xargs -n 8 -P "$(nproc)" shellcheck --format=gcc
}

ruff_accepts_the_python() {
	ruff=$("$TOP/tools/vm/ruff")
	cd "$TOP"
	sources -name '*.py' | xargs "$ruff" check --no-cache --line-length 100 --select B,E,F,I,W
}

sources_name_their_licence() {
	cd "$TOP"
	sources \( -name '*.[ch]' -o -name '*.cc' -o -name '*.sh' -o -name '*.mk' -o -perm -u+x \) \
		-exec grep -L SPDX-License-Identifier {} + >"$OUT" || true
	assert_eq "$(cat "$OUT")" ""
}

the_manual_builds_without_warnings() {
	make -s -C "$TOP" BUILD="$PWD" htmldocs
	test -s html/index.html
}

unset MAKEFLAGS
run_tests checkpatch_accepts_the_patches checkpatch_accepts_user_space sparse_accepts_user_space \
	shellcheck_accepts_the_scripts ruff_accepts_the_python sources_name_their_licence \
	the_manual_builds_without_warnings
