#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/series/host-patches.sh [KERNEL...]
#
# The committed patches match their sources, and apply with no fuzz to these
# kernels; by default, the oldest and the newest 6.1 and 6.12 that Debian has.

# shellcheck source=selftests/series/lib.sh
. "$(dirname "$0")/lib.sh"

patches_match_their_sources() {
	"$TOP/tools/series/generate" "$PWD"
	diff -ru -x src "$TOP/patches" patches || fail "run 'make patches' and commit the result"
	assert_eq "$(wc -l <series)" 3
	assert_eq "$(readlink "$TOP/patches/series")" ../series
}

every_hunk_says_where_it_belongs() {
	grep -h '^@@' "$TOP"/patches/src/*.diff >headings
	assert_eq "$(grep -vE '@@ (after|among|anywhere|at|before|between|in) ' headings)" ""
}

# A hunk with little context must not fit a second place, or offsets would decide
# between the two. It is tried from the top of the file, and from the bottom.
every_hunk_has_one_place() {
	for line in 1 999999; do
		mkdir "$line"
		(cd "$line" && small_tree "$1")
		for file in "$TOP"/patches/*.patch; do
			mkdir hunks
			awk -v line="$line" '
				/^diff --git/ { out = "" }
				/^--- / { old = $0 }
				/^\+\+\+ / { new = $0 }
				/^@@ / {
					out = sprintf("hunks/%04d", ++count)
					if (old != "--- /dev/null")
						gsub(/[0-9]+,/, line ",")
					print old "\n" new >out
				}
				out { print >out }' "$file"
			for hunk in hunks/*; do
				patch -d "$line" -p1 -F0 -fs --no-backup-if-mismatch <"$hunk"
			done
			rm -r hunks
		done
	done
	diff -ru 1 999999
	cd 1
	assert_patched
}

git_am_applies() {
	small_repository "$1"
	git am "$TOP"/patches/*.patch
	assert_eq "$(git rev-list --count HEAD)" 4
	assert_patched
}

git_quiltimport_applies() {
	small_repository "$1"
	git quiltimport --patches "$TOP/patches"
	assert_eq "$(git rev-list --count HEAD)" 4
	assert_patched
}

quilt_applies_without_fuzz() {
	small_tree "$1"
	QUILT_PATCHES=$TOP/patches quilt --quiltrc - push -a --fuzz=0
	assert_patched
}

# As Buildroot applies them.
patch_applies_without_fuzz() {
	small_tree "$1"
	for file in "$TOP"/patches/*.patch; do
		patch -p1 -F0 -f <"$file"
	done
	assert_patched
}

check "patches match their sources" patches_match_their_sources
check "every hunk says where it belongs" every_hunk_says_where_it_belongs
[ $# -gt 0 ] || set -- 6.1-oldest 6.1 6.12-oldest 6.12
for kernel; do
	check "every hunk has one place in $kernel" every_hunk_has_one_place "$kernel"
	check "patch applies to $kernel without fuzz" patch_applies_without_fuzz "$kernel"
	check "git am applies to $kernel" git_am_applies "$kernel"
	check "git quiltimport applies to $kernel" git_quiltimport_applies "$kernel"
	check "quilt applies to $kernel without fuzz" quilt_applies_without_fuzz "$kernel"
done
finish
