// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One connection's requests: choosing them, planting their faults, and judging how they end. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/base/text.h"
#include "tools/load/buffer.h"
#include "tools/load/load.h"
#include "tools/load/pattern.h"

struct request {
	struct workload_io io;
	struct stream *stream;
	char *memory;
	enum fault_id fault;
	enum fabric_fault planted;
	TAILQ_ENTRY(request) link;
	struct buffer buffer;
};

struct stream {
	struct worker *worker;
	struct rpc_client *client;
	char *pool;
	uint64_t unissued;
	uint64_t last_number;
	unsigned int submitted;
	bool was_up;
	bool breaking; /* a request that will cost the connection has been submitted */
	bool is_paced;
	STAILQ_ENTRY(stream) paced_link;
	TAILQ_HEAD(, request) idle, deferred;
	struct request requests[];
};

static struct request *request_of(struct rpc_call *call)
{
	return container_of(call, struct request, io.call);
}

static int decode_and_verify(struct rpc_call *call, struct xdr_stream *results)
{
	const struct request *request = request_of(call);
	const struct load *load = request->stream->worker->load;
	int err = load_workload(load->options)->procedures[LOAD_READ].decode(call, results);

	if (err)
		return err;
	if (call->moved != load->target.size)
		return -ENODATA;
	return buffer_holds(&request->buffer, load->target.pattern + request->io.offset) ? 0
											 : -EILSEQ;
}

void stream_adopt_workload(struct load *load)
{
	memcpy(load->procedures, load_workload(load->options)->procedures,
	       sizeof(load->procedures));
	load->procedures[LOAD_READ].decode = decode_and_verify;
}

static bool reconnects(const struct request *request)
{
	return request->fault != NR_FAULTS && fault_kinds[request->fault].reconnects;
}

/*
 * Two faults that each break the connection would share one reconnect. And a stall on the only
 * credit of a new connection would hold up the others, so if there are any they go first.
 */
static bool must_wait(const struct stream *stream, const struct request *request, bool more_to_come)
{
	if (request->fault == FAULT_STALL)
		return rpc_client_credits(stream->client) <= 1 &&
		       (stream->submitted || more_to_come);
	return stream->breaking && reconnects(request);
}

static void submit(struct stream *stream, struct request *request)
{
	stream->submitted++;
	stream->breaking |= reconnects(request);
	request->io.call.nents = request->buffer.nents;
	rpc_client_submit(stream->client, &request->io.call);
}

static void submit_deferred(struct stream *stream)
{
	for (struct request *request = TAILQ_FIRST(&stream->deferred), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		if (!must_wait(stream, request, false)) {
			TAILQ_REMOVE(&stream->deferred, request, link);
			submit(stream, request);
		}
	}
}

static void plant(struct request *request, enum fault_id fault)
{
	request->stream->worker->results.struck[fault]++;
	request->fault = fault;
	request->planted = fault_kinds[fault].in_fabric;
	request->io.call.force_chunk = fault_kinds[fault].forces_chunk;
	if (fault == FAULT_P2P)
		request->buffer.sg[0].p2p = true;
	else if (fault == FAULT_UNALIGNED)
		buffer_lay_out_unaligned(&request->buffer, request->memory,
					 request->io.target->size);
	else if (fault == FAULT_STALL)
		request->io.hold_ms = FAULT_STALL_MS;
}

static void clear_fault(struct request *request)
{
	request->fault = NR_FAULTS;
	request->planted = FABRIC_FAULT_NONE;
	request->io.call.force_chunk = false;
	request->io.hold_ms = 0;
	buffer_lay_out(&request->buffer, request->memory, request->io.target->size);
}

/* Only faults need one numbering across threads. Without them a number just tells odd from even. */
static void prepare(struct stream *stream, struct request *request)
{
	struct load *load = stream->worker->load;
	const struct load_options *options = load->options;
	uint64_t number = ++stream->last_number;
	enum load_op op = options->op;

	if (options->faults.nr_rules) {
		enum fault_id fault;

		number = atomic_fetch_add_explicit(&load->last_number, 1, memory_order_relaxed) + 1;
		fault = fault_schedule_strike(&options->faults, number);
		if (fault != NR_FAULTS)
			plant(request, fault);
	}
	if (op == LOAD_MIX)
		op = number % 2 ? LOAD_READ : LOAD_WRITE;
	request->io.call.procedure = &load->procedures[op];
	request->io.offset = (request->io.offset + PATTERN_STEP) % (PATTERN_OFFSETS * PATTERN_STEP);
	if (op == LOAD_WRITE)
		buffer_fill(&request->buffer, load->target.pattern + request->io.offset);
	else if (op == LOAD_READ)
		buffer_spoil(&request->buffer, load->target.pattern + request->io.offset);
}

static void issue(struct stream *stream)
{
	struct request *request = TAILQ_FIRST(&stream->idle);

	TAILQ_REMOVE(&stream->idle, request, link);
	stream->unissued--;
	stream->worker->unissued--;
	stream->worker->in_flight++;
	prepare(stream, request);
	if (must_wait(stream, request, true))
		TAILQ_INSERT_TAIL(&stream->deferred, request, link);
	else
		submit(stream, request);
}

