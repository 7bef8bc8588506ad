/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What tracing needs of the process and the kernel. Sources test it, and `check` lists it. */
#pragma once

#include <linux/capability.h>

#include "tools/model/input/input.h"

enum {
	NEEDS_PRIVILEGE,
	NEEDS_NO_LOCKDOWN,
	NEEDS_BTF,
	NEEDS_UPROBES,
	NEEDS_BPF_LOOP,
	NR_PREREQUISITES
};

struct prerequisite {
	const char *name;
	enum answer { UNMET, MET, UNTESTED } (*test)(void);
	const char *purpose, *reason, *hint;
};

extern const struct prerequisite prerequisites[NR_PREREQUISITES];

bool has_capability(int capability);

/* If it is not met, tells source_fail(). */
bool source_needs(struct source_status *status, int prerequisite);
