# SPDX-License-Identifier: GPL-2.0
#
# Require this from any kernel recipe that inherits kernel-yocto.

FILESEXTRAPATHS:prepend := "${THISDIR}/files:${VARWATCH_TOP}/patches:"

def varwatch_patches(d):
    series = d.expand("${VARWATCH_TOP}/series")
    bb.parse.mark_dependency(d, series)
    with open(series) as names:
        return " ".join("file://" + name for name in names.read().split())

VARWATCH_SRC_URI := "${@varwatch_patches(d)} file://varwatch.scc file://varwatch.cfg"
VARWATCH_SUPPORTED = "${@'1' if bb.utils.vercmp_string_op(d.getVar('LINUX_VERSION') or '0', '5.10', '>=') else ''}"

SRC_URI:append = " ${@d.getVar('VARWATCH_SRC_URI') if d.getVar('VARWATCH_SUPPORTED') else ''}"

# The series is shared with other build systems, and has no Upstream-Status lines.
ERROR_QA:remove = "patch-status"

python do_kernel_configcheck:prepend() {
    if not d.getVar("VARWATCH_SUPPORTED"):
        bb.warn("varwatch is left out: it supports Linux 5.10 and later, not %s" % d.getVar("LINUX_VERSION"))
}
