# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# A name that every format must escape, short enough for a thread: markup, a newline,
# other controls, a C1 control, a character that reverses the line, and bad UTF-8.
# A "Z" shows where a line was broken, as no report starts one with that letter.
# shellcheck disable=SC2034
EVIL=$(printf '<q\nZ\r\t\033\177\302\233\342\200\256\377')

# assert_harmless FORMAT FILE
assert_harmless() {
	iconv -f UTF-8 -t UTF-8 "$2" >/dev/null
	! LC_ALL=C grep -aE "$(printf '^Z|[\001-\011\013-\037\177]|\302[\200-\237]|\342\200\256')" "$2" ||
		fail "the $1 format let that through"
}

# assert_escaped CAPTURE: no format lets the name through, and those with whole stacks show it.
assert_escaped() {
	for format in text brief json html perfetto folded csv core; do
		run varwatch report --format "$format" -o report "$1"
		case $format in
		core) : >report ;;
		*) assert_status 0 ;;
		esac
		cat report "$ERR" >both
		assert_harmless "$format" both
		case $format in
		html) assert_no_grep '<q' report; assert_grep '&lt;q\\x0aZ' report ;;
		json | perfetto) jq empty report; assert_grep '<q\\u000aZ' report ;;
		text | folded) assert_grep '<q\\x0aZ' report ;;
		esac
	done
}
