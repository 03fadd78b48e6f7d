# SPDX-License-Identifier: GPL-2.0

SUMMARY = "Watch a program's variables from the kernel"
DESCRIPTION = "The varwatch command and libvarwatch. They need a kernel with the varwatch series."
LICENSE = "GPL-2.0-only"
LIC_FILES_CHKSUM = "file://COPYING;md5=b234ee4d69f5fce4486a80fdaf4a4263"

FILESEXTRAPATHS:prepend := "${VARWATCH_TOP}:"
SRC_URI = "${@' '.join('file://%s;subdir=${BP}' % path for path in \
    'COPYING Makefile Documentation patches/src/include tools'.split())}"

inherit pkgconfig bash-completion

PACKAGECONFIG ??= "dwarf"
PACKAGECONFIG[dwarf] = "WITH_DWARF=1,WITH_DWARF=0,elfutils zlib"

EXTRA_OEMAKE = "${PACKAGECONFIG_CONFARGS} PREFIX=${prefix} LIBDIR=${libdir} STATIC=0 WERROR="

do_configure[noexec] = "1"

do_install() {
    oe_runmake DESTDIR=${D} install
}
