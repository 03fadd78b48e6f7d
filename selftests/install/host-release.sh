#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What HEAD installs works away from the checkout, in a real kernel.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

[ -e "$TOP/.git" ] || skip_all "a release is made from a git checkout"
unset MAKEFLAGS BUILD

vm() {
	run "$TOP/tools/vm/run" --kernel 6.1 -- "$@"
}

# Install from ./source, delete that, and use only what was installed.
install_and_use() {
	make -s -C source -j"$(nproc)" CFLAGS=-O0 PREFIX="$PWD/prefix" install
	cp source/tools/examples/library.c .
	rm -rf source

	# shellcheck disable=SC2046
	cc -g -o library library.c $(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs varwatch)
	echo 'volatile int depth = 7; int main(void) { for (;;); }' | cc -g -x c -o stuck -
	vm env LD_LIBRARY_PATH=prefix/lib sh -ec \
		'./library; prefix/bin/varwatch watch -w "depth > 6" -n 1 --json -- ./stuck >&2'
	assert_status 0
	assert_grep '^depth reached [0-9]+' "$OUT"
	assert_eq "$(grep '^{' "$ERR" | jq 'select(.event == "trigger").watches[0].value')" 7
}

the_tarball_installs_and_catches_a_trigger() {
	make -s -C "$TOP" BUILD="$PWD" dist
	mkdir source
	tar -C source --strip-components=1 -xf varwatch-*.tar.gz
	install_and_use
}

a_clone_installs_and_catches_a_trigger() {
	git clone -q "file://$TOP" source
	install_and_use
}

installed_selftests_run_with_one_script() {
	make -s -C "$TOP" DESTDIR="$PWD" SELFTESTDIR=/board install-selftests
	assert_eq "$(board/selftests/run --list)" "$("$TOP/selftests/run" --board --list)"
	vm env -i PATH=/usr/bin:/bin board/selftests/run kernel/board-errors
	assert_status 0
	assert_grep '^[1-9][0-9]* passed, 0 failed' "$OUT"
}

run_tests the_tarball_installs_and_catches_a_trigger a_clone_installs_and_catches_a_trigger \
	installed_selftests_run_with_one_script
