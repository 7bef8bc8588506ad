// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `mountstats` source: what anybody can learn of the NFS/RDMA client without BPF. */
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/model/input/sampler.h"
#include "tools/sources/mount_points.h"
#include "tools/sources/nfs/clients.h"
#include "tools/sources/source.h"

/* The file is long on a host with many mounts, so it is read seldom while none uses RDMA. */
#define IDLE_READ_NS (3 * NS_PER_S)
#define SEARCH_NS (5 * NS_PER_S)

struct state {
	struct nfs_clients clients;
	uint64_t read_ns;
	struct mount_point *foreign; /* at the last search, which found the processes to ask */
	uint64_t next_search_ns;
};

static bool mountstats_is_displaced(const struct source *source)
{
	return source_is_up(source->sampler, SOURCE_INDEX_xprtrdma);
}

static int add_mounts_of(struct nfs_mounts *mounts, const struct source *source, pid_t pid)
{
	return nfs_mounts_add(mounts, process_file(source->scope->procfs, pid, "mountstats").text,
			      pid);
}

static bool mountstats_start(struct source *source)
{
	struct nfs_mounts mounts = {};
	int err;

	source->state = must(calloc(1, sizeof(struct state)));
	if (mountstats_is_displaced(source))
		return source_fail(source->status, SOURCE_ABSENT, NULL,
				   "not needed while xprtrdma works");
	err = add_mounts_of(&mounts, source, 0);
	nfs_mounts_free(&mounts);
	return !err || source_fail(source->status, SOURCE_ABSENT, NULL,
				   "cannot read %s/self/mountstats: %s", source->scope->procfs,
				   strerror(-err));
}

static void mountstats_stop(struct source *source)
{
	struct state *state = source->state;

	nfs_clients_clear(&state->clients);
	mount_points_free(state->foreign);
	free(state);
}

/* Returns how often it has reconnected. */
static uint64_t count_line(struct sampled_conn *conn, const struct rpc_watch *watch,
			   const struct nfs_transport *line)
{
	uint64_t connects = rpc_watch_gain(watch, line, XPRT_CONNECTS);
	size_t known = line->nr_numbers;
	struct counters gains = {};

	gains.reconnects = connects - (connects && connects == line->numbers[XPRT_CONNECTS]);
	gains.posts[0] = rpc_watch_gain(watch, line, XPRT_SENDS);
	gains.bare_requests = rpc_watch_gain(watch, line, XPRT_RECEIVES);
	gains.completed[RDMASCOPE_OPCODE_recv] = gains.bare_requests;
	gains.marshal_failures = rpc_watch_gain(watch, line, XPRT_FAILED_MARSHALS);
	counters_add(&conn->sample.gains, &gains);
	conn->sample.info.caps = (known > XPRT_CONNECTS ? CAP(reconnects) : 0) |
				 (known > XPRT_SENDS ? CAP(posts) : 0) |
				 (known > XPRT_RECEIVES ? CAP(requests) | CAP(completions) : 0) |
				 (known > XPRT_FAILED_MARSHALS ? CAP(marshal_failures) : 0);
	return gains.reconnects;
}

/* From the totals, since the kernel rounds each of its three times by itself. */
static uint64_t gain_of_last_stage(struct nfs_client *client, const struct counters *gains)
{
	client->unexplained_ns += (int64_t)(SUM(gains->duration_ns) - SUM(gains->stage_ns));
	return take_gain(&client->finish_ns, MAX(client->unexplained_ns, 0));
}

/* The file does not split these by transport, so a client's first has them all. */
static void count_figures(struct sampler *sampler, struct sampled_conn *conn,
			  struct nfs_client *client, bool is_news)
{
	const struct nfs_figures *figures = &client->gains;
	struct counters gains = { .timeouts = figures->timeouts };

	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		gains.latency[op][NR_BUCKETS - 1] = figures->requests[op];
		gains.duration_ns[op] = figures->duration_ms[op] * NS_PER_MS;
	}
	gains.bytes[RDMASCOPE_OP_read] = figures->bytes_read;
	gains.bytes[RDMASCOPE_OP_write] = figures->bytes_written;
	gains.stage_ns[RDMASCOPE_STAGE_queue] = figures->queue_ms * NS_PER_MS;
	gains.stage_ns[RDMASCOPE_STAGE_remote] = figures->round_trip_ms * NS_PER_MS;
	gains.stage_ns[RDMASCOPE_STAGE_finish] = gain_of_last_stage(client, &gains);
	counters_add(&conn->sample.gains, &gains);
	conn->sample.info.caps |= client->caps;
	if (client->caps & CAP(failures))
		error_list_add(&conn->sample.errors, ERROR_COUNT_KEY(EVENT_request_error, 0, 0),
			       figures->failures);
	if (figures->failures && is_news)
		sampler_send_for(sampler, conn,
				 (struct input){ INPUT_trouble, .trouble = TROUBLE_failures });
}

