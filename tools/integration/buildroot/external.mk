# SPDX-License-Identifier: GPL-2.0
include $(BR2_EXTERNAL_VARWATCH_PATH)/package/varwatch/varwatch.mk
