# `make bench`, or `make bench EXPERIMENTS='per_event data_path'`. Its timings gate nothing.

BASELINES := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
PACKAGES_bench = $(LAB_PACKAGES) bpftrace valgrind

$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o
	$(call say,LINK) $(LINK) $(shell $(PKG_CONFIG) --libs libtirpc)

.PHONY: bench
bench: all $(BASELINES)
	@$(SUBMAKE) BUILD=$(BUILD)/no-probes CPPFLAGS=-DRDMASCOPE_DISABLE $(BUILD)/no-probes/rdmascope-load
	@BUILD=$(BUILD) tests/bench/run $(EXPERIMENTS)