static bool can_issue(const struct stream *stream)
{
	return stream->unissued && !TAILQ_EMPTY(&stream->idle) && !stream->worker->stopping;
}

static void refill(struct stream *stream)
{
	if (!stream->worker->load->options->rate) {
		while (can_issue(stream))
			issue(stream);
	} else if (!stream->is_paced && can_issue(stream)) {
		stream->is_paced = true;
		STAILQ_INSERT_TAIL(&stream->worker->paced, stream, paced_link);
	}
	submit_deferred(stream);
}

void stream_issue_paced(struct worker *worker)
{
	struct stream *stream = STAILQ_FIRST(&worker->paced);

	STAILQ_REMOVE_HEAD(&worker->paced, paced_link);
	stream->is_paced = false;
	issue(stream);
	refill(stream);
}

static void judge(struct results *results, const struct request *request)
{
	const struct rpc_call *call = &request->io.call;
	int expected = request->fault == NR_FAULTS ? 0 : fault_kinds[request->fault].status;

	results->requests++;
	results->failed += call->status != 0;
	results->bytes += call->moved;
	results_latency(results, call->ended_ns - call->started_ns);
	if (call->status != expected && !results->surprises++) {
		results->surprise_status = call->status;
		results->surprise_expected = expected;
	}
}

static void request_done(struct rpc_call *call)
{
	struct request *request = request_of(call);
	struct stream *stream = request->stream;

	judge(&stream->worker->results, request);
	stream->worker->in_flight--;
	stream->submitted--;
	if (reconnects(request))
		stream->breaking = false;
	if (request->fault != NR_FAULTS)
		clear_fault(request);
	TAILQ_INSERT_HEAD(&stream->idle, request, link);
	refill(stream);
}

static void stream_connected(void *owner, int err)
{
	struct stream *stream = owner;
	struct worker *worker = stream->worker;

	if (stream->was_up) {
		worker->results.reconnects += !err;
	} else if (err) {
		atomic_store(&worker->load->connect_error, err);
	} else {
		stream->was_up = true;
		worker->connecting--;
		refill(stream);
	}
}

static void init_requests(struct stream *stream, const struct load *load)
{
	TAILQ_INIT(&stream->idle);
	TAILQ_INIT(&stream->deferred);
	for (size_t i = 0; i < load->options->depth; i++) {
		struct request *request = &stream->requests[i];

		request->stream = stream;
		request->memory = stream->pool + i * buffer_stride(load->target.size);
		request->io.target = &load->target;
		request->io.offset = i % PATTERN_OFFSETS * PATTERN_STEP;
		request->io.call.payload = request->buffer.sg;
		request->io.call.tag = &request->planted;
		request->io.call.done = request_done;
		clear_fault(request);
		TAILQ_INSERT_TAIL(&stream->idle, request, link);
	}
}

static int create_client(struct stream *stream, unsigned int index, size_t pool_size)
{
	const struct load *load = stream->worker->load;
	struct rpc_client_config config = {
		.address = load->target.address,
		.program = &load->target.program,
		.depth = load->options->depth,
		.pool = stream->pool,
		.pool_size = pool_size,
		.connected = stream_connected,
		.owner = stream,
	};
	struct rdmascope_identity *identity = &config.identity;

	text_format(identity->name, sizeof(identity->name), "%s/%s#%u", load->options->name,
		    load->peer, index);
	text_copy(identity->peer, sizeof(identity->peer), load->peer);
	if (load->target.export)
		text_copy(identity->target, sizeof(identity->target), load->target.export);
	return rpc_client_create(&stream->worker->loop, &config, &stream->client);
}

/* With no --count, more than will ever be issued, but few enough to be added up. */
static uint64_t share_of_count(const struct load_options *options, unsigned int index)
{
	uint64_t count = options->count ? options->count : INT64_MAX;

	return count / options->conns + (index < count % options->conns);
}

int stream_create(struct worker *worker, unsigned int index, struct stream **result)
{
	const struct load_options *options = worker->load->options;
	size_t pool_size = roundup(options->depth * buffer_stride(options->size), BUFFER_ALIGNMENT);
	struct stream *stream =
		calloc(1, sizeof(*stream) + options->depth * sizeof(struct request));
	int err;

	if (!stream)
		return -ENOMEM;
	stream->worker = worker;
	stream->pool = aligned_alloc(BUFFER_ALIGNMENT, pool_size);
	err = stream->pool ? create_client(stream, index, pool_size) : -ENOMEM;
	if (err) {
		free(stream->pool);
		free(stream);
		return err;
	}
	init_requests(stream, worker->load);
	stream->last_number = index; /* so that odd shares do not all have a read too many */
	stream->unissued = share_of_count(options, index);
	worker->unissued += stream->unissued;
	worker->connecting++;
	*result = stream;
	return 0;
}

void stream_destroy(struct stream *stream)
{
	stream->unissued = 0;
	TAILQ_INIT(&stream->deferred);
	rpc_client_destroy(stream->client);
	free(stream->pool);
	free(stream);
}
