# `make test` and `make lint`.

JOBS      ?= $(shell nproc)
SUBMAKE    = $(MAKE) --no-print-directory -j$(JOBS)
SANITIZE  := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
# Clang 14's sanitizers can clash with a new kernel's address randomization. A container may refuse.
NO_ASLR    = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# A unit is tests/unit/AREA/NAME_test.c. The other files of its folder are shared by its units.
UNIT_SOURCES := $(wildcard tests/unit/*/*_test.c)
UNITS        := $(UNIT_SOURCES:%.c=$(BUILD)/%)
unit_support  = $(call objects,$(filter-out %_test.c,$(wildcard tests/unit/$(1)/*.c)))

# Small programs that the command tests and the lab run.
AIDS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/aids/*.c)) $(BUILD)/tests/aids/named.so \
	$(BUILD)/tests/aids/mock_verbs/libibverbs.so.1 \
	$(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/aids/preloads/*.c))

$(BUILD)/tests/unit/datapath/%: $(BUILD)/obj/tests/unit/datapath/%.o $(call unit_support,datapath) $(LOAD_ARCHIVES)
	$(call say,LINK) $(LINK) $(LOAD_LIBS) -lcmocka

$(BUILD)/tests/unit/tools/%: $(BUILD)/obj/tests/unit/tools/%.o $(call unit_support,tools) $(TOOL_ARCHIVES)
	$(call say,LINK) $(LINK) $(TOOL_LIBS) -lcmocka

$(BUILD)/tests/aids/%: $(BUILD)/obj/tests/aids/%.o $(BUILD)/librdmascope.a
	$(call say,LINK) $(LINK) $(AID_LIBS)

REDIAGNOSE := $(BUILD)/tests/score/rediagnose
$(REDIAGNOSE): $(BUILD)/obj/tests/score/rediagnose.o $(TOOL_ARCHIVES)
	$(call say,LINK) $(LINK) $(TOOL_LIBS)

$(BUILD)/tests/aids/drop.o: $(BUILD)/obj/tests/lab/drop.bpf.o
	$(call say,COPY) cp $< $@

$(BUILD)/obj/tests/aids/mock_verbs/library.o: C_FLAGS += -fPIC
$(BUILD)/tests/aids/mock_verbs/libibverbs.so.1: $(BUILD)/obj/tests/aids/mock_verbs/library.o
	$(call say,LINK) $(LINK) -shared -Wl,-soname,$(@F),--version-script,tracepoints/verbs/exports.map

$(BUILD)/obj/tests/aids/named.o: C_FLAGS += -fPIC
$(BUILD)/tests/aids/named.so: $(BUILD)/obj/tests/aids/named.o $(BUILD)/librdmascope.a
	$(call say,LINK) $(LINK) -shared

$(BUILD)/obj/tests/aids/preloads/%.o: C_FLAGS += -fPIC
$(BUILD)/tests/aids/preloads/%.so: $(BUILD)/obj/tests/aids/preloads/%.o
	$(call say,LINK) $(LINK) -shared

$(BUILD)/tests/aids/btf_edit: AID_LIBS := -lbpf

.PHONY: test quick meanwhile tsan-programs test-sanitized test-stacks
.PHONY: guest-programs test-programs units test-units test-score test-threads test-commands test-commands-asan lab-kernels test-lab score matrix
.PHONY: released-deb test-packages
.PHONY: lint lint-format lint-shell lint-script lint-shape lint-compile lint-tidy format advice

units: $(UNITS)
guest-programs: all $(AIDS) $(BUILD)/tests/aids/drop.o
test-programs: guest-programs $(UNITS) $(REDIAGNOSE)

SANITIZED  = BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='$(SANITIZE)'

# All that needs no guest. The command tests mostly wait, so the other tests are built meanwhile.
# `test` adds one guest, beside the tests that do not depend on timing.
test quick: | $(DEPS)
	@$(SUBMAKE) test-programs
	@$(SUBMAKE) test-units test-score
	@$(MAKE) --no-print-directory -j2 test-commands meanwhile MEANWHILE='$(MEANWHILE)'
	@$(SUBMAKE) test-threads
	@$(MAKE) --no-print-directory -j2 $(GUEST_TEST) test-sanitized

test: MEANWHILE := tests/lab/modules 6.12 rtrs
test: GUEST_TEST := test-stacks

test-sanitized:
	@$(MAKE) --no-print-directory test-units $(SANITIZED)
	@$(MAKE) --no-print-directory test-fuzz

test-stacks: guest-programs
	@BUILD=$(BUILD) tests/lab/run 6.12 stacks

# At the lowest priority, lest it upset their timing.
meanwhile:
	@nice -n 19 $(MAKE) -s units $(SANITIZED) >/dev/null
	@nice -n 19 $(MAKE) -s tsan-programs fuzzers >/dev/null
	@$(if $(MEANWHILE),nice -n 19 $(MEANWHILE))

test-units: $(UNITS)
	@set -e; for unit in $^; do echo "$$unit"; $$unit; done

test-score: all $(REDIAGNOSE)
	@BUILD=$(BUILD) tests/score/score tests/score/recorded

# Workers share the numbering of faults, the pattern, and the request to stop.
TSAN_LOAD   := $(BUILD)/tsan/rdmascope-load
TSAN_FAULTS := $(addprefix --fault=,p2p:23 dma:29 short-map:31 unaligned:37 post:41 rkey:43)

TSAN_PROGRAMS := rdmascope rdmascope-load librdmascope-verbs.so tests/aids/verbs_user tests/aids/mock_verbs/libibverbs.so.1

tsan-programs:
	@$(MAKE) -s $(addprefix $(BUILD)/tsan/,$(TSAN_PROGRAMS)) BUILD=$(BUILD)/tsan CC=$(CLANG) \
		CFLAGS='-O1 -g -fsanitize=thread' NO_UNDEFINED= >/dev/null

test-threads: tsan-programs guest-programs
	@BUILD=$(abspath $(BUILD)) $(NO_ASLR) tests/run-apart tests/threads/*.bats
	@$(NO_ASLR) $(TSAN_LOAD) --conns 8 --size 9000 --count 5000 $(TSAN_FAULTS)
	@$(NO_ASLR) $(TSAN_LOAD) --conns 5 --size 100 --rate 2000 --duration 0.5 $(TSAN_FAULTS)
	@timeout --preserve-status 2 $(NO_ASLR) $(TSAN_LOAD) --conns 4 --duration 60 $(TSAN_FAULTS)

COMMAND_TESTS := $(wildcard tests/commands/*.bats)

test-commands: all $(AIDS)
	@BUILD=$(BUILD) tests/run-apart $(COMMAND_TESTS)

# The tool has handlers of its own for fatal signals, and some tests preload a library into it.
ASAN_OPTIONS := handle_segv=0:handle_sigbus=0:handle_sigfpe=0:verify_asan_link_order=0:suppressions=$(CURDIR)/tests/asan.supp

# Only the tool is instrumented. Left out are its BPF objects, its packaging, what only other programs do with its
# output, and the tests of its cost in time or memory.
test-commands-asan: all $(AIDS)
	@$(MAKE) -s $(BUILD)/sanitized/rdmascope $(SANITIZED) >/dev/null
	@rm -rf $(BUILD)/asan && mkdir -p $(BUILD)/asan/tests
	@cp -a $(BUILD)/sanitized/rdmascope $(BUILD)/rdmascope-load $(BUILD)/librdmascope-verbs.so $(BUILD)/asan
	@cp -a $(BUILD)/tests/aids $(BUILD)/tests/fleet $(BUILD)/asan/tests
	@BUILD=$(BUILD)/asan ASAN_OPTIONS=$(ASAN_OPTIONS) TAGS='!cost' $(NO_ASLR) \
		tests/run-apart $(filter-out %/bpf.bats %/install.bats %/notifications.bats %/page.bats,$(COMMAND_TESTS))

# It builds everything once more, and so is no part of `make test`.
test-packages: all
	@BUILD=$(BUILD) tests/run-bats tests/packages.bats

# The lab would fetch and build these itself, but the command tests leave the cores idle at times.
lab-kernels:
	@for series in 6.1 6.12; do nice tests/lab/modules $$series kfault || exit; done
	@nice tests/lab/modules 6.12-vendor

test-lab: test-programs deb image
	@BUILD=$(BUILD) tests/lab/run

score: guest-programs $(REDIAGNOSE)
	@BUILD=$(BUILD) tests/score/record
	@BUILD=$(BUILD) tests/score/score $(BUILD)/score

# The commit of the latest release, from whose package the suite `upgrade` starts.
RELEASED := e89e3b7

released-deb:
	@rm -rf $(BUILD)/released && mkdir -p $(BUILD)/released/source
	@git archive $(RELEASED) | tar -x -C $(BUILD)/released/source
	@$(MAKE) -s -C $(BUILD)/released/source deb BUILD=build DEBDIR=.. >/dev/null

matrix: test-programs deb image released-deb
	@BUILD=$(BUILD) tests/lab/run --matrix $(if $(RESUME),--resume)
	@BUILD=$(BUILD) tests/run-bats tests/lab/night.bats tests/lab/hosts.bats

C_FILES     = $(shell find bpf datapath tests tools tracepoints vmlinux -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE --exclude='*.md' '^\#!.*(bash|bats)|^\# shellcheck shell=' .ci tests tools)
# The lab's kernel modules compile only against a guest's headers.
TIDY_FILES  = $(filter-out tests/lab/%,$(filter %.c,$(C_FILES)))

lint: | $(DEPS)
	@$(SUBMAKE) lint-format lint-shell lint-script lint-shape lint-compile
	@$(SUBMAKE) lint-tidy

format:
	clang-format -i $(C_FILES)

advice:
	@tools/dist/copy-advice

lint-shape:
	@tests/lint/includes
	@tools/dist/copy-advice --check

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

PAGE_SCRIPT := tools/views/report/page.js

lint-script:
	@tsc --allowJs --checkJs --noEmit --strict --noUnusedLocals --target es2020 --lib es2020,dom,dom.iterable --typeRoots /dev/null $(PAGE_SCRIPT)
	@NODE_PATH=/usr/share/nodejs eslint --format unix --no-eslintrc --config tests/lint/eslint.json $(PAGE_SCRIPT)

# Only gcc finds more when it optimizes.
lint-compile:
	@$(MAKE) -s test-programs BUILD=$(BUILD)/lint-gcc CC=gcc CFLAGS=-O2 WERROR=-Werror >/dev/null
	@$(MAKE) -s test-programs BUILD=$(BUILD)/lint-clang CC=$(CLANG) CFLAGS=-O0 WERROR=-Werror >/dev/null

lint-tidy: $(TIDY_FILES:%=tidy/%)

tidy/%: | $(SKELETONS)
	@clang-tidy --quiet $* -- $(if $(filter %.bpf.c,$*),$(BPF_FLAGS),$(C_FLAGS)) -fno-caret-diagnostics
