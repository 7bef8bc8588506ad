// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/tracer.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/loader/common_maps.h"
#include "tools/loader/map_sizes.h"
#include "tools/loader/parallel.h"

#define COUNTER_MARK ".counts_"

/* Reports to take in one go, lest a flood of them starve the screen. */
#define RING_BUDGET 4096
#define ENDED_ACCOUNTS_TO_COLLECT 512
#define NEW_SHARES_TO_COLLECT 4096

#define ENOTSUPP 524

/* What the latest program that was refused reads, and this kernel lacks: "rpc_xprt.cwnd". */
static _Thread_local char missing_field[96];

/* Read beforehand, since another source may change the environment while one loads. */
static _Atomic bool is_debugging;

/* libbpf tells that only in the verifier's log, which it has annotated. */
static int hear_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	const char *note;
	char *text;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, args) < 0)
		return 0;
	note = strstr(text, "failed to resolve CO-RE relocation");
	note = note ? strstr(note, "struct ") : NULL;
	if (note)
		sscanf(note, "struct %95s", missing_field);
	if (is_debugging)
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
		return source_fail(status, SOURCE_FAILED, CURE_BY_DEBUGGING,
				   "the kernel has no field %s", missing_field);
	return source_fail(status, SOURCE_FAILED, CURE_BY_DEBUGGING, "cannot %s %s: %s", what, name,
			   strerror(-err));
}

struct tracer *tracer_open(const struct accounts *accounts, open_skeleton_fn *open_skeleton,
			   const char *btf_path)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = btf_path);
	struct skeleton skeleton;
	struct tracer *tracer;
	int err;

	is_debugging = getenv(DEBUG_ENV);
	libbpf_set_print(hear_libbpf);
	missing_field[0] = '\0';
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

/* See COUNTER() in bpf/lib/conn_stats.bpf.h. The compiler calls such a variable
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

	accounts_report(&tracer->accounts, report, size);
	return --tracer->ring_budget ? 0 : -EAGAIN;
}

static bool fail_to_attach(struct tracer *tracer, const struct bpf_program *program, int err)
{
	const char *section = bpf_program__section_name(program);
	char hook[96];

	tracer->has_no_hope = err == -EPERM || err == -ENOTSUPP;
	if (err == -ENOTSUPP)
		return source_fail(tracer->accounts.status, SOURCE_FAILED,
				   "on arm64, boot Linux 6.4 or later", "the kernel has no fentry");
	text_format(hook, sizeof(hook), "%.*s", (int)strcspn(section, ":"), section);
	return fail(tracer->accounts.status, "attach", hook, err);
}

static bool attach_programs(struct tracer *tracer)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object) {
		const char *section = bpf_program__section_name(program);
		struct bpf_link *link;
		int err;

		if (!bpf_program__autoload(program) || !strchr(section, '/') ||
		    !strncmp(section, "run/", strlen("run/")))
			continue;
		turn_give_up();
		link = bpf_program__attach(program);
		err = -errno;
		turn_take_back();
		if (!link)
			return fail_to_attach(tracer, program, err);
		tracer->links[tracer->nr_links++] = link;
	}
	return true;
}

static int map_fd(const struct tracer *tracer, const char *name)
{
	return bpf_object__find_map_fd_by_name(tracer->object, name);
}

/* Returns 0, or a negative errno. */
static int find_maps(struct tracer *tracer)
{
	const struct bpf_map *accounts = bpf_object__find_map_by_name(tracer->object, "accounts");
	int err;

	tracer->accounts.map_fd = bpf_map__fd(accounts);
	tracer->accounts.account_size = bpf_map__value_size(accounts);
	tracer->accounts.user_accounts = &tracer->skeleton.health->user_accounts;
	tracer->accounts.files_fd = map_fd(tracer, "tenant_files");
	tracer->accounts.naming.cgroups_fd = map_fd(tracer, "tenant_cgroups");
	tracer->shares = (struct share_map){ .fd = map_fd(tracer, "shares"),
					     .epoch = &tracer->skeleton.health->share_epoch,
					     .is_due = &tracer->skeleton.health->shares_are_due };
	err = seats_open(&tracer->accounts.seats, tracer->object, tracer->skeleton.health);
	return err ? err
		   : mapped_array_open(&tracer->shares.lanes, tracer->object, "shares_by_cpu");
}

static int load_object(struct tracer *tracer)
{
	int err;

	maps_fit(tracer->object, tracer->skeleton.settings);
	err = common_maps_reuse(tracer->object);
	if (err)
		return err;
	turn_give_up();
	err = bpf_object__load_skeleton(tracer->skeleton.generic);
	turn_take_back();
	return err;
}

