// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/tracer.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "bpf/abi/names.h"
#include "tools/base/memory.h"
#include "tools/loader/maps.h"

#define COUNTER_MARK ".counts_"

/* Reports to take in one go, lest a flood of them starve the screen. */
#define RING_BUDGET 4096
#define ENDED_STATS_TO_COLLECT 512
#define NEW_ENTRIES_TO_COLLECT 4096

#define ENOTSUPP 524

/* What the latest program that was refused reads, and this kernel lacks: "rpc_xprt.cwnd". */
static char missing_field[96];

/* libbpf tells that only in the verifier's log, which it has annotated. */
static int on_libbpf_message(enum libbpf_print_level level, const char *format, va_list args)
{
	const char *note;
	char *text;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, args) < 0)
		return 0;
	note = strstr(text, "failed to resolve CO-RE relocation");
	note = note ? strstr(note, "struct ") : NULL;
	if (note)
		sscanf(note, "struct %95s", missing_field);
	if (getenv(DEBUG_ENV))
		fputs(text, stderr);
	free(text);
	return 0;
}

static bool fail(struct source_status *status, const char *what, const char *name, int err)
{
	if (err == -EPERM && !geteuid())
		return source_fail(status, SOURCE_FAILED,
				   "run it outside the container, or without kernel lockdown",
				   "the kernel does not let root %s %s", what, name);
	if (*missing_field)
		return source_fail(status, SOURCE_FAILED, HINT_BY_DEBUGGING,
				   "the kernel has no field %s", missing_field);
	return source_fail(status, SOURCE_FAILED, HINT_BY_DEBUGGING, "cannot %s %s: %s", what, name,
			   strerror(-err));
}

struct tracer *tracer_open(const struct stats_reader *reader, open_skeleton_fn *open_skeleton,
			   const char *btf_path)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = btf_path);
	struct skeleton skeleton;
	struct tracer *tracer;
	int err;

	libbpf_set_print(on_libbpf_message);
	missing_field[0] = '\0';
	err = open_skeleton(&skeleton, &options);
	if (err) {
		fail(reader->status, "open", "its BPF object", err);
		return NULL;
	}
	*skeleton.settings = reader->scope->settings;
	tracer = must(malloc(sizeof(*tracer)));
	*tracer = (struct tracer){ .skeleton = skeleton,
				   .object = *skeleton.generic->obj,
				   .reader = *reader };
	tracer->links = must(calloc(skeleton.generic->prog_cnt, sizeof(struct bpf_link *)));
	return tracer;
}

/*
 * See COUNTER() in bpf/lib/conn_stats.bpf.h. The compiler calls such a variable
 * FUNCTION.counts_NAME[.N].
 */
static uint64_t counter_marked_by(const char *variable)
{
	const char *mark = strstr(variable, COUNTER_MARK);
	const struct counter_field *field;
	char name[64];

	if (!mark)
		return 0;
	mark += strlen(COUNTER_MARK);
	text_format(name, sizeof(name), "%.*s", (int)strcspn(mark, "."), mark);
	field = counter_field_find(name);
	return field ? field->caps : 0;
}

uint64_t tracer_counters(const struct tracer *tracer)
{
	const struct btf *btf = bpf_object__btf(tracer->object);
	uint64_t caps = 0;

	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_var(type))
			caps |= counter_marked_by(btf__name_by_offset(btf, type->name_off));
	}
	return caps;
}

static int on_event(void *context, void *raw, size_t size)
{
	struct tracer *tracer = context;

	stats_reader_add_event(&tracer->reader, raw, size);
	return --tracer->ring_budget ? 0 : -EAGAIN;
}

static bool fail_to_attach(struct tracer *tracer, const struct bpf_program *program, int err)
{
	const char *section = bpf_program__section_name(program);
	char hook[96];

	tracer->has_no_hope = err == -EPERM || err == -ENOTSUPP;
	if (err == -ENOTSUPP)
		return source_fail(tracer->reader.status, SOURCE_FAILED,
				   "on arm64, boot Linux 6.4 or later", "the kernel has no fentry");
	text_format(hook, sizeof(hook), "%.*s", (int)strcspn(section, ":"), section);
	return fail(tracer->reader.status, "attach", hook, err);
}

static bool attach_programs(struct tracer *tracer)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object) {
		const char *section = bpf_program__section_name(program);
		struct bpf_link *link;

		if (!bpf_program__autoload(program) || !strchr(section, '/') ||
		    !strncmp(section, "run/", strlen("run/")) ||
		    program_is(program, PREFIX_DEFERRED))
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return fail_to_attach(tracer, program, -errno);
		tracer->links[tracer->nr_links++] = link;
	}
	return true;
}

