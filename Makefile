# SPDX-License-Identifier: GPL-2.0

BUILD ?= build

.PHONY: all help selftests check check-host test test-matrix soak coverage demo bench incidents
.PHONY: patches sparse coccicheck htmldocs dist install-selftests
.DELETE_ON_ERROR:

all:

help:
	@echo 'make                    the command and the library, into $(BUILD)/'
	@echo 'make install            honours PREFIX, DESTDIR, CC, CROSS_COMPILE, CFLAGS, LDFLAGS'
	@echo 'make demo               build a patched kernel, boot it and catch an incident'
	@echo 'make test               the static checks, then the selftests in three guests'
	@echo 'make check              selftests in one guest: [TESTS=name...] [VM="--profile debug"]'
	@echo 'make check-host         the static checks and host tests: [TESTS=name...]'
	@echo 'make test-matrix        every kernel, architecture and profile: [ROWS=name...]'
	@echo 'make incidents          plant incidents, and count how often the cause is named'
	@echo 'make soak               random calls under stress, with KASAN: [DURATION=seconds]'
	@echo 'make coverage           line coverage of the kernel files'
	@echo 'make sparse             sparse, on the command, the library and the examples'
	@echo 'make coccicheck         the semantic patches of Linux 6.12, on the kernel files'
	@echo 'make bench              the benchmarks, beside their peers'
	@echo 'make patches            regenerate patches/*.patch from patches/src/'
	@echo 'make htmldocs           the manual, into $(BUILD)/html/'
	@echo 'make dist               a release tarball of HEAD, into $(BUILD)/'
	@echo 'make install-selftests  the tests for a board, into DESTDIR'

include tools/build.mk
include $(wildcard selftests/*/build.mk tools/bench/build.mk)

# Only the x86-64 guest sees the host's tools and libraries.
selftests: all $(SELFTESTS) $(if $(CROSS_COMPILE),,$(SELFTESTS_NATIVE))

check:
	@tools/vm/packages test
	@tools/vm/run --selftests --timeout 3600 $(VM) -- selftests/run $(TESTS)

check-host:
	@tools/vm/packages tools patches lint test
	@$(MAKE) -s selftests
	@BUILD=$(abspath $(BUILD)) selftests/run --host $(TESTS)

test:
	@tools/vm/matrix --quick

test-matrix:
	@tools/vm/matrix $(ROWS)

incidents:
	@tools/vm/packages tools test incidents
	@$(MAKE) -s all
	@BUILD=$(abspath $(BUILD)) selftests/incidents/score.sh .

DURATION ?= 1800
soak:
	@tools/vm/packages soak
	@tools/vm/run --selftests --profile debug --timeout $$(($(DURATION) + 1800)) $(VM) -- \
		selftests/kernel/soak.sh $(DURATION)

coverage:
	@tools/vm/coverage $(TESTS)

demo:
	@tools/vm/packages tools kernel vm x86_64 $(if $(KERNEL_SRC),,linux-6.12)
	@mkdir -p build/demo
	@tools/vm/run --share build/demo $(VM) -- tools/examples/demo.sh build/demo

bench:
	@tools/vm/packages tools bench
	@tools/bench/run

patches:
	@tools/series/generate

# The initialisers in <pthread.h> use 0 for a null pointer.
sparse:
	printf '%s\n' $(cli_all) $(wildcard tools/lib/*.c tools/examples/*.c) | \
		xargs -n 1 cgcc -no-compile -Wsparse-error -Wno-non-pointer-null $(CLI_CPPFLAGS) $(CFLAGS)

coccicheck:
	@tools/series/coccicheck

htmldocs:
	sphinx-build -q -W --keep-going -C -D project=varwatch -D release=$(VERSION) \
		-D highlight_language=none -d $(BUILD)/doctrees Documentation $(BUILD)/html

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=varwatch-$(VERSION)/ -o $(BUILD)/varwatch-$(VERSION).tar.gz HEAD

# Laid out as in the checkout, which is where selftests/run looks.
SELFTESTDIR ?= $(PREFIX)/lib/varwatch
install-selftests: all $(SELFTESTS)
	install -d '$(DESTDIR)$(SELFTESTDIR)/build'
	tar -c --exclude='*.[ch]' --exclude='*.mk' --exclude='host-*' --exclude='guest-*' selftests | \
		tar -x --no-same-owner -C '$(DESTDIR)$(SELFTESTDIR)'
	tar -c -C $(BUILD) --exclude='guest-*' varwatch examples $(SELFTESTS:$(BUILD)/%=%) | \
		tar -x --no-same-owner -C '$(DESTDIR)$(SELFTESTDIR)/build'
