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
						const struct subject *client,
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
		if (are_two_ends(client, topology_subject_of(topology, it->conn)))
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
			const struct subject *client = topology_subject_of(topology, call->conn);

			service = call->conn->role == RDMASCOPE_CLIENT
					  ? find_service(topology, client, call)
					  : NULL;
			if (service)
				handle(client, call, service, arg);
		}
	}
}

/* 0 while @trouble is going on. */
static uint64_t distance_ns(const struct subject_trouble *trouble, uint64_t time_ns)
{
	return time_before(start_of(trouble), time_ns) + time_before(time_ns, end_of(trouble));
}

static struct subject_trouble *nearer(struct subject_trouble *a, struct subject_trouble *b,
				      uint64_t time_ns)
{
	return !a || (b && distance_ns(b, time_ns) < distance_ns(a, time_ns)) ? b : a;
}

struct subject_trouble *ends_nearest_trouble(const struct subject_trouble *at_server)
{
	struct subject_trouble *nearest = NULL;

	for_each_dependent(dependent, at_server->subject->ends[END_client]) {
		const struct subject *subject = dependent->subject;
		struct subject_trouble *next;

		if (!subject->nr_troubles || !are_two_ends(subject, at_server->subject))
			continue;
		next = subject_find_trouble(subject, start_of(at_server));
		nearest = nearer(nearest, next, start_of(at_server));
		if (next != subject->troubles)
			nearest = nearer(nearest,
					 next ? next - 1
					      : &subject->troubles[subject->nr_troubles - 1],
					 start_of(at_server));
	}
	return nearest;
}

bool troubles_overlap(const struct subject_trouble *a, const struct subject_trouble *b,
		      uint64_t slack_ns)
{
	return start_of(a) <= end_of(b) + slack_ns && start_of(b) <= end_of(a) + slack_ns;
}

static void describe_other_end(struct host_incident *incident, const struct host_incident *other)
{
	lines_add(&incident->other_end, "at the %s %s: %s", role_names[other->conn->role],
		  other->history->host.name, other->first_cause ?: other->verdict ?: "");
}

/* Where each end blames the other, neither knows. A server also waits for a client that is gone. */
static enum blame joint_blame(const struct subject_trouble *client,
			      const struct subject_trouble *at_server)
{
	/* Both hosts were running, so the packets were lost between them. */
	if (at_server->incident->is_unanswered && client->blame != BLAME_host)
		return BLAME_fabric;
	if (client->blame == BLAME_peer && at_server->blame == BLAME_host)
		return BLAME_nobody;
	if (client->blame != BLAME_nobody || at_server->blame == BLAME_host ||
	    (client->incident->is_unreachable && !at_server->incident->blame))
		return client->blame;
	return at_server->blame;
}

static void join_trouble(const struct topology *topology, struct subject_trouble *at_server)
{
	struct subject_trouble *trouble = ends_nearest_trouble(at_server);

	if (!trouble || !troubles_overlap(trouble, at_server, topology->slack_ns))
		return;
	at_server->at_client = trouble;
	at_server->incident->is_other_end = true;
	trouble->blame = joint_blame(trouble, at_server);
	describe_other_end(trouble->incident, at_server->incident);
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

static void describe_request(const struct subject *client, const struct known_request *call,
			     const struct known_request *service, void *arg)
{
	const struct topology *topology = arg;
	const struct subject_trouble *trouble =
		subject_find_trouble(client, time_before(call->end_ns, topology->slack_ns));

	if (trouble && start_of(trouble) <= call->end_ns + topology->slack_ns)
		lines_add(&trouble->incident->other_end, "xid=0x%08x %s here; at the server it %s",
			  call->xid, outcome_of(call).text, outcome_of(service).text);
}

void ends_join(const struct topology *topology)
{
	for_each_item(subject, topology->subjects)
		if (subject->is_duplicate)
			for_each_trouble(at_server, subject)
				join_trouble(topology, at_server);
	ends_match_requests(topology, describe_request, (void *)topology);
}
