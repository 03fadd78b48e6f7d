# SPDX-License-Identifier: GPL-2.0
#
# Tests of the kernel on the raw prctl: one program for each board-*.c and guest-*.c.

KTEST := $(BUILD)/selftests/kernel
KTEST_HARNESS := harness system calls records procfs
KTEST_CFLAGS := -pthread -Wno-unused-parameter -Wno-missing-field-initializers
ktest_headers := $(wildcard selftests/kernel/*.h) $(UAPI_HEADER) $(BUILD)/flags
ktest_programs = $(patsubst selftests/kernel/%.c,$(KTEST)/%,$(wildcard selftests/kernel/$(1).c))
ktest_board := $(call ktest_programs,board-*)
ktest_guest := $(call ktest_programs,guest-*)

SELFTESTS += $(ktest_board)
SELFTESTS_NATIVE += $(ktest_guest)

$(KTEST)/%.o: selftests/kernel/%.c $(ktest_headers)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) $(KTEST_CFLAGS) -c -o $@ $<

$(ktest_board) $(ktest_guest): %: %.o $(KTEST_HARNESS:%=$(KTEST)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--build-id,-z,now -o $@ $^
