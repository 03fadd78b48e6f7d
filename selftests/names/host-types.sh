#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Names lead to the right bytes, whatever compiled the program and for whichever processor.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# The raw form must lead there too, in a copy that has neither symbols nor its name.
c_names_and_their_raw_forms_agree() {
	build_values "$@"
	assert_values "$FIXTURES/values.txt" values
	as_conditions "$FIXTURES/values.txt" | varwatch resolve -f - values >raw
	"$("$1" -dumpmachine)-strip" -o bare values 2>/dev/null || strip -o bare values
	"$NAMES/probe" raw bare >got
	sed 's/BROKEN/-3/; s/FAILED/200/' "$FIXTURES/values.txt" | diff - got
}

cxx_names_resolve() {
	"$@" -std=c++17 -o classes "$FIXTURES/classes.cc"
	spawn ./classes >log
	wait_for grep -q ready log
	assert_values "$FIXTURES/classes.txt" $! 0
	assert_reads 'per_thread = 16' classes
	for name in Turbo Mode::Turbo net::Mode::Turbo; do
		varwatch resolve -w "net::mode == $name" classes | grep -q ' == 250$'
	done
	assert_refused classes 'server.instances > 1' 'is a static member'
	assert_refused classes 'server.shared > 1' 'more than one base class'
	assert_refused classes 'used > 1' "'classes.cc'::Pool<char, 19>::used"
	assert_refused classes 'nett::versioned > 1' "did you mean 'net::versioned'?"
	assert_refused classes 'slots > 1' 'whole array'
}

a_star_gives_a_watch_for_each_element() {
	build_values gcc -g
	printf '%s changed\n' 'chosen[*]->depth' 'mixed.grid[*][*]' | "$NAMES/probe" - values >got
	assert_eq "$(tr -d ' ' <got | xargs)" "chosen[0]->depth=12 chosen[1]->depth=10 \
mixed.grid[0][0]=1 mixed.grid[0][1]=2 mixed.grid[0][2]=3 \
mixed.grid[1][0]=4 mixed.grid[1][1]=5 mixed.grid[1][2]=6"
	varwatch resolve -w 'ports[*].depth > mixed.grid[1][*]' -w 'states[*] == state' values >got
	assert_eq "$(grep -o '{[^}]*}' got | xargs)" "{ports[0].depth} {mixed.grid[1][0]} \
{ports[1].depth} {mixed.grid[1][1]} {ports[2].depth} {mixed.grid[1][2]} \
{states[0]} {state} {states[1]} {state}"
	assert_eq "$(varwatch resolve -w 'image[7][*] changed' values | sort -u | wc -l)" 1024
}

enumerators_and_constants_become_numbers() {
	build_values gcc -g
	varwatch resolve -w 'state == BROKEN' -w 'state outside IDLE..FAILED' \
		-w 'depth & FLAG_URGENT != 0' -w 'depth == RUNNING' -w 'flag == Null' \
		-w 'current == NULL' values >got
	assert_eq "$(sed 's/.*} //' got | xargs -d '\n')" "== -3 outside 0..200 & 4 != 0 == 1 == 9 == NULL"
}

# clang keeps each member that is used as a variable of its own, and an int of two values as a bit.
what_the_optimiser_split_is_found_and_what_it_dropped_is_refused() {
	cat >split.c <<-'END'
		static struct { int a; long unused; int b; } parts = { 3, 4, 5 };
		static int shrunk;
		int discarded = 1;
		int main(int argc, char **argv)
		{
			if (argc > 1)
				parts.a += argc, parts.b *= argc, shrunk = 9;
			return parts.a + parts.b + shrunk;
		}
	END
	clang -g -O2 -fdata-sections -Wl,--gc-sections -o split split.c
	assert_reads 'parts.b = 5' split
	assert_refused split 'parts.unused > 1' 'optimised away'
	assert_refused split 'shrunk > 1' 'optimised away'
	assert_refused split 'discarded > 1' 'optimised away'
}

# The block is longer than the address of its image, so that either could be an offset.
thread_locals_are_where_their_symbols_are() {
	cat >large.c <<-'END'
		__thread int first = 1, second = 2;
		__thread char buffer[8 << 20];
		int main(void)
		{
			static __thread volatile int inner = 3;
			return first + second + inner + buffer[1];
		}
	END
	"$@" -c large.c
	"$1" -o large large.o
	printf '%s\n' 'first = 1' 'second = 2' 'main::inner = 3' 'buffer[9] = 0' >table
	assert_values table large
}

thread_locals_that_the_linker_dropped_are_refused() {
	cat >dropped.c <<-'END'
		__thread int unused, also_unused;
		static __thread volatile int twin;
		int never_called(void) { return twin; }
	END
	echo 'static __thread volatile int twin = 4; int main(void) { return twin; }' >kept.c
	"$@" -g -O1 -ffunction-sections -Wl,--gc-sections -o program dropped.c kept.c
	for name in unused also_unused "'dropped.c'::twin"; do
		assert_refused program "$name > 0" 'optimised away'
	done
	assert_reads "'kept.c'::twin = 4" program
}

