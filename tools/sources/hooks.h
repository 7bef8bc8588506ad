/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asks BTF, and never a version number, which modules and hooks this kernel has. */
#ifndef SOURCES_HOOKS_H
#define SOURCES_HOOKS_H

#include <bpf/libbpf.h>

#include "tools/sources/source.h"

#define MAX_MODULES 4

struct kernel_module {
	const char *name;    /* NULL ends a list */
	const char *witness; /* one of its functions, by which we know it if it is built in */
};

/* These tell source_fail() why they return false. */
bool hooks_have_modules(struct source *source, const struct kernel_module *modules);

/* Sets each program to load or not, by the rules at the top of bpf/kernel.bpf.h. */
bool hooks_choose(struct source *source, const struct kernel_module *modules,
		  struct bpf_object *object);

/* Frees the kernel's BTF, which the calls above share. */
void hooks_release(void);

#endif
