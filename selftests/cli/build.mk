# SPDX-License-Identifier: GPL-2.0

cli_tests := $(BUILD)/selftests/cli
cli_link = $(CC) $(CFLAGS) -g $(LDFLAGS) -pthread -o $@ $(filter %.c %.o %.a,$^)
subject_srcs := $(addprefix selftests/cli/,subject.c subject-threads.c subject-service.c subject.h)

SELFTESTS += $(addprefix $(cli_tests)/,subject family board-library legacy)
SELFTESTS_NATIVE += $(addprefix $(cli_tests)/,subject-musl linked reloader libplugin.so guest-library-c++ \
	host-units host-output) $(BUILD)/musl/varwatch

$(cli_tests)/:
	@mkdir -p $@

$(cli_tests)/subject: $(subject_srcs) $(BUILD)/flags | $(cli_tests)/
	$(cli_link)

$(cli_tests)/family: selftests/cli/family.c $(BUILD)/flags | $(cli_tests)/
	$(cli_link)

$(cli_tests)/subject-musl: $(subject_srcs) | $(cli_tests)/
	musl-gcc -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -static -o $@ $(filter %.c,$^)

$(BUILD)/musl/varwatch: FORCE
	$(MAKE) BUILD=$(@D) WITH_DWARF=0 $@

$(cli_tests)/legacy: selftests/cli/legacy.c tools/lib/watch.h $(BUILD)/flags | $(cli_tests)/
	$(cli_link)

$(cli_tests)/board-library: selftests/cli/library.c selftests/cli/tap.h $(LIB_STATIC) | $(cli_tests)/
	$(cli_link)

$(cli_tests)/guest-library-c++: selftests/cli/library.c selftests/cli/tap.h $(LIB_STATIC) | $(cli_tests)/
	$(CXX) -std=c++11 -Wall -Wextra -Werror $(VW_CPPFLAGS) -pthread -o $@ -x c++ $< -x none $(LIB_STATIC)

$(cli_tests)/host-units: selftests/cli/units.c selftests/cli/tap.h $(CLI_PARTS) | $(cli_tests)/
	$(cli_link) $(CLI_CPPFLAGS)

$(cli_tests)/libseven.so $(cli_tests)/libplugin.so: $(cli_tests)/lib%.so: selftests/cli/shared.c | $(cli_tests)/
	$(CC) $(CFLAGS) -g -fPIC -shared -DVARIABLE=in_$* -o $@ $<

$(cli_tests)/linked: selftests/cli/linked.c $(cli_tests)/libseven.so
	$(CC) $(CFLAGS) -g -fPIE -pie -o $@ $< -L$(@D) -Wl,--no-as-needed,-rpath,'$$ORIGIN' -lseven -ldl

$(cli_tests)/reloader: selftests/cli/reloader.c | $(cli_tests)/
	$(CC) $(CFLAGS) -g -o $@ $< -Wl,-rpath,'$$ORIGIN' -ldl

$(cli_tests)/host-output: selftests/cli/output.c selftests/cli/tap.h $(CLI_PARTS) | $(cli_tests)/
	$(cli_link) $(CLI_CPPFLAGS) $(CLI_LIBS)
