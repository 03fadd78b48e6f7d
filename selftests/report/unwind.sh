#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/report/unwind.sh [OPTION...]
#
# Record captures in the guest that tools/vm/run boots with these options, and
# read them here, on the x86-64 host. KEEP=DIR keeps a copy of the captures.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/report/escaping.sh
. "$TOP/selftests/report/escaping.sh"

HERE=$TOP/selftests/report
S=$TMP/share

case " $* " in
*" arm64 "*) arch=arm64 triplet=aarch64-linux-gnu loader=ld-linux-aarch64.so.1 ;;
*" arm "*) arch=arm triplet=arm-linux-gnueabihf loader=ld-linux-armhf.so.3 ;;
*" ppc "*) arch=ppc triplet=powerpc-linux-gnu loader=ld.so.1 ;;
*" riscv64 "*) arch=riscv64 triplet=riscv64-linux-gnu loader=ld-linux-riscv64-lp64d.so.1 ;;
*" mips "*) arch=mips triplet=mipsel-linux-gnu loader=ld.so.1 ;;
*" --compat "*) arch=i386 triplet=i686-linux-gnu loader=ld-linux.so.2 ;;
*) arch=x86_64 triplet=x86_64-linux-gnu loader=ld-linux-x86-64.so.2 ;;
esac

# compile NAME COMPILER ARG...
compile() {
	name=$1 compiler=$2
	shift 2
	"$compiler" -O2 -g -fomit-frame-pointer -pthread -Wl,--build-id -o "$S/$name" "$@"
}

# compile_lines NAME COMPILER FLAG...: in two steps, so that a .dwo file lands beside it.
compile_lines() {
	name=lines-$1 compiler=$2
	shift 2
	"$compiler" -O2 -g -w -c -o "$S/$name.o" "$@" "$HERE/fixtures/lines.c"
	compile "$name" "$compiler" -w "$@" "$S/$name.o"
}

# rebuild SED-SCRIPT FLAG...: a changed copy of lines.c with no build ID, as "rebuilt"
rebuild() {
	sed "$1" "$HERE/fixtures/lines.c" >lines.c
	shift
	gcc -O2 -g "-fdebug-prefix-map=$PWD=." -Wl,--build-id=none -o rebuilt "$@" lines.c
}

build_subjects() {
	source=$HERE/fixtures/subject.c
	mkdir "$S/lib"
	cp "$("$triplet-gcc" -print-file-name=libc.so.6)" \
		"$("$triplet-gcc" -print-file-name="$loader")" "$S/lib/"
	compile static "$triplet-gcc" -static "$source"
	compile dynamic "$triplet-gcc" -fPIE -pie "$source" \
		"-Wl,-rpath,$S/lib,--dynamic-linker,$S/lib/$loader"
	# The dropped function comes first, in a .debug_frame section too.
	compile_lines dropped "$triplet-gcc" -fPIE -pie -ffunction-sections -fno-asynchronous-unwind-tables \
		-fno-toplevel-reorder "-Wl,--gc-sections,-rpath,$S/lib,--dynamic-linker,$S/lib/$loader"
	compile obstacles "$triplet-gcc" -fPIE -pie "$HERE/fixtures/obstacles.c" \
		"-Wl,-rpath,$S/lib,--dynamic-linker,$S/lib/$loader"
	case $arch in
	arm64) compile signed "$triplet-gcc" -static -mbranch-protection=pac-ret+leaf "$source" ;;
	mips | riscv64)
		compile no-tables "$triplet-gcc" -static -O0 "$source"
		"$triplet-objcopy" -R .debug_frame "$S/no-tables"
		;;
	esac
	[ "$arch" = x86_64 ] || return 0

	compile_lines dropped-clang clang -gdwarf-4 -gz -ffunction-sections -Wl,--gc-sections
	compile_lines split gcc -gsplit-dwarf -ffunction-sections -Wl,--gc-sections,-z,pack-relative-relocs
	compile_lines split-4 gcc -gsplit-dwarf -gdwarf-4
	compile_lines split-clang clang -gsplit-dwarf
	compile_lines evil gcc "-fdebug-prefix-map=$HERE/fixtures/l=$EVIL"
	objcopy --redefine-sym "serve=$EVIL" "$S/lines-evil"
	mv "$S/lines-evil" "$S/lines-evil$(printf '\033')"
	rebuild ''
	mv rebuilt "$S/lines-no-id"
	rebuild '' -no-pie -Wl,-z,noseparate-code
	strip --keep-symbol=depth -o "$S/lines-no-id-stripped" rebuilt
	mv rebuilt "$TMP/original"
	compile unseen gcc "$HERE/fixtures/unseen.c"
	compile clang clang -no-pie "$source"
	compile lto gcc -flto -gdwarf-4 "$source"
	compile musl musl-gcc -static "$source"
	compile cxx g++ "$HERE/fixtures/subject.cc"
	compile no-id gcc -Wl,--build-id=none "$source"
	# It has a build ID of its own, and nothing on the host has its name.
	compile unstripped gcc -static -Wl,--defsym,unique=1 "$source"
	strip -o "$S/stripped" "$S/unstripped"
	echo "s32@0x$(nm "$S/unstripped" | sed -n 's/ . depth$//p') > 150" >"$S/condition"
	mv "$S/unstripped" "$TMP/"
}

