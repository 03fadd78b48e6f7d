# SPDX-License-Identifier: GPL-2.0
#
# Tests of months in the field: the spool, --exec, packing, reboots and the services.

field_tests := $(addprefix $(BUILD)/selftests/field/,host-pack host-spool sizes)

SELFTESTS_NATIVE += $(field_tests)

$(field_tests): $(BUILD)/selftests/field/%: selftests/field/%.c selftests/cli/tap.h $(CLI_PARTS)
	@mkdir -p $(@D)
	$(CC) $(CLI_CPPFLAGS) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) -o $@ $< $(CLI_PARTS) $(CLI_LIBS)
