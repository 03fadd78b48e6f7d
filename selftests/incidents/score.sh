#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/incidents/score.sh SELECTION [OPTION...]
#
# Plant the incidents in the guest that tools/vm/run boots with these options. The small
# recorder captures each, and this host names its cause. SELECTION is a regular expression
# for the rows of the file "table". Prints TAP, and how often the first cause was right,
# wrong and absent. KEEP=DIR keeps a copy of the captures.
#
# A busy host can spoil the planting of an incident. RETRIES=1 plants each twice more that
# was not named rightly, which suits a test and not a score.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

HERE=$TOP/selftests/incidents
S=$TMP/share
SELECTION=$1
shift

case " $* " in
*" arm64 "*) arch=arm64 triplet=aarch64-linux-gnu ;;
*" arm "*) arch=arm triplet=arm-linux-gnueabihf ;;
*" ppc "*) arch=ppc triplet=powerpc-linux-gnu ;;
*" riscv64 "*) arch=riscv64 triplet=riscv64-linux-gnu ;;
*" mips "*) arch=mips triplet=mipsel-linux-gnu ;;
*) arch=x86_64 triplet=x86_64-linux-gnu ;;
esac

# build PROGRAM: the guest gets it stripped, and the host keeps the original.
build() {
	flags="-O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -Wl,--build-id"
	[ "$arch" = x86_64 ] || flags="$flags -static"
	cd "$HERE" || return
	# shellcheck disable=SC2086
	case $1 in
	c) "$triplet-gcc" $flags -o "$TMP/debug/$1" ./*.c ;;
	musl) musl-gcc $flags -static -o "$TMP/debug/$1" stage.c locks.c past.c ;;
	c++) g++ $flags -o "$TMP/debug/$1" objects.cc -x c stage.c ;;
	rust) rustc --edition 2021 -D warnings -g -o "$TMP/debug/$1" plant.rs ;;
	*) return 0 ;;
	esac
	"$triplet-strip" -K beats -K depth -K latency_us -o "$S/$1" "$TMP/debug/$1"
}

the_guest_records_the_incidents() {
	mkdir -m 755 "$S" "$TMP/debug"
	"$TOP/tools/vm/packages" test "$arch"
	# A trigger with no cause is tried a second time, with a timeline.
	grep -v '^#' "$HERE/table" | awk '{ print } $5 == "none" && $4 != "past" { $4 = $4 "+"; print }' |
		grep -E -e "$SELECTION" | awk '{ print NR, $0 }' >"$S/rows"
	awk '!seen[$2]++ { print $2 }' "$S/rows" | while read -r program; do
		build "$program"
	done
	record "$@"
}

record() {
	recorder=$BUILD/$arch/varwatch
	if [ "$arch" = x86_64 ]; then
		recorder=$BUILD/musl/varwatch
		make -s -C "$TOP" BUILD="$BUILD" "$recorder"
	fi
	"$TOP/tools/vm/run" "$@" --timeout 1200 --share "$S" -- sh "$HERE/record.sh" "$S" "$recorder"
	[ -z "${KEEP:-}" ] || cp -R "$S/." "$TMP/debug" "$KEEP"
}

# The first cause as "KIND CHAIN TEXT"; without one, the victim's wait in its place
answer() {
	varwatch report --json --debug-dir "$TMP/debug" "$S/$1.vw" | jq -r '
		select(.event == "trigger") | .causes[0] as $cause |
		if $cause then
			$cause.kind + (if $cause.certainty == "observed" then " " else "? " end) +
			($cause.chain | map(.comm | sub(" "; "-")) | join(">")) + " " + $cause.text
		else
			(first(.tasks[] | select(.comm == "victim").waits_on) // {}) |
			"none \(.kind)\(if .holder then ">holder" else "" end) \(.name)"
		end'
}

# judge NUMBER KIND CHAIN TEXT: note the verdict, and fail unless all is as the table says.
judge() {
	answer "$1" >found
	read -r kind chain text <found || fail "nothing was captured"
	if [ "$2" = none ]; then
		verdict=$([ "$kind" = none ] && echo right || echo wrong)
	elif [ "$kind" = none ]; then
		verdict=absent
	elif [ "${kind%\?}" = "${2%\?}" ] && echo "$chain" | grep -Eqx -e "$3"; then
		verdict=right
	else
		verdict=wrong
	fi
	echo "$([ "$2" = none ] && echo none || echo planted) $verdict $kind" >>"$TMP/verdicts"
	varwatch report --debug-dir "$TMP/debug" "$S/$1.vw" | sed '/^$/q'
	assert_eq "$verdict $kind" "right $2"
	echo "$chain" | grep -Eqx -e "$3" || fail "got '$chain', expected '$3'"
	printf '%s\n' "$text" >text
	assert_grep "$4" text
}

the_spoiled_ones_are_planted_again() {
	mv "$S/rows" rows
	while read -r row <&4; do
		echo "$row" | {
			read -r number _ _ _ _ kind chain text
			judge "$number" "$kind" "$chain" "$text"
		} >/dev/null 2>&1 || echo "$row"
	done 4<rows >"$S/rows"
	cat "$S/rows"
	while read -r number _; do rm -f "$S/$number.vw"; done <"$S/rows"
	[ ! -s "$S/rows" ] || record "$@"
	mv rows "$S/rows"
}

unset MAKEFLAGS
check "the guest records the incidents" the_guest_records_the_incidents "$@"
[ "$tap_failures" -eq 0 ] || finish
for try in ${RETRIES:+second third}; do
	check "the spoiled ones get a $try try" the_spoiled_ones_are_planted_again "$@"
done
: >"$TMP/verdicts"
while read -r number program incident place watch kind chain text <&4; do
	check "$program $incident, $place, $watch" judge "$number" "$kind" "$chain" "$text"
done 4<"$S/rows"

awk '{ count[$1]++; count[$1, $2]++ } $2 == "wrong" && $3 !~ /\?$/ { observed++ } END {
	printf "# %d incidents: the first cause is right for %d, wrong for %d and absent for %d\n",
		count["planted"], count["planted", "right"], count["planted", "wrong"], count["planted", "absent"]
	printf "# %d triggers with no cause: none is named for %d, and a wrong one for %d\n",
		count["none"], count["none", "right"], count["none", "wrong"]
	printf "# wrong causes that are marked as observed: %d\n", observed
}' "$TMP/verdicts"
finish
