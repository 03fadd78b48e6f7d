#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Mistakes on the command line are refused before the kernel is asked.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

every_command_has_help_with_examples() {
	for command in watch snapshot threads stacks status; do
		run varwatch "$command" --help
		assert_status 0
		assert_grep "^Usage: varwatch $command" "$OUT"
		assert_grep "^  varwatch $command" "$OUT"
	done
}

# described PAGE: the options that its list of options has.
described() {
	sed -n '/^\.SH/h; G; /\n\.SH.*OPTIONS/{s/\\-/-/g;p}' \
		"$TOP/Documentation/man/$1.1" | grep -Eo -e '--[a-z][a-z-]+'
}

every_option_is_in_a_man_page() {
	described varwatch >common
	for command in watch snapshot threads stacks status resolve list print report triage; do
		described "varwatch-$command" >own || fail "varwatch-$command.1 describes no option"
		case $command in watch | snapshot | threads | stacks) cat common >>own ;; esac
		varwatch "$command" --help | sed '/^Examples/,$d' |
			grep -Eo '^ +(-., )?--[a-z-]+' | grep -Eo -e '--.*' >options
		missing=$(grep -Fvx -f own -e --help options) || true
		[ -z "$missing" ] || fail "varwatch-$command.1 lacks $missing"
	done
}

unknown_words_are_named() {
	refuses 2 "unknown command 'wtach'" varwatch wtach
	refuses 2 "unknown option '--frob'.*varwatch watch --help" varwatch watch --frob
	refuses 2 "unknown option '-Z'" varwatch threads -qZq
	refuses 2 "a value must follow '-w'" varwatch watch -w
	refuses 2 "unexpected 'now'" varwatch status now
	refuses 2 'x1b' varwatch "$(printf '\033[2J')"
}

bad_values_name_the_option_and_the_remedy() {
	set -- varwatch watch -w 'depth > 1' -p 1
	refuses 2 "-i '5': a time needs a unit" "$@" -i 5
	refuses 2 "-i '0': expected a time from" "$@" -i 0
	refuses 2 "--holdoff '2d'" "$@" --holdoff 2d
	refuses 2 "--history '5000'.* 4096" "$@" --history 5000
	refuses 2 "-n '0'" "$@" -n 0
	refuses 2 "--signal 'STAHP'" "$@" --signal STAHP
	refuses 2 "--buffer '1K'.*16K to 64M" "$@" --buffer 1K
	refuses 2 "--limit '96'.*96K" varwatch stacks --limit 96 -p 1
}

pidof_with_no_or_many_answers_is_explained() {
	refuses 2 'is the program running' varwatch threads -p ''
	refuses 2 'is the program running' varwatch watch -p -w 'depth > 1'
	refuses 2 'several processes' varwatch threads -p '12 34'
	refuses 2 "unexpected '34'" varwatch threads -p 12 34
}

missing_and_clashing_options_are_refused() {
	refuses 2 'no condition' varwatch watch -p 1
	refuses 2 'no target' varwatch watch -w 'depth > 1'
	refuses 2 'one target' varwatch watch -w 'depth > 1' -p 1 --name init
	refuses 2 'not both' varwatch watch -w 'depth > 1' -p 1 --repeat --oneshot
	refuses 2 'add -o FILE' varwatch snapshot -p 1 --max-size 1M
	refuses 2 'add --every' varwatch snapshot -p 1 --jitter
	refuses 2 '/sys/kernel/stackmon' varwatch stacks --limit 96K
}

a_bad_condition_never_starts_the_program() {
	refuses 2 "did you mean 'depth'" varwatch watch -w 'depht > 1' -o capture -- "$SUBJECT" inspect
	assert_no_grep watched "$ERR"
	[ ! -e capture ]
}

a_check_judges_the_conditions_and_opens_nothing() {
	varwatch watch -w 'depth > 1' --name server -o capture --check
	[ ! -e capture ]
	refuses 2 'depth >' varwatch watch -w 'depth >' --name server --check
	refuses 2 "--ready-fd '9'.*not open" varwatch watch -w 'depth > 1' --name server --ready-fd 9 9>&-
	refuses 2 'text, json or brief' varwatch watch -w 'depth > 1' -p 1 --format html
}

a_program_that_cannot_run_is_named() {
	refuses 1 'cannot run ./missing: No such file' varwatch threads -- ./missing
	refuses 1 'cannot run /tmp: Is a directory' varwatch stacks -- /tmp
	cp "$SUBJECT" here
	refuses 1 'did you mean ./here' varwatch watch -w 'depth > 1' -- here
}

a_kernel_without_varwatch_is_named() {
	[ ! -e /proc/varwatch ] || skip "this kernel has varwatch"
	refuses 1 'CONFIG_VARWATCH=y' varwatch status
	refuses 1 'CONFIG_VARWATCH=y' varwatch watch -w 'depth > 1' -- "$SUBJECT" inspect
	assert_no_grep watched "$ERR"
	refuses 1 'CONFIG_VARWATCH=y' "$BUILD/examples/library"
	refuses 1 'not implemented' "$BUILD/examples/variable-monitor"
}

run_tests \
	every_command_has_help_with_examples \
	every_option_is_in_a_man_page \
	unknown_words_are_named \
	bad_values_name_the_option_and_the_remedy \
	pidof_with_no_or_many_answers_is_explained \
	missing_and_clashing_options_are_refused \
	a_bad_condition_never_starts_the_program \
	a_check_judges_the_conditions_and_opens_nothing \
	a_program_that_cannot_run_is_named \
	a_kernel_without_varwatch_is_named
