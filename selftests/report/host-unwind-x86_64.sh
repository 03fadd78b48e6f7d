#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Captures of gcc, clang, C++, musl and containerised programs unwind after the guest is gone.

exec "$(dirname "$0")/unwind.sh" --kernel 6.1