an_opaque_struct_with_two_definitions_must_be_chosen() {
	echo 'struct job { long pad[2]; int errors; } idle; struct same { int n; } one;' >a.c
	cat >b.c <<-'END'
		struct same { int n; } two = { 6 };
		struct job { int errors, rest[7]; } jobs[2] = { { 3, { [3] = 99 } }, { 5 } };
	END
	cat >main.c <<-'END'
		extern struct job jobs;
		extern struct same two;
		struct job *job = &jobs;
		struct same *same = &two;
		int main(void) { return 0; }
	END
	gcc -g -fno-pie -no-pie -o program a.c b.c main.c
	assert_refused program 'job->errors > 1' "one of 'a.c:1'::errors, 'b.c:2'::errors"
	assert_refused program 'job[1].errors > 1' "one of 'a.c:1'::errors, 'b.c:2'::errors"
	assert_refused program 'job - job > 1' 'definitions that differ'
	printf '%s\n' "job->'b.c:2'::errors = 3" "job[1].'b.c'::errors = 5" 'same->n = 6' >table
	assert_values table program

	# The true definition may be in a library, and a private one in the program.
	gcc -g -shared -fPIC -o libjobs.so b.c
	gcc -g -o program a.c main.c -L. -ljobs
	assert_refused program 'job->errors > 1' "one of 'a.c:1'::errors, 'b.c:2'::errors"
}

# Usage: ORDER COMPILER FLAG..., where ORDER is not the processor's.
the_other_byte_order_is_read_only_inside_a_byte() {
	order=$1
	shift
	cat >wire.c <<-END
		struct __attribute__((scalar_storage_order("$order-endian"))) {
			unsigned int version : 3, words : 5, id : 12, flag : 1;
			unsigned char hops;
			unsigned short port, list[2];
			enum { PING = 1 } kind;
			float level;
		} wire = { 4, 9, 300, 1, 64, 80, { 1, 2 }, PING, 1 };
		int main(void) { return 0; }
	END
	"$@" -o wire wire.c
	printf 'wire.%s\n' 'version = 4' 'words = 9' 'flag = 1' 'hops = 64' >table
	assert_values table wire
	for member in id port 'list[1]' kind level; do
		assert_refused wire "wire.$member changed" "is stored $order-endian"
	done
}

a_difference_of_pointers_counts_elements() {
	build_values gcc -g
	varwatch resolve -w 'chosen[0] - current > -2' -w 'anything - anything > 1' values >got
	assert_eq "$(sed 's/@[^ ]*//g' got | xargs -d '\n')" 's64/24 - s64/24 > -2 s64 - s64 > 1'
	varwatch resolve -f got values | diff got -
}

a_bit_field_behind_a_pointer_is_read_in_its_smallest_unit() {
	build_values gcc -g
	varwatch resolve -w 'options->negative changed' values >got
	assert_grep '^s8\[3\.\.7\]@.*->0x0\{' got
}

for build in 'gcc -gdwarf-5 -gsplit-dwarf' 'gcc -gdwarf-4 -gsplit-dwarf' 'clang -g -gsplit-dwarf'; do
	# shellcheck disable=SC2086 # a compiler and its flags
	check "thread-locals are where their symbols are: $build" \
		thread_locals_are_where_their_symbols_are $build
done
for build in gcc 'gcc -fuse-ld=gold' 'clang -fdata-sections' aarch64-linux-gnu-gcc; do
	# shellcheck disable=SC2086 # a compiler and its flags
	check "thread-locals that the linker dropped are refused: $build" \
		thread_locals_that_the_linker_dropped_are_refused $build
done
for build in 'big gcc -gdwarf-4' 'big gcc -gdwarf-5' 'little powerpc-linux-gnu-gcc -g'; do
	# shellcheck disable=SC2086 # an order, a compiler and its flags
	check "the other byte order is read only inside a byte: $build" \
		the_other_byte_order_is_read_only_inside_a_byte $build
done
for build in 'gcc -O0 -gdwarf-4' 'gcc -O2 -gdwarf-5' 'clang -O2 -gdwarf-4' 'clang -O2 -gdwarf-5' \
	'gcc -O2 -gdwarf-2 -gz' 'gcc -O2 -g -flto -rdynamic' 'gcc -O2 -g -gsplit-dwarf' \
	'gcc -O2 -gdwarf-4 -fdebug-types-section' 'i686-linux-gnu-gcc -O2 -g -malign-double' \
	'aarch64-linux-gnu-gcc -O2 -g' 'arm-linux-gnueabihf-gcc -O2 -g' \
	'powerpc-linux-gnu-gcc -O2 -gdwarf-4' 'powerpc-linux-gnu-gcc -O2 -gdwarf-5'; do
	# shellcheck disable=SC2086 # a compiler and its flags
	check "C names and their raw forms agree: $build" c_names_and_their_raw_forms_agree $build
done
for build in 'g++ -O2 -gdwarf-4' 'g++ -O0 -gdwarf-5' 'clang++ -O2 -gdwarf-5'; do
	# shellcheck disable=SC2086 # a compiler and its flags
	check "C++ names resolve: $build" cxx_names_resolve $build
done
run_tests a_star_gives_a_watch_for_each_element enumerators_and_constants_become_numbers \
	what_the_optimiser_split_is_found_and_what_it_dropped_is_refused \
	an_opaque_struct_with_two_definitions_must_be_chosen a_difference_of_pointers_counts_elements \
	a_bit_field_behind_a_pointer_is_read_in_its_smallest_unit
