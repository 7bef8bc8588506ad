// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One thread of a load: its pace, and when it is over. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/load/load.h"

/* How long requests are awaited while none ends. */
#define PATIENCE_NS (60 * NS_PER_S)
#define PATIENCE_WHEN_DUE_NS (5 * NS_PER_S)
#define PATIENCE_WHEN_INTERRUPTED_NS (2 * NS_PER_S)

/* A load that has fallen further behind its rate does not make up for the rest. */
#define MAX_BACKLOG_NS 1e9

/* In nanoseconds since the start. The workers' schedules interleave. */
struct pace {
	double next;
	double interval;
};

struct progress {
	uint64_t requests;
	uint64_t at;
};

int worker_prepare(struct worker *worker)
{
	const struct load *load = worker->load;
	const struct load_options *options = load->options;
	const struct rpc_server_config server = {
		.name = load->server_name,
		.service = &load->service,
		.credits = options->depth,
	};
	int err = 0;

	if (options->faults.nr_rules)
		fault_layer_insert(&worker->fault_layer, worker->fabric);
	rpc_loop_init(&worker->loop, worker->fabric);
	STAILQ_INIT(&worker->paced);
	worker->streams =
		calloc(howmany(options->conns, load->nr_workers), sizeof(struct stream *));
	if (!worker->streams)
		return -ENOMEM;
	if (options->mode == MODE_SOFT)
		err = rpc_server_create(&worker->loop, &server, &worker->server);
	for (unsigned int i = worker->index; !err && i < options->conns; i += load->nr_workers) {
		err = stream_create(worker, i, &worker->streams[worker->nr_streams]);
		worker->nr_streams += !err;
	}
	return err;
}

void worker_close(struct worker *worker)
{
	while (worker->nr_streams)
		stream_destroy(worker->streams[--worker->nr_streams]);
	free(worker->streams);
	if (worker->server)
		rpc_server_destroy(worker->server);
	if (worker->fabric)
		fabric_call(worker->fabric, close);
}

static struct pace pace_of(const struct worker *worker)
{
	const struct load_options *options = worker->load->options;
	double gap = options->rate ? NS_PER_S / (double)options->rate : 0;

	return (struct pace){
		.next = gap * worker->index,
		.interval = gap * (double)options->conns / worker->nr_streams,
	};
}

/* Issues the requests that are due, and returns when the next one is. */
static uint64_t keep_pace(struct worker *worker, struct pace *pace)
{
	const struct load *load = worker->load;
	double elapsed = (double)(worker->loop.now - load->started_ns);

	while (!STAILQ_EMPTY(&worker->paced) && !worker->stopping) {
		if (pace->next > elapsed)
			return load->started_ns + (uint64_t)pace->next + 1;
		stream_issue_paced(worker);
		pace->next = MAX(pace->next + pace->interval, elapsed - MAX_BACKLOG_NS);
	}
	return UINT64_MAX;
}

static uint64_t patience(const struct worker *worker)
{
	const struct load *load = worker->load;
	uint64_t stall = fault_schedule_has(&load->options->faults, FAULT_STALL) * FAULT_STALL_MS *
			 NS_PER_MS;

	if (atomic_load(load->interrupted))
		return stall + PATIENCE_WHEN_INTERRUPTED_NS;
	if (worker->stopping)
		return stall + PATIENCE_WHEN_DUE_NS;
	return load->options->count ? PATIENCE_NS : UINT64_MAX;
}

static bool is_over(struct worker *worker, struct progress *progress)
{
	bool waiting = worker->in_flight || worker->connecting;

	if (atomic_load_explicit(&worker->load->connect_error, memory_order_relaxed))
		return true;
	if (!waiting && (worker->stopping || !worker->unissued))
		return true;
	if (waiting && progress->requests == worker->results.requests)
		return worker->loop.now - progress->at > patience(worker);
	*progress = (struct progress){ worker->results.requests, worker->loop.now };
	atomic_store_explicit(&worker->shown_requests, worker->results.requests,
			      memory_order_relaxed);
	atomic_store_explicit(&worker->shown_bytes, worker->results.bytes, memory_order_relaxed);
	return false;
}

void *worker_run(void *arg)
{
	struct worker *worker = arg;
	const struct load *load = worker->load;
	uint64_t duration = load->options->duration_ns;
	uint64_t end = duration ? load->started_ns + duration : UINT64_MAX;
	struct progress progress = { .at = load->started_ns };
	struct pace pace = pace_of(worker);

	for (;;) {
		bool busy = rpc_loop_turn(&worker->loop);
		uint64_t wake_at;

		if (worker->loop.now >= end ||
		    atomic_load_explicit(load->interrupted, memory_order_relaxed))
			worker->stopping = true;
		if (is_over(worker, &progress))
			break;
		wake_at = keep_pace(worker, &pace);
		if (!busy)
			rpc_loop_wait(&worker->loop,
				      worker->stopping ? UINT64_MAX : MIN(wake_at, end));
	}
	worker->ended_ns = worker->loop.now;
	/* Here, not in the main thread: nobody would tick our connections while it waits for
	 * others. */
	worker_close(worker);
	return NULL;
}
