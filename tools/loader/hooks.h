/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds a program's hook in the kernel's BTF, and has libbpf load and attach it there. */
#pragma once

#include <bpf/libbpf.h>

#include "tools/loader/casts.h"
#include "tools/loader/modules.h"

/* What one object needs of the kernel's BTF, from before it is opened until it is loaded. */
struct hooks {
	const struct kernel_module *modules;
	const char *driver_prefix; /* stands for the asterisk with which a hook's name may begin */
	uint64_t opened_ns;
	struct btf *btfs[MAX_MODULES + 1]; /* the modules', and then the kernel's */
	int btf_fds[MAX_MODULES];
	struct casts casts;
	int types_fd;
	char types_path[32];		  /* for btf_custom_path */
	const struct bpf_program *latest; /* that libbpf has gone on to load or attach */
};

struct hook {
	char name[96];
	__u32 id; /* 0 if BTF has none of that name */
	int module;
	int nr_arguments;
};

/* One at a time. */
void hooks_open(struct hooks *hooks, const char *sysfs, const module_list modules);
void hooks_close(struct hooks *hooks);

struct hook hooks_find(const struct hooks *hooks, const struct bpf_program *program);

/* For a program that needs no BTF: a kprobe, a bare tracepoint, or one that has no hook. */
bool hooks_has_symbol(const struct hooks *hooks, const struct bpf_program *program);

/* The last step before @object is loaded. Returns 0 or a negative errno. */
int hooks_prepare(struct hooks *hooks, struct bpf_object *object);

/* Can a task be preempted in the middle of a tracepoint's program? */
bool hooks_are_preemptible(const struct hooks *hooks);
