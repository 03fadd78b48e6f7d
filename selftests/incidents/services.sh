#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/incidents/services.sh INCIDENT
#
# Incidents in unmodified programs. Each writes the process to watch to the file "pid" and
# the condition to "condition", and then acts as stage.c does.

set -eu

# await COMMAND...: for as long as the latest program that was started runs.
await() {
	until "$@" >/dev/null 2>&1; do
		kill -0 $!
		sleep 0.1
	done
}

# started PID VARIABLE: wait to be watched.
started() {
	echo "$1" >pid
	echo "$2 unchanged for 1s" >condition
	: >started
	read -r _
	sleep 0.5
}

redis() {
	redis-cli -s redis.sock "$@"
}

start_redis() {
	redis-server --port 0 --unixsocket redis.sock --save '' --hz 50 --enable-debug-command yes \
		--busy-reply-threshold 600000 >redis.log &
	server=$!
	await redis ping
}

# Debian's redis has no debug information, so its count of cron runs is found by its moving.
watch_redis() {
	start_redis
	started $server "u32@$(python3 "${0%/*}/services.py" cron_counter $server)"
}

redis_sleeps() {
	watch_redis
	redis debug sleep 600
}

redis_script_loops() {
	watch_redis
	redis eval 'while true do end' 0
}

nginx_log_is_full() {
	mkfifo access.log
	# shellcheck disable=SC2217 # it stands for a log reader that is stuck
	sleep 600 <access.log &
	cat >nginx.conf <<-END
		daemon off; user root; pid nginx.pid;
		events {}
		http {
			$(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
			access_log off;
			server {
				listen 127.0.0.1:7003;
				location / { return 204; }
				location /logged { access_log access.log; return 204; }
			}
		}
	END
	nginx -p "$PWD" -c nginx.conf -e error.log &
	await pgrep -P $!
	worker=$(pgrep -P $!)
	python3 "${0%/*}/services.py" send_requests 7003 &
	await test -e served
	started "$worker" u64@ngx_current_msec
	touch logging
	wait
}

python_file_lock() {
	flock spool.lock sleep 600 &
	exec python3 "${0%/*}/services.py" lock_file spool.lock
}

python_slow_server() {
	start_redis
	exec python3 "${0%/*}/services.py" ask_stopped_server $server
}

"$1"
