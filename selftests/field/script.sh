# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
#
# For the scripts that run in the guests of lib.sh. Each leaves /log, and /passed if all went well.

set -e
exec >>/log 2>&1
trap 'sync; busybox poweroff -f' EXIT

echo >>/boots
# shellcheck disable=SC2034
boot=$(wc -l </boots)

await() {
	echo "awaiting: $*"
	until_time=$(($(date +%s) + 240))
	until "$@"; do
		[ "$(date +%s)" -lt $until_time ] || { cat /proc/varwatch && exit 1; }
		busybox usleep 200000
	done
}

# has_files COUNT PATTERN
has_files() {
	# shellcheck disable=SC2012,SC2086
	[ "$(ls $2 2>/dev/null | wc -l)" -eq "$1" ]
}

# has_reports COUNT NAME: the kernel has finished with so many triggers of that watch.
has_reports() {
	[ "$(grep -c "name: $2," /proc/varwatch)" -ge "$1" ] && cat /proc/varwatch >/dev/null
}

panic() {
	sync
	echo c >/proc/sysrq-trigger
}
