# SPDX-License-Identifier: GPL-2.0
#
# From the lowest layer up. Services register in this order.

obj-y += base/compat.o base/escape.o base/limits.o base/memory.o base/task.o base/worker.o
obj-$(CONFIG_VARWATCH_CAUSES) += base/sched.o

obj-y += session/account.o session/buffer.o session/link.o session/permission.o
obj-y += session/record.o session/service.o session/session.o session/target.o

obj-y += snapshot/cpus.o snapshot/dump.o snapshot/mapping.o snapshot/request.o
obj-y += snapshot/snapshot.o snapshot/symbols.o snapshot/user_stack.o
obj-$(CONFIG_VARWATCH_CAUSES) += snapshot/wait.o

obj-$(or $(CONFIG_VARWATCH_THREADS),$(CONFIG_VARWATCH_PROCESSES)) += process/hold.o
obj-$(CONFIG_VARWATCH_THREADS) += process/threads.o
obj-$(CONFIG_VARWATCH_PROCESSES) += process/processes.o process/discover.o

obj-$(CONFIG_VARWATCH_TIMELINE) += timeline/export.o timeline/names.o timeline/notes.o
obj-$(CONFIG_VARWATCH_TIMELINE) += timeline/probes.o timeline/service.o

ifdef CONFIG_ARM64
obj-$(CONFIG_VARWATCH_EXACT) += watch/step.o
endif
obj-y += watch/add.o watch/cond.o watch/deliver.o watch/describe.o
obj-y += watch/history.o watch/insn_check.o watch/insn_run.o watch/page.o
obj-y += watch/pause.o watch/program.o watch/program_add.o watch/read.o watch/sampler.o
obj-y += watch/service.o watch/text.o watch/trigger.o watch/values.o watch/watch.o
obj-$(CONFIG_VARWATCH_EXACT) += watch/exact.o

obj-y += file.o hooks.o print.o proc.o report.o
obj-$(CONFIG_SYSCTL) += sysctl.o

# After the watches, so that it hears of an exit while they are all still there
obj-$(CONFIG_VARWATCH_CRASHES) += watch/crash.o process/crash.o

obj-$(CONFIG_PSTORE_PMSG) += persist.o shorten.o

obj-$(CONFIG_VARWATCH_KUNIT_TEST) += session/record_test.o watch/cond_test.o
