// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/hooks.h"

#include <bpf/btf.h>
#include <limits.h>
#include <unistd.h>

#include "tools/cli/text.h"
#include "tools/sources/files.h"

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

/* btf__find_by_name_kind() would search the whole kernel again for each module. */
static const struct btf_type *find_own(const struct btf *btf, const char *name, int kind)
{
	const struct btf *base = btf ? btf__base_btf(btf) : NULL;
	__u32 end = btf ? btf__type_cnt(btf) : 0;

	for (__u32 id = base ? btf__type_cnt(base) : 1; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_kind(type) == kind &&
		    !strcmp(btf__name_by_offset(btf, type->name_off), name))
			return type;
	}
	return NULL;
}

/* We are asked each second, and the answer cannot change. */
static bool is_built_in(const struct kernel_module *module)
{
	static struct {
		const struct kernel_module *module;
		bool built_in;
	} answers[MAX_SOURCES * MAX_MODULES];
	size_t i = 0;

	while (answers[i].module && answers[i].module != module)
		i++;
	if (!answers[i].module)
		answers[i].built_in = find_own(vmlinux_btf(), module->witness, BTF_KIND_FUNC);
	answers[i].module = module;
	return answers[i].built_in;
}

static bool has_module(struct source *source, const struct kernel_module *module)
{
	const char *sysfs = source->scope->sysfs, *name = module->name;
	char state[16], cure[64];

	if (!file_read_line(path_of("%s/module/%s/initstate", sysfs, name).text, state,
			    sizeof(state)) &&
	    strcmp(state, "live") != 0)
		return source_fail(source, SOURCE_ABSENT, NULL, "module %s is %s", name, state);
	if (!access(path_of("%s/kernel/btf/%s", sysfs, name).text, F_OK) || is_built_in(module))
		return true;
	if (!access(path_of("%s/module/%s", sysfs, name).text, F_OK))
		return source_fail(source, SOURCE_FAILED,
				   "use the kernel's own module, or build it with pahole installed",
				   "module %s is loaded, but has no BTF", name);
	text_format(cure, sizeof(cure), "modprobe %s", name);
	return source_fail(source, SOURCE_ABSENT, cure, "module %s is not loaded", name);
}

bool hooks_have_modules(struct source *source, const struct kernel_module *modules)
{
	for (; modules->name; modules++)
		if (!has_module(source, modules))
			return false;
	return true;
}

/* How many arguments the hook of @section has, or -1 if @btf lacks it. */
static int count_arguments(const struct btf *btf, const char *section)
{
	bool is_tracepoint = !strncmp(section, "tp_btf/", strlen("tp_btf/"));
	const struct btf_type *type;
	char name[128];

	text_format(name, sizeof(name), "%s%s", is_tracepoint ? "btf_trace_" : "",
		    strchr(section, '/') + 1);
	type = find_own(btf, name, is_tracepoint ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC);
	if (!type)
		return -1;
	while (!btf_is_func_proto(type))
		type = btf__type_by_id(btf, type->type);
	return btf_vlen(type) - is_tracepoint; /* whose first is the tracer's own */
}

static bool hook_fits(struct btf *const *module_btfs, const struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);
	const char *wanted = strstr(bpf_program__name(program), FLAVOUR_ARGS);
	int arguments = -1;

	for (int i = 0; i < MAX_MODULES && arguments < 0; i++)
		arguments = count_arguments(module_btfs[i], section);
	if (arguments < 0)
		arguments = count_arguments(vmlinux_btf(), section);
	return wanted ? arguments == strtol(wanted + strlen(FLAVOUR_ARGS), NULL, 10)
		      : arguments >= 0;
}

static bool are_flavours(const struct bpf_program *a, const struct bpf_program *b)
{
	const char *name = bpf_program__name(a), *flavour = strstr(name, FLAVOUR);

	return a == b ||
	       (flavour && !strncmp(name, bpf_program__name(b), flavour - name + strlen(FLAVOUR)));
}

/* Returns a program that is needed, and has no hook in any flavour. */
static struct bpf_program *choose(struct btf *const *module_btfs, struct bpf_object *object)
{
	struct bpf_program *program, *other;

	bpf_object__for_each_program(program, object) {
		bool needed = bpf_program__autoload(program), chosen = false;

		if (!strchr(bpf_program__section_name(program), '/'))
			continue;
		bpf_object__for_each_program(other, object) {
			if (!are_flavours(program, other))
				continue;
			bpf_program__set_autoload(other, !chosen && hook_fits(module_btfs, other));
			chosen |= bpf_program__autoload(other);
		}
		if (needed && !chosen)
			return program;
	}
	return NULL;
}

bool hooks_choose(struct source *source, const struct kernel_module *modules,
		  struct bpf_object *object)
{
	struct btf *module_btfs[MAX_MODULES] = {};
	const struct bpf_program *orphan;

	for (int i = 0; modules[i].name && vmlinux_btf(); i++)
		module_btfs[i] = btf__parse_raw_split(
			path_of("%s/kernel/btf/%s", source->scope->sysfs, modules[i].name).text,
			vmlinux_btf());
	orphan = choose(module_btfs, object);
	for (int i = 0; i < MAX_MODULES; i++)
		btf__free(module_btfs[i]);
	return !orphan ||
	       source_fail(source, SOURCE_FAILED, "see with modinfo whether it is the kernel's own",
			   "module %s is loaded, but without the hook %s", modules->name,
			   strchr(bpf_program__section_name(orphan), '/') + 1);
}
