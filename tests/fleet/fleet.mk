# Simulated fleets: their recordings for the tests, and the score of the report's suspects.

FLEET_PROGRAMS := $(BUILD)/tests/fleet/record $(BUILD)/tests/fleet/score

$(FLEET_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(call objects,tests/fleet/world.c tests/fleet/host.c) $(TOOL_ARCHIVES)
	$(call say,LINK) $(LINK) $(TOOL_LIBS)

test-programs test-commands test-commands-asan bench: $(FLEET_PROGRAMS)

.PHONY: score-fleet test-fleet
score: score-fleet
test-score: test-fleet

score-fleet: $(BUILD)/tests/fleet/score
	@$< 4000 20001

test-fleet: $(BUILD)/tests/fleet/score
	@$< 100
