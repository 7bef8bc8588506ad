// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/tracer.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/model/memory.h"

#define DEBUG_ENV "RDMASCOPE_DEBUG"
#define COUNTER_MARK ".counts_"

/* Reports to take in one go, lest a flood of them starve the screen. */
#define RING_BUDGET 4096
#define ENDED_ACCOUNTS_TO_COLLECT 512

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, args);
}

static bool fail(struct source_status *status, const char *what, const char *name, int err)
{
	if (err == -EPERM && !geteuid())
		return source_fail(status, SOURCE_FAILED,
				   "run it outside the container, or without kernel lockdown",
				   "the kernel does not let root %s %s", what, name);
	return source_fail(status, SOURCE_FAILED,
			   "set " DEBUG_ENV "=1 to see libbpf's account of it", "cannot %s %s: %s",
			   what, name, strerror(-err));
}

struct tracer *tracer_open(const struct accounts *accounts, open_skeleton_fn *open_skeleton,
			   const char *btf_path)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = btf_path);
	struct skeleton skeleton;
	struct tracer *tracer;
	int err;

	libbpf_set_print(getenv(DEBUG_ENV) ? print_libbpf : NULL);
	err = open_skeleton(&skeleton, &options);
	if (err) {
		fail(accounts->status, "open", "its BPF object", err);
		return NULL;
	}
	*skeleton.settings = accounts->scope->settings;
	tracer = must(malloc(sizeof(*tracer)));
	*tracer = (struct tracer){ .skeleton = skeleton,
				   .object = *skeleton.generic->obj,
				   .accounts = *accounts };
	tracer->links = must(calloc(skeleton.generic->prog_cnt, sizeof(struct bpf_link *)));
	return tracer;
}

/* See COUNTER() in bpf/lib/account.bpf.h. The compiler calls such a variable
 * FUNCTION.counts_NAME[.N]. */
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
	return field ? field->knows : 0;
}

uint64_t tracer_counters(const struct tracer *tracer)
{
	const struct btf *btf = bpf_object__btf(tracer->object);
	uint64_t knows = 0;

	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_var(type))
			knows |= counter_marked_by(btf__name_by_offset(btf, type->name_off));
	}
	return knows;
}

static int take_report(void *context, void *report, size_t size)
{
	struct tracer *tracer = context;

	accounts_report(&tracer->accounts, report);
	return --tracer->ring_budget ? 0 : -EAGAIN;
}

static bool attach_programs(struct tracer *tracer)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object) {
		const char *hook = bpf_program__section_name(program);
		struct bpf_link *link;

		if (!bpf_program__autoload(program) || !strchr(hook, '/'))
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return fail(tracer->accounts.status, "attach", hook, -errno);
		tracer->links[tracer->nr_links++] = link;
	}
	return true;
}

bool tracer_start(struct tracer *tracer)
{
	const struct bpf_map *accounts = bpf_object__find_map_by_name(tracer->object, "accounts");
	int err = bpf_object__load_skeleton(tracer->skeleton.generic);

	if (err)
		return fail(tracer->accounts.status, "load", "BPF programs", err);
	tracer->accounts.map_fd = bpf_map__fd(accounts);
	tracer->accounts.account_size = bpf_map__value_size(accounts);
	tracer->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(tracer->object, "reports"),
					take_report, tracer, NULL);
	if (!tracer->ring)
		return fail(tracer->accounts.status, "map", "the ring buffer", -errno);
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
	accounts_clear(&tracer->accounts);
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

/* See bpf/lib/kernel.bpf.h. */
static bool is_shared(const struct bpf_program *program)
{
	return !strncmp(bpf_program__name(program), "shared_", strlen("shared_"));
}

static uint64_t recursion_misses(const struct tracer *tracer)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, tracer->object) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) && !is_shared(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			misses += info.recursion_misses;
	}
	return misses;
}

static void take_losses(struct tracer *tracer)
{
	for (int loss = 0; loss < NR_LOSSES; loss++) {
		uint64_t lost = tracer->skeleton.health->lost[loss];

		if (loss == LOSS_recursion)
			lost += recursion_misses(tracer);
		tracer->accounts.status->lost[loss] += lost - tracer->lost_taken[loss];
		tracer->lost_taken[loss] = lost;
	}
}

/* See bpf/lib/kernel.bpf.h. If a key is deleted under us the walk starts over, hence the bound. */
static void sample_accounts(const struct tracer *tracer)
{
	const struct bpf_program *sample =
		bpf_object__find_program_by_name(tracer->object, "sample");
	uint64_t key = 0;

	for (int i = 0; sample && i < 2 * MAX_ROWS; i++) {
		if (bpf_map_get_next_key(tracer->accounts.map_fd, i ? &key : NULL, &key))
			return;
		if (!IS_RETIRED_KEY(key))
			tracer_run(sample, key, tracer->accounts.snapshot->time_ns);
	}
}

void tracer_refresh(struct tracer *tracer, struct account_visitor *visitor)
{
	tracer->ended_taken = tracer->skeleton.health->accounts_ended;
	sample_accounts(tracer);
	accounts_read(&tracer->accounts, visitor);
	/* In between, so that each report finds its account, and precedes its suppressed count. */
	tracer_drain(tracer);
	accounts_collect_ended(&tracer->accounts);
	take_losses(tracer);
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
	return tracer->skeleton.health->accounts_ended - tracer->ended_taken >=
	       ENDED_ACCOUNTS_TO_COLLECT;
}
