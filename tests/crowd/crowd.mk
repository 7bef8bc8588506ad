# The kernel sources' counting, without a kernel's events: see crowd.c.

CROWD_SKELETON := $(BUILD)/skeletons/tests/crowd/crowd.skel.h

$(call objects,tests/crowd/crowd.c) tidy/tests/crowd/crowd.c: | $(CROWD_SKELETON)

$(BUILD)/tests/aids/crowd: $(call objects,tests/crowd/crowd.c) $(TOOL_ARCHIVES)
	$(call say,LINK) $(LINK) $(TOOL_LIBS)

test-programs test-commands test-commands-asan bench: $(BUILD)/tests/aids/crowd
