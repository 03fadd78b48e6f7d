# SPDX-License-Identifier: GPL-2.0
#
# Tests of the kernel on the raw prctl: one program for each board-*.c and guest-*.c.

KTEST := $(BUILD)/selftests/kernel
KTEST_HARNESS := harness system calls records procfs model depth
KTEST_CFLAGS := -pthread -Wno-unused-parameter -Wno-missing-field-initializers
ktest_headers := $(wildcard selftests/kernel/*.h) $(UAPI_HEADER) $(BUILD)/flags
ktest_programs = $(patsubst selftests/kernel/%.c,$(KTEST)/%,$(wildcard selftests/kernel/$(1).c))
ktest_board := $(call ktest_programs,board-*)
ktest_guest := $(call ktest_programs,guest-*) $(KTEST)/booted $(KTEST)/rt

SELFTESTS += $(ktest_board)
SELFTESTS_NATIVE += $(ktest_guest)

$(KTEST)/%.o: selftests/kernel/%.c $(ktest_headers)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) $(KTEST_CFLAGS) -c -o $@ $<

$(ktest_board) $(ktest_guest): %: %.o $(KTEST_HARNESS:%=$(KTEST)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--build-id,-z,now -o $@ $^

# The kernel's own evaluation, with shim.h in place of the headers that it includes.
SELFTESTS_NATIVE += $(KTEST)/host-cond
ktest_cond := patches/src/kernel/varwatch/watch/cond
ktest_shims := $(patsubst %,$(KTEST)/shim/linux/%.h,bitops bits compiler math64 minmax)
ktest_ubsan := -fsanitize=undefined -fno-sanitize-recover

$(ktest_shims):
	@mkdir -p $(@D)
	touch $@

$(KTEST)/host-cond: selftests/kernel/host-cond.c $(ktest_cond).c $(ktest_cond).h $(ktest_shims) \
		$(ktest_headers) $(KTEST_HARNESS:%=$(KTEST)/%.o)
	$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(KTEST_CFLAGS) $(ktest_ubsan) -Wno-sign-compare \
		-include selftests/kernel/shim.h -I$(KTEST)/shim -idirafter patches/src/include \
		-o $@ $(filter %.c %.o,$^)

# Stacks are laid out by the C library, so their tests run on a second one too.
SELFTESTS_NATIVE += $(KTEST)/guest-stack-musl
$(KTEST)/guest-stack-musl: $(patsubst %,selftests/kernel/%.c,board-stack $(KTEST_HARNESS)) \
		$(ktest_headers) | $(MUSL_HEADERS)
	@mkdir -p $(@D)
	musl-gcc $(CFLAGS) $(MUSL_CFLAGS) $(KTEST_CFLAGS) -static -o $@ $(filter %.c,$^)
