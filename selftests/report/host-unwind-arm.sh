#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Captures of 32-bit Arm programs without frame pointers unwind on the host.

exec "$(dirname "$0")/unwind.sh" --kernel 6.1 --arch arm
