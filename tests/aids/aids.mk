# arguments.bats builds a locale from its source.
PACKAGES_test += locales

# Two extensions, each with a copy of libibverbs under a name of its own.
BUNDLED := $(BUILD)/tests/aids/bundled
$(BUILD)/obj/tests/aids/bundled/%.o: C_FLAGS += -fPIC
$(BUNDLED)/libibverbs-%.so: $(BUILD)/obj/tests/aids/bundled/verbs.o
	$(call say,LINK) $(LINK) -shared -Wl,-soname,$(@F),--version-script,tracepoints/verbs/exports.map
$(BUNDLED)/extension-%.so: $(BUILD)/obj/tests/aids/bundled/extension.o $(BUNDLED)/libibverbs-%.so
	$(call say,LINK) $(LINK) -shared '-Wl,-rpath,$$ORIGIN'
$(BUILD)/tests/aids/interpreter: | $(BUNDLED)/extension-a.so $(BUNDLED)/extension-b.so
