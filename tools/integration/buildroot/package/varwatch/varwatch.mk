# SPDX-License-Identifier: GPL-2.0

VARWATCH_SITE = $(abspath $(BR2_EXTERNAL_VARWATCH_PATH)/../../..)
VARWATCH_SITE_METHOD = local
VARWATCH_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = --exclude /build
VARWATCH_LICENSE = GPL-2.0, GPL-2.0 with Linux-syscall-note (UAPI header)
VARWATCH_LICENSE_FILES = COPYING
VARWATCH_INSTALL_STAGING = YES

VARWATCH_MAKE = $(TARGET_MAKE_ENV) $(MAKE) -C $(@D) $(TARGET_CONFIGURE_OPTS) \
	PREFIX=/usr STATIC=0 WERROR=

ifeq ($(BR2_PACKAGE_VARWATCH_DWARF),y)
VARWATCH_DEPENDENCIES += host-pkgconf elfutils zlib
else
VARWATCH_MAKE += WITH_DWARF=0
endif

define VARWATCH_BUILD_CMDS
	$(VARWATCH_MAKE)
endef

define VARWATCH_INSTALL_STAGING_CMDS
	$(VARWATCH_MAKE) DESTDIR=$(STAGING_DIR) install
endef

define VARWATCH_INSTALL_TARGET_CMDS
	$(VARWATCH_MAKE) DESTDIR=$(TARGET_DIR) install
endef

define VARWATCH_LINUX_CONFIG_FIXUPS
	$(foreach option,$(shell sed -n 's/=y$$//p' $(VARWATCH_SITE)/Kconfig.fragment),
		$(call KCONFIG_ENABLE_OPT,$(option)))
endef

# After the board's own patches. The script follows patches/series.
define VARWATCH_PATCH_LINUX
	$(APPLY_PATCHES) $(LINUX_DIR) $(VARWATCH_SITE)/patches
endef
ifeq ($(BR2_PACKAGE_VARWATCH),y)
LINUX_POST_PATCH_HOOKS += VARWATCH_PATCH_LINUX
endif

$(eval $(generic-package))