the_guest_records_captures() {
	mkdir "$S"
	"$TOP/tools/vm/packages" test "$arch"
	build_subjects
	"$TOP/tools/vm/run" "$@" --share "$S" -- sh "$HERE/record.sh" "$S"
	[ -z "${KEEP:-}" ] || cp -R "$S/." "$KEEP"
}

# line_of MARK [FILE]
line_of() {
	grep -n "/\* at: $1 \*/" "$HERE/fixtures/${2:-subject.c}" | cut -d: -f1
}

# stack_of THREAD CAPTURE [OPTION...]: " function:line function:line ... ", into the file "stack"
stack_of() {
	thread=$1 capture=$2
	shift 2
	varwatch report --json "$@" "$S/$capture.vw" | jq -r --arg thread "$thread" '
		first(select(.event == "trigger").tasks[] | select(.comm == $thread or .target and $thread == "")) |
		[.user_stack[] | (if .guessed then "?" else "" end) + .symbol +
			(if .inlined then "/inlined" else "" end) + ":\(.line // "")"] |
		" " + join(" ") + " "' >stack
}

assert_reader_stack() {
	stack_of reader "$@"
	assert_grep " read_header/inlined:$(line_of read) handle_request:$(line_of read_header) reader:$(line_of handle_request) " stack
}

a_blocked_thread_unwinds_to_file_and_line() {
	assert_reader_stack "$1"
}

a_running_thread_unwinds() {
	stack_of spinner "$1"
	assert_grep "^ crunch:[0-9]+ spinner:$(line_of crunch) " stack
}

a_signal_handler_unwinds_to_what_it_interrupted() {
	stack_of signalled "$1"
	assert_grep ' on_signal:[0-9]+ .* provoke:[0-9]+ signalled:' stack
}

the_text_groups_threads_and_folds_recursion() {
	run varwatch report "$S/$1.vw"
	assert_status 0
	assert_grep "\* reader \(tid [0-9]+\) was sleeping.* read_header at subject.c:$(line_of read)$" "$OUT"
	assert_grep '\* 3 threads \(idler, \.\.\.\) were sleeping in the same call' "$OUT"
	assert_grep '\* locker \(tid [0-9]+\) was waiting for the mutex .[a-z_]+., in locker at subject.c' "$OUT"
	assert_grep 'the same, [0-9]{2} more times' "$OUT"
	assert_eq "$(grep -c 'the rest was not copied' "$OUT")" 1
	assert_no_grep 'missing|mismatch' "$OUT"
}

gdb_opens_the_core() {
	varwatch report --format core -o core "$S/$1.vw"
	assert_eq "$(stat -c %a core)" 600
	gdb-multiarch -nx -batch -ex 'thread apply all bt 12' -ex 'print depth' \
		-ex 'thread apply all -s frame apply 8 -s info locals' "$S/$1" core >"$OUT" 2>&1
	assert_eq "$(grep -o '^Thread [0-9]* ' "$OUT" | sort -u | wc -l)" 9
	assert_grep "^#[0-9].* handle_request .*subject.c:$(line_of read_header)$" "$OUT"
	assert_grep '^#[0-9].* main \(' "$OUT"
	assert_grep '^request_id = 4242$' "$OUT"
	assert_grep '^leaf_local = 777$' "$OUT"
	assert_grep '^[$]1 = 151$' "$OUT"
}

kernel_stacks_name_the_system_call() {
	[ "$arch" != ppc ] || skip "this kernel has no kallsyms"
	run varwatch report "$S/static.vw"
	assert_grep '\* reader \(tid [0-9]+\) was sleeping in read\(\), called from' "$OUT"
	assert_grep 'kernel  (anon_)?pipe_read\+0x' "$OUT"
}

live_output_is_the_same_as_the_report() {
	varwatch report "$S/dynamic.vw" | diff "$S/dynamic.live" -
}

a_library_without_unwind_tables_is_crossed_by_a_marked_guess() {
	stack_of reader musl
	assert_grep " \?handle_request:$(line_of read_header) \?reader:" stack
}

