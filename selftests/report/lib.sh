# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh

PATH=$BUILD/selftests/report:$PATH

# show FORMAT WORD...: report on the capture that craft makes of the words.
show() {
	format=$1
	shift
	craft "$@" >capture
	run varwatch report --format "$format" capture
	assert_status 0
}

# assert_jq FILTER EXPECTED: on the output of the last report
assert_jq() {
	assert_eq "$(jq -c "$1" "$OUT" | paste -sd ' ')" "$2"
}

# browse URL: leave the page, as it is after its script has run, in $OUT.
browse() {
	set -- --headless --disable-gpu --no-first-run --disable-background-networking \
		--disable-component-update --user-data-dir="$PWD/profile" --dump-dom "$1"
	[ "$(id -u)" != 0 ] || set -- --no-sandbox "$@"
	run timeout 300 chromium "$@"
	assert_status 0
}
