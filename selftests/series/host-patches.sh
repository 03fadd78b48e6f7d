#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The committed patches match their sources, and apply with no fuzz to the
# oldest and the newest release that Debian has of both kernels.

# shellcheck source=selftests/series/lib.sh
. "$(dirname "$0")/lib.sh"

patches_match_their_sources() {
	"$TOP/tools/series/generate" "$PWD"
	diff -ru -x src "$TOP/patches" patches || fail "run 'make patches' and commit the result"
	assert_eq "$(wc -l <series)" 3
	assert_eq "$(readlink "$TOP/patches/series")" ../series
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
for kernel in 6.1-oldest 6.1 6.12-oldest 6.12; do
	check "patch applies to $kernel without fuzz" patch_applies_without_fuzz $kernel
	check "git am applies to $kernel" git_am_applies $kernel
	check "git quiltimport applies to $kernel" git_quiltimport_applies $kernel
	check "quilt applies to $kernel without fuzz" quilt_applies_without_fuzz $kernel
done
finish
