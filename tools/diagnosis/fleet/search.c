// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/search.h"

#include <limits.h>
#include <sys/param.h>

#include "tools/base/memory.h"

/* So many parts of the network do not fail in the same second by chance. */
#define FAULTS_OF_A_SWITCH 3

/* A round explains the troubles that began at about the same time. */
struct search {
	struct topology *topology;
	struct findings findings;
	size_t round, pass, first_finding;
	struct troubles troubles; /* of this round */
	struct finding *fabric;	  /* the latest of that kind, or NULL */
};

struct candidate {
	struct component *component;
	const struct subject_trouble *first;
	long rank;
	size_t order;
};

static struct finding *add_finding(struct search *search, struct finding finding,
				   const struct troubles *troubles)
{
	struct finding *added = copy_of(&finding, sizeof(finding));

	for_each_of(trouble, troubles)
		finding_add(added, trouble);
	added->round = search->round;
	added->number = search->findings.count;
	added->usual_end_ns = troubles_end_ns(&added->troubles, 0.5);
	return *array_append(search->findings.all, search->findings.count) = added;
}

/*
 * Of two that explain the same, one with evidence of its own comes first. Otherwise nothing sets a
 * port or a target apart from its host, so the host does.
 */
static long rank_of(const struct tally *tally)
{
	static const int ranks[NR_SUSPECT_KINDS] = {
		[SUSPECT_target] = 1, [SUSPECT_client] = 2, [SUSPECT_server] = 2
	};

	if (tally_score(tally) <= 0)
		return 0;
	/* A link that went down explains its connections, whatever else failed with it. */
	if (tally->has_own_evidence && tally->component->kind == SUSPECT_port)
		return LONG_MAX / 2 + tally_score(tally);
	return 8 * tally_score(tally) + (tally->has_own_evidence ? 4 : 0) +
	       ranks[tally->component->kind];
}

static size_t count_components(const struct subject *subject)
{
	return NR_ENDS + (subject->conn ? subject->conn->nr_targets : 0);
}

/* NULL if it is not known. */
static struct component *component_at(const struct subject *subject, size_t index)
{
	return index < NR_ENDS ? subject->ends[index] : subject->targets[index - NR_ENDS];
}

static int compare_candidates(const void *item_a, const void *item_b)
{
	const struct candidate *a = item_a, *b = item_b;

	return COMPARE(b->rank, a->rank) ?: COMPARE(a->order, b->order);
}

/* The first trouble may be another fault's, or have a wrong time. So each onset gets a tally. */
static bool needs_tally(const struct search *search, struct component *component,
			const struct subject_trouble *trouble)
{
	if (component->pass == search->pass &&
	    start_of(trouble) <= component->tallied_ns + search->topology->slack_ns)
		return false;
	component->pass = search->pass;
	component->tallied_ns = start_of(trouble);
	return true;
}

/* The best first. */
static struct candidate *list_candidates(struct search *search, size_t *count)
{
	struct candidate *candidates = NULL;

	search->pass++;
	for_each_of(trouble, &search->troubles) {
		for (size_t i = 0; !trouble->finding && i < count_components(trouble->subject);
		     i++) {
			struct component *it = component_at(trouble->subject, i);
			struct tally tally;
			size_t order = *count;

			if (!it || !needs_tally(search, it, trouble))
				continue;
			tally = tally_of(search->topology, it, trouble);
			if (rank_of(&tally))
				*array_append(candidates, *count) =
					(struct candidate){ it, trouble, rank_of(&tally), order };
			free(tally.sick.all);
		}
	}
	if (candidates)
		qsort(candidates, *count, sizeof(*candidates), compare_candidates);
	return candidates;
}

/* What explains as much from the connection's other end; or NULL. */
static struct component *find_rival(const struct search *search, const struct tally *tally)
{
	const struct subject_trouble *first = tally->sick.all[0];

	for (size_t i = 0; !tally->has_own_evidence && i < count_components(first->subject); i++) {
		struct component *it = component_at(first->subject, i);
		struct tally other;
		bool is_as_good;

		if (!it ||
		    is_far_end(it, first->subject) == is_far_end(tally->component, first->subject))
			continue;
		other = tally_of(search->topology, it, first);
		is_as_good = tally_score(&other) >= tally_score(tally);
		free(other.sick.all);
		if (is_as_good)
			return it;
	}
	return NULL;
}