an_exact_trigger_names_the_line_of_the_store() {
	assert_grep "\* static \(tid [0-9]+\) stored the value in main at subject.c:$(line_of store)$" "$S/exact.live"
}

cxx_names_are_demangled() {
	stack_of cxx cxx
	assert_grep '^ net::Queue<int>::spin\(int\)/inlined:[0-9]+ net::Queue<int>::drain\(int\):[0-9]+ .*lambda' stack
}

a_container_that_is_gone_unwinds_by_build_id() {
	mkdir -p root/some/where
	cp "$TMP/unstripped" root/some/where/any-name
	assert_reader_stack container --sysroot root
	varwatch report --json --sysroot root "$S/container.vw" >"$OUT"
	assert_eq "$(jq 'select(.event == "trigger") | .pid' "$OUT")" "$(cat "$S/container.pid")"
}

a_stripped_binary_takes_names_from_its_debug_file() {
	id=$(readelf -n "$S/stripped" | sed -n 's|.*Build ID: \(..\)|\1/|p')
	mkdir -p root/app "debug/.build-id/${id%/*}"
	cp "$S/stripped" root/app/server
	run varwatch report --sysroot root "$S/container.vw"
	assert_grep 'server is stripped, and no debug file has its build ID' "$OUT"
	objcopy --only-keep-debug "$TMP/unstripped" "debug/.build-id/$id.debug"
	assert_reader_stack container --sysroot root --debug-dir debug
}

a_missing_binary_is_named_and_its_frames_are_offsets() {
	run varwatch report "$S/container.vw"
	assert_status 0
	assert_grep 'missing: .*/app/server \(build ID [0-9a-f]{40}\)' "$OUT"
	assert_grep 'user +> server\+0x[0-9a-f]+$' "$OUT"
}

a_binary_from_another_build_is_refused() {
	mkdir -p root/app
	cp "$S/static" root/app/server
	run varwatch report --sysroot root "$S/container.vw"
	assert_grep 'mismatch: root/app/server is not the' "$OUT"
	assert_no_grep handle_request "$OUT"
}

assert_lines_stack() {
	stack_of "" "$@"
	assert_grep " stall/inlined:$(line_of stall lines.c) handle/inlined:$(line_of handle lines.c) serve:$(
		line_of serve lines.c) main:$(line_of main lines.c) " stack
}

each_frame_has_the_line_of_its_call() {
	assert_lines_stack "lines-$1"
}

a_missing_dwo_is_named_and_gives_no_function_the_line_of_another() {
	mv "$S/lines-split-4.dwo" .
	run varwatch report "$S/lines-split-4.vw"
	assert_grep 'note: missing: .*lines-split-4.dwo' "$OUT"
	assert_grep 'user +> serve in lines-split-4$' "$OUT"
}

a_rebuilt_program_with_no_build_id_is_refused() {
	assert_lines_stack lines-no-id
	mv "$S/lines-no-id" ran
	# Other code; the same code with another name; the same code on other lines
	for change in 's/= 30/= 31/' 's/serve/other/' '1G'; do
		rebuild "$change"
		cp rebuilt "$S/lines-no-id"
		run varwatch report "$S/lines-no-id.vw"
		assert_grep 'mismatch: .*lines-no-id is not the .* that ran \(no build ID\)' "$OUT"
		assert_no_grep 'serve|other ' "$OUT"
	done
	assert_lines_stack lines-no-id --debug-dir .
	rebuild ''
	cp rebuilt "$S/lines-no-id"
	assert_lines_stack lines-no-id
}

a_stripped_program_with_no_build_id_takes_names_from_its_original() {
	rebuild 's/= 30/= 31/; s/serve/other/' -no-pie -Wl,-z,noseparate-code
	mv rebuilt lines-no-id-stripped
	run varwatch report --debug-dir . "$S/lines-no-id-stripped.vw"
	assert_no_grep 'serve|other ' "$OUT"
	cp "$TMP/original" any-name
	assert_lines_stack lines-no-id-stripped --debug-dir .
}

names_from_a_binary_are_escaped() {
	assert_escaped "$S"/lines-evil?.vw
}

gdb_reads_constants_and_no_initial_value() {
	varwatch report --format core -o core "$S/lines-$1.vw"
	gdb-multiarch -nx -batch -ex 'print limits[0]' -ex 'print names[1]' -ex 'print depth' -ex 'print in_data' \
		-ex 'print in_bss' "$S/lines-$1" core >"$OUT" 2>&1 || true
	assert_eq "$(sed -n 's/^[$][0-9] = \(0x[0-9a-f]* \)\{0,1\}//p' "$OUT" | paste -sd ' ')" '4242 "second" 151'
	assert_eq "$(grep -c '^Cannot access memory' "$OUT")" 2
}

