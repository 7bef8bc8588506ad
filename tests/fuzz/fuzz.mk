# `make fuzz` and `make test-fuzz`. A target is tests/fuzz/NAME_fuzz.c.

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
PACKAGES_fuzz := libclang-rt-dev libcmocka-dev

# For test-fuzz: a second or two each.
FUZZ_RUNS_wire   := 200000
FUZZ_RUNS_text   := 20000
FUZZ_RUNS_mad    := 20000
FUZZ_RUNS_batch  := 20000
FUZZ_RUNS_recording := 3000
FUZZ_RUNS_socket := 1500
FUZZ_RUNS_client := 2000
FUZZ_RUNS_server := 2000

FUZZ_BYTES_recording := 16384
FUZZ_BYTES_socket := 16384

fuzzed = $(patsubst %.c,$(BUILD)/obj/fuzzed/%.o,$(1))

# Only what the targets reach, which needs no BPF skeleton and no RDMA library.
FUZZED_SOURCES := $(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)) $(TRACE_SOURCES) $(CLI_SOURCES) \
	$(filter-out datapath/fabric/verbs%,$(wildcard datapath/rpc/*.c datapath/fabric/*.c)) \
	$(addprefix tools/load/,faults.c nfs_xdr.c pattern.c) \
	$(addprefix tests/unit/datapath/,rpc_peer.c rpc_rig.c tap.c) \
	$(addprefix tools/ports/,drivers.c mad.c mad_packet.c sysfs_text.c) \
	$(addprefix tools/sources/,mount_points.c nfs/mounts.c) \
	tools/service/client.c \
	$(filter-out %/screen.c,$(call sources,tools/diagnosis tools/model tools/recording tools/views))

$(BUILD)/obj/fuzzed/%.o: %.c | $(DEPS)
	$(call say,CC) $(CLANG) $(C_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MD -MP -c -o $@ $<

$(BUILD)/fuzz/libfuzzed.a: $(call fuzzed,$(FUZZED_SOURCES))

$(BUILD)/fuzz/%_fuzz: $(BUILD)/obj/fuzzed/tests/fuzz/%_fuzz.o $(BUILD)/fuzz/libfuzzed.a
	$(call say,LINK) $(CLANG) $(SANITIZE) -fsanitize=fuzzer -pthread -o $@ $^ -lcmocka -lm \
		$(shell $(PKG_CONFIG) --libs json-c libibmad libzstd mount)

# $(call run_fuzzer,CORPUS,FLAGS) prints the last line of progress, or what was found.
run_fuzzer = mkdir -p $(1); \
	if CMOCKA_TEST_ABORT=1 $(NO_ASLR) $< -max_len=$(or $(FUZZ_BYTES_$*),2048) -len_control=0 -timeout=60 $(2) \
		-artifact_prefix=$<- $(1) $(wildcard tests/fuzz/seeds/$*) >$(1).log 2>&1; \
	then echo "$*: $$(grep DONE $(1).log)"; else tail -n 60 $(1).log; exit 1; fi

.PHONY: fuzz fuzzers test-fuzz

fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzz/%_fuzz)

fuzz: | $(DEPS)
	@$(SUBMAKE) --keep-going $(FUZZ_TARGETS:%=fuzz/%)

test-fuzz: $(FUZZ_TARGETS:%=test-fuzz/%)

fuzz/%: $(BUILD)/fuzz/%_fuzz
	@$(call run_fuzzer,$(BUILD)/fuzz/corpus/$*,-max_total_time=$(FUZZ_SECONDS))

# From an empty corpus, so that no earlier run has a say. Mutations that are drawn from compared values
# would bring in pids, addresses and temporary names, and differ from run to run.
REPEATABLE := -seed=1 -reload=0 -use_cmp=0 -use_memmem=0

test-fuzz/%: $(BUILD)/fuzz/%_fuzz
	@rm -rf $(BUILD)/fuzz/brief/$*
	@$(call run_fuzzer,$(BUILD)/fuzz/brief/$*,$(REPEATABLE) -runs=$(FUZZ_RUNS_$*))
