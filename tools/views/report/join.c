// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Finds what a client and its server saw of the same trouble, by clocks that may differ. */

#include "tools/base/memory.h"
#include "tools/model/input/names.h"
#include "tools/views/report/report.h"

/* Two ends see one cause within this. */
#define SLACK_NS (3 * (int64_t)NS_PER_S)

/* One pair of incidents is no reason to think that the clocks differ by more. */
#define MOST_GUESSED_NS (600 * (int64_t)NS_PER_S)
#define MAX_CLUES 4096

struct join {
	struct report *client, *server;
	int64_t clues[MAX_CLUES]; /* each a lead of the server's clock */
	size_t nr_clues;
	int64_t lead_ns;
};

static bool are_ends(const struct report_conn *client, const struct report_conn *server)
{
	return client && server && client->role == RDMASCOPE_CLIENT &&
	       server->role == RDMASCOPE_SERVER && *client->peer &&
	       !strcmp(client->peer, server->local) &&
	       (!*client->local || !strcmp(client->local, server->peer));
}

static int compare_observations(const void *item_a, const void *item_b)
{
	const struct observation *a = item_a, *b = item_b;

	return (a->xid > b->xid) - (a->xid < b->xid);
}

static const struct observation *counterpart(const struct report *server,
					     const struct observation *call)
{
	const struct observation *end = server->observations + server->nr_observations, *it;

	it = bsearch(call, server->observations, server->nr_observations, sizeof(*call),
		     compare_observations);
	while (it && it > server->observations && it[-1].xid == call->xid)
		it--;
	for (; it && it < end && it->xid == call->xid; it++)
		if (are_ends(call->summary, it->summary))
			return it;
	return NULL;
}

static void add_clue(struct join *join, uint64_t client_ns, uint64_t server_ns)
{
	if (join->nr_clues < MAX_CLUES)
		join->clues[join->nr_clues++] = (int64_t)(server_ns - client_ns);
}

