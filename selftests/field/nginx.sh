#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# What services.sh has happen to nginx, under systemd or under BusyBox's init.

# shellcheck source=selftests/field/script.sh
. /script.sh

SPOOL=/var/lib/varwatch/nginx

# control SERVICE ACTION
control() {
	if [ -d /run/systemd/system ]; then
		systemctl "$2" "$1"
	elif [ "$1" != nginx ]; then
		/etc/init.d/S90varwatch "$2"
	elif [ "$2" = reload ]; then
		nginx -s reload
	else
		nginx -s stop && await test ! -e /run/nginx.pid && nginx
	fi
}

processes() {
	busybox pidof nginx | tr ' ' '\n' | sort -n
}

# all_are_watched NAME: the master and two workers, none of which is among $gone
all_are_watched() {
	[ "$(processes | grep -cvxF "${gone:-0}")" = 3 ] &&
		[ "$(busybox awk -v name="$1" '!NF { exit } index($1, name) { print $2 }' /proc/varwatch |
			sort -n)" = "$(processes)" ]
}

workers() {
	processes | grep -vxF "$(cat /run/nginx.pid)"
}

# crowd COUNT COMMAND...: keep so many connections open until the command succeeds.
crowd() {
	clients=
	for _ in $(busybox seq "$1"); do
		busybox nc 127.0.0.1 80 <>/run/silence &
		clients="$clients $!"
	done
	shift
	await "$@"
	# shellcheck disable=SC2086
	kill $clients
}

has_uploads() {
	has_files "$1" "/var/lib/varwatch/sent/*"
}

live_through_faults() {
	mkfifo /run/silence
	await all_are_watched ngx_stat_active
	crowd 3 has_uploads 1

	gone=$(workers)
	control nginx reload
	await all_are_watched ngx_stat_active
	crowd 3 has_uploads 2

	gone=$(workers | head -n 1)
	echo "$gone" >/crashed
	kill -SEGV "$gone"
	await has_uploads 3
	await all_are_watched ngx_stat_active

	gone=$(processes)
	control nginx restart
	await all_are_watched ngx_stat_active
	crowd 3 has_uploads 4
}

change_the_conditions() {
	recorder=$(busybox pidof varwatch)
	gone=
	echo 'u32@ngx_stat_active->0 >' >/etc/varwatch/nginx.conf
	control varwatch@nginx reload && exit 1
	all_are_watched ngx_stat_active
	echo 'u32@ngx_stat_accepted->0 > 3' >/etc/varwatch/nginx.conf
	control varwatch@nginx reload
	await all_are_watched ngx_stat_accepted
	[ "$(busybox pidof varwatch)" = "$recorder" ]
}

if [ "$boot" = 1 ]; then
	live_through_faults
	change_the_conditions
	if [ -d /run/systemd/system ]; then
		journalctl -t varwatch >/syslog
		kill -STOP "$recorder"
		crowd 1 has_reports 3 '.*ngx_stat_accepted[^,]*'
		panic
	fi
	crowd 1 has_uploads 5
	control varwatch@nginx stop
	has_files 5 "$SPOOL/*"
else
	await has_uploads 7
	has_files 7 "$SPOOL/*"
	await test -e /var/lib/systemd/pstore/pmsg-ramoops-0
fi
touch /passed
