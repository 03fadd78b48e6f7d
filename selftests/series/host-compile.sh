#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Each prefix of the series compiles, clean under W=1 and sparse.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

while read -r kernel arch patches options; do
	check "$kernel $arch compiles after patch $patches with options $options" \
		"$TOP/tools/series/compile" "$kernel" "$arch" "$patches" "$options" </dev/null
done <<EOF
6.12 x86_64 1 off
6.12 x86_64 2 off
6.12 x86_64 2 on
6.12 x86_64 3 off
6.12 x86_64 3 core
6.12 x86_64 3 on
6.1 arm 1 off
6.1 arm 2 on
6.1 arm 3 off
6.1 arm 3 on
6.12 ppc 3 on
EOF
finish
