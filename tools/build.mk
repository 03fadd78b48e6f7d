# SPDX-License-Identifier: GPL-2.0
#
# User space: libvarwatch, the command and the examples. The top Makefile
# includes this file, and selftests/*/build.mk may use what it defines.
#
#   WITH_DWARF=0  the small recorder: static, and with musl unless CC or
#                 CROSS_COMPILE names another compiler
#   WERROR=       let warnings pass
#   STATIC=1      link the command statically, and build no shared library

VERSION := 1.0.0
SONAME := libvarwatch.so.1

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man

cc_accepts = $(shell $(CC) $(1) -Werror -E - </dev/null >/dev/null 2>&1 && echo $(1))

WITH_DWARF ?= 1
ifeq ($(WITH_DWARF),0)
STATIC ?= 1
CFLAGS ?= -Os $(smallest)
default_cc := $(if $(CROSS_COMPILE),$(CROSS_COMPILE)gcc,musl-gcc)
else
CFLAGS ?= -O2 -g
default_cc := $(CROSS_COMPILE)gcc
endif

ifeq ($(origin CC),default)
CC := $(default_cc)
endif
ifeq ($(origin CXX),default)
CXX := $(CROSS_COMPILE)g++
endif
ifeq ($(origin AR),default)
AR := $(CROSS_COMPILE)ar
endif

smallest := $(if $(filter 0,$(WITH_DWARF)),$(call cc_accepts,-Oz))

# Debian's musl-gcc sees no kernel headers, so it borrows the host's.
MUSL_HEADERS := $(BUILD)/musl-headers
MUSL_CFLAGS := -idirafter $(MUSL_HEADERS)

# tools/lib/linux/ links to it, so that -Itools/lib finds every header.
UAPI_HEADER := patches/src/include/uapi/linux/varwatch.h
WERROR ?= -Werror
VW_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Itools/lib
override CFLAGS += -Wall -Wextra $(WERROR) $(VW_CPPFLAGS)
ifeq ($(notdir $(CC)),musl-gcc)
override CFLAGS += $(MUSL_CFLAGS)
$(BUILD)/flags: | $(MUSL_HEADERS)
endif
ifeq ($(STATIC),1)
override LDFLAGS += -static
endif