void tracer_attach_deferred(struct tracer *tracer)
{
	struct bpf_program *program;

	if (tracer->has_deferred_links)
		return;
	tracer->has_deferred_links = true;
	bpf_object__for_each_program(program, tracer->object) {
		struct bpf_link *link;

		if (!bpf_program__autoload(program) || !program_is(program, PREFIX_DEFERRED))
			continue;
		link = bpf_program__attach_trace(program);
		if (link)
			tracer->links[tracer->nr_links++] = link;
		else
			tracer->reader.status->lost[LOSS_attach_failed]++;
	}
}

/* The objects are compiled into the tool, so a name that is missing is our own bug. */
static const void *required(const void *found, const struct tracer *tracer, const char *name)
{
	if (found)
		return found;
	complain("bug: the BPF object %s has no %s", bpf_object__name(tracer->object), name);
	abort();
}

static const struct bpf_map *find_map(const struct tracer *tracer, const char *name)
{
	return required(bpf_object__find_map_by_name(tracer->object, name), tracer, name);
}

int tracer_map_fd(const struct tracer *tracer, const char *name)
{
	return bpf_map__fd(find_map(tracer, name));
}

/* Returns 0, or a negative errno. */
static int find_maps(struct tracer *tracer)
{
	const struct bpf_map *overflow = find_map(tracer, MAP_STATS_OVERFLOW);
	int err;

	tracer->reader.map_fd = bpf_map__fd(overflow);
	tracer->reader.stats_size = bpf_map__value_size(overflow);
	tracer->reader.user_stats = &tracer->skeleton.health->user_stats;
	tracer->reader.files_fd = bpf_object__find_map_fd_by_name(tracer->object, MAP_TENANT_FILES);
	tracer->reader.naming.cgroups_fd = tracer_map_fd(tracer, MAP_TENANT_CGROUPS);
	tracer->breakdown =
		(struct breakdown_map){ .fd = tracer_map_fd(tracer, MAP_BREAKDOWN),
					.epoch = &tracer->skeleton.health->breakdown_epoch,
					.is_due = &tracer->skeleton.health->breakdown_is_due };
	err = slots_open(&tracer->reader.slots, tracer->object, tracer->skeleton.health);
	return err ? err
		   : mapped_array_open(&tracer->breakdown.percpu_array, tracer->object,
				       MAP_BREAKDOWN_BY_CPU);
}

/*
 * The verifier gives up whenever a signal is pending, and libbpf tries only five times. Even a
 * SIGCHLD counts, if it is for a child of a thread that blocks it.
 */
int skeleton_load(struct bpf_object_skeleton *skeleton)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = bpf_object__load_skeleton(skeleton);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

bool tracer_start(struct tracer *tracer)
{
	int err;

	maps_fit(tracer->object, tracer->skeleton.settings);
	err = common_maps_reuse(tracer->object);
	err = err ? err : skeleton_load(tracer->skeleton.generic);
	tracer->has_no_hope = err == -EPERM;
	if (err)
		return fail(tracer->reader.status, "load", "BPF programs", err);
	err = find_maps(tracer);
	if (err)
		return fail(tracer->reader.status, "map", "the counters", err);
	err = tracer->reader.scope->descendants_only
		      ? tracer_call(tracer, PROGRAM_FOLLOW_CALLER, 0, 0)
		      : 0;
	if (err)
		return fail(tracer->reader.status, "run", "a BPF program", err);
	tracer->ring = ring_buffer__new(tracer_map_fd(tracer, MAP_EVENTS), on_event, tracer, NULL);
	if (!tracer->ring)
		return fail(tracer->reader.status, "map", "the ring buffer", -errno);
	return attach_programs(tracer);
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	while (tracer->nr_links)
		bpf_link__destroy(tracer->links[--tracer->nr_links]);
	free(tracer->links);
	ring_buffer__free(tracer->ring);
	stats_reader_clear(&tracer->reader);
	breakdown_map_clear(&tracer->breakdown);
	slots_close(&tracer->reader.slots);
	mapped_array_close(&tracer->breakdown.percpu_array);
	bpf_object__destroy_skeleton(tracer->skeleton.generic);
	free(tracer->skeleton.self);
	free(tracer);
}

