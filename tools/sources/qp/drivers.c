// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/qp/drivers.h"

#include <errno.h>
#include <sys/stat.h>

#include "bpf/abi/names.h"
#include "bpf/abi/qp.h"
#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/loader/hooks.h"
#include "tools/loader/maps.h"

#include "bpf/qp/driver.skel.h"
#include "bpf/qp/driver_outer.skel.h"

DEFINE_OPEN_SKELETON(driver)
DEFINE_OPEN_SKELETON(driver_outer)

/* They stay through an outage, so that no post of the next queue pair is missed. */
#define LINGER_NS (300 * NS_PER_S)
#define UNLOADING_NS (10 * NS_PER_S)

static const struct driver {
	const char *module, *prefix;
} drivers[] = {
	{ "mlx5_ib", "mlx5_ib" },  { "mlx4_ib", "mlx4_ib" }, { "bnxt_re", "bnxt_re" },
	{ "irdma", "irdma" },	   { "qedr", "qedr" },	     { "erdma", "erdma" },
	{ "ionic_rdma", "ionic" }, { "iw_cxgb4", "c4iw" },   { "hns_roce_hw_v2", "hns_roce_v2" },
	{ "rdmavt", "rvt" },	   { "rdma_rxe", "rxe" },    { "vmw_pvrdma", "pvrdma" },
	{ "siw", "siw" },
};

_Static_assert(ARRAY_SIZE(drivers) <= MAX_EXTRA_MODULES, "each may have to be unloaded");

enum function { FUNCTION_post, FUNCTION_poll, NR_FUNCTIONS };

struct driver_hook {
	struct skeleton skeleton; /* all NULL unless it is attached */
	ino_t module;		  /* that it was attached to, or failed on; or 0 */
	__u64 lost_read[NR_LOSSES];
};

struct driver_hooks {
	struct source *source;
	uint64_t needed_until_ns[NR_FUNCTIONS];
	struct hooked_driver {
		struct driver_hook hooks[NR_FUNCTIONS];
		uint64_t released_until_ns;
	} drivers[ARRAY_SIZE(drivers)];
};

static void add_losses(const struct driver_hooks *hooks, struct driver_hook *hook)
{
	for (int loss = 0; hook->skeleton.self && loss < NR_LOSSES; loss++)
		hooks->source->status->lost[loss] +=
			take_gain(&hook->lost_read[loss], hook->skeleton.health->lost[loss]);
}

static void detach(struct driver_hook *hook)
{
	if (hook->skeleton.self)
		bpf_object__destroy_skeleton(hook->skeleton.generic);
	free(hook->skeleton.self);
	*hook = (struct driver_hook){};
}

/* Returns false if a program needs BTF that the driver does not have. */
static bool choose_programs(const struct hooks *types, struct bpf_object *object,
			    enum function function)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		bool is_wanted =
			program_is(program, PROGRAM_DRIVER_POST) == (function == FUNCTION_post);

		bpf_program__set_autoload(program, is_wanted);
		if (is_wanted && bpf_program__type(program) == BPF_PROG_TYPE_TRACING &&
		    !hooks_find(types, program).id)
			return false;
	}
	return true;
}

/* Returns 0 or a negative errno. */
static int load(struct skeleton *skeleton, struct hooks *types, open_skeleton_fn *open_skeleton,
		enum function function)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = types->types_path);
	int err = open_skeleton(skeleton, &options);
	struct bpf_object *object;

	if (err || !skeleton->generic)
		return err ?: -EINVAL;
	object = *skeleton->generic->obj;
	if (!choose_programs(types, object, function))
		return -ENOENT;
	maps_fit(object, skeleton->settings);
	err = common_maps_reuse(object);
	err = err ? err : hooks_prepare(types, object);
	err = err ? err : skeleton_load(skeleton->generic);
	return err ? err : bpf_object__attach_skeleton(skeleton->generic);
}

static void report_failure(struct source_status *status, const struct driver *driver, int err)
{
	status->lost[LOSS_attach_failed]++;
	if (!strstr(status->reason, driver->module))
		text_append(status->reason, sizeof(status->reason),
			    "%sno posts on %s, since it cannot be hooked: %s",
			    *status->reason ? "; and " : "", driver->module, strerror(-err));
}

