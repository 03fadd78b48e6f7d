# SPDX-License-Identifier: GPL-2.0

stack_tests := $(BUILD)/selftests/stacks
SELFTESTS_NATIVE += $(stack_tests)/subject $(stack_tests)/subject-musl

$(stack_tests)/subject: selftests/stacks/subject.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) -pthread -o $@ $<

$(stack_tests)/subject-musl: selftests/stacks/subject.c
	@mkdir -p $(@D)
	musl-gcc -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -static -o $@ $<
