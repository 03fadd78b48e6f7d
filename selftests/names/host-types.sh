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
	assert_refused classes 'diamond.root > 1' 'virtual base class'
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
	what_the_optimiser_split_is_found_and_what_it_dropped_is_refused
