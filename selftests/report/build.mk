# SPDX-License-Identifier: GPL-2.0
#
# Tests of captures and reports. unwind.sh compiles its subjects itself.

REPORT := $(BUILD)/selftests/report
report_programs := $(addprefix $(REPORT)/,forge craft host-records)

SELFTESTS_NATIVE += $(report_programs)

$(report_programs): $(REPORT)/%: selftests/report/%.c $(CLI_PARTS)
	@mkdir -p $(@D)
	$(CC) $(CLI_CPPFLAGS) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) -Wl,--build-id -o $@ $^ $(CLI_LIBS)

# make fuzz-captures [FUZZ_SECONDS=60]. Keep what it finds in selftests/report/fixtures/.
FUZZ_SECONDS ?= 60
.PHONY: fuzz-captures

# The end of an empty array is NULL + 0, which the check of pointer overflow would stop at.
$(REPORT)/fuzz: selftests/report/fuzz.c $(CLI_PARTS_SRCS) $(wildcard tools/cli/*/*.h)
	@mkdir -p $(@D)
	clang $(CLI_CPPFLAGS) $(VW_CPPFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize=pointer-overflow -fno-sanitize-recover=all -o $@ $(filter %.c,$^) $(CLI_LIBS)

fuzz-captures: $(REPORT)/fuzz $(REPORT)/forge $(REPORT)/craft
	@mkdir -p $(REPORT)/corpus
	for story in trigger everything values hostile; do \
		$(REPORT)/forge -qft -o $(REPORT)/corpus/$$story $$story || exit; \
	done
	$(REPORT)/craft later:1000 begin rounds:100:6:100:9900 switch:0:200 later:90000 \
		wake:100:200 switch:200:100:2 later:99 trigger hit:90 target:4 user cpu name:100 \
		name:200 >$(REPORT)/corpus/timeline
	DEBUGINFOD_URLS= $< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -malloc_limit_mb=64 \
		-close_fd_mask=2 -artifact_prefix=$(REPORT)/ $(REPORT)/corpus
