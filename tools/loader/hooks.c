// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/text.h"
#include "tools/loader/btf_subset.h"
#include "tools/loader/symbols.h"

/* Its section is KIND/HOOK, and may go on with what GIVES() adds. */
static struct hook named_hook(const struct hooks *hooks, const struct bpf_program *program)
{
	const char *name = strchrnul(bpf_program__section_name(program), '/'), *prefix = "";
	struct hook hook = {};

	name += *name == '/';
	if (*name == '*') {
		prefix = hooks->driver_prefix;
		name++;
	}
	text_format(hook.name, sizeof(hook.name), "%s%.*s", prefix, (int)strcspn(name, ":"), name);
	return hook;
}

static bool has_kind(const struct bpf_program *program, const char *kind)
{
	return !strncmp(bpf_program__section_name(program), kind, strlen(kind));
}

bool hooks_has_symbol(const struct hooks *hooks, const struct bpf_program *program)
{
	bool is_tracepoint = has_kind(program, "tp_bare/");
	char symbol[128];

	if (!is_tracepoint && bpf_program__type(program) != BPF_PROG_TYPE_KPROBE)
		return true;
	text_format(symbol, sizeof(symbol), "%s%s", is_tracepoint ? "__traceiter_" : "",
		    named_hook(hooks, program).name);
	return kernel_has_symbol("/proc", symbol, hooks->opened_ns);
}

struct hook hooks_find(const struct hooks *hooks, const struct bpf_program *program)
{
	bool is_tracepoint = bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP;
	struct hook hook = named_hook(hooks, program);
	const struct btf_type *type;
	char name[128];

	if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
		return hook;
	text_format(name, sizeof(name), "%s%s", is_tracepoint ? "btf_trace_" : "", hook.name);
	while (!(hook.id = btf_find_own(hooks->btfs[hook.module], name,
					is_tracepoint ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC)))
		if (++hook.module > MAX_MODULES)
			return hook;
	type = btf__type_by_id(hooks->btfs[hook.module], hook.id);
	while (!btf_is_func_proto(type))
		type = btf__type_by_id(hooks->btfs[hook.module], type->type);
	hook.nr_arguments = btf_vlen(type) - is_tracepoint; /* whose first is the tracer's own */
	return hook;
}

int hooks_prepare(struct hooks *hooks, struct bpf_object *object)
{
	hooks->latest = NULL;
	if (lseek(hooks->types_fd, 0, SEEK_SET))
		return -errno;
	return btf_subset_write(hooks->types_fd, bpf_object__btf(object), hooks->btfs,
				ARRAY_SIZE(hooks->btfs));
}

/*
 * They are since the kernel guards them with the fast kind of SRCU, in 7.0. The variable alone also
 * stood until 6.12, for tracepoints in the idle loop, and was gone before the struct came.
 */
bool hooks_are_preemptible(const struct hooks *hooks)
{
	const struct btf *vmlinux = hooks->btfs[MAX_MODULES];

	return btf_find_own(vmlinux, "srcu_ctr", BTF_KIND_STRUCT) &&
	       btf_find_own(vmlinux, "tracepoint_srcu_srcu_data", BTF_KIND_VAR);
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

static struct hooks *current_hooks;

/* In place of libbpf's own, which searches the kernel and then every module, for each program. */
static int aim_program(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	struct hook hook = hooks_find(current_hooks, program);

	current_hooks->latest = program;
	casts_link(&current_hooks->casts, program);
	options->attach_btf_id = hook.id;
	if (hook.id && hook.module < MAX_MODULES)
		options->attach_btf_obj_fd = current_hooks->btf_fds[hook.module];
	return 0;
}

static int attach_program(const struct bpf_program *program, long cookie, struct bpf_link **link)
{
	const struct hook hook = named_hook(current_hooks, program);

	current_hooks->latest = program;
	if (bpf_program__type(program) == BPF_PROG_TYPE_TRACING)
		*link = bpf_program__attach_trace(program);
	else if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
		*link = bpf_program__attach_kprobe(program, has_kind(program, "kretprobe/"),
						   hook.name);
	else
		*link = bpf_program__attach_raw_tracepoint(program, hook.name);
	return *link ? 0 : -errno;
}

static void take_over_sections(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = aim_program,
		    .prog_attach_fn = attach_program);

	libbpf_register_prog_handler("tp_btf/", BPF_PROG_TYPE_TRACING, BPF_TRACE_RAW_TP, &handler);
	libbpf_register_prog_handler("fentry/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, &handler);
	libbpf_register_prog_handler("fexit/", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, &handler);
	libbpf_register_prog_handler("kprobe/", BPF_PROG_TYPE_KPROBE, 0, &handler);
	libbpf_register_prog_handler("kretprobe/", BPF_PROG_TYPE_KPROBE, 0, &handler);
	libbpf_register_prog_handler("tp_bare/", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
	libbpf_register_prog_handler("run/", BPF_PROG_TYPE_RAW_TRACEPOINT, 0, &handler);
}

void hooks_open(struct hooks *hooks, const char *sysfs, const module_list modules)
{
	static pthread_once_t taken_over = PTHREAD_ONCE_INIT;
	struct btf *vmlinux = vmlinux_btf(sysfs);

	pthread_once(&taken_over, take_over_sections);
	current_hooks = hooks;
	*hooks = (struct hooks){ .modules = modules,
				 .opened_ns = now_ns(),
				 .casts = casts_find(vmlinux),
				 .types_fd = memfd_create("btf", MFD_CLOEXEC) };
	text_format(hooks->types_path, sizeof(hooks->types_path), "/proc/self/fd/%d",
		    hooks->types_fd);
	hooks->btfs[MAX_MODULES] = vmlinux;
	for (int i = 0; i < MAX_MODULES && modules[i].name && vmlinux; i++) {
		hooks->btfs[i] = btf__parse_raw_split(
			path_of("%s/kernel/btf/%s", sysfs, modules[i].name).text, vmlinux);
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
