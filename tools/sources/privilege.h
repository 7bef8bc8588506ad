/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef SOURCES_PRIVILEGE_H
#define SOURCES_PRIVILEGE_H

#include <linux/capability.h>

#include "tools/sources/source.h"

bool has_capability(int capability);

/* Are the privilege and the kernel's BTF there? If not, tells source_fail(). */
bool source_can_trace(struct source *source);

#endif
