# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
VERSION := 0.2.0
BUILD   ?= build

CFLAGS     ?= -O2 -g
LDFLAGS    ?= -Wl,-z,relro,-z,now
CLANG      ?= clang
PKG_CONFIG ?= pkg-config
BPFTOOL    ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)

LOAD_LIBRARIES := libibverbs librdmacm libtirpc
TOOL_LIBRARIES := json-c libbpf libibmad libibumad libmicrohttpd libmnl libseccomp libsystemd libzstd mount ncursesw

# These come from the functions that we call. rdma-core's release is the third number of its versions.
LEAST_VERSIONS := libibverbs >= 1.8.28, librdmacm >= 1.2.28, libibmad >= 5.3.28, libibumad >= 3.0.28, \
		  json-c >= 0.14, libbpf >= 0.8, libmicrohttpd >= 0.9.71, libmnl >= 1.0.4, libzstd >= 1.4.0, \
		  mount >= 2.24

# Expanded late: in `make deps run` the libraries arrive after this file has been read.
library_flags = $(patsubst -I%,-isystem %,$(filter -I%,\
		$(shell $(PKG_CONFIG) --cflags $(LOAD_LIBRARIES) $(TOOL_LIBRARIES))))
LOAD_LIBS     = $(shell $(PKG_CONFIG) --libs $(LOAD_LIBRARIES)) -lm
TOOL_LIBS     = $(shell $(PKG_CONFIG) --libs $(TOOL_LIBRARIES)) -lm

WARNINGS = -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
C_FLAGS  = -std=gnu11 -pthread -D_GNU_SOURCE -DRDMASCOPE_VERSION='"$(VERSION)"' -I. \
	   -isystem $(BUILD)/skeletons $(library_flags) $(WARNINGS) -Wmissing-prototypes $(CPPFLAGS)
NO_UNDEFINED := -Wl,-z,defs
LINK     = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^

# Debian's name for it: clang adds a vendor.
MACHINE   = $(subst -pc-,-,$(subst -unknown-,-,$(shell $(CC) -dumpmachine)))
BPF_ARCH  = $(patsubst x86_64,x86,$(patsubst aarch64,arm64,$(patsubst powerpc%,powerpc,\
	    $(firstword $(subst -, ,$(MACHINE))))))
BPF_FLAGS = -target bpf -mcpu=v3 -std=gnu11 -D__TARGET_ARCH_$(strip $(BPF_ARCH)) -I. \
	    -idirafter /usr/include/$(MACHINE) $(WARNINGS)

sources   = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects   = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LOAD_MAIN := tools/load/main.c
TOOL_MAIN := tools/commands/main.c
TRACE_SOURCES := $(wildcard tracepoints/*.c)
ELF_SOURCES   := $(call sources,tracepoints/elf)
VERBS_SOURCES := $(call sources,tracepoints/verbs) $(ELF_SOURCES)
CLI_SOURCES   := $(call sources,tools/base tools/cli)
LOAD_SOURCES  := $(filter-out $(LOAD_MAIN),$(call sources,tools/load))
DATAPATH_SOURCES := $(call sources,datapath)
TOOL_SOURCES  := $(filter-out $(TOOL_MAIN) tools/base/% tools/cli/% tools/load/%,$(call sources,tools)) $(ELF_SOURCES)
BPF_SOURCES   := $(wildcard bpf/*/*.bpf.c)
SKELETONS     := $(patsubst %.bpf.c,$(BUILD)/skeletons/%.skel.h,$(BPF_SOURCES))

LOAD_ARCHIVES := $(BUILD)/libload.a $(BUILD)/libdatapath.a $(BUILD)/libcli.a $(BUILD)/librdmascope.a
TOOL_ARCHIVES := $(BUILD)/libtools.a $(BUILD)/libcli.a

# Whatever is built waits for `deps`, if that is among the goals.
DEPS := $(filter deps,$(MAKECMDGOALS))

# V=1 shows the commands.
say = $(if $(V),,@printf '  %-6s %s\n' $(1) $@;) mkdir -p $(@D);

.PHONY: all run clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/rdmascope $(BUILD)/rdmascope-load $(BUILD)/librdmascope-verbs.so

run: all
	$(BUILD)/rdmascope run

clean:
	rm -rf $(BUILD)

$(BUILD)/rdmascope: $(call objects,$(TOOL_MAIN)) $(TOOL_ARCHIVES)
	$(call say,LINK) $(LINK) $(TOOL_LIBS)

$(BUILD)/rdmascope-load: $(call objects,$(LOAD_MAIN)) $(LOAD_ARCHIVES)
	$(call say,LINK) $(LINK) $(LOAD_LIBS)

$(BUILD)/librdmascope-verbs.so: $(call objects,$(VERBS_SOURCES)) $(BUILD)/librdmascope.a tracepoints/verbs/exports.map
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) -pthread -shared -o $@ $(filter-out %.map,$^) \
		$(NO_UNDEFINED) -Wl,--exclude-libs,ALL,--version-script,$(filter %.map,$^)

$(BUILD)/librdmascope.a: $(call objects,$(TRACE_SOURCES))
$(BUILD)/libcli.a: $(call objects,$(CLI_SOURCES))
$(BUILD)/libdatapath.a: $(call objects,$(DATAPATH_SOURCES))
$(BUILD)/libload.a: $(call objects,$(LOAD_SOURCES))
$(BUILD)/libtools.a: $(call objects,$(TOOL_SOURCES))
$(BUILD)/%.a:
	$(call say,AR) rm -f $@; $(AR) rcs $@ $^

# Other transports may link the tracepoints into a shared library.
$(call objects,$(TRACE_SOURCES)): C_FLAGS += -fPIC
$(call objects,$(VERBS_SOURCES)): C_FLAGS += -fPIC -fvisibility=hidden
# Its dlvsym() has to end in a jump, and a sanitizer calls it before it is ready.
$(call objects,tracepoints/verbs/symbols.c): override CFLAGS += -O2 -foptimize-sibling-calls -fno-sanitize=all
$(call objects,$(TOOL_SOURCES)): | $(SKELETONS)
$(call objects,tools/views/report/document_html.c): $(wildcard tools/views/report/page.*)

$(BUILD)/libraries-checked: | $(DEPS)
	@$(PKG_CONFIG) --print-errors --exists $(LOAD_LIBRARIES) $(TOOL_LIBRARIES) '$(LEAST_VERSIONS)'
	@mkdir -p $(@D); touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/libraries-checked
	$(call say,CC) $(CC) $(C_FLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

# These have the version in them.
$(call objects,$(shell grep -rl --include='*.c' RDMASCOPE_VERSION tools)): Makefile

$(BUILD)/obj/%.bpf.o: %.bpf.c | $(BUILD)/libraries-checked
	$(call say,BPF) $(CLANG) $(BPF_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -MMD -MP -c -o $@ $<

# Linking drops the DWARF, which would otherwise be embedded in the program.
$(BUILD)/skeletons/%.skel.h: $(BUILD)/obj/%.bpf.o
	$(call say,SKEL) $(BPFTOOL) gen object $(@:.skel.h=.o) $< && \
		{ echo '// NOLINTBEGIN'; $(BPFTOOL) gen skeleton $(@:.skel.h=.o) name $(@F:.skel.h=)_bpf && \
		  echo '// NOLINTEND'; } >$@

include tools/dist/packaging/deps.mk tools/dist/packaging/install.mk
include tests/tests.mk $(wildcard tests/*/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