static uint64_t distance(int64_t a, int64_t b)
{
	return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

/* Takes the clue that most others agree with; of equals, the least. Returns how many do. */
static size_t weigh_clues(struct join *join)
{
	size_t most = 0;

	for (size_t i = 0; i < join->nr_clues; i++) {
		size_t votes = 0;

		for (size_t j = 0; j < join->nr_clues; j++)
			votes += distance(join->clues[i], join->clues[j]) <= SLACK_NS;
		if (votes > most ||
		    (votes == most && distance(join->clues[i], 0) < distance(join->lead_ns, 0))) {
			most = votes;
			join->lead_ns = join->clues[i];
		}
	}
	join->nr_clues = 0;
	return most;
}

static size_t compare_clocks_by_requests(struct join *join)
{
	for (size_t i = 0; join->server->observations && i < join->client->nr_observations; i++) {
		const struct observation *call = &join->client->observations[i],
					 *service = counterpart(join->server, call);

		if (service)
			add_clue(join, call->end_ns, service->end_ns);
	}
	return weigh_clues(join);
}

static uint64_t onset_of(const struct report_entry *entry)
{
	return entry->first_cause ? entry->first_cause_ns : entry->from_ns;
}

#define for_each_pair(call, service, join)                                               \
	for (size_t i_ = 0; i_ < (join)->client->nr_entries; i_++)                       \
		for (size_t j_ = 0; j_ < (join)->server->nr_entries; j_++)               \
			for (struct report_entry *call = (join)->client->entries[i_],    \
						 *service = (join)->server->entries[j_]; \
			     call && are_ends(call->summary, service->summary); call = NULL)

static size_t compare_clocks_by_incidents(struct join *join)
{
	size_t votes;

	for_each_pair(call, service, join)
		add_clue(join, onset_of(call), onset_of(service));
	votes = weigh_clues(join);
	if (votes > 1 || distance(join->lead_ns, 0) <= MOST_GUESSED_NS)
		return votes;
	join->lead_ns = 0;
	return 0;
}

static void describe_clocks(const struct join *join, size_t requests, size_t incidents)
{
	struct human lead = human_duration((double)distance(join->lead_ns, 0));
	const char *way = join->lead_ns < 0 ? "behind" : "ahead", *name = join->server->host->name;
	struct lines *joins = &join->client->joins;

	if (requests)
		lines_add(joins,
			  "Joined with the server %s. Its clock is %s %s, by %zu request%s that "
			  "both recorded.",
			  name, lead.text, way, requests, plural(requests));
	else if (incidents && distance(join->lead_ns, 0) > SLACK_NS)
		lines_add(joins,
			  "Joined with the server %s, on the guess that its clock is %s %s. That "
			  "would line up %zu incident%s.",
			  name, lead.text, way, incidents, plural(incidents));
	else
		lines_add(joins, "Joined with the server %s, taking the two clocks to agree.",
			  name);
}

/* One that has closed did so after some quiet seconds, which are slack enough. */
static bool has_time(const struct report_entry *entry, uint64_t time_ns)
{
	return time_ns + SLACK_NS >= entry->from_ns &&
	       time_ns <= entry->to_ns + (entry->is_open ? SLACK_NS : 0);
}

static void describe_other_end(struct report_entry *entry, const struct report_entry *other,
			       const struct report *report)
{
	lines_add(&entry->other_end, "at the %s %s: %s", role_names[other->summary->role],
		  report->host->name,
		  other->first_cause ? other->first_cause
		  : other->verdict   ? other->verdict
				     : "");
}

static void join_incidents(const struct join *join)
{
	for_each_pair(call, service, join) {
		if (!has_time(call, onset_of(service) - join->lead_ns) &&
		    !has_time(service, onset_of(call) + join->lead_ns))
			continue;
		describe_other_end(call, service, join->server);
		describe_other_end(service, call, join->client);
	}
}

static struct text_buf outcome_of(const struct observation *observation)
{
	struct text_buf text = {};

	if (observation->duration_ns)
		APPEND(text, "took %s", human_duration((double)observation->duration_ns).text);
	if (observation->err)
		APPEND(text, "%sfailed with %s", *text.text ? " and " : "",
		       errno_name(observation->err).text);
	return text;
}

static void join_request(const struct join *join, const struct observation *call)
{
	const struct observation *service = counterpart(join->server, call);

	for (size_t i = 0; service && i < join->client->nr_entries; i++) {
		struct report_entry *entry = join->client->entries[i];

		if (entry->summary == call->summary && has_time(entry, call->end_ns))
			lines_add(&entry->other_end, "xid=0x%08x %s here; at the server it %s",
				  call->xid, outcome_of(call).text, outcome_of(service).text);
	}
}

static bool share_a_connection(const struct report *client, const struct report *server)
{
	for_each_item(service, server->conns)
		for (const struct report_conn *call = client->conns;
		     call && service->role == RDMASCOPE_SERVER; call = call->hh.next)
			if (are_ends(call, service))
				return true;
	return false;
}

/* Returns by how much the server's clock leads. */
static int64_t join_two(struct report *client, struct report *server)
{
	struct join *join = must(calloc(1, sizeof(*join)));
	int64_t lead_ns;

	join->client = client;
	join->server = server;
	if (client != server) {
		size_t requests = compare_clocks_by_requests(join);

		describe_clocks(join, requests, requests ? 0 : compare_clocks_by_incidents(join));
	}
	join_incidents(join);
	for (size_t i = 0; server->observations && i < client->nr_observations; i++)
		join_request(join, &client->observations[i]);
	lead_ns = join->lead_ns;
	free(join);
	return lead_ns;
}

static bool join_if_related(const struct report *first, struct report *client,
			    struct report *server)
{
	int64_t lead_ns;

	if (!share_a_connection(client, server))
		return false;
	lead_ns = join_two(client, server);
	if (client == first && server != first)
		server->clock_lead_ns = lead_ns;
	else if (server == first && client != first)
		client->clock_lead_ns = (int64_t)(0 - (uint64_t)lead_ns);
	return true;
}

void reports_join(struct report *reports, size_t count)
{
	bool any = false;

	for (struct report *it = reports; it < reports + count; it++)
		if (it->observations)
			qsort(it->observations, it->nr_observations, sizeof(*it->observations),
			      compare_observations);
	for (struct report *client = reports; client < reports + count; client++)
		for (struct report *server = reports; server < reports + count; server++)
			any |= join_if_related(reports, client, server) && client != server;
	if (count > 1 && !any)
		lines_add(&reports->joins, "No connection has its client in one of these "
					   "recordings and its server in another.");
}
