// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/qp/dumps.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/job.h"
#include "tools/base/memory.h"
#include "tools/loader/symbols.h"
#include "tools/ports/sysfs.h"

/* A dump of a thousand queue pairs keeps the firmware busy, so a long one earns a long rest. */
#define EVERY_NS NS_PER_S
#define REST_FACTOR 100

/* A driver may log each query that fails. */
#define MAX_BACKOFF_NS (600 * NS_PER_S)

#define WAIT_NS (100 * NS_PER_MS)
#define FIRST_WAIT_NS (2 * NS_PER_S)
#define CURRENT_NS (3 * NS_PER_S)
#define HANG_NS (10 * NS_PER_S)

/* Before the commit that brought it, a dump could query a queue pair that was half destroyed. */
#define FUNCTION_OF_FIX "rdma_restrack_begin_del"

#define HARM_TO_KERNEL "listing queue pairs again can crash this kernel (CVE-2026-92512)"
#define HINT_FOR_KERNEL "update the kernel, or the vendor's RDMA core"
#define HARM_TO_LOG "bnxt_re fills the kernel's log if queue pairs are listed again and again"

struct dump {
	struct job job;
	char device[sizeof(((struct dumped_device *)0)->name)];
	struct rdma_resources resources;
	uint64_t took_ns;
	int err;
};

static void run_dump(struct job *job)
{
	struct dump *dump = container_of(job, struct dump, job);

	dump->err = rdma_resources_dump(&dump->resources, dump->device);
	dump->took_ns = now_ns() - job->start_ns;
}

static void free_dump(struct job *job)
{
	struct dump *dump = container_of(job, struct dump, job);

	free(dump->resources.all);
	free(dump);
}

static void look_for_fix(struct qp_dumps *dumps)
{
	const struct scope *scope = dumps->source->scope;
	struct stat about;
	ino_t core =
		stat(path_of("%s/module/ib_core", scope->sysfs).text, &about) ? 1 : about.st_ino;

	if (core != dumps->core)
		dumps->core_has_fix = kernel_has_symbol(scope->procfs, FUNCTION_OF_FIX, now_ns());
	dumps->core = core;
}

/* It logs a line for each queue pair whose GID has gone, and the query succeeds all the same. */
static bool logs_queries(const char *sysfs, const char *device)
{
	return !strcmp(sysfs_driver_of(sysfs, device).text, "bnxt_en");
}

