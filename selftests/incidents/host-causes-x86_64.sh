#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# The host names the cause of each incident that is planted in the x86_64 guest.

RETRIES=1 exec "$(dirname "$0")/score.sh" ' (board|root|user|container) '
