// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "tools/cli/files.h"
#include "tools/cli/text.h"
#include "tools/loader/btf_subset.h"
#include "tools/loader/prerequisites.h"
#include "tools/model/memory.h"

#define FLAVOUR "___"
#define FLAVOUR_ARGS FLAVOUR "args"

static struct btf *vmlinux;

static struct btf *vmlinux_btf(void)
{
	if (!vmlinux)
		vmlinux = btf__parse_raw("/sys/kernel/btf/vmlinux");
	return vmlinux;
}

void hooks_release(void)
{
	btf__free(vmlinux);
	vmlinux = NULL;
}

/* Returns its id, or 0. btf__find_by_name_kind() would search the whole kernel for each module. */
static __u32 find_own(const struct btf *btf, const char *name, int kind)
{
	for (__u32 id = btf ? btf_first_own_id(btf) : 0, end = btf ? btf__type_cnt(btf) : 0;
	     id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_kind(type) == kind &&
		    !strcmp(btf__name_by_offset(btf, type->name_off), name))
			return id;
	}
	return 0;
}

/* We are asked each second, and the answer cannot change. */
static bool is_built_in(const struct kernel_module *module)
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
		answer->built_in = find_own(vmlinux_btf(), module->function, BTF_KIND_FUNC);
		LL_PREPEND(answers, answer);
	}
	return answer->built_in;
}

static bool has_module(struct source_status *status, const char *sysfs,
		       const struct kernel_module *module)
{
	const char *name = module->name;
	char state[16], cure[64];

	if (!file_read_line(path_of("%s/module/%s/initstate", sysfs, name).text, state,
			    sizeof(state)) &&
	    strcmp(state, "live") != 0)
		return source_fail(status, SOURCE_ABSENT, NULL, "module %s is %s", name, state);
	if (!access(path_of("%s/kernel/btf/%s", sysfs, name).text, F_OK) || is_built_in(module))
		return true;
	if (!access(path_of("%s/module/%s", sysfs, name).text, F_OK))
		return source_needs(status, NEEDS_BTF) &&
		       source_fail(status, SOURCE_FAILED,
				   "use the kernel's own module, or build it with pahole installed",
				   "module %s is loaded, but has no BTF", name);
	text_format(cure, sizeof(cure), "modprobe %s", name);
	return source_fail(status, SOURCE_ABSENT, cure, "module %s is not loaded", name);
}

bool hooks_have_modules(struct source_status *status, const char *sysfs, const module_list modules)
{
	for (int i = 0; i < MAX_MODULES && modules[i].name; i++)
		if (!has_module(status, sysfs, &modules[i]))
			return false;
	return true;
}

struct hook {
	__u32 id; /* 0 if there is none */
	int module;
	int nr_arguments;
};

static struct hook find_hook(const struct hooks *hooks, const struct bpf_program *program)
{
	bool is_tracepoint = bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP;
	const struct btf_type *type;
	struct hook hook = {};
	char name[128];

	text_format(name, sizeof(name), "%s%s", is_tracepoint ? "btf_trace_" : "",
		    strchr(bpf_program__section_name(program), '/') + 1);
	while (!(hook.id = find_own(hooks->btfs[hook.module], name,
				    is_tracepoint ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC)))
		if (++hook.module > MAX_MODULES)
			return hook;
	type = btf__type_by_id(hooks->btfs[hook.module], hook.id);
	while (!btf_is_func_proto(type))
		type = btf__type_by_id(hooks->btfs[hook.module], type->type);
	hook.nr_arguments = btf_vlen(type) - is_tracepoint; /* whose first is the tracer's own */
	return hook;
}

static bool hook_fits(const struct hooks *hooks, const struct bpf_program *program)
{
	const char *wanted = strstr(bpf_program__name(program), FLAVOUR_ARGS);
	struct hook hook = find_hook(hooks, program);

	return hook.id &&
	       (!wanted || hook.nr_arguments == strtol(wanted + strlen(FLAVOUR_ARGS), NULL, 10));
}

static bool are_flavours(const struct bpf_program *a, const struct bpf_program *b)
{
	const char *name = bpf_program__name(a), *flavour = strstr(name, FLAVOUR);

	return a == b ||
	       (flavour && !strncmp(name, bpf_program__name(b), flavour - name + strlen(FLAVOUR)));
}

