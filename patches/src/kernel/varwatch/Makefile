# SPDX-License-Identifier: GPL-2.0
#
# From the lowest layer up. Services register in this order.

obj-y += base/compat.o base/escape.o base/limits.o base/memory.o base/task.o base/worker.o
obj-$(CONFIG_VARWATCH_CAUSES) += base/sched.o

obj-y += session/account.o session/buffer.o session/link.o session/permission.o
obj-y += session/record.o session/service.o session/session.o session/target.o

obj-y += snapshot/cpus.o snapshot/dump.o snapshot/mapping.o snapshot/request.o
obj-y += snapshot/snapshot.o snapshot/symbols.o
obj-$(CONFIG_VARWATCH_USER_STACKS) += snapshot/user_stack.o
obj-$(CONFIG_VARWATCH_CAUSES) += snapshot/wait.o

obj-$(or $(CONFIG_VARWATCH_THREADS),$(CONFIG_VARWATCH_PROCESSES)) += process/hold.o
obj-$(CONFIG_VARWATCH_THREADS) += process/threads.o
obj-$(CONFIG_VARWATCH_PROCESSES) += process/processes.o process/discover.o

obj-$(CONFIG_VARWATCH_TIMELINE) += timeline/export.o timeline/names.o timeline/notes.o
obj-$(CONFIG_VARWATCH_TIMELINE) += timeline/probes.o timeline/service.o

obj-y += watch/add.o watch/cond.o watch/deliver.o watch/describe.o watch/page.o watch/pause.o
obj-y += watch/place.o watch/read.o watch/sampler.o watch/service.o watch/slot.o
obj-y += watch/trigger.o watch/watch.o
obj-$(CONFIG_VARWATCH_HISTORY) += watch/compact.o watch/history.o
obj-$(CONFIG_VARWATCH_POINTERS) += watch/path.o
obj-$(CONFIG_VARWATCH_PROGRAMS) += watch/insn_check.o watch/insn_run.o watch/program.o
obj-$(CONFIG_VARWATCH_PROGRAMS) += watch/program_add.o watch/quick.o watch/values.o
obj-$(or $(CONFIG_VARWATCH_TEXT),$(CONFIG_PSTORE_PMSG),$(CONFIG_VARWATCH_KUNIT_TEST)) += watch/text.o
ifdef CONFIG_ARM64
obj-$(CONFIG_VARWATCH_EXACT) += watch/step.o
endif
obj-$(CONFIG_VARWATCH_EXACT) += watch/exact.o

obj-y += file.o hooks.o
obj-$(CONFIG_VARWATCH_TEXT) += print.o proc.o report.o
obj-$(CONFIG_SYSCTL) += sysctl.o

# After the watches, so that it hears of an exit while they are all still there
obj-$(CONFIG_VARWATCH_CRASHES) += watch/crash.o process/crash.o

obj-$(CONFIG_PSTORE_PMSG) += persist.o shorten.o

obj-$(CONFIG_VARWATCH_KUNIT_TEST) += session/record_test.o watch/cond_test.o
