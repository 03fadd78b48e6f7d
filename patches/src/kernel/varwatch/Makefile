# SPDX-License-Identifier: GPL-2.0

obj-y += base/memory.o base/worker.o
obj-y += session/account.o session/link.o session/record.o session/session.o
obj-y += snapshot/cpus.o snapshot/dump.o snapshot/request.o snapshot/snapshot.o
obj-y += snapshot/symbols.o
obj-y += proc.o report.o
obj-$(CONFIG_VARWATCH_THREADS) += process/threads.o
obj-y += watch/add.o watch/cond.o watch/history.o watch/page.o watch/pause.o
obj-y += watch/read.o watch/sampler.o watch/text.o watch/trigger.o
obj-$(CONFIG_VARWATCH_EXACT) += watch/exact.o
