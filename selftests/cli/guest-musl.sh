#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The small recorder, as built with musl, does all that a board needs.

RECORDER_DIR=$BUILD/musl exec "$(dirname "$0")/board-recorder.sh"