static void add_device(const char *name, void *arg)
{
	struct qp_dumps *dumps = arg;
	struct dumped_device *device;

	if (strlen(name) >= sizeof(device->name))
		return;
	HASH_FIND_STR(dumps->devices, name, device);
	if (!device) {
		device = must(calloc(1, sizeof(*device)));
		text_copy(device->name, sizeof(device->name), name);
		device->logs_queries = logs_queries(dumps->source->scope->sysfs, name);
		HASH_ADD_STR(dumps->devices, name, device);
	}
	device->is_listed = true;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget_unlisted(struct qp_dumps *dumps)
{
	struct dumped_device *device, *next;

	HASH_ITER(hh, dumps->devices, device, next) {
		if (device->is_listed) {
			device->is_listed = false;
			continue;
		}
		HASH_DEL(dumps->devices, device);
		if (device->running)
			job_release(&device->running->job);
		free(device->resources.all);
		free(device);
	}
}

static void find_devices(struct qp_dumps *dumps)
{
	sysfs_list_devices(dumps->source->scope, add_device, dumps);
	forget_unlisted(dumps);
}

static void store_result(struct qp_dumps *dumps, struct dumped_device *device, struct dump *dump)
{
	/* One slow dump may only mean that the host was busy. */
	uint64_t rest_ns = REST_FACTOR * MIN(dump->took_ns, device->took_ns);

	device->has_failed = dump->err;
	device->backoff_ns = dump->err ? MIN(2 * device->backoff_ns + EVERY_NS, MAX_BACKOFF_NS) : 0;
	device->due_ns = dump->job.start_ns + dump->took_ns +
			 MAX(MAX(EVERY_NS, device->backoff_ns), MIN(rest_ns, MAX_BACKOFF_NS));
	device->took_ns = dump->took_ns;
	if (dump->err)
		return;
	memmove(device->good_ns + 1, device->good_ns,
		sizeof(device->good_ns) - sizeof(*device->good_ns));
	device->good_ns[0] = dump->job.start_ns;
	free(device->resources.all);
	device->resources = dump->resources;
	dump->resources.all = NULL;
	dumps->nr_good++;
}

static void collect(struct qp_dumps *dumps, struct dumped_device *device, uint64_t wait_ns)
{
	uint64_t *lost = &dumps->source->status->lost[LOSS_read_failed];
	struct dump *dump = device->running;

	if (!dump)
		return;
	if (!job_wait(&dump->job, dump->job.start_ns + wait_ns)) {
		bool hangs = now_ns() > dump->job.start_ns + HANG_NS;

		*lost += hangs && !device->hangs;
		device->hangs = hangs;
		return;
	}
	dumps->err = dump->err == -ENODEV ? 0 : dump->err;
	*lost += dumps->err != 0;
	store_result(dumps, device, dump);
	job_release(&dump->job);
	device->running = NULL;
	device->hangs = false;
}

static void start_dump(struct dumped_device *device)
{
	device->running = must(malloc(sizeof(*device->running)));
	*device->running = (struct dump){ .job = { run_dump, free_dump } };
	text_copy(device->running->device, sizeof(device->running->device), device->name);
	job_start(&device->running->job);
}

static bool is_repeated(const struct qp_dumps *dumps, const struct dumped_device *device)
{
	return dumps->core_has_fix && !device->logs_queries;
}

static void explain(const struct qp_dumps *dumps)
{
	struct source_status *status = dumps->source->status;
	const char *harm = dumps->core_has_fix ? NULL : HARM_TO_KERNEL;

	for_each_item(device, dumps->devices)
		harm = !harm && device->logs_queries ? HARM_TO_LOG : harm;
	if (!harm || !dumps->devices || strstr(status->reason, harm))
		return;
	text_append(status->reason, sizeof(status->reason),
		    "%sthe states of queue pairs are unknown, since %s",
		    *status->reason ? "; and " : "", harm);
	if (!*status->hint && !dumps->core_has_fix)
		text_copy(status->hint, sizeof(status->hint), HINT_FOR_KERNEL);
}

void qp_dumps_update(struct qp_dumps *dumps)
{
	find_devices(dumps);
	look_for_fix(dumps);
	for_each_item(device, dumps->devices) {
		collect(dumps, device, 0);
		if (is_repeated(dumps, device) && !device->running && now_ns() >= device->due_ns)
			start_dump(device);
	}
	for_each_item(device, dumps->devices)
		collect(dumps, device, WAIT_NS);
	explain(dumps);
}

/*
 * Without the fix the risk is that a device goes meanwhile. We take it once, when the tool starts.
 * A source that starts later does so because somebody is loading drivers, which is the worst time.
 */
void qp_dumps_open(struct qp_dumps *dumps, const struct source *source)
{
	*dumps = (struct qp_dumps){ .source = source };
	find_devices(dumps);
	if (source->starts_late) {
		look_for_fix(dumps);
		if (!dumps->core_has_fix)
			return;
	}
	for_each_item(device, dumps->devices)
		start_dump(device);
	for_each_item(device, dumps->devices)
		collect(dumps, device, FIRST_WAIT_NS);
}

void qp_dumps_close(struct qp_dumps *dumps)
{
	forget_unlisted(dumps);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

int qp_dump_once(const struct source *source)
{
	struct qp_dumps dumps;

	qp_dumps_open(&dumps, source);
	qp_dumps_close(&dumps);
	return dumps.err;
}

bool dumped_device_is_current(const struct qp_dumps *dumps, const struct dumped_device *device)
{
	if (!is_repeated(dumps, device))
		return device->good_ns[0] && now_ns() < device->good_ns[0] + CURRENT_NS;
	return device->good_ns[0] && !device->has_failed && !device->hangs;
}

static uint64_t oldest_good_ns(const struct dumped_device *device)
{
	int back = DUMPS_TO_MISS - 1;

	while (back && !device->good_ns[back])
		back--;
	return device->good_ns[back];
}

uint64_t qp_dumps_current_since(const struct qp_dumps *dumps)
{
	uint64_t since_ns = now_ns() - CURRENT_NS;

	for_each_item(device, dumps->devices)
		if (dumped_device_is_current(dumps, device))
			since_ns = MIN(since_ns, oldest_good_ns(device));
	return since_ns;
}

uint64_t qp_dumps_complete_since(const struct qp_dumps *dumps)
{
	uint64_t since_ns = dumps->devices ? UINT64_MAX : 0;

	for_each_item(device, dumps->devices)
		since_ns = MIN(since_ns, device->good_ns[DUMPS_TO_MISS - 1]);
	return since_ns;
}