/* The bytes go to the first procedure of their op, though READ_PLUS may have moved some. */
static void count_procedures(struct sampler *sampler, struct sampled_conn *conn,
			     const struct nfs_client *client)
{
	uint64_t bytes[RDMASCOPE_NR_OPS] = { [RDMASCOPE_OP_read] = client->gains.bytes_read,
					     [RDMASCOPE_OP_write] = client->gains.bytes_written };

	for_each_entry(procedure, &client->procedure_gains) {
		enum rdmascope_op op = nfs_op_of(procedure->name);
		const struct sums *sums = &procedure->total;
		char name[128];
		const struct labels labels = { .texts[LABEL_procedure] = name };

		text_sanitize(name, sizeof(name), procedure->name, SIZE_MAX);
		sampler_send_for(sampler, conn,
				 (struct input){ INPUT_usage, .labels = &labels, .op = op,
						 .usage = { sums->requests, sums->errors,
							    sums->duration_ns, bytes[op] } });
		bytes[op] = 0;
	}
}

static void count_transport(struct sampler *sampler, struct sampled_conn *conn,
			    struct nfs_client *client, size_t index, struct rpc_news *news)
{
	struct client_transport *transport = &client->transports[index];
	struct rpc_watch *watch = &transport->watch;
	struct progress_reading reading = { .duration_ns =
						    SUM(client->gains.duration_ms) * NS_PER_MS };

	news->line = &client->mounts[0]->transports[index];
	if (news->line->numbers[XPRT_SENDS] < watch->line.numbers[XPRT_SENDS])
		*transport = (struct client_transport){}; /* it was mounted anew */
	/* A transport that has hung up while idle connects again, and nothing is wrong. */
	reading.reconnects = count_line(conn, watch, news->line);
	if (rpc_watch_was_idle(watch, news))
		reading.reconnects = 0;
	reading.ended =
		MAX(rpc_watch_gain(watch, news->line, XPRT_RECEIVES), SUM(client->gains.requests));
	if (!index)
		count_figures(sampler, conn, client, transport->progress.read_ns);
	rpc_watch_update(watch, news);
	/* Only the procedures' times tell a request that hangs from a queue that is always full. */
	if (news->line->nr_numbers > XPRT_BAD_XIDS && client->caps & CAP(durations)) {
		conn->sample.info.caps |= CAP(in_flight) | CAP(age);
		reading.in_flight = watch->in_flight;
	}
	reading.state = watch->state;
	progress_update(&transport->progress, sampler, conn, &reading);
}

static void make_room(struct nfs_client *client, size_t nr_transports)
{
	if (nr_transports <= client->nr_transports)
		return;
	client->transports =
		must(reallocarray(client->transports, nr_transports, sizeof(*client->transports)));
	while (client->nr_transports < nr_transports)
		client->transports[client->nr_transports++] = (struct client_transport){};
}

static void count_client(struct source *source, struct nfs_client *client, struct rpc_peer *peers)
{
	const struct nfs_mount *mount = client->mounts[0];
	struct rpc_news news = { .now_ns = client->clock_ns += client->seconds_passed * NS_PER_S,
				 .timeout_s = mount->timeout_s,
				 .delegations_returned = client->gains.delegations_returned,
				 .has_callbacks = strverscmp(mount->version, "4.1") >= 0 };

	HASH_FIND_STR(peers, client->address, news.peer);
	make_room(client, mount->nr_transports);
	for (size_t i = 0; i < mount->nr_transports; i++) {
		struct description description = {};
		struct sampled_conn *conn;

		if (!mount->transports[i].is_rdma)
			continue;
		text_format(description.name, sizeof(description.name), "%s#%zu", client->name, i);
		text_copy(description.peer, sizeof(description.peer), client->peer);
		conn = sampler_conn(source->sampler, source->status, &description);
		source->status->lost[LOSS_row_limit] += !conn;
		if (!conn)
			continue;
		count_transport(source->sampler, conn, client, i, &news);
		for (size_t j = 0; j < client->nr_mounts; j++)
			paths_add(&conn->paths,
				  (struct path_to){ .target = client->mounts[j]->path,
						    .is_mount = true,
						    .is_foreign = is_foreign_viewer(
							    client->mounts[j]->seen_by) });
		sampled_finish_paths(conn);
		if (!i)
			count_procedures(source->sampler, conn, client);
	}
}

