// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/kernel_source.h"

#include "tools/loader/prerequisites.h"
#include "tools/loader/programs.h"
#include "tools/sources/qp/dumps.h"

/* Disks come and go without a word to us. */
#define FIND_TARGETS_EVERY_NS (2 * NS_PER_S)

static void read_discovery_files(const struct source *source, const char *pattern)
{
	char answer[8];
	glob_t found;

	for (char **path =
		     paths_matching(path_of("%s/%s", source->scope->sysfs, pattern).text, &found);
	     *path; path++)
		file_read_line(*path, answer, sizeof(answer));
	globfree(&found);
}

static void list_queue_pairs(const struct source *source)
{
	int err = qp_dump_once(source);

	if (err)
		source_fail(source->status, SOURCE_UP, HINT_FOR_NETLINK,
			    "no idle connections, since RDMA's netlink fails: %s", strerror(-err));
}

static bool try_to_load(struct source *source, struct hooks *hooks, struct choice *choice)
{
	const struct source_level *level = source->level;
	int err;

	hooks->latest = NULL;
	if (!source_open_tracer(source, level->open_skeleton, level->describe, hooks->types_path) ||
	    !choice_apply(choice, hooks, source->status, source->tracer->object))
		return false;
	source->tracer->skeleton.settings->has_backups = hooks_are_preemptible(hooks);
	source->tracer->skeleton.settings->words_type_id = hooks->casts.words_type_id;
	source->tracer->skeleton.settings->tracks_tenants = !(choice->unwanted & CAP(tenants));
	err = hooks_prepare(hooks, source->tracer->object);
	if (err)
		return source_fail(source->status, SOURCE_FAILED, NULL,
				   "cannot pick out the kernel's types: %s", strerror(-err));
	return tracer_start(source->tracer);
}

/* libbpf loads all of an object or none, so each program that is refused costs another try. */
static bool load_without(struct source *source, struct hooks *hooks, uint64_t unwanted)
{
	struct choice choice = { .unwanted = unwanted };
	bool loaded;

	while (!(loaded = try_to_load(source, hooks, &choice)) && hooks->latest &&
	       !source->tracer->has_no_hope &&
	       choice_refuse(&choice, hooks->latest, source->status->reason))
		source_close_tracer(source);
	source->lacks = choice.lacks;
	return loaded;
}

/* Essential programs also read a few fields for the tenants, and those must not cost the source. */
static bool load_at_cost_of_tenants(struct source *source, struct hooks *hooks)
{
	struct source_status *status = source->status, failure = *status;

	if (!source->tracer || source->tracer->has_no_hope)
		return false;
	source_close_tracer(source);
	if (!load_without(source, hooks, CAP(tenants)))
		return false;
	if (!*status->reason)
		source_fail(status, SOURCE_UP, failure.hint, "no tenants, since %s",
			    failure.reason);
	return true;
}

static bool load(struct source *source, const struct source_level *level)
{
	bool has_tenants = source->scope->settings.tracks_tenants &&
			   level->caps[RDMASCOPE_CLIENT] & CAP(requests);
	struct hooks hooks;
	bool loaded;

	hooks_open(&hooks, source->scope->sysfs, level->modules);
	loaded = load_without(source, &hooks, has_tenants ? 0 : CAP(tenants)) ||
		 (has_tenants && load_at_cost_of_tenants(source, &hooks));
	hooks_close(&hooks);
	return loaded;
}

bool kernel_source_start(struct source *source)
{
	const struct source_level *level = source->level;

	/* Without its modules it has nothing to trace, so they are checked first. */
	if (!modules_are_ready(source->status, source->scope->sysfs, level->modules) ||
	    !source_needs(source->status, NEEDS_PRIVILEGE) ||
	    !source_needs(source->status, NEEDS_NO_LOCKDOWN) || !load(source, level))
		return false;
	if (level->discovery_files)
		read_discovery_files(source, level->discovery_files);
	if (level->lists_queue_pairs)
		list_queue_pairs(source);
	return true;
}

static void find_targets(const void *priv, struct sampled_conn *conn, void *arg)
{
	const struct source *source = arg;

	source->level->find_targets(source->scope->sysfs, priv, conn);
}

void kernel_source_refresh(struct source *source)
{
	uint64_t now = source->sampler->time_ns;
	bool is_due = source->level->find_targets && now >= source->next_search_ns;

	if (is_due)
		source->next_search_ns = now + FIND_TARGETS_EVERY_NS;
	tracer_refresh(source->tracer,
		       is_due ? &(struct stats_visitor){ find_targets, source } : NULL);
}

bool kernel_source_is_running(const struct source *source)
{
	return source->tracer && source->level->open_skeleton;
}

/* Level `outer` hooks the same modules without their BTF, and the connection manager too. */
const char *kernel_source_module(const struct source *source, int index)
{
	const struct kernel_module *modules = source->type->levels->modules;
	int count = 0;

	while (count < MAX_MODULES && modules[count].name)
		count++;
	if (index < count)
		return modules[index].name;
	return index == count && source->level->level == LEVEL_outer ? "rdma_cm" : NULL;
}

void describe_endpoints(const struct endpoints *ends, struct description *description)
{
	text_copy(description->local, sizeof(description->local),
		  address_text(&ends->local, 0).text);
	text_copy(description->peer, sizeof(description->peer), address_text(&ends->peer, 0).text);
	text_copy(description->device, sizeof(description->device), ends->device.text);
	description->port = ends->port;
	description->role = ends->role;
	description->caps = (ends->sees & SEES_POSTS ? CAP(posts) | CAP(signaling) : 0) |
			    (ends->sees & SEES_COMPLETIONS ? CAP(completions) : 0) |
			    (ends->sees & SEES_ROUND_TRIPS ? CAP(round_trip) : 0) |
			    (ends->sees & SEES_MOVEMENT ? CAP(moving_qps) : 0);
}
