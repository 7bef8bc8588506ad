// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A load from start to finish: setting up, starting the workers, and the verdict. */
#include "tools/load/load.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/args.h"
#include "tools/load/pattern.h"

#define PROGRESS_NS (250 * NS_PER_MS)
#define ERASE_LINE "\r\033[K"

int load_open_fabric(const struct load_options *options, struct fabric **fabric)
{
	int err = options->verbs ? fabric_verbs_open(fabric) : fabric_soft_open(fabric);

	if (err == -ENODEV)
		complain("no RDMA device; add one ('rdma link add rxe0 type rxe netdev eth0'), or "
			 "use --fabric soft, with no address");
	else if (err)
		complain("cannot open the fabric: %s; check access to /dev/infiniband",
			 strerror(-err));
	else if (options->verbs && options->mode == MODE_SOFT)
		usage_error("--fabric verbs needs an address; add --listen, --connect or --nfs");
	return err;
}

static unsigned int count_workers(const struct load_options *options)
{
	cpu_set_t cpus;
	long cores = sched_getaffinity(0, sizeof(cpus), &cpus) ? sysconf(_SC_NPROCESSORS_ONLN)
							       : CPU_COUNT(&cpus);

	return MIN(options->conns, (uint64_t)MAX(cores, 1));
}

static void show_progress(const struct load *load, const struct worker *workers)
{
	double elapsed = (double)(now_ns() - load->started_ns), requests = 0, bytes = 0;

	for (unsigned int i = 0; i < load->nr_workers; i++) {
		requests += (double)atomic_load(&workers[i].shown_requests);
		bytes += (double)atomic_load(&workers[i].shown_bytes);
	}
	/* The cursor is left at the margin, where a tracer's line overwrites ours. */
	fprintf(stderr, ERASE_LINE "%s: %s requests, %s/s, %s/s\r", human_duration(elapsed).text,
		human_count(requests).text, human_count(requests * NS_PER_S / elapsed).text,
		human_bytes(bytes * NS_PER_S / elapsed).text);
}

static void await_worker(const struct load *load, const struct worker *workers, pthread_t thread)
{
	if (!isatty(STDERR_FILENO)) {
		pthread_join(thread, NULL);
		return;
	}
	for (;;) {
		uint64_t until = clock_ns(CLOCK_REALTIME) + PROGRESS_NS;
		struct timespec deadline = { until / NS_PER_S, until % NS_PER_S };

		if (pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT)
			break;
		show_progress(load, workers);
	}
	fputs(ERASE_LINE, stderr);
}

/* Closes every worker, whether or not it ran. */
static int run_workers(struct load *load, struct worker *workers)
{
	unsigned int started = 0;
	int err = 0;

	for (unsigned int i = 0; !err && i < load->nr_workers; i++)
		err = worker_prepare(&workers[i]);
	load->started_ns = now_ns();
	while (!err && started < load->nr_workers) {
		err = -pthread_create(&workers[started].thread, NULL, worker_run,
				      &workers[started]);
		started += !err;
	}
	if (err) {
		atomic_store(&load->connect_error, err);
		complain("cannot start: %s; lower --conns, --depth or --size", strerror(-err));
	}
	for (unsigned int i = 0; i < load->nr_workers; i++) {
		if (i < started)
			await_worker(load, workers, workers[i].thread);
		else
			worker_close(&workers[i]);
	}
	return err;
}

static const char *connect_hint(const struct load_options *options, int err)
{
	if (err == -ECONNREFUSED && options->mode == MODE_NFS)
		return "make the server listen: echo 'rdma 20049' >/proc/fs/nfsd/portlist";
	if (err == -ECONNREFUSED)
		return "start 'rdmascope-load --listen' on that address first";
	if (err == -ENOMEM)
		return "raise 'ulimit -l', or lower --conns, --depth or --size";
	return "check that an RDMA device has a route to that address ('rdma link', 'ip route')";
}

static const char *describe_status(int status)
{
	if (status == -EILSEQ)
		return "a payload that differs from what was sent";
	if (status == -ECANCELED)
		return "no reply; check that the server still runs";
	return strerror(-status);
}

static int report(const struct load *load, const struct worker *workers)
{
	int err = atomic_load(&load->connect_error);
	uint64_t ended_ns = load->started_ns + 1;
	struct results sum = {};

	for (unsigned int i = 0; i < load->nr_workers; i++) {
		results_merge(&sum, &workers[i].results);
		ended_ns = MAX(ended_ns, workers[i].ended_ns);
		if (!err && workers[i].connecting)
			err = -ETIMEDOUT;
	}
	if (err) {
		complain("cannot connect to %s: %s; %s", load->peer, strerror(-err),
			 connect_hint(load->options, err));
		return err;
	}
	results_print(&sum, load->options, ended_ns - load->started_ns);
	fflush(stdout);
	if (!sum.surprises)
		return 0;
	complain("%" PRIu64 " of %" PRIu64
		 " requests did not end as expected; the first, due to %s, got: %s",
		 sum.surprises, sum.requests, sum.surprise_expected ? "fail" : "succeed",
		 describe_status(sum.surprise_status));
	return -EIO;
}

/* The fabrics come first, so that a missing device is found before anything is set up. */
static int set_up(struct load *load, struct worker *workers)
{
	const struct load_options *options = load->options;
	int err = 0;

	for (unsigned int i = 0; i < load->nr_workers; i++) {
		workers[i] = (struct worker){ .load = load, .index = i };
		if (!err)
			err = load_open_fabric(options, &workers[i].fabric);
	}
	if (!err && options->mode != MODE_SOFT)
		err = load_address_resolve(&options->address, &load->target.address);
	if (!err)
		err = load_workload(options)->set_up(&load->target);
	for (unsigned int i = 0; err && i < load->nr_workers; i++)
		worker_close(&workers[i]);
	return err;
}

static int run(struct load *load, struct worker *workers)
{
	const struct workload *workload = load_workload(load->options);
	int err = set_up(load, workers);

	if (err)
		return err;
	err = run_workers(load, workers);
	if (!err)
		err = report(load, workers);
	if (workload->tear_down && workload->tear_down(&load->target))
		err = -EIO;
	return err;
}

void load_describe(struct load *load, char *pattern)
{
	const struct load_options *options = load->options;
	const struct load_address *address = &options->address;

	load->target = (struct workload_target){
		.host = address->text ? address->host : NULL,
		.export = address->export,
		.op = options->op,
		.size = options->size,
		.pattern = pattern,
		.extent = pattern_extent(options->size),
	};
	load->service = pattern_service(pattern, load->target.extent);
	stream_adopt_workload(load);
	text_copy(load->peer, sizeof(load->peer),
		  address->export ? address->host
		  : address->text ? address->text
				  : "soft");
	text_format(load->server_name, sizeof(load->server_name), "%s/%s", options->name,
		    load->peer);
}

int load_run(const struct load_options *options, const atomic_bool *interrupted)
{
	struct load load = { options, interrupted, .nr_workers = count_workers(options) };
	struct worker *workers =
		aligned_alloc(_Alignof(struct worker), load.nr_workers * sizeof(*workers));
	char *pattern = pattern_create(pattern_extent(options->size));
	int err = -ENOMEM;

	if (workers && pattern) {
		load_describe(&load, pattern);
		err = run(&load, workers);
	} else {
		complain("out of memory; lower --size");
	}
	free(pattern);
	free(workers);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
