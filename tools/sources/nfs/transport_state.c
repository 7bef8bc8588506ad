// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/transport_state.h"

#include <sys/param.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

#define IDLE_HANG_UP_S 300 /* RPCRDMA_IDLE_DISC_TO */
#define SILENCE_S 3	   /* in which a count of whole seconds must have left 0 */

/* Of a connected transport. The file has one figure on each line. */
static uint64_t read_tasks(const char *folder)
{
	FILE *info = fopen(path_of("%s/xprt_info", folder).text, "re");
	uint64_t tasks = 0;
	char line[64];

	while (info && fgets(line, sizeof(line), info))
		if (!strncmp(line, "tasks_queuelen=", strlen("tasks_queuelen=")))
			tasks = strtoull(line + strlen("tasks_queuelen="), NULL, 10);
	if (info)
		fclose(info);
	return tasks;
}

static void add_transport(struct rpc_peer **peers, const char *folder)
{
	char address[sizeof((*peers)->address)], state[192];
	struct rpc_peer *peer;

	if (file_read_line(path_of("%s/dstaddr", folder).text, address, sizeof(address)) ||
	    file_read_line(path_of("%s/xprt_state", folder).text, state, sizeof(state)))
		return;
	HASH_FIND_STR(*peers, address, peer);
	if (!peer) {
		peer = must(calloc(1, sizeof(*peer)));
		text_copy(peer->address, sizeof(peer->address), address);
		HASH_ADD_STR(*peers, address, peer);
	}
	peer->transports++;
	if (strstr(state, "CONNECTED")) {
		peer->connected++;
		peer->tasks += read_tasks(folder);
	} else if (strstr(state, "CONNECTING")) {
		peer->connecting++;
	}
}

struct rpc_peer *rpc_peers_read(const char *sysfs)
{
	struct rpc_peer *peers = NULL;
	glob_t found;

	for (char **folder = paths_matching(
		     path_of("%s/kernel/sunrpc/xprt-switches/*/xprt-*-rdma", sysfs).text, &found);
	     *folder; folder++)
		add_transport(&peers, *folder);
	globfree(&found);
	return peers;
}

uint64_t rpc_watch_gain(const struct rpc_watch *watch, const struct nfs_transport *line, int index)
{
	return line->numbers[index] - MIN(line->numbers[index], watch->line.numbers[index]);
}

static bool is_all_connected(const struct rpc_peer *peer)
{
	return peer && peer->connected == peer->transports;
}

static uint64_t unanswered_sends(const struct nfs_transport *line)
{
	uint64_t replies = line->numbers[XPRT_RECEIVES] + line->numbers[XPRT_BAD_XIDS];

	return line->numbers[XPRT_SENDS] - MIN(line->numbers[XPRT_SENDS], replies);
}

/*
 * Sends less replies would be the requests in flight, but for the Sends that get no reply: each one
 * that a reconnect repeats, and since NFSv4.1 each answer to a callback. Returns the most that can
 * truly be in flight, by what else we know.
 */
static uint64_t most_in_flight(const struct rpc_watch *watch, const struct rpc_news *news,
			       uint64_t estimate)
{
	uint64_t sends = rpc_watch_gain(watch, news->line, XPRT_SENDS);
	uint64_t replies = rpc_watch_gain(watch, news->line, XPRT_RECEIVES);
	bool is_first = !watch->line.nr_numbers;

	/* The two files are read one after the other, so they agree only while nothing moves. */
	if (is_all_connected(news->peer) && (is_first || !(sends + replies)))
		return news->peer->tasks;
	if (is_first)
		return news->has_callbacks || news->line->numbers[XPRT_CONNECTS] > 1 ? 0 : estimate;
	if (rpc_watch_gain(watch, news->line, XPRT_CONNECTS))
		return replies ? 0 : sends;
	/* A request that waits this long makes its transport reconnect. */
	if (watch->state == CONN_up && watch->unanswered_ns && news->timeout_s &&
	    news->now_ns > watch->unanswered_ns + (news->timeout_s + SILENCE_S) * NS_PER_S)
		return 0;
	return news->peer || !news->has_callbacks
		       ? estimate
		       : estimate - MIN(estimate, news->delegations_returned);
}

static void update_in_flight(struct rpc_watch *watch, const struct rpc_news *news)
{
	uint64_t unanswered = unanswered_sends(news->line);
	uint64_t estimate = unanswered - MIN(unanswered, watch->written_off);

	if (is_all_connected(news->peer) && news->peer->transports == 1)
		estimate = news->peer->tasks;
	else
		estimate = MIN(estimate, most_in_flight(watch, news, estimate));
	watch->written_off = unanswered - MIN(unanswered, estimate);
	if (!estimate)
		watch->unanswered_ns = 0;
	else if (estimate > watch->in_flight || rpc_watch_gain(watch, news->line, XPRT_CONNECTS))
		watch->unanswered_ns = news->now_ns;
	watch->in_flight = estimate;
}

bool rpc_watch_was_idle(const struct rpc_watch *watch, const struct rpc_news *news)
{
	if (watch->in_flight || state_is_down(watch->state))
		return false;
	if (!watch->used_ns)
		return rpc_watch_gain(watch, news->line, XPRT_CONNECTS) <= 1;
	return news->now_ns + SILENCE_S * NS_PER_S >= watch->used_ns + IDLE_HANG_UP_S * NS_PER_S;
}

/* It connects only for a request, and hangs up in order when it has been idle for long. */
static enum conn_state state_when_disconnected(const struct rpc_watch *watch,
					       const struct rpc_news *news)
{
	if (watch->in_flight || (news->peer && news->peer->connecting))
		return CONN_down;
	if (!rpc_watch_was_idle(watch, news))
		return CONN_lost;
	/* Without sysfs we would not see a request that waits for it to connect. */
	return news->peer && watch->used_ns ? CONN_idle : CONN_unknown;
}

/* The line has no state. But its idle time is 0 while it is not connected. */
static enum conn_state judge(struct rpc_watch *watch, const struct rpc_news *news)
{
	uint64_t idle_ns = news->line->numbers[XPRT_IDLE_SECONDS] * NS_PER_S;
	bool is_first = !watch->line.nr_numbers;
	bool has_worked = !is_first && (rpc_watch_gain(watch, news->line, XPRT_RECEIVES) ||
					rpc_watch_gain(watch, news->line, XPRT_CONNECTS));

	if (is_first)
		watch->alive_ns = news->now_ns;
	if (news->peer && !news->peer->connected)
		return state_when_disconnected(watch, news);
	if (idle_ns || has_worked || is_all_connected(news->peer)) {
		watch->alive_ns = news->now_ns;
		watch->used_ns = news->now_ns - MIN(news->now_ns - 1, idle_ns);
		return CONN_up;
	}
	if (news->now_ns < watch->alive_ns + SILENCE_S * NS_PER_S)
		return watch->state;
	return state_when_disconnected(watch, news);
}

void rpc_watch_update(struct rpc_watch *watch, const struct rpc_news *news)
{
	if (news->line->nr_numbers > XPRT_BAD_XIDS) {
		update_in_flight(watch, news);
		watch->state = judge(watch, news);
	}
	watch->line = *news->line;
}
