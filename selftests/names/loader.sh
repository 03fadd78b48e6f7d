#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/names/loader.sh --arch ARCH
#
# Variables are found where another architecture's dynamic linker has put them: the
# thread-local ones of libraries, and one that the program has taken over. The host
# compiles the subjects, and runs this script again in the guest, with their directory.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

MODELS="global-dynamic initial-exec"

# build_service DIR COMPILER FLAG...
build_service() {
	dir=$1
	shift
	mkdir "$dir"
	cp "$("$1" -print-file-name=libc.so.6)" "$("$1" -print-file-name="$loader")" "$dir"
	for library in early late; do
		echo "extern int ${library}_level; int ${library}_get(void) { return ${library}_level; }" |
			"$@" -O2 -DLIBRARY=$library -shared -fPIC -o "$dir/lib$library.so" \
				"$FIXTURES/library.c" -x c -
	done
	echo 'int early_level = 8;' | "$@" -O2 -pthread -o "$dir/service" "$FIXTURES/service.c" \
		-x c - -L"$dir" -learly "-Wl,-rpath,$dir,--dynamic-linker,$dir/$loader"
}

each_thread_has_its_own_copy() {
	start_service "$1/service"
	start_watching -w 's32@handled > 0' -w 's32@libearly.so:private_local > 0' \
		-w 's32@liblate.so:private_local > 0' -p "$pid"
	kill -USR1 "$pid"
	for n in 1 2; do
		wait_for fired handled "${n}0"
		wait_for fired libearly.so:private_local "${n}01"
		wait_for fired liblate.so:private_local "${n}001"
	done
}

a_library_uses_the_programs_variable() {
	start_service "$1/service"
	start_watching -w 's32@libearly.so:early_level > 0' -p "$pid"
	wait_for fired libearly.so:early_level 8
}

case $* in
"--arch arm64") triplet=aarch64-linux-gnu loader=ld-linux-aarch64.so.1 ;;
"--arch ppc") triplet=powerpc-linux-gnu loader=ld.so.1 ;;
"--arch riscv64") triplet=riscv64-linux-gnu loader=ld-linux-riscv64-lp64d.so.1 ;;
"--arch mips") triplet=mipsel-linux-gnu loader=ld.so.1 ;;
/*)
	for model in $MODELS; do
		check "each thread has its own copy: $model" each_thread_has_its_own_copy "$1/$model"
	done
	check "a library uses the program's variable" a_library_uses_the_programs_variable "$1/$model"
	finish
	;;
*) echo "Bail out! use --arch with arm64, ppc, riscv64 or mips" && exit 2 ;;
esac

"$TOP/tools/vm/packages" "$2"
for model in $MODELS; do
	build_service "$TMP/$model" "$triplet-gcc" "-ftls-model=$model"
done
"$TOP/tools/vm/run" "$@" --share "$TMP" -- "$HERE/loader.sh" "$TMP"
