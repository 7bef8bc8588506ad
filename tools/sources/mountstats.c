// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `mountstats` source: what anybody can learn of the NFS/RDMA client, where BPF is not to be
 * had. */
#include "tools/model/memory.h"
#include "tools/model/targets.h"
#include "tools/sources/nfs_mounts.h"
#include "tools/sources/source.h"

/* The file is long on a host with many mounts, so it is read seldom while none uses RDMA. */
#define IDLE_READ_NS (3 * NS_PER_S)

struct state {
	struct nfs_mounts latest;
	uint64_t read_ns;
	bool has_rdma;
};

static bool mountstats_start(struct source *source)
{
	struct nfs_mounts mounts;
	int err = nfs_mounts_read(&mounts, source->scope->procfs);

	nfs_mounts_free(&mounts);
	source->state = must(calloc(1, sizeof(struct state)));
	return !err || source_fail(source->status, SOURCE_ABSENT, NULL,
				   "cannot read %s/self/mountstats: %s", source->scope->procfs,
				   strerror(-err));
}

static void mountstats_stop(struct source *source)
{
	struct state *state = source->state;

	nfs_mounts_free(&state->latest);
	free(state);
}

/* The kernel shares a transport among the mounts of one server, port and version. */
static bool is_same_transport(const struct nfs_transport *a, const struct nfs_transport *b)
{
	return a->is_rdma && a->index == b->index && a->port == b->port &&
	       !strcmp(a->version, b->version) && !strcmp(a->server, b->server);
}

static const struct nfs_transport *first_line(const struct nfs_mounts *mounts,
					      const struct nfs_transport *line)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (is_same_transport(&mounts->transports[i], line))
			return &mounts->transports[i];
	return NULL;
}

static struct row *row_of(struct source *source, const struct nfs_transport *line)
{
	char port[16] = "", name[160];

	if (line->port && line->port != NFS_RDMA_PORT)
		text_format(port, sizeof(port), ":%u", line->port);
	text_format(name, sizeof(name), "%s%s%s%s#%u", line->server, port,
		    *line->version ? "/v" : "", line->version, line->index);
	return snapshot_row(source->snapshot, source->status, RDMASCOPE_CLIENT, name);
}

static uint64_t gain(const struct nfs_transport *line, const struct nfs_transport *before,
		     int index)
{
	uint64_t now = line->numbers[index], then = before ? before->numbers[index] : 0;

	return now > then ? now - then : 0;
}

static void count_line(struct row *row, const struct nfs_transport *line,
		       const struct nfs_transport *before)
{
	size_t known = line->nr_numbers;
	struct counters gains = {};
	uint64_t connects;

	/* If the figures fell, it was mounted anew. */
	if (before && line->numbers[XPRT_SENDS] < before->numbers[XPRT_SENDS])
		before = NULL;
	connects = gain(line, before, XPRT_CONNECTS);
	gains.reconnects = connects - (connects && connects == line->numbers[XPRT_CONNECTS]);
	gains.posts[0] = gain(line, before, XPRT_SENDS);
	gains.bare_requests = gain(line, before, XPRT_RECEIVES);
	gains.completed[RDMASCOPE_OPCODE_recv] = gains.bare_requests;
	gains.marshal_failures = gain(line, before, XPRT_FAILED_MARSHALS);
	counters_add(&row->totals, &gains);
	row->knows = (known > XPRT_CONNECTS ? KNOWS(reconnects) : 0) |
		     (known > XPRT_SENDS ? KNOWS(posts) : 0) |
		     (known > XPRT_RECEIVES ? KNOWS(requests) | KNOWS(completions) : 0) |
		     (known > XPRT_FAILED_MARSHALS ? KNOWS(marshal_failures) : 0);
	text_sanitize(row->peer, sizeof(row->peer), line->server, sizeof(line->server));
	row_add_member(row, &(struct gauges){}, 0);
}

/* Returns true if any mount uses RDMA. */
static bool count_mounts(struct source *source, const struct nfs_mounts *mounts,
			 const struct nfs_mounts *before)
{
	struct targets targets = {};
	bool any = false;

	for (size_t i = 0; i < mounts->count; i++) {
		const struct nfs_transport *line = &mounts->transports[i];
		struct row *row = line->is_rdma ? row_of(source, line) : NULL;

		source->status->lost[LOSS_row_limit] += line->is_rdma && !row;
		if (!row)
			continue;
		if (!row->members)
			count_line(row, line, first_line(before, line));
		targets_add(&targets, row, line->mount_point, false);
		any = true;
	}
	targets_apply(&targets);
	return any;
}

static void mountstats_refresh(struct source *source)
{
	struct source_status *status = source->status;
	uint64_t now = source->snapshot->time_ns;
	struct state *state = source->state;
	struct nfs_mounts mounts;

	if (state->read_ns && !state->has_rdma && now < state->read_ns + IDLE_READ_NS)
		return;
	if (nfs_mounts_read(&mounts, source->scope->procfs))
		return;
	state->has_rdma = count_mounts(source, &mounts, &state->latest);
	nfs_mounts_point_out_tcp(&mounts, status, source->scope->sysfs);
	nfs_mounts_free(&state->latest);
	state->latest = mounts;
	state->read_ns = now;
	text_copy(status->reason, sizeof(status->reason),
		  state->has_rdma ? "no bytes, latency, stalls, errors or ports without xprtrdma"
				  : "");
}

const struct source_type mountstats_source = {
	.name = "mountstats",
	.subject = "NFS/RDMA mounts, from procfs",
	.has_older_totals = true,
	.stands_in_for = &xprtrdma_source,
	.start = mountstats_start,
	.refresh = mountstats_refresh,
	.stop = mountstats_stop,
};
