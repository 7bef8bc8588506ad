/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asks BTF, and never a version number, which modules and hooks this kernel has. */
#ifndef LOADER_HOOKS_H
#define LOADER_HOOKS_H

#include <bpf/libbpf.h>

#include "tools/model/status.h"

#define MAX_MODULES 4

struct kernel_module {
	const char *name;
	const char *function; /* any of its own, by which we know it if it is built in */
};

/* Its unused places have no name. */
typedef struct kernel_module module_list[MAX_MODULES];

/* What one object needs of the kernel's BTF, from before it is opened until it is loaded. */
struct hooks {
	const struct kernel_module *modules;
	struct btf *btfs[MAX_MODULES + 1]; /* the modules', and then the kernel's */
	int btf_fds[MAX_MODULES];
	int types_fd;
	char types_path[32]; /* for btf_custom_path */
};

/* Those that return false have told source_fail() why. */
bool hooks_have_modules(struct source_status *status, const char *sysfs, const module_list modules);

/* One at a time. */
void hooks_open(struct hooks *hooks, const char *sysfs, const module_list modules);
void hooks_close(struct hooks *hooks);

/* Sets each program to load or not, by the rules at the top of bpf/lib/kernel.bpf.h. */
bool hooks_choose(struct hooks *hooks, struct source_status *status, struct bpf_object *object);

/* Frees the kernel's BTF, which the calls above share. */
void hooks_release(void);

#endif
