// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/modules.h"

#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/loader/btf_subset.h"
#include "tools/loader/prerequisites.h"

/* Copying vmlinux alone breaks the build where the headers come without resolve_btfids. */
#define HINT_FOR_MODULE                                                                            \
	"use the distribution's own module; or install pahole, copy /sys/kernel/btf/vmlinux into " \
	"/lib/modules/$(uname -r)/build, and rebuild it with make RESOLVE_BTFIDS=true"
#define HINT_FOR_KERNEL "boot a kernel built with CONFIG_DEBUG_INFO_BTF_MODULES"

static struct btf *vmlinux;

struct btf *vmlinux_btf(const char *sysfs)
{
	if (!vmlinux)
		vmlinux = btf__parse_raw(path_of("%s/kernel/btf/vmlinux", sysfs).text);
	return vmlinux;
}

void vmlinux_release(void)
{
	btf__free(vmlinux);
	if (vmlinux)
		malloc_trim(0); /* what libbpf has freed lies between what it keeps */
	vmlinux = NULL;
}

static bool type_is(const struct btf *btf, __u32 id, const char *name, int kind)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf_kind(type) == kind && !strcmp(btf__name_by_offset(btf, type->name_off), name);
}

/* btf__find_by_name_kind() would search the whole kernel for each module. */
__u32 btf_find_own(const struct btf *btf, const char *name, int kind)
{
	if (!btf)
		return 0;
	for (__u32 id = btf_first_own_id(btf), end = btf__type_cnt(btf); id < end; id++)
		if (type_is(btf, id, name, kind))
			return id;
	return 0;
}

/* We are asked each second, and the answer cannot change. */
static bool is_built_in(const char *sysfs, const struct kernel_module *module)
{
	static struct built_in_answer {
		const struct kernel_module *module;
		bool built_in;
		struct built_in_answer *next;
	} * answers;
	struct built_in_answer *answer;

	LL_SEARCH_SCALAR(answers, answer, module, module);
	if (!answer) {
		answer = must(malloc(sizeof(*answer)));
		answer->module = module;
		answer->built_in =
			btf_find_own(vmlinux_btf(sysfs), module->function, BTF_KIND_FUNC);
		LL_PREPEND(answers, answer);
	}
	return answer->built_in;
}

bool modules_can_have_btf(const char *sysfs)
{
	glob_t found;
	bool can;

	paths_matching(path_of("%s/kernel/btf/*", sysfs).text, &found);
	can = found.gl_pathc > 1;
	globfree(&found);
	return can;
}

static bool is_ready(struct source_status *status, const char *sysfs,
		     const struct kernel_module *module)
{
	const char *name = module->name;
	char state[16], hint[64];

	if (!file_read_line(path_of("%s/module/%s/initstate", sysfs, name).text, state,
			    sizeof(state)) &&
	    strcmp(state, "live") != 0)
		return source_fail(status, SOURCE_ABSENT, NULL, "module %s is %s", name, state);
	if (!access(path_of("%s/kernel/btf/%s", sysfs, name).text, F_OK) ||
	    is_built_in(sysfs, module))
		return true;
	if (!access(path_of("%s/module/%s", sysfs, name).text, F_OK))
		return source_needs(status, NEEDS_BTF) &&
		       source_fail(status, SOURCE_FAILED,
				   modules_can_have_btf(sysfs) ? HINT_FOR_MODULE : HINT_FOR_KERNEL,
				   "module %s is loaded, but has no BTF", name);
	text_format(hint, sizeof(hint), "modprobe %s", name);
	return source_fail(status, SOURCE_ABSENT, hint, "module %s is not loaded", name);
}

bool modules_are_ready(struct source_status *status, const char *sysfs, const module_list modules)
{
	for (int i = 0; i < MAX_MODULES && modules[i].name; i++)
		if (!is_ready(status, sysfs, &modules[i]))
			return false;
	return true;
}

/* sysfs gives each new file a higher inode number. */
uint64_t modules_generation(const char *sysfs, const module_list modules)
{
	uint64_t generation = 1;

	for (int i = 0; i < MAX_MODULES && modules[i].name; i++) {
		struct source_status status = {};
		struct stat about;

		if (!stat(path_of("%s/module/%s/initstate", sysfs, modules[i].name).text, &about))
			generation += about.st_ino;
		if (!is_ready(&status, sysfs, &modules[i]) && status.state == SOURCE_ABSENT)
			return 0;
	}
	return generation;
}
