#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# A mistake is refused with its cause and a caret, and a file is read as its writer meant it.

# shellcheck source=selftests/names/lib.sh
. "$(dirname "$0")/lib.sh"

# The part of the echoed condition that stands over the caret.
underlined() {
	awk 'NR == 2 { text = $0 } NR == 3 { match($0, /\^~*/); print substr(text, RSTART, RLENGTH) }' "$ERR"
}

is_refused_at() {
	cd "$TMP"
	assert_refused values "$1" "$3"
	assert_eq "$(underlined)" "$2"
}

# resolve_text FORMAT: resolve a file that printf makes.
resolve_text() {
	# shellcheck disable=SC2059 # the escapes are the point
	printf "$1" >watches
	run varwatch resolve -f watches "$TMP/values"
}

files_from_any_editor_mean_the_same() {
	resolve_text 'depth > 150 for 5ms\nports[1].tag == \047#\047\n'
	assert_eq "$(wc -l <"$OUT")" 2
	cp "$OUT" clean
	for text in '\357\273\277depth > 150 for 5ms\r\nports[1].tag == \047#\047\r\n' \
		'\357\273\277# it\047s a comment\rdepth>150 FOR 5 MS# more\r\rports[ 1 ] . tag==\047#\047' \
		'\n\n\t depth\t>\302\240150  for 5ms \n \302\240\n#\nports[1].tag == \047#\047 # x\n\n'; do
		resolve_text "$text"
		assert_status 0
		diff clean "$OUT"
	done
}

a_mistake_in_a_file_names_its_line_and_nothing_is_printed() {
	resolve_text '# first\r\ndepth > 1\r\n\r\ndepht > 1\r\n'
	assert_status 2
	assert_grep "^varwatch: watches:4: no variable 'depht'" "$ERR"
	assert_eq "$(cat "$OUT")" ""
}

what_is_not_text_is_refused_and_never_echoed_raw() {
	resolve_text '\377\376d\0e\0p\0'
	assert_status 2
	assert_grep 'watches:1: .*UTF-8' "$ERR"
	resolve_text 'depth\033[2J > 1'
	assert_status 2
	assert_grep 'depth\\x1b\[2J' "$ERR"
	run varwatch resolve -f /dev/zero "$TMP/values"
	assert_status 2
}

limits_are_stated() {
	assert_refused "$TMP/values" "depth$(printf '%1024s' '')> 1" 'at most 1024 bytes'
	assert_refused "$TMP/values" "a$(printf '%33s' '' | sed 's/ /.a/g') > 1" 'at most 32 members'
	yes 'a > 1' | head -n 262145 >many
	run varwatch resolve -f many "$TMP/values"
	assert_grep 'many:262145: there can be at most 262144 conditions' "$ERR"
	tr '\0' a </dev/zero | varwatch resolve -f - "$TMP/values" 2>"$ERR" || true
	assert_grep 'at most 1024 bytes' "$ERR"
}

# With this little memory, making the conditions before counting them would fail.
the_limit_counts_the_elements_of_all_lines() {
	seq 300 | sed 's/.*/image[&][*] changed/' >many
	run prlimit --as=100000000 varwatch resolve -f many "$TMP/values"
	assert_status 2
	assert_grep 'many:257: there can be at most 262144 conditions' "$ERR"
}

# Comparing each with each would use up the limit on CPU time.
many_variables_of_one_name_are_counted() {
	seq 600 | sed 's/.*/void f&(void) { X100 }/' | {
		echo '#define X10(x) x x x x x x x x x x'
		echo '#define X100 X10(X10({ static volatile int count; }))'
		cat
	} | gcc -g -shared -x c -o many -
	run prlimit --cpu=5 varwatch resolve -w 'count > 1' many
	assert_status 2
	assert_grep "'count' is ambiguous: 60000 variables" "$ERR"
}