int tracer_run(const struct bpf_program *program, uint64_t first, uint64_t second)
{
	uint64_t arguments[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
	int err = bpf_prog_test_run_opts(bpf_program__fd(program), &run);

	return err ? err : (int)run.retval;
}

int tracer_call(const struct tracer *tracer, const char *name, uint64_t first, uint64_t second)
{
	const struct bpf_program *program =
		required(bpf_object__find_program_by_name(tracer->object, name), tracer, name);

	return bpf_program__autoload(program) ? tracer_run(program, first, second) : 0;
}

/* See bpf/lib/kernel.bpf.h and backup.bpf.h. */
static uint64_t recursion_misses(const struct tracer *tracer)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, tracer->object) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) && !program_is(program, PREFIX_SHARED) &&
		    !program_is(program, PREFIX_BACKUP) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			misses += info.recursion_misses;
	}
	return misses - MIN(misses, tracer->skeleton.health->misses_made_good);
}

static void add_losses(struct tracer *tracer)
{
	for (int loss = 0; loss < NR_LOSSES; loss++) {
		uint64_t lost = tracer->skeleton.health->lost[loss];

		if (loss == LOSS_recursion)
			lost += recursion_misses(tracer);
		tracer->reader.status->lost[loss] += take_gain(&tracer->lost_read[loss], lost);
	}
}

static void run_all(const struct tracer *tracer, const char *prefix, uint64_t key)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object)
		if (program_is(program, prefix) && bpf_program__autoload(program))
			tracer_run(program, key, tracer->reader.sampler->time_ns);
}

static void sample_stats(const struct tracer *tracer, uint64_t key)
{
	if (!IS_RETIRED_KEY(key))
		run_all(tracer, PREFIX_SAMPLE, key);
}

/* See bpf/lib/kernel.bpf.h. If a key is deleted under us the walk starts over, hence the bound. */
static void sample_all_stats(const struct tracer *tracer)
{
	const struct stats_reader *reader = &tracer->reader;
	uint64_t key = 0;

	if (!bpf_object__find_program_by_name(tracer->object, PROGRAM_SAMPLE_STATE))
		return;
	for (size_t slot = 0; slot < reader->slots.array.count; slot++)
		if (slot_peek(&reader->slots, slot))
			sample_stats(tracer, slot_peek(&reader->slots, slot)->key);
	for (int i = 0;
	     i < 2 * MAX_CONNS && !bpf_map_get_next_key(reader->map_fd, i ? &key : NULL, &key); i++)
		sample_stats(tracer, key);
	run_all(tracer, PREFIX_SWEEP, 0);
}

/* After the breakdown entries that have their ids have been read. */
static void sweep_cgroups(struct tracer *tracer)
{
	if (tracer->skeleton.health->cgroups_named < tracer->cgroups_swept + CGROUPS_KEPT / 4)
		return;
	tracer->cgroups_swept = tracer->skeleton.health->cgroups_named;
	tracer_call(tracer, PROGRAM_FORGET_CGROUPS, 0, 0);
}

void tracer_refresh(struct tracer *tracer, struct stats_visitor *visitor)
{
	tracer->ended_read = tracer->skeleton.health->stats_ended;
	tracer->entries_read = tracer->skeleton.health->entries_opened;
	if (bpf_object__find_program_by_name(tracer->object, PROGRAM_COLLECT_TRAFFIC))
		tracer_call(tracer, PROGRAM_COLLECT_TRAFFIC, 0, tracer->reader.sampler->time_ns);
	/* Even an empty map has all its buckets walked. */
	if (tracer->skeleton.health->stats_opened) {
		sample_all_stats(tracer);
		stats_reader_read(&tracer->reader, visitor);
	}
	/* In between, so that each event finds its entry, and precedes its suppressed count. */
	tracer_drain(tracer);
	breakdown_map_read(&tracer->breakdown, &tracer->reader);
	stats_reader_collect_ended(&tracer->reader);
	sweep_cgroups(tracer);
	add_losses(tracer);
}

int tracer_ring_fd(const struct tracer *tracer)
{
	return ring_buffer__epoll_fd(tracer->ring);
}

void tracer_drain(struct tracer *tracer)
{
	tracer->ring_budget = RING_BUDGET;
	ring_buffer__consume(tracer->ring);
}

bool tracer_wants_refresh(const struct tracer *tracer)
{
	const volatile struct health *health = tracer->skeleton.health;

	return health->stats_ended - tracer->ended_read >= ENDED_STATS_TO_COLLECT ||
	       health->entries_opened - tracer->entries_read >= NEW_ENTRIES_TO_COLLECT;
}
