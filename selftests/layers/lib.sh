# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# Who calls whom, as the symbols of the objects have it.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

# print_calls OBJECT...: a line "CALLER CALLEE SYMBOL" for each symbol that one of
# the objects uses and another defines.
print_calls() {
	nm -A -P -g "$@" | awk '
		{ sub(/:$/, "", $1) }
		$3 == "U" { used[$1, $2] }
		$3 != "U" { home[$2] = $1 }
		END {
			for (key in used) {
				split(key, part, SUBSEP)
				if (part[2] in home)
					print part[1], home[part[2]], part[2]
			}
		}' | sort
}

# assert_layers CALLS LAYER...: a call stays within its folder, or goes to a later LAYER.
# Each LAYER is a list of folders that must not call each other; "." is the top folder.
assert_layers() {
	calls=$1
	shift
	[ -s "$calls" ] || fail "no calls were found"
	printf '%s\n' "$@" | awk '
		function folder(object) { return sub(/\/.*/, "", object) ? object : "." }
		NR == FNR { for (i = 1; i <= NF; i++) layer[$i] = NR; next }
		{ from = folder($1); to = folder($2) }
		!(from in layer) || !(to in layer) { print "in no layer:", $0; next }
		from != to && layer[from] >= layer[to] { print $1, "uses", $3, "of", $2 }
	' - "$calls" >"$OUT"
	assert_eq "$(cat "$OUT")" ""
}
