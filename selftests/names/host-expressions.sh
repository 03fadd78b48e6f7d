#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What expressions come to, as "varwatch print" shows; "varwatch list"; and completion.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# prints TABLE: in $pid
prints() {
	expressions_in "$1" | xargs -d '\n' "$BUILD/varwatch" print --json -p "$pid" -- | assert_table "$1"
}

c_expressions_have_their_values() {
	start_faults "$NAMES/pool"
	prints "$HERE/expressions.txt"
}

cxx_names_and_containers_have_their_values() {
	start_faults "$NAMES/stock"
	prints "$HERE/stock.txt"
}

random_expressions_agree_with_the_compiler() {
	start_random 1 1000
	prints log
}

print_names_each_element_and_goes_on_after_a_mistake() {
	start_faults "$NAMES/pool"
	run varwatch print -p "$pid" phase levle 'loads[*] + 1' 'spare->size'
	assert_status 2
	assert_grep "did you mean 'level'" "$ERR"
	assert_eq "$(xargs <"$OUT")" "phase = 1 (SERVING) loads[0] + 1 = 4 loads[1] + 1 = 2 $(
		)loads[2] + 1 = 78 loads[3] + 1 = 1 spare->size = unreadable"
}

# raw CONDITION: without the places of its variables
raw() {
	varwatch resolve -w "$1" "$NAMES/pool" | sed 's/[^ ]*{\([^}]*\)}/\1/g'
}

what_a_plain_condition_can_say_stays_one() {
	assert_eq "$(raw '0 > skew')" 'skew < 0'
	assert_eq "$(raw 'skew ≥ −8;')" 'skew >= -8'
	assert_eq "$(raw '!(status & (BUSY | LATE))')" 'status & 0xa == 0'
	assert_eq "$(raw 'ring.in - ring.out >= SLOTS - 8 for 1m30s')" \
		'ring.in - ring.out >= 24 for 90000000000ns'
	assert_eq "$(raw 'up for 2 seconds')" 'up != 0 for 2000000000ns'
}

pasted_text_means_what_it_looks_like() {
	for text in '\342\200\234level > 1000\342\200\235' 'level\342\200\257> 1000\342\200\213' \
		'level > 1\047000 # it\047s a comment' '\357\273\277level > 1K;\r'; do
		# shellcheck disable=SC2059 # the escapes are the point
		printf "$text\n" >watches
		run varwatch resolve -f watches "$NAMES/pool"
		assert_grep '\{level\} > 1000$' "$OUT"
	done
}

constants_are_those_of_the_target() {
	echo 'long long n; int main(void) { return 0; }' |
		arm-linux-gnueabihf-gcc -g -x c -o program -
	run varwatch resolve -w 'n > LONG_MAX' -w 'n > CHAR_MAX' -w 'n > sizeof(long)' program
	assert_eq "$(sed 's/.*> //' "$OUT" | xargs)" '2147483647 255 4'
}

a_raw_form_resolves_to_itself() {
	expressions_in "$HERE/expressions.txt" | sed 's/^/up \&\& level --show /' >watches
	varwatch resolve -f watches "$NAMES/pool" >first
	varwatch resolve -f first "$NAMES/pool" | diff first -
}

limits_are_stated() {
	assert_refused "$NAMES/pool" "$(printf '%40s' '' | tr ' ' '(')level" 'at most 32 deep'
	assert_refused "$NAMES/pool" "$(seq -s ' + level * ' 40)" 'at most 64 operations'
	assert_refused "$NAMES/pool" "$(seq -f 'level > %g for 1s ||' 9) up" 'at most 8 tests of time'
	assert_refused "$NAMES/pool" 'level > ITSELF' 'expands without end'
	assert_refused "$NAMES/pool" 'up --show level changed' 'cannot have a test of time'
	assert_refused "$NAMES/stock" 'sizes.capacity() > 1' 'only size() and empty()'
	assert_refused "$NAMES/stock" 'trade.cost > 1' 'write it as BASE::NAME'
}

all_that_is_listed_can_be_watched() {
	varwatch list --json "$NAMES/pool" >listed
	assert_eq "$(jq -r 'select(.name == "main_pool.taken") | .type' listed)" 'unsigned int'
	assert_grep 'pool\.c' listed
	jq -r '.name + " changed"' listed | varwatch resolve -f - "$NAMES/pool" >raw
	assert_eq "$(varwatch list --json "$NAMES/pool" 'ring.*' | jq -r .name | xargs)" 'ring.in ring.out'
}

# completions WORD...: of the last
completions() {
	PATH=$BUILD:$PATH bash -c '. "$0"; COMP_WORDS=(varwatch "$@"); COMP_CWORD=$#; COMP_LINE="varwatch $*"
		COMP_POINT=${#COMP_LINE}; _varwatch varwatch "${*: -1}" "${*: -2:1}"; echo "${COMPREPLY[@]}"' \
		"$TOP/tools/cli/varwatch.bash" "$@"
}

bash_completes_commands_options_and_variables() {
	start_faults "$NAMES/pool"
	assert_eq "$(completions wat)" watch
	assert_eq "$(completions watch --sho)" --show
	assert_eq "$(completions tri) $(completions status --format p)" "triage prometheus"
	assert_eq "$(completions print -p "$pid" nobo)" nobody
}

a_format_that_cannot_be_read_is_named() {
	gcc -g -gsplit-dwarf -c "$FIXTURES/pool.c" && gcc -o split pool.o && rm pool.dwo
	assert_refused split 'level > 1' pool.dwo
	gcc -g -o plain "$FIXTURES/pool.c"
	objcopy --compress-debug-sections=zstd plain packed
	run varwatch resolve -w 'level > 1' packed
	cat "$OUT" "$ERR" >said
	assert_grep '\{level\} > 1|zstd' said
}

dwz_files_in_a_sysroot_and_compressed_symbols_are_read() {
	common=/usr/lib/debug/.dwz/board/common.debug
	mkdir -p "root${common%/*}"
	gcc -g -o one "$FIXTURES/pool.c"
	gcc -g -O1 -o other "$FIXTURES/pool.c"
	objcopy --only-keep-debug one symbols
	dwz -m "root$common" -M "$common" one other
	varwatch resolve --sysroot root -w 'pool->size > 1' one >"$OUT"
	assert_grep '^u32@.*->0x4' "$OUT"

	objcopy -S --keep-symbol=level symbols
	xz symbols
	strip one
	objcopy --add-section .gnu_debugdata=symbols.xz one
	varwatch resolve -w 's32@level > 1' one >"$OUT"
	assert_grep '^s32@exe' "$OUT"
}

run_tests dwz_files_in_a_sysroot_and_compressed_symbols_are_read \
	c_expressions_have_their_values cxx_names_and_containers_have_their_values \
	random_expressions_agree_with_the_compiler \
	print_names_each_element_and_goes_on_after_a_mistake what_a_plain_condition_can_say_stays_one \
	pasted_text_means_what_it_looks_like constants_are_those_of_the_target \
	a_raw_form_resolves_to_itself limits_are_stated all_that_is_listed_can_be_watched \
	bash_completes_commands_options_and_variables a_format_that_cannot_be_read_is_named