/* Returns a program that is needed, and has no hook in any flavour. */
static struct bpf_program *choose(const struct hooks *hooks, struct bpf_object *object)
{
	struct bpf_program *program, *other;

	bpf_object__for_each_program(program, object) {
		bool needed = bpf_program__autoload(program), chosen = false;

		if (!strchr(bpf_program__section_name(program), '/'))
			continue;
		bpf_object__for_each_program(other, object) {
			if (!are_flavours(program, other))
				continue;
			bpf_program__set_autoload(other, !chosen && hook_fits(hooks, other));
			chosen |= bpf_program__autoload(other);
		}
		if (needed && !chosen)
			return program;
	}
	return NULL;
}

bool hooks_choose(struct hooks *hooks, struct source_status *status, struct bpf_object *object)
{
	const struct bpf_program *orphan = choose(hooks, object);
	struct bpf_program *program;

	/* Unless it takes them to have a target, libbpf reads the kernel's BTF again for nothing.
	 */
	bpf_object__for_each_program(program, object)
		if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
			bpf_program__set_attach_target(program, hooks->types_fd, NULL);
	if (orphan)
		return source_fail(
			status, SOURCE_FAILED, "see with modinfo whether it is the kernel's own",
			"module %s is loaded, but without the hook %s", hooks->modules->name,
			strchr(bpf_program__section_name(orphan), '/') + 1);
	return !btf_subset_write(hooks->types_fd, bpf_object__btf(object), hooks->btfs,
				 ARRAY_SIZE(hooks->btfs)) ||
	       source_fail(status, SOURCE_FAILED, NULL, "cannot write to a memfd");
}

/* Returns a descriptor of the kernel's BTF object for @module, or -1. */
static int open_module_btf(const char *module)
{
	for (__u32 id = 0; !bpf_btf_get_next_id(id, &id);) {
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id);
		__u32 size = sizeof(info);

		if (fd < 0)
			continue;
		if (!bpf_obj_get_info_by_fd(fd, &info, &size) && info.kernel_btf &&
		    !strcmp(name, module))
			return fd;
		close(fd);
	}
	return -1;
}

static const struct hooks *current_hooks;

/* In place of libbpf's own, which searches the kernel and then every module, for each program. */
static int aim_program(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	struct hook hook = find_hook(current_hooks, program);

	options->attach_prog_fd = 0; /* see hooks_choose() */
	options->attach_btf_id = hook.id;
	if (hook.module < MAX_MODULES)
		options->attach_btf_obj_fd = current_hooks->btf_fds[hook.module];
	return 0;
}

static int attach_program(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
	*link = bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

static void take_over_sections(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = aim_program,
		    .prog_attach_fn = attach_program);

	libbpf_register_prog_handler("tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP, &handler);
	libbpf_register_prog_handler("fentry/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, &handler);
	libbpf_register_prog_handler("fexit/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, &handler);
}

void hooks_open(struct hooks *hooks, const char *sysfs, const module_list modules)
{
	if (!current_hooks)
		take_over_sections();
	current_hooks = hooks;
	*hooks = (struct hooks){ .modules = modules, .types_fd = memfd_create("btf", MFD_CLOEXEC) };
	text_format(hooks->types_path, sizeof(hooks->types_path), "/proc/self/fd/%d",
		    hooks->types_fd);
	hooks->btfs[MAX_MODULES] = vmlinux_btf();
	for (int i = 0; i < MAX_MODULES && modules[i].name && vmlinux_btf(); i++) {
		hooks->btfs[i] = btf__parse_raw_split(
			path_of("%s/kernel/btf/%s", sysfs, modules[i].name).text, vmlinux_btf());
		hooks->btf_fds[i] = hooks->btfs[i] ? open_module_btf(modules[i].name) : -1;
	}
}

void hooks_close(struct hooks *hooks)
{
	for (int i = 0; i < MAX_MODULES; i++) {
		if (hooks->btfs[i] && hooks->btf_fds[i] >= 0)
			close(hooks->btf_fds[i]);
		btf__free(hooks->btfs[i]);
	}
	close(hooks->types_fd);
}
