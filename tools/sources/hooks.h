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

/* What one object needs of the kernel's BTF, from before it is opened until it is loaded. */
struct hooks {
	const struct kernel_module *modules;
	struct btf *btfs[MAX_MODULES + 1]; /* the modules', and then the kernel's */
	int btf_fds[MAX_MODULES];
	int types_fd;
	char types_path[32]; /* for btf_custom_path */
};

/* Those that return false have told source_fail() why. */
bool hooks_have_modules(struct source *source, const struct kernel_module *modules);

/* One at a time. */
void hooks_open(struct hooks *hooks, const char *sysfs, const struct kernel_module *modules);
void hooks_close(struct hooks *hooks);

/* Sets each program to load or not, by the rules at the top of bpf/kernel.bpf.h. */
bool hooks_choose(struct hooks *hooks, struct source *source, struct bpf_object *object);

/* Frees the kernel's BTF, which the calls above share. */
void hooks_release(void);

#endif