/* A connection can recover and fail again while the fault lasts, or be idle as it begins. */
static struct finding *earlier_finding(const struct search *search,
				       const struct subject_trouble *trouble)
{
	struct window since;

	for (size_t i = 0; i < count_components(trouble->subject); i++) {
		const struct component *it = component_at(trouble->subject, i);

		if (it && finding_goes_on_at(it->finding, trouble))
			return it->finding;
	}
	if (finding_goes_on_at(trouble->subject->finding, trouble))
		return trouble->subject->finding;
	if (!search->fabric || !finding_goes_on_at(search->fabric, trouble) ||
	    !concerns_network(trouble->blame, trouble->incident->is_unreachable))
		return NULL;
	since = search->fabric->window;
	since.end_ns = MAX(since.start_ns, start_of(trouble));
	return subject_works(trouble->subject, &since) ? NULL : search->fabric;
}

/* Returns false if nothing that has been found explains it. */
static bool join_earlier_finding(const struct search *search, struct subject_trouble *trouble)
{
	struct finding *finding = earlier_finding(search, trouble);

	if (finding)
		finding_add(finding, trouble);
	return finding;
}

/* Without the troubles that only continue what has been found. */
static struct tally fresh_tally(const struct search *search, const struct candidate *candidate)
{
	for (;;) {
		struct tally tally =
			tally_of(search->topology, candidate->component, candidate->first);
		bool has_changed = false;

		for_each_of(trouble, &tally.sick)
			has_changed |= join_earlier_finding(search, trouble);
		if (!has_changed)
			return tally;
		free(tally.sick.all);
	}
}

/* Two of a server's targets at once are a fault of the server. */
static void add_to_server(const struct search *search, struct finding *of_target)
{
	struct component *server = of_target->troubles.all[0]->subject->ends[END_server];
	struct finding *other = server->finding;

	if (!other || other->round != search->round || other->kind != SUSPECT_target) {
		server->finding = of_target;
		return;
	}
	finding_merge(other, of_target);
	other->kind = SUSPECT_server;
	other->component = server;
	other->has_own_evidence = false;
}

/* A target does not explain the trouble of its server's other targets. */
static bool is_part_of_more(const struct search *search, const struct tally *tally)
{
	const struct subject_trouble *first = tally->sick.all[0];
	size_t nr_clients = 0;
	struct tally server;

	if (tally->component->kind != SUSPECT_target)
		return false;
	server = tally_of(search->topology, first->subject->ends[END_server], first);
	for_each_of(trouble, &server.sick)
		nr_clients += trouble->subject->conn->role == RDMASCOPE_CLIENT;
	free(server.sick.all);
	return nr_clients > tally->sick.count + tally->sick.count / 4 + 1;
}

static void accept_candidate(struct search *search, const struct candidate *candidate)
{
	struct tally tally = fresh_tally(search, candidate);
	struct finding finding = { .kind = tally.component->kind,
				   .component = tally.component,
				   .window = tally.window,
				   .blame = tally.blame,
				   .has_own_evidence = tally.has_own_evidence };

	if (tally.sick.count && tally_score(&tally) > 0 && !is_part_of_more(search, &tally)) {
		finding.rival = find_rival(search, &tally);
		if (finding.rival)
			finding.kind =
				tally.blame == BLAME_fabric ? SUSPECT_fabric : SUSPECT_undecided;
		tally.component->finding = add_finding(search, finding, &tally.sick);
		if (finding.kind == SUSPECT_target)
			add_to_server(search, tally.component->finding);
	}
	free(tally.sick.all);
}

/* Each component of this connection serves others well. */
static void explain_by_blame(struct search *search, struct subject_trouble *trouble)
{
	static const enum suspect_kind kinds[NR_BLAMES] = { [BLAME_fabric] = SUSPECT_fabric,
							    [BLAME_peer] = SUSPECT_server,
							    [BLAME_host] = SUSPECT_client };
	struct component *const *ends = trouble->subject->ends;
	struct finding finding = {
		.kind = kinds[trouble->blame],
		.component = ends[trouble->blame == BLAME_host ? END_client : END_server],
		.window = window_of(search->topology, trouble),
		.blame = trouble->blame,
		.is_by_blame = true
	};

	if (!trouble->subject->conn) {
		finding.kind = SUSPECT_port;
		finding.component = ends[END_client_port];
	}
	add_finding(search, finding, &(struct troubles){ &trouble, 1 });
}