CLI_CPPFLAGS := -Itools/cli -DWITH_DWARF=$(WITH_DWARF) -DVERSION='"$(VERSION)"'
cli_all := $(wildcard tools/cli/*/*.c)
cli_named = $(foreach f,$(cli_all),$(if $(filter $(1),$(notdir $(f))),$(f)))
ifeq ($(WITH_DWARF),0)
CLI_SRCS := $(filter-out $(call cli_named,dwarf_%),$(cli_all))
cli_cflags := $(call cc_accepts,-flto -flto-partition=one) -fno-asynchronous-unwind-tables \
	-ffunction-sections -fdata-sections -fno-jump-tables -fmerge-all-constants \
	$(call cc_accepts,-fno-inline-functions-called-once -fno-move-loop-invariants) \
	$(call cc_accepts,-fno-tree-loop-optimize -fno-caller-saves) \
	$(call cc_accepts,-fno-tree-dominator-opts -fno-thread-jumps -fno-tree-pre -fno-gcse) \
	$(call cc_accepts,-malign-data=abi) $(if $(filter 1,$(STATIC)),-fno-pie)
cli_ldflags := $(cli_cflags) -Wl,--gc-sections,-z,noseparate-code $(if $(filter -g%,$(CFLAGS)),,-s)
# musl never applies RELRO to a static program, and it costs a page.
ifeq ($(notdir $(CC))$(STATIC),musl-gcc1)
cli_ldflags += -Wl,-z,norelro,-T,tools/cli/small.ld
endif
# Compiled with the rest, which drops more of it
cli_library := $(wildcard tools/lib/*.c)
else
cli_library = $(LIB_STATIC)
CLI_SRCS := $(filter-out $(call cli_named,nodwarf%),$(cli_all))
CLI_LIBS := $(if $(filter 1,$(STATIC)),$(shell pkg-config --static --libs libdw zlib),-ldw -lelf -lz)
endif
CLI_OBJS := $(CLI_SRCS:%.c=$(BUILD)/%.o)
# All but the subcommands and main(), for tests to link with
CLI_PARTS := $(BUILD)/tools/cli/parts.a
CLI_PARTS_SRCS := $(filter-out tools/cli/cmd/%,$(CLI_SRCS)) $(wildcard tools/lib/*.c)
LIB_OBJS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tools/lib/*.c))
LIB_STATIC := $(BUILD)/libvarwatch.a
LIB_SHARED := $(if $(filter 1,$(STATIC)),,$(BUILD)/libvarwatch.so)
EXAMPLES := $(addprefix $(BUILD)/examples/,prctl library variable-monitor backlog server)

.PHONY: install clean FORCE

all: $(BUILD)/varwatch $(LIB_STATIC) $(LIB_SHARED) $(EXAMPLES)

$(MUSL_HEADERS):
	@mkdir -p $@
	ln -sf /usr/include/linux /usr/include/asm-generic /usr/include/$$(gcc -dumpmachine)/asm $@

# Changes when the compiler or its flags do, so that objects are never mixed.
build_flags := $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(WITH_DWARF) $(VERSION)
$(BUILD)/flags: export FLAGS := $(build_flags)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D)
	@echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

$(BUILD)/tools/cli/%.o: tools/cli/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CLI_CPPFLAGS) $(CFLAGS) $(CPPFLAGS) $(cli_cflags) -MMD -MP -c -o $@ $<

$(BUILD)/varwatch: $(CLI_OBJS) $(cli_library)
	$(CC) $(CFLAGS) $(CPPFLAGS) $(LDFLAGS) $(cli_ldflags) -o $@ $^ $(CLI_LIBS)

$(CLI_PARTS): $(CLI_PARTS_SRCS:%.c=$(BUILD)/%.o)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/tools/lib/%.o: tools/lib/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -fPIC -ffunction-sections -MMD -MP -c -o $@ $<

$(LIB_STATIC): $(LIB_OBJS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/libvarwatch.so: $(LIB_OBJS) tools/lib/libvarwatch.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,--version-script,tools/lib/libvarwatch.map -o $(BUILD)/$(SONAME) $(LIB_OBJS)
	ln -sf $(SONAME) $@

$(EXAMPLES): $(BUILD)/examples/%: tools/examples/%.c $(LIB_STATIC) tools/lib/watch.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -g $(LDFLAGS) -pthread -o $@ $< $(LIB_STATIC)

install: $(BUILD)/varwatch $(LIB_STATIC) $(LIB_SHARED)
	install -D -m 755 -t '$(DESTDIR)$(BINDIR)' $(BUILD)/varwatch
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)' $(addprefix tools/lib/,varwatch.h varwatch-type.hpp watch.h)
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/linux' $(UAPI_HEADER)
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(LIB_STATIC)
ifneq ($(LIB_SHARED),)
	install -m 755 $(BUILD)/$(SONAME) '$(DESTDIR)$(LIBDIR)/libvarwatch.so.$(VERSION)'
	ln -sf libvarwatch.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libvarwatch.so'
endif
	sed -e '/^#/d' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' \
		-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' tools/lib/varwatch.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/varwatch.pc'
	install -D -m 644 tools/cli/varwatch.bash '$(DESTDIR)$(PREFIX)/share/bash-completion/completions/varwatch'
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man1' Documentation/man/*.1
	install -D -m 644 -t '$(DESTDIR)$(MANDIR)/man3' Documentation/man/*.3

clean:
	rm -rf $(BUILD)

-include $(CLI_OBJS:.o=.d) $(LIB_OBJS:.o=.d)
