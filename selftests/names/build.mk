# SPDX-License-Identifier: GPL-2.0
#
# Tests of conditions and names. The host tests compile most fixtures themselves.

NAMES := $(BUILD)/selftests/names
names_fixtures := selftests/names/fixtures
names_programs := $(NAMES)/probe $(NAMES)/host-parser $(NAMES)/host-reloading

SELFTESTS += $(NAMES)/faults $(NAMES)/pointers
SELFTESTS_NATIVE += $(names_programs) $(NAMES)/service $(NAMES)/plugins $(NAMES)/librebuilt.so
SELFTESTS_NATIVE += $(NAMES)/pool $(NAMES)/stock

$(names_programs): $(NAMES)/%: selftests/names/%.c $(CLI_PARTS)
	@mkdir -p $(@D)
	$(CC) $(CLI_CPPFLAGS) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) -o $@ $^ $(CLI_LIBS)

$(NAMES)/faults $(NAMES)/pointers $(NAMES)/plugins: $(NAMES)/%: $(names_fixtures)/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -g $(LDFLAGS) -pthread -o $@ $<

$(NAMES)/pool: $(names_fixtures)/pool.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -g3 -o $@ $<

$(NAMES)/stock: $(names_fixtures)/stock.cc $(BUILD)/flags
	@mkdir -p $(@D)
	$(CXX) $(CFLAGS) -g -o $@ $<

$(NAMES)/libearly.so $(NAMES)/liblate.so: $(NAMES)/lib%.so: $(names_fixtures)/library.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -g -DLIBRARY=$* -shared -fPIC -o $@ $<

$(NAMES)/librebuilt.so: $(names_fixtures)/rebuilt.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -g -shared -fPIC -o $@ $<

$(NAMES)/service: $(names_fixtures)/service.c $(NAMES)/libearly.so $(NAMES)/liblate.so
	$(CC) $(CFLAGS) -g -fPIE -pie -pthread -o $@ $< -L$(NAMES) -learly -Wl,-rpath,'$$ORIGIN'

# make fuzz-conditions [FUZZ_SECONDS=60]. Add what it finds to mistakes.txt or fixtures/values.txt.
FUZZ_SECONDS ?= 60
.PHONY: fuzz-conditions

# An empty array is NULL plus 0, which clang 14 takes for an overflow.
$(NAMES)/fuzz: selftests/names/fuzz.c $(CLI_PARTS_SRCS) $(wildcard tools/cli/*/*.h)
	@mkdir -p $(@D)
	clang $(CLI_CPPFLAGS) $(VW_CPPFLAGS) -O1 -g -fsanitize=fuzzer,address,undefined \
		-fno-sanitize=pointer-overflow -fno-sanitize-recover=all -o $@ $(filter %.c,$^) $(CLI_LIBS)

$(NAMES)/values: $(names_fixtures)/values.c $(names_fixtures)/other.c
	$(CC) -O2 -g -o $@ $^

fuzz-conditions: $(NAMES)/fuzz $(NAMES)/values
	@mkdir -p $(NAMES)/corpus
	cat $(names_fixtures)/values.txt selftests/names/mistakes.txt | \
		sed -e '/^#/d' -e 's/ = / == /' -e 's/ => .*//' | split -l 1 - $(NAMES)/corpus/seed-
	FUZZ_PROGRAM=$(NAMES)/values $< -max_total_time=$(FUZZ_SECONDS) -max_len=2000 -timeout=10 \
		-dict=selftests/names/fuzz.dict -close_fd_mask=2 \
		-artifact_prefix=$(NAMES)/ $(NAMES)/corpus
