#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: tools/examples/demo.sh DIRECTORY
#
# Catch the queue of backlog.c backing up, and leave the capture and the HTML
# report in DIRECTORY. It needs a kernel with varwatch; "make demo" boots one.

set -eu
out=${1:?usage: $0 DIRECTORY}
examples=$(cd "$(dirname "$0")" && pwd)
server=${BUILD:-$examples/../../build}/examples/backlog
condition='queue.head - queue.tail >= 200'

echo "A server queues orders for a consumer, and now and then the queue backs up."
echo
echo "\$ varwatch watch -w '$condition' -n 1 -o backlog.vw -- ./backlog"
varwatch watch -w "$condition" -n 1 --history 512 -o "$out/backlog.vw" --overwrite -- "$server" |
	tee "$out/backlog.txt"
rm -f "$out/backlog.html"
varwatch report --format html -o "$out/backlog.html" "$out/backlog.vw"
echo
echo "The capture is $out/backlog.vw, and the HTML report $out/backlog.html."
