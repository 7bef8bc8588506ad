# `make bench`, or `make bench EXPERIMENTS='per_event data_path'`. Its timings gate nothing.

BASELINES := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
PACKAGES_bench = $(LAB_PACKAGES) bpftrace jq time valgrind

$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o
	$(call say,LINK) $(LINK)

$(BUILD)/tests/bench/record_day: $(call objects,tests/bench/record_day.c tests/unit/tools/traffic.c) $(TOOL_ARCHIVES)
	$(call say,LINK) $(LINK) $(TOOL_LIBS)

.PHONY: bench
bench: guest-programs $(BASELINES)
	@$(SUBMAKE) BUILD=$(BUILD)/no-probes CPPFLAGS=-DRDMASCOPE_DISABLE $(BUILD)/no-probes/rdmascope-load
	@BUILD=$(BUILD) tests/bench/run $(EXPERIMENTS)