static void count_mounts(struct source *source, struct nfs_clients *clients, bool has_mounts)
{
	struct rpc_peer *peers = has_mounts ? rpc_peers_read(source->scope->sysfs) : NULL;

	for_each_item(client, clients->all)
		count_client(source, client, peers);
	hash_clear(peers, free);
}

/* Where sunrpc is a module, so is rpcrdma. */
static bool may_have_rdma_mounts(const struct scope *scope)
{
	return !access(path_of("%s/fs/nfsfs", scope->procfs).text, F_OK) &&
	       (access(path_of("%s/module/sunrpc/initstate", scope->sysfs).text, F_OK) ||
		!access(path_of("%s/module/rpcrdma", scope->sysfs).text, F_OK));
}

static void search_namespaces(const struct source *source, struct state *state,
			      const struct mount_point *own)
{
	uint64_t now = now_ns();

	if (now < state->next_search_ns || !may_have_rdma_mounts(source->scope))
		return;
	mount_points_free(state->foreign);
	state->foreign = mount_points_elsewhere(source->scope->procfs, own, MOUNTS_of_nfs);
	state->next_search_ns = next_search_after(now, SEARCH_NS);
}

/* Adds the mounts of other namespaces to our own, and returns the mount points of them all. */
static struct mount_point *add_foreign_mounts(const struct source *source, struct state *state,
					      struct nfs_mounts *mounts)
{
	const char *procfs = source->scope->procfs;
	struct mount_point *points = mounts->count ? mount_points_seen_by(procfs, 0, MOUNTS_of_nfs)
						   : NULL,
			   **end = &points;

	search_namespaces(source, state, points);
	for (const struct mount_point *it = state->foreign; it; it = it->next) {
		if (it->next && it->next->seen_by == it->seen_by)
			continue;
		while (*end)
			end = &(*end)->next;
		if (add_mounts_of(mounts, source, it->seen_by))
			state->next_search_ns = 0; /* it has ended, and another may see them */
		else
			*end = mount_points_seen_by(procfs, it->seen_by, MOUNTS_of_nfs);
	}
	return points;
}

/* A file that cannot be read does not show that they were unmounted, nor that nothing hangs. */
static void keep_conns_open(struct source *source)
{
	source->status->lost[LOSS_read_failed]++;
	for_each_item(conn, source->sampler->conns) {
		if (conn->source != source->status)
			continue;
		conn->sample.info.caps &= ~(CAP(in_flight) | CAP(age));
		sampled_add_gauges(conn, &(struct gauges){ .state = CONN_unknown },
				   source->sampler->time_ns);
	}
}

static void mountstats_refresh(struct source *source)
{
	struct source_status *status = source->status;
	uint64_t now = source->sampler->time_ns;
	struct state *state = source->state;
	struct nfs_mounts mounts = {};

	if (state->read_ns && !state->clients.all && now < state->read_ns + IDLE_READ_NS)
		return;
	if (add_mounts_of(&mounts, source, 0)) {
		keep_conns_open(source);
		return;
	}
	nfs_clients_update(&state->clients, &mounts, add_foreign_mounts(source, state, &mounts));
	count_mounts(source, &state->clients, mounts.count);
	nfs_mounts_point_out_tcp(&mounts, source->sampler, status, source->scope->sysfs);
	nfs_mounts_free(&mounts);
	state->read_ns = now;
	text_copy(status->reason, sizeof(status->reason),
		  state->clients.all ? "no quantiles, causes or ports without xprtrdma" : "");
}

const struct source_type mountstats_source = {
	.name = "mountstats",
	.subject = "NFS/RDMA mounts, from procfs",
	.has_older_totals = true,
	.is_displaced = mountstats_is_displaced,
	.levels[0] = {
		.level = LEVEL_counters,
		.start = mountstats_start,
		.refresh = mountstats_refresh,
		.stop = mountstats_stop,
	},
};
