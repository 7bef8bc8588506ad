# `make soak`, which is too long for CI.

SOAK_MINUTES ?= 20

.PHONY: soak
soak: all
	@BUILD=$(BUILD) tests/soak/run $(SOAK_MINUTES)
