# SPDX-License-Identifier: GPL-2.0
#
# The benchmarks' guest programs. Static, so that no figure includes the dynamic
# linker or the guest's slow file system.

BENCH := $(BUILD)/bench
bench_srcs := $(filter-out %.bpf.c,$(wildcard tools/bench/*.c))
bench_objs := $(bench_srcs:tools/%.c=$(BUILD)/%.o)

.PHONY: bench-programs
bench-programs: all $(BENCH)/measure $(BENCH)/sample.bpf.o

$(bench_objs): $(BUILD)/%.o: tools/%.c $(wildcard tools/bench/*.h) $(UAPI_HEADER) $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -O2 -g -c -o $@ $<

$(BENCH)/measure: $(bench_objs) $(LIB_STATIC)
	$(CC) $(LDFLAGS) -static -pthread -o $@ $^ -lbpf -lelf -lz

$(BENCH)/sample.bpf.o: tools/bench/sample.bpf.c tools/bench/by_hand.h tools/bench/variables.h
	@mkdir -p $(@D)
	clang -target bpf -O2 -Wall -Wextra $(WERROR) -I/usr/include/$$($(CC) -dumpmachine) \
		-c -o $@ $<
