#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What "make install" gives, and the small recorder.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

unset MAKEFLAGS
ROOT=$TMP/root
export PKG_CONFIG_SYSROOT_DIR="$ROOT" PKG_CONFIG_LIBDIR="$ROOT/opt/vw/lib/pkgconfig"

install_honours_prefix_and_destdir() {
	make -s -C "$TOP" BUILD="$(realpath --relative-base="$TOP" "$BUILD")" DESTDIR="$ROOT" \
		PREFIX=/opt/vw install
	cd "$ROOT/opt/vw"
	ls bin/varwatch lib/libvarwatch.a lib/libvarwatch.so include/linux/varwatch.h \
		share/man/man1/varwatch-watch.1 share/man/man3/libvarwatch.3
	assert_eq "$(bin/varwatch --version)" "varwatch $(pkg-config --modversion varwatch)"
}

the_library_exports_only_versioned_symbols() {
	readelf -d "$ROOT/opt/vw/lib/libvarwatch.so" >dynamic
	assert_grep 'SONAME.*\[libvarwatch\.so\.1\]' dynamic
	nm -D --defined-only "$ROOT/opt/vw/lib/libvarwatch.so" >symbols
	assert_grep ' varwatch_read@@LIBVARWATCH_1\.0$' symbols
	assert_eq "$(grep -vc 'LIBVARWATCH_1\.0$' symbols)" 0
}

# shellcheck disable=SC2046
the_examples_build_with_pkg_config_alone() {
	for example in prctl library variable-monitor; do
		cc -Wall -Wextra -Werror -o "$example" "$TOP/tools/examples/$example.c" \
			$(pkg-config --cflags --libs varwatch)
	done
	readelf -d library | grep 'NEEDED.*libvarwatch\.so\.1'
}

# shellcheck disable=SC2046
the_headers_compile_as_strict_c_and_cxx() {
	cat >user.c <<-EOF
		#include <varwatch.h>
		#include <watch.h>
		static VARIABLE;
		int main(void) { return VARWATCH_WATCH(NULL, v, VARWATCH_GT, 1) + cancel_all_watch(); }
	EOF
	set -- -Wall -Wextra -Wshadow -Wpedantic -Werror -fsyntax-only $(pkg-config --cflags varwatch)
	cc -std=c11 "$@" -DVARIABLE='float v' user.c
	c++ -std=c++11 "$@" -DVARIABLE='std::atomic<unsigned> v' -x c++ user.c
	c++ -std=c++20 "$@" -DVARIABLE='enum class e : char {} v' -x c++ user.c
	refuses 1 _Generic cc "$@" -DVARIABLE='int v[2]' user.c
	refuses 1 'varwatch takes an integer' c++ "$@" -DVARIABLE='long double v' -x c++ user.c
}

# Its budget is 200,000 bytes, which it misses. It must not grow past the size that it has reached.
the_recorder_is_static_and_does_not_grow() {
	readelf -l "$BUILD/musl/varwatch" >headers
	assert_no_grep INTERP headers
	refuses 2 "run 'report' on the host" "$BUILD/musl/varwatch" report capture
	"$BUILD/musl/varwatch" watch --help | grep -e '-w  --watch'
	size=$(wc -c <"$BUILD/musl/varwatch")
	[ "$size" -le 229000 ] || fail "it has $size bytes"
}

run_tests \
	install_honours_prefix_and_destdir \
	the_library_exports_only_versioned_symbols \
	the_examples_build_with_pkg_config_alone \
	the_headers_compile_as_strict_c_and_cxx \
	the_recorder_is_static_and_does_not_grow
