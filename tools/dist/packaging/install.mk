# `make install` and `make uninstall`, and the packages: `make deb`, `make rpm` and `make image`.

PREFIX     ?= /usr/local
BINDIR     ?= $(PREFIX)/bin
DATADIR    ?= $(PREFIX)/share
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR     ?= $(PREFIX)/lib
UNITDIR    ?= $(PREFIX)/lib/systemd/system
DEBDIR     ?= $(BUILD)
RPMDIR     ?= $(BUILD)
IMAGEDIR   ?= $(BUILD)

# pass(NAMES): those variables, as the environment of a command.
pass          = $(foreach name,$(1),$(name)="$($(name))")
INSTALL_FILES = $(call pass,VERSION BUILD DESTDIR PREFIX BINDIR DATADIR INCLUDEDIR LIBDIR UNITDIR) \
		tools/dist/packaging/install-files

.PHONY: install uninstall deb rpm image

install: all
	@$(INSTALL_FILES) install

uninstall:
	@$(INSTALL_FILES) uninstall

deb: all
	@$(call pass,VERSION BUILD DEBDIR) tools/dist/packaging/deb/build

rpm: | $(DEPS)
	@$(call pass,VERSION RPMDIR) tools/dist/packaging/rpm/build

image: all
	@$(call pass,VERSION BUILD IMAGEDIR) tools/dist/packaging/build-image

# The example includes the tracepoints by their installed name.
tidy/tracepoints/example/echo.c: C_FLAGS += -I$(BUILD)/include
tidy/tracepoints/example/echo.c: $(BUILD)/include/rdmascope
$(BUILD)/include/rdmascope:
	@mkdir -p $(@D); ln -sfn "$(CURDIR)/tracepoints" $@