gdb_reads_no_initial_value_if_report_found_no_binary() {
	varwatch report --format core -o core "$S/container.vw"
	gdb -nx -batch -ex 'print depth' -ex 'print spinning' "$TMP/unstripped" core >"$OUT" 2>&1 || true
	assert_eq "$(grep '^[$]' "$OUT")" "\$1 = 151"
}

a_store_by_read_is_not_blamed_on_the_next_writer() {
	assert_grep 'depth = 200, was 10; stored by the system call read\(\)$' "$S/read.live"
	assert_grep 'stored the value through read\(\), called from load at unseen.c' "$S/read.live"
}

a_stack_in_swap_says_so_and_has_no_caller() {
	assert_grep '\* sleeper \(tid [0-9]+\) was sleeping in pause\(\)$' "$S/swap.live"
	assert_grep 'note: .* were in swap: 1$' "$S/swap.live"
}

a_signal_stack_leads_on_to_what_the_signal_interrupted() {
	stack_of signalled "$1"
	assert_grep ' on_signal:[0-9]+ .* provoke:[0-9]+ take_signal:[0-9]+ signalled:' stack
	stack_of obstacles "$1"
	assert_grep ' on_signal:[0-9]+ .* provoke:[0-9]+ take_signal:[0-9]+ main:' stack
}

a_large_frame_does_not_hide_its_callers() {
	stack_of large obstacles
	assert_grep '^ crunch:[0-9]+ large:[0-9]+ run:' stack
}

tail_calls_are_shown_and_marked() {
	stack_of jumper obstacles
	assert_grep " stay:[0-9]+ second_jump:$(line_of second_jump obstacles.c) first_jump:$(
		line_of first_jump obstacles.c) jumper:" stack
	run varwatch report "$S/obstacles.vw"
	assert_eq "$(sed -n 's/.*user  . \([a-z_]*\) at .*obstacles.c.* (tail call)$/\1/p' "$OUT" | xargs)" \
		'second_jump first_jump'
}

compiled_code_has_the_name_from_its_perf_map() {
	stack_of compiled obstacles
	assert_grep ' stay:[0-9]+ Orders::book \(hot\): \?compiled:' stack
}

named() {
	check "$(echo "$1${2:+, $2}" | tr _ ' ')" "$@"
}

check "the $arch guest records captures" the_guest_records_captures "$@"
[ "$tap_failures" -eq 0 ] || finish
for subject in static dynamic signed no-tables; do
	[ -f "$S/$subject" ] || continue
	named a_blocked_thread_unwinds_to_file_and_line $subject
	named a_running_thread_unwinds $subject
	named a_signal_handler_unwinds_to_what_it_interrupted $subject
	named the_text_groups_threads_and_folds_recursion $subject
	[ $subject = no-tables ] || named gdb_opens_the_core $subject
done
named a_signal_stack_leads_on_to_what_the_signal_interrupted obstacles
named a_signal_stack_leads_on_to_what_the_signal_interrupted moved-text
named a_large_frame_does_not_hide_its_callers
named tail_calls_are_shown_and_marked
named each_frame_has_the_line_of_its_call dropped
named gdb_reads_constants_and_no_initial_value dropped
named kernel_stacks_name_the_system_call
[ "$arch" = x86_64 ] || finish

for subject in clang lto no-id; do
	named a_blocked_thread_unwinds_to_file_and_line $subject
done
for subject in dropped-clang split split-4 split-clang; do
	named each_frame_has_the_line_of_its_call $subject
done
named gdb_reads_constants_and_no_initial_value split
run_tests compiled_code_has_the_name_from_its_perf_map \
	a_missing_dwo_is_named_and_gives_no_function_the_line_of_another \
	names_from_a_binary_are_escaped a_rebuilt_program_with_no_build_id_is_refused \
	a_stripped_program_with_no_build_id_takes_names_from_its_original \
	gdb_reads_no_initial_value_if_report_found_no_binary \
	a_store_by_read_is_not_blamed_on_the_next_writer a_stack_in_swap_says_so_and_has_no_caller \
	live_output_is_the_same_as_the_report an_exact_trigger_names_the_line_of_the_store \
	a_library_without_unwind_tables_is_crossed_by_a_marked_guess cxx_names_are_demangled \
	a_container_that_is_gone_unwinds_by_build_id \
	a_stripped_binary_takes_names_from_its_debug_file \
	a_missing_binary_is_named_and_its_frames_are_offsets a_binary_from_another_build_is_refused
