// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/ends.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/input/names.h"

static int compare_xids(const void *item_a, const void *item_b)
{
	const struct known_request *a = item_a, *b = item_b;

	return COMPARE(a->xid, b->xid);
}

/* The server's requests are sorted by their XIDs. NULL if it has none like @call. */
static const struct known_request *find_service(const struct topology *topology,
						const struct link *client,
						const struct known_request *call)
{
	const struct history *server = client->ends[END_server]->history;
	const struct known_request *it;

	if (!server || !server->nr_requests)
		return NULL;
	it = bsearch(call, server->requests, server->nr_requests, sizeof(*call), compare_xids);
	while (it && it > server->requests && it[-1].xid == call->xid)
		it--;
	for (; it && it < server->requests + server->nr_requests && it->xid == call->xid; it++)
		if (link_has_echo(client, topology_link_of(topology, it->conn)))
			return it;
	return NULL;
}

void ends_match_requests(const struct topology *topology, request_pair_handler *handle, void *arg)
{
	for_each_host(history, topology->fleet)
		if (history->requests)
			qsort(history->requests, history->nr_requests, sizeof(*history->requests),
			      compare_xids);
	for_each_host(history, topology->fleet) {
		for (size_t i = 0; history->requests && i < history->nr_requests; i++) {
			const struct known_request *call = &history->requests[i], *service;
			const struct link *client = topology_link_of(topology, call->conn);

			service = call->conn->role == RDMASCOPE_CLIENT
					  ? find_service(topology, client, call)
					  : NULL;
			if (service)
				handle(client, call, service, arg);
		}
	}
}

/* 0 while @trouble is going on. */
static uint64_t distance_ns(const struct link_trouble *trouble, uint64_t time_ns)
{
	return time_before(start_of(trouble), time_ns) + time_before(time_ns, end_of(trouble));
}

static struct link_trouble *nearer(struct link_trouble *a, struct link_trouble *b, uint64_t time_ns)
{
	return !a || (b && distance_ns(b, time_ns) < distance_ns(a, time_ns)) ? b : a;
}

struct link_trouble *ends_nearest_trouble(const struct link_trouble *echo)
{
	struct link_trouble *nearest = NULL;

	for_each_dependent(dependent, echo->link->ends[END_client]) {
		const struct link *link = dependent->link;
		struct link_trouble *next;

		if (!link->nr_troubles || !link_has_echo(link, echo->link))
			continue;
		next = link_find_trouble(link, start_of(echo));
		nearest = nearer(nearest, next, start_of(echo));
		if (next != link->troubles)
			nearest = nearer(nearest,
					 next ? next - 1 : &link->troubles[link->nr_troubles - 1],
					 start_of(echo));
	}
	return nearest;
}

bool troubles_overlap(const struct link_trouble *a, const struct link_trouble *b, uint64_t slack_ns)
{
	return start_of(a) <= end_of(b) + slack_ns && start_of(b) <= end_of(a) + slack_ns;
}

static void describe_other_end(struct host_incident *incident, const struct host_incident *other)
{
	lines_add(&incident->other_end, "at the %s %s: %s", role_names[other->conn->role],
		  other->history->host.name, other->first_cause ?: other->verdict ?: "");
}

/* Where each end blames the other, neither knows. A server also waits for a client that is gone. */
static enum blame joint_blame(const struct link_trouble *client, const struct link_trouble *echo)
{
	/* Both hosts were running, so the packets were lost between them. */
	if (echo->incident->is_unanswered && client->blame != BLAME_host)
		return BLAME_fabric;
	if (client->blame == BLAME_peer && echo->blame == BLAME_host)
		return BLAME_nobody;
	if (client->blame != BLAME_nobody || echo->blame == BLAME_host ||
	    (client->incident->is_unreachable && !echo->incident->blame))
		return client->blame;
	return echo->blame;
}

static void join_trouble(const struct topology *topology, struct link_trouble *echo)
{
	struct link_trouble *trouble = ends_nearest_trouble(echo);

	if (!trouble || !troubles_overlap(trouble, echo, topology->slack_ns))
		return;
	echo->follows = trouble;
	echo->incident->is_other_end = true;
	trouble->blame = joint_blame(trouble, echo);
	describe_other_end(trouble->incident, echo->incident);
}

static struct text_buf outcome_of(const struct known_request *request)
{
	struct text_buf text = {};

	if (request->duration_ns)
		APPEND(text, "took %s", human_duration((double)request->duration_ns).text);
	if (request->err)
		APPEND(text, "%sfailed with %s", *text.text ? " and " : "",
		       errno_name(request->err).text);
	return text;
}

static void describe_request(const struct link *client, const struct known_request *call,
			     const struct known_request *service, void *arg)
{
	const struct topology *topology = arg;
	const struct link_trouble *trouble =
		link_find_trouble(client, time_before(call->end_ns, topology->slack_ns));

	if (trouble && start_of(trouble) <= call->end_ns + topology->slack_ns)
		lines_add(&trouble->incident->other_end, "xid=0x%08x %s here; at the server it %s",
			  call->xid, outcome_of(call).text, outcome_of(service).text);
}

void ends_join(const struct topology *topology)
{
	for_each_item(link, topology->links)
		if (link->is_echo)
			for_each_trouble(echo, link)
				join_trouble(topology, echo);
	ends_match_requests(topology, describe_request, (void *)topology);
}
