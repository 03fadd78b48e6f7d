#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# tools/integration/apply and openwrt do their job, or leave the tree as it was.

# shellcheck source=selftests/series/lib.sh
. "$(dirname "$0")/lib.sh"

# A tree that Kconfig can read, in ./tree, with a small configuration.
configurable_tree() {
	mkdir tree
	cd tree
	pristine=$("$TOP/tools/series/source" "$1")
	small_tree "$1"
	(cd "$pristine" && find Makefile scripts kernel/configs arch/x86/Makefile* arch/arm64/Makefile &&
		find . -name 'Kconfig*') | tar -C "$pristine" --no-recursion -cT - | tar -x
	printf '%s\n' "# Linux/x86 $1.0 Kernel Configuration" CONFIG_64BIT=y CONFIG_EXPERT=y >.config
}

apply() {
	run "$TOP/tools/integration/apply" "$@" .
}

fingerprint() {
	find . -name .git -prune -o -type f -print | sort | xargs cksum | cksum
}

# refuses REGEX [OPTION...]
refuses() {
	message=$1
	shift
	before=$(fingerprint)
	apply "$@"
	assert_status 1
	assert_grep "$message" "$ERR"
	assert_eq "$(fingerprint)" "$before"
}

a_plain_tree_is_patched_and_configured_once() {
	configurable_tree 6.1
	apply
	assert_status 0
	assert_patched
	assert_grep '^CONFIG_VARWATCH=y' .config
	assert_grep '^CONFIG_VARWATCH_STACK=y' .config
	before=$(fingerprint)
	apply
	assert_status 0
	assert_grep "already applied" "$ERR"
	assert_eq "$(fingerprint)" "$before"
}

a_git_tree_gets_three_commits_or_none() {
	configurable_tree 6.12
	commit_tree
	echo "/* uncommitted */" >>kernel/sys.c
	refuses "git am failed"
	assert_eq "$(git rev-list --count HEAD)" 1

	git checkout -q kernel/sys.c
	apply
	assert_status 0
	assert_patched
	assert_eq "$(git rev-list --count HEAD)" 4
}

a_refusal_names_its_cause() {
	configurable_tree 6.12
	sed -i '/^config STACKTRACE_SUPPORT/,+1d' arch/x86/Kconfig
	refuses "CONFIG_VARWATCH needs STACKTRACE_SUPPORT,"
	echo 'CONFIG_CC_VERSION_TEXT="mips-linux-gnu-gcc (GCC) 12"' >>.config
	refuses "set CROSS_COMPILE=mips-linux-gnu-"
	sed -i 's/^VERSION = .*/VERSION = 5/; s/^PATCHLEVEL = .*/PATCHLEVEL = 15/' Makefile
	refuses "set CROSS_COMPILE"
	sed -i 's/^PATCHLEVEL = .*/PATCHLEVEL = 4/' Makefile
	refuses "Linux 5.4 is not supported"
	refuses "set CROSS_COMPILE" --force
}

a_hook_that_fails_is_named_with_its_place() {
	configurable_tree 6.12
	sed -i 's/^\tperf_event_fork(p);/&\n\tvendor_fork(p);/' kernel/fork.c
	sed -i 's/^\taddr = untagged_addr(addr);/\tvendor_munmap(addr);\n&/' mm/mmap.c
	rm kernel/cred.c
	refuses "does not apply"
	grep -A1 '^0002-.*: kernel/fork\.c: .* in copy_process(), after sched_post_fork()' "$ERR" >hook
	assert_eq "$(tail -n 1 hook)" "    varwatch_fork(p);"
	grep -A1 '^0003-.*: mm/mmap\.c: .* in sys_munmap(), before' "$ERR" >hook
	assert_eq "$(tail -n 1 hook)" "    varwatch_stack_discard(addr, len);"
	assert_grep '^0002-.*: kernel/cred\.c: no such file' "$ERR"
	assert_eq "$(wc -l <"$ERR")" 6
}

openwrt_gets_every_patch_and_symbol() {
	generic=$PWD/openwrt/target/linux/generic
	for kernel in 5.4 5.15 6.12; do
		mkdir -p "$generic/hack-$kernel" linux
		echo CONFIG_BUG=y >"$generic/config-$kernel"
	done
	"$TOP/tools/integration/openwrt" openwrt
	"$TOP/tools/integration/openwrt" openwrt
	assert_eq "$(ls "$generic/hack-5.4")$(cat "$generic/config-5.4")" CONFIG_BUG=y
	diff -r "$generic/hack-5.15" "$generic/hack-6.12"

	cd linux
	small_tree 6.12
	for file in "$generic"/hack-6.12/*; do
		patch -f -p1 <"$file"
	done
	assert_patched
	for symbol in $(sed -n 's/^+\(menu\)\{0,1\}config //p' "$TOP"/patches/*.patch) BUG; do
		assert_eq "$symbol $(grep -cE "^(# )?CONFIG_${symbol}[= ]" "$generic/config-6.12")" "$symbol 1"
	done
}

run_tests a_plain_tree_is_patched_and_configured_once a_git_tree_gets_three_commits_or_none \
	a_refusal_names_its_cause a_hook_that_fails_is_named_with_its_place \
	openwrt_gets_every_patch_and_symbol