each_choice_for_an_ambiguous_name_means_one_variable() {
	cat >blocks.c <<-'END'
		int main(void)
		{
			{ static volatile int n = 1; }
			{ static volatile int n = 2; } { static volatile int n = 3; }
		}
	END
	gcc -g -o blocks blocks.c
	assert_refused blocks 'n > 1' "'blocks.c:3'::main::n"
	sed -n '1s/.*write one of //p' "$ERR" | tr , '\n' |
		sed 's/\(exe.*\) in raw form/s32@\1/; s/$/{n} changed/' >choices
	assert_eq "$("$NAMES/probe" choices blocks | sort | xargs)" 'n = 1 n = 2 n = 3'
}

a_raw_form_is_advised_only_if_it_means_the_same() {
	for flag in -g0 -g1; do
		build_values gcc -O2 "$flag"
		assert_refused values 'exe:vast > 1' 'as in s64@exe:vast if it is a signed integer'
		for condition in '*count_pointer > 1' 'mixed.id > 1' 'states[1] > 1' 'ports > 1'; do
			assert_refused values "$condition" 'with -g'
			assert_no_grep @ "$ERR"
		done
	done
}

files_that_cannot_be_read_fail_with_1() {
	for arguments in "-f none $TMP/values" "-f . $TMP/values" '-w a>1 none' "-w a>1 $HERE/lib.sh" \
		"-w a>1 --sysroot none $TMP/values"; do
		# shellcheck disable=SC2086 # several arguments
		run varwatch resolve $arguments
		assert_status 1
		assert_grep 'No such file|Is a directory|not an ELF program' "$ERR"
	done
}

a_cut_off_program_is_refused() {
	for size in 0 16 64 700 4096 13000; do
		head -c "$size" "$TMP/values" >short
		for condition in 'depth > 1' 's32@depth > 1'; do
			run varwatch resolve -w "$condition" short
			assert_grep 'not an ELF|no variable|no symbol' "$ERR"
		done
	done
}

constants_may_be_written_as_in_c() {
	resolve_text 'gain > 1.5f\nvast > 10ULL\ndepth == 0xdeadbeef\ndepth{it\047s #1} < 1e6 # x\n'
	assert_status 0
	assert_eq "$(sed 's/^[^{]*//' "$OUT" | xargs -d '\n')" \
		"{gain} > 1.5f {vast} > 10ull {depth} == 0xdeadbeef {it's #1} < 1e6"
}

a_line_keeps_its_options_in_the_raw_form() {
	resolve_text 'depth > 1  -i 10ms --show "vast + 1" --ONESHOT --signal=abrt # x\r\n'
	assert_grep '> 1 --show .* --interval 10ms --oneshot --signal abrt$' "$OUT"
	cp "$OUT" raw
	"$BUILD/musl/varwatch" watch --check -f raw --name values

	assert_refused "$TMP/values" 'depth > 1 --before 1s' 'not an option that one condition'
	assert_refused "$TMP/values" 'depth > 1 --holdoff' 'it needs a value'
	assert_refused "$TMP/values" 'depth > 1 --repeat 3' 'it takes no value'
	assert_refused "$TMP/values" 'depth > 1 --history 4097' 'from 0 to 4096'
	assert_refused "$TMP/values" 'depth > 1 --repeat --oneshot' 'not both'
}

(cd "$TMP" && build_values gcc -O2 -g) || exit
while IFS= read -r line; do
	rest=${line#* => }
	[ "${line#\#}" != "$line" ] ||
		check "refuses ${line%% => *}" is_refused_at "${line%% => *}" "${rest%% => *}" "${rest#* => }"
done <"$HERE/mistakes.txt"
run_tests files_from_any_editor_mean_the_same \
	a_mistake_in_a_file_names_its_line_and_nothing_is_printed \
	what_is_not_text_is_refused_and_never_echoed_raw limits_are_stated \
	the_limit_counts_the_elements_of_all_lines many_variables_of_one_name_are_counted \
	each_choice_for_an_ambiguous_name_means_one_variable \
	a_raw_form_is_advised_only_if_it_means_the_same \
	files_that_cannot_be_read_fail_with_1 a_cut_off_program_is_refused \
	constants_may_be_written_as_in_c a_line_keeps_its_options_in_the_raw_form
