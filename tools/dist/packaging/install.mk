# `make install`, `make uninstall` and `make deb`.

PREFIX     ?= /usr/local
BINDIR     ?= $(PREFIX)/bin
DATADIR    ?= $(PREFIX)/share
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR     ?= $(PREFIX)/lib
UNITDIR    ?= $(PREFIX)/lib/systemd/system
DEBDIR     ?= $(BUILD)

# pass(NAMES): those variables, as the environment of a command.
pass          = $(foreach name,$(1),$(name)="$($(name))")
INSTALL_FILES = $(call pass,VERSION BUILD DESTDIR PREFIX BINDIR DATADIR INCLUDEDIR LIBDIR UNITDIR) \
		tools/dist/packaging/install-files

.PHONY: install uninstall deb

install: all
	@$(INSTALL_FILES) install

uninstall:
	@$(INSTALL_FILES) uninstall

deb: all
	@$(call pass,VERSION BUILD DEBDIR) tools/dist/packaging/deb/build

# The example includes the tracepoints by their installed name.
tidy/tracepoints/example/echo.c: C_FLAGS += -I$(BUILD)/include
tidy/tracepoints/example/echo.c: $(BUILD)/include/rdmascope
$(BUILD)/include/rdmascope:
	@mkdir -p $(@D); ln -sfn "$(CURDIR)/tracepoints" $@
