/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A load is a number of streams, each a client and its requests, shared out among worker threads.
 * A worker has its own fabric, loop and results, and on the soft fabric its own server.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "datapath/rpc/loop.h"
#include "datapath/rpc/server.h"
#include "tools/load/results.h"

/* Constant while workers run, but for the atomics. */
struct load {
	const struct load_options *options;
	const atomic_bool *interrupted;
	struct workload_target target;
	struct rpc_procedure procedures[LOAD_MIX]; /* the workload's, with reads verified */
	struct rpc_service service;
	char peer[56];
	char server_name[128];
	unsigned int nr_workers;
	uint64_t started_ns;

	atomic_int connect_error; /* of a stream's first attempt, which ends the load */
	_Alignas(64) atomic_uint_fast64_t last_number; /* kept only if faults need it */
};

struct worker {
	_Alignas(64) struct load *load;
	unsigned int index;
	pthread_t thread;
	struct fabric *fabric;
	struct fault_layer fault_layer;
	struct rpc_server *server;

	struct stream **streams;
	unsigned int nr_streams;
	unsigned int connecting;     /* streams whose first attempt has not ended */
	STAILQ_HEAD(, stream) paced; /* streams that wait only for the rate limit */
	uint64_t unissued;
	uint64_t in_flight;
	bool stopping;

	atomic_uint_fast64_t shown_requests, shown_bytes; /* for the progress line */
	uint64_t ended_ns;
	struct results results;
	struct rpc_loop loop;
};

/* Each returns the program's exit code. */
int load_run(const struct load_options *options, const atomic_bool *interrupted);
int load_serve(const struct load_options *options, const atomic_bool *interrupted);

/* Derives the target, the service and the names from load->options. */
void load_describe(struct load *load, char *pattern);

/* Complains if it fails. */
int load_open_fabric(const struct load_options *options, struct fabric **fabric);

/* Creates the streams, and the server if it is ours. worker_close() follows even a failure. */
int worker_prepare(struct worker *worker);
void *worker_run(void *arg);
void worker_close(struct worker *worker);

/* Fills in load->procedures. */
void stream_adopt_workload(struct load *load);

int stream_create(struct worker *worker, unsigned int index, struct stream **result);
void stream_destroy(struct stream *stream);

/* Issues one request, on the stream that has waited longest in worker->paced. */
void stream_issue_paced(struct worker *worker);
