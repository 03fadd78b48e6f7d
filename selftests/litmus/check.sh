#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Each lock-free protocol holds under the kernel's memory model, which allows the
# reordering that emulation hides. A litmus test's "exists" is what must not happen.
# Its lines "Pn: FILE FUNCTION..." name the code that each process stands for.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

BARRIERS='smp_mb|smp_rmb|smp_wmb|smp_store_release|smp_load_acquire|atomic_set_release|atomic_read_acquire'

# verdict LITMUS: print "holds" or "broken". A data race is as bad as a wrong value.
verdict() {
	"$TOP/tools/series/herd" "$1" >result
	assert_grep '^States [1-9]' result
	if grep -q '^Observation .* Never ' result && ! grep -q '^Flag ' result; then
		echo holds
	else
		echo broken
	fi
}

# barriers_of LITMUS PROCESS
barriers_of() {
	sed -n "/^$2(/,/^}/p" "$1" | grep -owE "$BARRIERS" | sort -u
}

# weaken LITMUS PROCESS BARRIER: print the test without the ordering that this gives.
weaken() {
	case $3 in
	smp_*mb) edit="/$3/d" ;;
	smp_store_release) edit="s/$3(/WRITE_ONCE(*/" ;;
	smp_load_acquire) edit="s/$3(/READ_ONCE(*/" ;;
	*) edit="s/$3/${3%_*}/" ;;
	esac
	sed "/^$2(/,/^}/ { $edit }" "$1"
}

# models LITMUS: print PROCESS FILE FUNCTION... for each process that is our code.
models() {
	sed -n 's/^ \* \(P[0-9]\): /\1 /p' "$1" | grep . || fail "$1 names no code"
}

holds() {
	assert_eq "$(verdict "$1")" holds
}

needs_its_barriers() {
	models "$1" >processes
	while read -r process _; do
		for barrier in $(barriers_of "$1" "$process"); do
			weaken "$1" "$process" "$barrier" >weak.litmus
			assert_eq "$process $barrier $(verdict weak.litmus)" "$process $barrier broken"
		done
	done <processes
}

has_the_barriers_of_the_code() {
	models "$1" >processes
	while read -r process file functions; do
		for function in $functions; do
			sed -n "/^[a-z].*[ *]$function(/,/^}/p" "$TOP/patches/src/kernel/varwatch/$file" |
				grep . || fail "$file has no $function()"
		done >code
		assert_eq "$(grep -owE "$BARRIERS" code | sort -u)" "$(barriers_of "$1" "$process")"
	done <processes
}

for litmus in "$TOP"/selftests/litmus/*.litmus; do
	name=$(basename "$litmus" .litmus)
	check "$name holds" holds "$litmus"
	check "$name breaks without any one kind of its barriers" needs_its_barriers "$litmus"
	check "$name has the barriers of the code" has_the_barriers_of_the_code "$litmus"
done
finish
