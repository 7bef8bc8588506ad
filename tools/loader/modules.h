/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Asks sysfs and BTF, and never a version number, which modules and types this kernel has. */
#pragma once

#include <bpf/btf.h>

#include "tools/model/input/input.h"

#define MAX_MODULES 4

struct kernel_module {
	const char *name;
	const char *function; /* any of its own, by which we know it if it is built in */
};

/* Its unused places have no name. */
typedef struct kernel_module module_list[MAX_MODULES];

/* Are they loaded, and do they have BTF? If not, it tells source_fail() why. */
bool modules_are_ready(struct source_status *status, const char *sysfs, const module_list modules);

/* It changes whenever one of them is loaded again, and is 0 while one is missing. */
uint64_t modules_generation(const char *sysfs, const module_list modules);

/* False on a kernel that makes BTF only for itself. */
bool modules_can_have_btf(const char *sysfs);

/* The kernel's own BTF, or NULL. It is read once, and kept until vmlinux_release(). */
struct btf *vmlinux_btf(const char *sysfs);
void vmlinux_release(void);

/* Returns the id of a type that is @btf's own and not its base's, or 0. @btf may be NULL. */
__u32 btf_find_own(const struct btf *btf, const char *name, int kind);
