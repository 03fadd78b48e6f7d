#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The init script, and the command that the systemd unit runs.

# shellcheck source=selftests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

init_script() {
	busybox sh "$TOP/tools/integration/busybox/S90varwatch" "$1"
}

set_up_init_script() {
	rm -f /dev/log
	spawn busybox syslogd -n -O "$PWD/syslog"
	wait_for test -S /dev/log
	mkdir conf
	echo 's32@seven == 7' >conf/subject.conf
	export CONF_DIR="$PWD/conf" CAPTURE_DIR="$PWD/var" RUN_DIR="$PWD/run"
	trap 'init_script stop' EXIT
}

# assert_brief LOG CAPTURE: one line has the trigger and the capture, and none an address.
assert_brief() {
	assert_eq "$(grep -F "$2" "$1" | grep -c 'seven == 7')" 1
	assert_no_grep '"event"|[0-9a-f]{12}|.{400}' "$1"
	assert_grep 'seven == 7' "$2"
}

the_init_script_logs_a_line_that_points_to_the_capture() {
	set_up_init_script
	start_subject cue
	init_script start
	recorder=$(cat run/subject.pid)
	wait_for grep -qs 'seven == 7.*var/subject/.*\.vw' syslog
	init_script stop
	has_ended "$recorder"
	assert_brief syslog "$PWD"/var/subject/00000001-trigger-*.vw
}

the_init_script_fails_on_a_broken_condition_and_starts_the_others() {
	set_up_init_script
	echo 's32@seven >' >conf/broken.conf
	refuses 1 'broken\.conf' init_script start
	recorder=$(cat run/subject.pid)
	refuses 1 'broken\.conf' init_script restart
	! has_ended "$recorder" || fail "a failed restart ended a recorder that worked"
}

the_init_script_fails_if_the_spool_cannot_be_opened() {
	set_up_init_script
	mkdir var
	touch var/subject
	refuses 1 'subject did not start' init_script start
	wait_for grep -qs 'var/subject: Not a directory' syslog
}

the_init_script_reloads_in_place_and_follows_the_files() {
	set_up_init_script
	cp conf/subject.conf conf/old.conf
	start_subject cue
	# shellcheck disable=SC2016
	EXEC='echo "$VARWATCH_CONDITION" >>'$PWD/uploads init_script start
	recorder=$(cat run/subject.pid) old=$(cat run/old.pid)
	mv conf/old.conf conf/new.conf
	echo 's32@seven > 6' >conf/subject.conf
	init_script reload
	wait_for grep -qs 'seven > 6' uploads
	assert_eq "$(cat run/subject.pid)" "$recorder"
	has_ended "$old"
	test -s run/new.pid
}

# load_unit INSTANCE: write systemd's own reading of the unit to ./unit.
load_unit() {
	sed "s|^\(Exec[A-Za-z]*\)=varwatch|\1=$BUILD/varwatch|" \
		"$TOP/tools/integration/systemd/varwatch@.service" >varwatch@.service
	# The system's own units would take long to load.
	printf '[Unit]\nDescription=none\n' >sysinit.target
	SYSTEMD_UNIT_PATH=$PWD SYSTEMD_LOG_LEVEL=debug \
		systemd-analyze verify --man=no --generators=no "varwatch@$1.service" >unit 2>&1
}

the_unit_watches_a_name_with_a_hyphen() {
	load_unit my-server
	mkdir -p etc/varwatch var/lib/varwatch
	echo 's32@seven == 7' >etc/varwatch/my-server.conf
	cp "$SUBJECT" my-server
	SUBJECT=./my-server start_subject cue
	# shellcheck disable=SC2016,SC2046
	start $(sed -n '/Command Line: .*varwatch watch/ {
		s/.*Command Line: //; s/"*\\*$OPTIONS"*//; s/"*\\*${MAX_SIZE}"*/1M/
		s/"*--exec=[^ ]*//; s, /\(etc\|var\)/, .&,g; s,\. /,./,g; p; q
	}' unit) -n 1
	await_end
	assert_status 0
	assert_brief "$OUT" var/lib/varwatch/my-server/00000001-trigger-*.vw
}

the_unit_never_gives_up() {
	unit=$TOP/tools/integration/systemd/varwatch@.service
	assert_grep '^Restart=(on-failure|always)$' "$unit"
	assert_grep '^StartLimitIntervalSec=0$' "$unit"
	assert_no_grep '^RestartPreventExitStatus' "$unit"
}

run_tests \
	the_init_script_logs_a_line_that_points_to_the_capture \
	the_init_script_fails_on_a_broken_condition_and_starts_the_others \
	the_init_script_fails_if_the_spool_cannot_be_opened \
	the_init_script_reloads_in_place_and_follows_the_files \
	the_unit_watches_a_name_with_a_hyphen \
	the_unit_never_gives_up
