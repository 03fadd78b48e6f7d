# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Kernel trees cut down to what a test of the series needs.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=test GIT_COMMITTER_NAME=test \
	EMAIL=test@example.org

# small_tree KERNEL: copy the files that the series changes to the current directory.
small_tree() {
	touched=$("$TOP/tools/series/source" --touched "$1")
	sed -n 's|^--- a/||p' "$TOP"/patches/*.patch | sort -u | grep -v ^kernel/varwatch/ |
		tar -C "$touched" -cT - | tar -x
}

commit_tree() {
	git init -q
	git add -Af
	git commit -qm base
}

small_repository() {
	small_tree "$1"
	commit_tree
}

# The current directory holds the series' own files, and its hooks.
assert_patched() {
	(cd "$TOP/patches/src" && find . -mindepth 2 -type f) | while read -r file; do
		# Patch 3 adds lines to this file of patch 2.
		if [ "$file" = ./kernel/varwatch/Makefile ]; then
			assert_grep CONFIG_VARWATCH_STACK "$file"
			assert_eq "$(diff "$TOP/patches/src/$file" "$file" | grep '^<')" ""
		else
			cmp "$TOP/patches/src/$file" "$file"
		fi
	done
	assert_grep PR_SET_VARWATCH kernel/sys.c
}