/* fentry is exact and cheaper, and a kprobe needs nothing of the driver. */
static void attach(struct source *source, const struct driver *driver, struct driver_hook *hook,
		   enum function function)
{
	const module_list modules = { { .name = driver->module }, { .name = "ib_core" } };
	struct hooks types;
	int err;

	hooks_open(&types, source->scope->sysfs, modules);
	types.driver_prefix = driver->prefix;
	err = load(&hook->skeleton, &types, open_driver, function);
	if (err) {
		detach(hook);
		err = load(&hook->skeleton, &types, open_driver_outer, function);
	}
	hooks_close(&types);
	source->has_new_hooks |= !err;
	if (!err)
		return;
	detach(hook);
	report_failure(source->status, driver, err);
}

/* Tells a module from one that is loaded later under its name. 0 unless it is live. */
static ino_t identify_module(const char *sysfs, const char *module)
{
	struct path folder = path_of("%s/module/%s", sysfs, module);
	char state[16] = "live"; /* one that is built in has no such file */
	struct stat about;

	if (stat(folder.text, &about))
		return 0;
	file_read_line(path_of("%s/initstate", folder.text).text, state, sizeof(state));
	return strcmp(state, "live") ? 0 : about.st_ino;
}

static void update_hook(struct driver_hooks *hooks, size_t index, enum function function)
{
	struct hooked_driver *hooked = &hooks->drivers[index];
	struct driver_hook *hook = &hooked->hooks[function];
	uint64_t now = hooks->source->sampler->time_ns;
	bool is_needed = now < hooks->needed_until_ns[function] && now >= hooked->released_until_ns;
	ino_t module =
		is_needed ? identify_module(hooks->source->scope->sysfs, drivers[index].module) : 0;

	add_losses(hooks, hook);
	if (module == hook->module)
		return;
	detach(hook);
	if (module)
		attach(hooks->source, &drivers[index], hook, function);
	hook->module = module;
}

/* Polls come first. Otherwise a post could be counted without its completion, and seem to hang. */
void driver_hooks_update(struct driver_hooks *hooks, int needs)
{
	uint64_t until_ns = hooks->source->sampler->time_ns + LINGER_NS;

	if (needs & NEEDS_POST_HOOKS)
		hooks->needed_until_ns[FUNCTION_post] = until_ns;
	if (needs & NEEDS_POLL_HOOKS)
		hooks->needed_until_ns[FUNCTION_poll] = until_ns;
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		update_hook(hooks, i, FUNCTION_poll);
		update_hook(hooks, i, FUNCTION_post);
	}
}

static bool is_hooked(const struct hooked_driver *hooked)
{
	return hooked->hooks[FUNCTION_post].skeleton.self ||
	       hooked->hooks[FUNCTION_poll].skeleton.self;
}

static void detach_driver(struct hooked_driver *hooked)
{
	detach(&hooked->hooks[FUNCTION_post]);
	detach(&hooked->hooks[FUNCTION_poll]);
}

const char *driver_hooks_module(const struct driver_hooks *hooks, int index)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (is_hooked(&hooks->drivers[i]) && !index--)
			return drivers[i].module;
	return NULL;
}

bool driver_hooks_release(struct driver_hooks *hooks, const char *module)
{
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		if (!is_hooked(&hooks->drivers[i]) || strcmp(drivers[i].module, module) != 0)
			continue;
		detach_driver(&hooks->drivers[i]);
		hooks->drivers[i].released_until_ns = now_ns() + UNLOADING_NS;
		return true;
	}
	return false;
}

struct driver_hooks *driver_hooks_open(struct source *source)
{
	struct driver_hooks *hooks = must(calloc(1, sizeof(*hooks)));

	hooks->source = source;
	return hooks;
}

void driver_hooks_close(struct driver_hooks *hooks)
{
	for (size_t i = 0; hooks && i < ARRAY_SIZE(drivers); i++)
		detach_driver(&hooks->drivers[i]);
	free(hooks);
}