#define for_each_new_finding(it, search)                                                       \
	for (struct finding **it##_at = (search)->findings.all + (search)->first_finding, *it; \
	     it##_at < (search)->findings.all + (search)->findings.count && (it = *it##_at);   \
	     it##_at++)

static bool any_subject_is_healthy(const struct topology *topology, const struct window *window)
{
	for_each_item(subject, topology->subjects)
		if (subject_is_healthy(subject, window))
			return true;
	return false;
}

static bool is_at_far_end(const struct finding *finding)
{
	return finding->component && !finding->rival && !finding->is_by_blame &&
	       is_far_end(finding->component, finding->troubles.all[0]->subject);
}

/* Which of a round's findings a switch may explain together. */
enum side { SIDE_clients, SIDE_servers, SIDE_both };

static bool is_network_finding_at(const struct finding *finding, enum side side, bool is_outage)
{
	if (!finding_is_of_network(finding))
		return false;
	return side == SIDE_both || (is_at_far_end(finding) == (side == SIDE_servers) &&
				     (finding->window.is_outage ||
				      !finding->troubles.all[0]->subject->conn) == is_outage);
}

/* After an outage, each client reconnects in its own time. */
static bool end_together(const struct finding *a, const struct finding *b)
{
	uint64_t length_ns =
		time_before(MAX(a->window.end_ns, b->window.end_ns), a->window.start_ns);

	return a->window.is_outage == b->window.is_outage &&
	       time_apart(a->window.end_ns, b->window.end_ns) <=
		       2 * a->window.slack_ns + (a->window.is_outage ? length_ns / 2 : 0);
}

/* Nothing at all was seen to work, and everything came back at once. */
static bool failed_as_one(const struct search *search, const struct finding *first)
{
	for_each_new_finding(finding, search)
		if (finding_is_of_network(finding) && is_at_far_end(finding) &&
		    is_at_far_end(first) && !end_together(first, finding))
			return false;
	return !any_subject_is_healthy(search->topology, &first->window);
}

/* Two faults at once stay two, unless they look like one of the whole network. */
static void merge_into_fabric(struct search *search, enum side side, bool is_outage)
{
	struct finding *first = NULL;
	size_t count = 0;

	for_each_new_finding(finding, search) {
		if (!is_network_finding_at(finding, side, is_outage))
			continue;
		first = count++ ? first : finding;
	}
	if (count < 2 ||
	    (side == SIDE_both ? !failed_as_one(search, first) : count < FAULTS_OF_A_SWITCH))
		return;
	for_each_new_finding(finding, search)
		if (finding != first && is_network_finding_at(finding, side, is_outage))
			finding_merge(first, finding);
	finding_widen(first);
	if (first->kind == SUSPECT_fabric)
		search->fabric = first;
}

/* Returns false if no component explains any of the round's troubles that are left. */
static bool explain_by_components(struct search *search)
{
	size_t count = 0, nr_findings = search->findings.count;
	struct candidate *candidates = list_candidates(search, &count);

	for (size_t i = 0; i < count; i++)
		accept_candidate(search, &candidates[i]);
	free(candidates);
	return search->findings.count > nr_findings;
}

static void run_round(struct search *search)
{
	search->first_finding = search->findings.count;
	while (explain_by_components(search))
		;
	for_each_of(trouble, &search->troubles)
		if (!trouble->finding && !join_earlier_finding(search, trouble))
			explain_by_blame(search, trouble);
	for (enum side side = SIDE_clients; side <= SIDE_both; side++)
		for (int is_outage = false; is_outage <= true; is_outage++)
			merge_into_fabric(search, side, is_outage);
	for_each_new_finding(finding, search)
		if (finding->troubles.count && !finding->is_by_blame)
			finding_complete(finding);
}

static bool belongs_to_round(const struct search *search, const struct subject_trouble *trouble)
{
	const struct troubles *round = &search->troubles;
	uint64_t slack_ns = search->topology->slack_ns;

	return start_of(trouble) <= start_of(round->all[round->count - 1]) + slack_ns &&
	       start_of(trouble) <= start_of(round->all[0]) + ONSET_SLACKS * slack_ns;
}

static void end_round(struct search *search)
{
	search->round++;
	if (search->troubles.count)
		run_round(search);
	search->troubles.count = 0;
}

static struct troubles list_troubles(const struct topology *topology)
{
	struct troubles troubles = {};

	for_each_item(subject, topology->subjects)
		for_each_trouble(trouble, subject)
			*array_append(troubles.all, troubles.count) = trouble;
	if (troubles.all)
		qsort(troubles.all, troubles.count, sizeof(struct subject_trouble *),
		      troubles_compare);
	return troubles;
}

struct findings findings_of(struct topology *topology)
{
	struct troubles troubles = list_troubles(topology);
	struct search search = { topology };

	for_each_of(trouble, &troubles) {
		if (search.troubles.count && !belongs_to_round(&search, trouble))
			end_round(&search);
		if (!trouble->finding && !trouble->at_client &&
		    !join_earlier_finding(&search, trouble))
			*array_append(search.troubles.all, search.troubles.count) = trouble;
	}
	end_round(&search);
	findings_reconsider(&search.findings);
	for_each_of(trouble, &troubles)
		if (trouble->at_client)
			finding_add(trouble->at_client->finding, trouble);
	free(search.troubles.all);
	free(troubles.all);
	return search.findings;
}
