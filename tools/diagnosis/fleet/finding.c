// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/finding.h"

#include <sys/param.h>

#include "tools/base/memory.h"

void finding_add(struct finding *finding, struct subject_trouble *trouble)
{
	trouble->finding = trouble->subject->finding = finding;
	finding->last_end_ns = MAX(finding->last_end_ns, end_of(trouble));
	*array_append(finding->troubles.all, finding->troubles.count) = trouble;
}

void finding_merge(struct finding *into, struct finding *from)
{
	for_each_of(trouble, &from->troubles)
		finding_add(into, trouble);
	from->troubles.count = 0;
}

/* The one server of all its troubles, if those are most of that server's connections. Or NULL. */
static struct component *common_server(const struct finding *finding)
{
	struct component *server = finding->troubles.all[0]->subject->ends[END_server];
	size_t nr_healthy = 0;

	for_each_of(trouble, &finding->troubles)
		if (!server || trouble->subject->ends[END_server] != server)
			return NULL;
	for_each_dependent(dependent, server)
		nr_healthy += dependent_is_healthy(dependent, &finding->window);
	return finding->troubles.count > 2 * nr_healthy ? server : NULL;
}

void finding_widen(struct finding *finding)
{
	finding->component = common_server(finding);
	/* Clients that have no other server might as well share a switch. */
	if (finding->component)
		finding->kind = finding->is_by_blame ? SUSPECT_server : SUSPECT_undecided;
	else
		finding->kind = SUSPECT_fabric;
	finding->blame = finding->component ? troubles_blame(&finding->troubles) : BLAME_fabric;
	finding->rival = NULL;
	finding->has_own_evidence = finding->is_by_blame = false;
	if (finding->component)
		finding->component->finding = finding;
}

bool concerns_network(enum blame blame, bool is_outage)
{
	return blame == BLAME_fabric || (blame == BLAME_nobody && is_outage);
}

bool finding_is_of_network(const struct finding *finding)
{
	bool went_down = finding->has_own_evidence && finding->kind != SUSPECT_port;
	const struct conn_history *conn =
		finding->troubles.count ? finding->troubles.all[0]->subject->conn : NULL;

	return finding->troubles.count && !went_down && !(conn && conn->uid) &&
	       concerns_network(finding->blame, troubles_are_outage(&finding->troubles));
}

/* One that only slows its clients down has power, and so has one that goes on recording. */
static bool server_had_power(const struct finding *finding)
{
	const struct history *history = finding->component->history;
	const struct window *window = &finding->window;

	return !troubles_are_outage(&finding->troubles) ||
	       (history && history_covers(history, window->start_ns + 2 * window->slack_ns));
}

/* If packets do not reach a server that is running, the fault lies in its link. */
static void narrow_to_port(struct finding *finding)
{
	struct component *port = finding->troubles.all[0]->subject->ends[END_server_port];

	if (finding->kind != SUSPECT_server || !finding_is_of_network(finding) ||
	    !server_had_power(finding))
		return;
	for_each_of(trouble, &finding->troubles)
		if (!port || trouble->subject->ends[END_server_port] != port)
			return;
	finding->kind = SUSPECT_port;
	finding->component = port;
	finding->server_had_power = true;
}

/* Load makes requests wait. It is no likely cause of errors. */
static bool may_be_overload(const struct troubles *troubles)
{
	size_t failing = 0;

	for_each_of(trouble, troubles)
		failing +=
			trouble->incident->harm == HARM_errors || trouble->incident->is_unreachable;
	return 2 * failing < troubles->count;
}

/* A server does not say which of its targets it finds slow. */
static bool depends_on(const struct subject *subject, const struct component *component)
{
	for (size_t i = 0;
	     component->kind == SUSPECT_target && subject->conn && i < subject->conn->nr_targets;
	     i++)
		if (subject->targets[i] == component)
			return true;
	return component->kind != SUSPECT_target ||
	       (subject->conn && subject->conn->role == RDMASCOPE_SERVER);
}

static const struct component *spared_target(const struct finding *finding,
					     const struct subject_trouble *trouble)
{
	const struct subject *subject = trouble->subject;

	for (size_t i = 0; i < subject->conn->nr_targets; i++)
		if (subject->targets[i] && subject->targets[i] != finding->component &&
		    target_is_spared(trouble, &subject->conn->targets[i], &finding->window))
			return subject->targets[i];
	return NULL;
}

/* Among many connections with several targets, one that seems to spare a target is chance. */
const struct component *finding_healthy_target(const struct finding *finding)
{
	const struct component *spared = NULL;
	size_t nr_comparable = 0, nr_sparing = 0;

	for_each_of(trouble, &finding->troubles) {
		const struct component *target = spared_target(finding, trouble);

		nr_comparable +=
			trouble->subject->targets[0] && trouble->subject->conn->nr_targets > 1;
		nr_sparing += target != NULL;
		spared = spared ?: target;
	}
	if (spared)
		return 2 * nr_sparing >= nr_comparable ? spared : NULL;
	for_each_dependent(dependent, finding->troubles.all[0]->subject->ends[END_server]) {
		const struct subject *subject = dependent->subject;

		if (subject->targets[0] && !depends_on(subject, finding->component) &&
		    subject_is_healthy(subject, &finding->window))
			return subject->targets[0];
	}
	return NULL;
}