bool tracer_start(struct tracer *tracer)
{
	int err = load_object(tracer);

	tracer->has_no_hope = err == -EPERM;
	if (err)
		return fail(tracer->accounts.status, "load", "BPF programs", err);
	err = find_maps(tracer);
	if (err)
		return fail(tracer->accounts.status, "map", "the counters", err);
	err = tracer->accounts.scope->descendants_only ? tracer_call(tracer, "follow_caller", 0, 0)
						       : 0;
	if (err)
		return fail(tracer->accounts.status, "run", "a BPF program", err);
	tracer->ring = ring_buffer__new(map_fd(tracer, "reports"), take_report, tracer, NULL);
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
	share_map_clear(&tracer->shares);
	seats_close(&tracer->accounts.seats);
	mapped_array_close(&tracer->shares.lanes);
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
	const struct bpf_program *program = bpf_object__find_program_by_name(tracer->object, name);

	return program && bpf_program__autoload(program) ? tracer_run(program, first, second) : 0;
}

/* See bpf/lib/kernel.bpf.h and backup.bpf.h. */
static uint64_t recursion_misses(const struct tracer *tracer)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, tracer->object) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		if (bpf_program__autoload(program) && !program_is(program, "shared_") &&
		    !program_is(program, "understudy_") &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			misses += info.recursion_misses;
	}
	return misses - MIN(misses, tracer->skeleton.health->misses_made_good);
}

static void take_losses(struct tracer *tracer)
{
	for (int loss = 0; loss < NR_LOSSES; loss++) {
		uint64_t lost = tracer->skeleton.health->lost[loss];

		if (loss == LOSS_recursion)
			lost += recursion_misses(tracer);
		tracer->accounts.status->lost[loss] += take_gain(&tracer->lost_taken[loss], lost);
	}
}

static void run_all(const struct tracer *tracer, const char *prefix, uint64_t key)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, tracer->object)
		if (program_is(program, prefix) && bpf_program__autoload(program))
			tracer_run(program, key, tracer->accounts.snapshot->time_ns);
}

static void sample_account(const struct tracer *tracer, uint64_t key)
{
	if (!IS_RETIRED_KEY(key))
		run_all(tracer, "sample_", key);
}

/* See bpf/lib/kernel.bpf.h. If a key is deleted under us the walk starts over, hence the bound. */
static void sample_accounts(const struct tracer *tracer)
{
	const struct accounts *accounts = &tracer->accounts;
	uint64_t key = 0;

	if (!bpf_object__find_program_by_name(tracer->object, "sample_state"))
		return;
	for (size_t seat = 0; seat < accounts->seats.accounts.count; seat++)
		if (seat_peek(&accounts->seats, seat))
			sample_account(tracer, seat_peek(&accounts->seats, seat)->key);
	for (int i = 0;
	     i < 2 * MAX_ROWS && !bpf_map_get_next_key(accounts->map_fd, i ? &key : NULL, &key);
	     i++)
		sample_account(tracer, key);
	run_all(tracer, "sweep_", 0);
}

/* After the shares that bear their ids have been read. */
static void sweep_cgroups(struct tracer *tracer)
{
	if (tracer->skeleton.health->cgroups_named < tracer->cgroups_swept + CGROUPS_KEPT / 4)
		return;
	tracer->cgroups_swept = tracer->skeleton.health->cgroups_named;
	tracer_call(tracer, "forget_cgroups", 0, 0);
}

void tracer_refresh(struct tracer *tracer, struct account_visitor *visitor)
{
	tracer->ended_taken = tracer->skeleton.health->accounts_ended;
	tracer->shares_taken = tracer->skeleton.health->shares_opened;
	/* Even an empty map has all its buckets walked. */
	if (tracer->skeleton.health->accounts_opened) {
		sample_accounts(tracer);
		accounts_read(&tracer->accounts, visitor);
	}
	/* In between, so that each report finds its account, and precedes its suppressed count. */
	tracer_drain(tracer);
	share_map_read(&tracer->shares, &tracer->accounts);
	accounts_collect_ended(&tracer->accounts);
	sweep_cgroups(tracer);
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
	const volatile struct health *health = tracer->skeleton.health;

	return health->accounts_ended - tracer->ended_taken >= ENDED_ACCOUNTS_TO_COLLECT ||
	       health->shares_opened - tracer->shares_taken >= NEW_SHARES_TO_COLLECT;
}