/* Nothing sets a target apart from its server unless another one did well. */
static void widen_to_server(struct finding *finding)
{
	if (finding->kind != SUSPECT_target || finding_healthy_target(finding))
		return;
	finding->kind = SUSPECT_server;
	finding->component = finding->troubles.all[0]->subject->ends[END_server];
	finding->component->finding = finding;
}

/* How many of its troubles fit @target. 0 if no other target is known to have been spared. */
static size_t count_suffering(const struct finding *finding, const struct component *target)
{
	size_t count = 0, nr_contrasts = 0;

	for_each_of(trouble, &finding->troubles) {
		const struct conn_history *conn = trouble->subject->conn;

		for (size_t i = 0; conn->role == RDMASCOPE_CLIENT && i < conn->nr_targets; i++) {
			bool is_spared =
				target_is_spared(trouble, &conn->targets[i], &finding->window);

			count += trouble->subject->targets[i] == target && !is_spared;
			nr_contrasts += trouble->subject->targets[i] != target && is_spared;
		}
		count += conn->role == RDMASCOPE_SERVER;
	}
	return nr_contrasts ? count : 0;
}

/* Several clients blame their server, and all for one target, though some others of that are well.
 */
static void narrow_to_target(struct finding *finding)
{
	size_t all = finding->troubles.count;

	for_each_of(trouble, &finding->troubles) {
		const struct subject *subject = trouble->subject;

		if (subject->conn->role != RDMASCOPE_CLIENT)
			continue;
		for (size_t i = 0; i < subject->conn->nr_targets; i++) {
			if (count_suffering(finding, subject->targets[i]) <
			    all - all / SICK_PER_HEALTHY)
				continue;
			finding->kind = SUSPECT_target;
			finding->component = subject->targets[i];
			return;
		}
		return;
	}
}

/* The tenant may run on another client of the same server, whose own connection has no incident. */
static void narrow_to_tenant(struct finding *finding)
{
	struct component *const loaded[] = { finding->component, finding->rival };

	for (size_t i = 0; i < ARRAY_SIZE(loaded) && loaded[i] && !finding->tenant; i++) {
		finding->tenant = find_greedy_tenant(loaded[i], &finding->window);
		if (!finding->tenant)
			continue;
		finding->kind = SUSPECT_tenant;
		finding->component = loaded[i];
		finding->rival = NULL;
	}
}

void finding_retime(struct finding *finding)
{
	struct window *window = &finding->window;

	if (finding->troubles.count <= 2)
		return;
	window->end_ns = troubles_end_ns(&finding->troubles, 0.25);
	window->start_ns = start_of(troubles_median(&finding->troubles));
	window->end_ns = MAX(window->end_ns, window->start_ns);
}

void finding_complete(struct finding *finding)
{
	finding->usual_end_ns = troubles_end_ns(&finding->troubles, 0.5);
	if (!finding->component)
		return;
	widen_to_server(finding);
	if (!finding->tenant && may_be_overload(&finding->troubles))
		narrow_to_tenant(finding);
	if (finding->kind == SUSPECT_server && finding->is_by_blame &&
	    finding->troubles.count > 1 && !troubles_are_outage(&finding->troubles))
		narrow_to_target(finding);
	narrow_to_port(finding);
}

/* Errors that come every few seconds close an incident each time. */
static bool recurs(const struct finding *finding, const struct subject_trouble *trouble)
{
	return trouble > trouble->subject->troubles && trouble[-1].finding == finding &&
	       start_of(trouble) <= end_of(&trouble[-1]) + 2 * finding->window.slack_ns &&
	       trouble->blame == finding->blame && !trouble->incident->is_unreachable &&
	       trouble->incident->harm == finding->troubles.all[0]->incident->harm;
}

/* An outage is news after a mere slowdown. */
bool finding_goes_on_at(const struct finding *finding, const struct subject_trouble *trouble)
{
	if (!finding || !finding->troubles.count ||
	    (finding->blame == BLAME_host) != (trouble->blame == BLAME_host))
		return false;
	if (finding->component &&
	    (!depends_on(trouble->subject, finding->component) ||
	     (!finding->tenant &&
	      !blame_allows(trouble->blame, finding->component, trouble->subject))))
		return false;
	return (start_of(trouble) < finding->usual_end_ns || recurs(finding, trouble)) &&
	       (!trouble->incident->is_unreachable || finding->window.is_outage ||
		finding->blame == BLAME_fabric);
}
