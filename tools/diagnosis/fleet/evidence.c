// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/evidence.h"

#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"

/* A connection may take long to recover, so only the start of its trouble surely is the fault's. */
#define MOST_EXAMINED_NS (20 * NS_PER_S)

#define SLOWER 1.5
#define SLOWER_TRIPS 3
#define SPARED_SHARE 0.25

struct window window_of(const struct topology *topology, const struct subject_trouble *trouble)
{
	return (struct window){ start_of(trouble), MAX(start_of(trouble), end_of(trouble)),
				topology->slack_ns, trouble->incident->is_unreachable,
				trouble->blame };
}

/* The part that lies within the fault by any host's clock; of a short one, its middle. */
static struct window core_of(const struct window *window)
{
	uint64_t margin_ns = MIN(window->slack_ns, (window->end_ns - window->start_ns) / 2);
	struct window core = *window;

	core.start_ns += margin_ns;
	core.end_ns = MIN(window->end_ns - margin_ns, core.start_ns + MOST_EXAMINED_NS);
	return core;
}

struct period usual_period(const struct window *window)
{
	uint64_t until_ns = time_before(window->start_ns, window->slack_ns);

	return (struct period){ time_before(until_ns, USUAL_NS), until_ns };
}

/* The median, since an earlier fault may lie in that period. */
static double usual_latency_ns(const struct series *series, const struct window *window)
{
	struct period usual = usual_period(window);

	return series_median_latency_ns(series, usual.from_ns, usual.to_ns);
}

static struct workload workload_in(const struct series *series, const struct window *core)
{
	return series_sum(series, core->start_ns, core->end_ns + 1);
}

static bool series_works(const struct series *series, const struct window *window)
{
	struct window core = core_of(window);
	struct workload during;

	if (!series_has_work(series, core.start_ns, core.end_ns))
		return false;
	during = workload_in(series, &core);
	return window->is_outage ||
	       workload_mean_ns(&during) < SLOWER * usual_latency_ns(series, window);
}

bool subject_works(const struct subject *subject, const struct window *window)
{
	return subject->conn && series_works(&subject->conn->series, window);
}

/* Unless it has had trouble since before that, the part of @window before its next trouble. */
static bool window_before_trouble(const struct subject *subject, struct window *window)
{
	const struct subject_trouble *next = subject_find_trouble(subject, window->start_ns);

	if (next && start_of(next) <= window->start_ns + window->slack_ns)
		return false;
	if (next)
		window->end_ns = MIN(window->end_ns, start_of(next));
	return true;
}

/* A server cannot see that the fabric delays its clients. */
static bool is_evidence_in(const struct subject *subject, const struct window *window)
{
	return subject->is_evidence &&
	       (window->is_outage || subject->conn->role == RDMASCOPE_CLIENT);
}

bool subject_is_healthy(const struct subject *subject, const struct window *window)
{
	struct window calm = *window;

	return is_evidence_in(subject, window) && window_before_trouble(subject, &calm) &&
	       subject_works(subject, &calm);
}

bool dependent_is_healthy(const struct dependent *dependent, const struct window *window)
{
	return subject_is_healthy(dependent->subject, window) &&
	       (!dependent->target || dependent->subject->conn->nr_targets == 1 ||
		series_works(&dependent->target->series, window));
}

/* How much longer its requests took. NAN if that is not known. */
static double excess_ns(const struct subject_trouble *trouble, const struct target_history *target,
			const struct window *window)
{
	const char *stalled = trouble->incident->stalled_target;
	struct window core = core_of(window);
	struct workload during = workload_in(&target->series, &core);

	if (during.errors > 0 || (stalled && !strcmp(stalled, target->target)))
		return (double)STALL_NS + fmax(workload_mean_ns(&during), 0);
	return workload_mean_ns(&during) - usual_latency_ns(&target->series, window);
}

static double worst_excess_ns(const struct subject_trouble *trouble, const struct window *window)
{
	const struct conn_history *conn = trouble->subject->conn;
	double worst_ns = 0;

	for (size_t i = 0; i < conn->nr_targets; i++)
		worst_ns = fmax(worst_ns, excess_ns(trouble, &conn->targets[i], window));
	return worst_ns;
}

bool target_is_spared(const struct subject_trouble *trouble, const struct target_history *target,
		      const struct window *window)
{
	double worst_ns = worst_excess_ns(trouble, window);

	return worst_ns > 0 && excess_ns(trouble, target, window) < SPARED_SHARE * worst_ns;
}

static bool target_suffers(const struct subject_trouble *trouble,
			   const struct target_history *target, const struct window *window)
{
	double worst_ns = worst_excess_ns(trouble, window);

	return trouble->subject->conn->nr_targets == 1 ||
	       (worst_ns > 0 && excess_ns(trouble, target, window) >= SPARED_SHARE * worst_ns);
}

static bool spares_a_target(const struct subject_trouble *trouble, const struct window *window)
{
	const struct conn_history *conn = trouble->subject->conn;

	for (size_t i = 0; conn->nr_targets > 1 && i < conn->nr_targets; i++)
		if (target_is_spared(trouble, &conn->targets[i], window))
			return true;
	return false;
}

/* The first that began from about @window's start on, and that nothing explains; or NULL. */
static struct subject_trouble *unexplained_trouble(const struct subject *subject,
						   const struct window *window)
{
	uint64_t from_ns = time_before(window->start_ns, window->slack_ns);

	for (struct subject_trouble *it = subject_find_trouble(subject, from_ns);
	     it && it < subject->troubles + subject->nr_troubles && start_of(it) <= window->end_ns;
	     it++)
		if (!it->finding && !it->at_client && start_of(it) >= from_ns)
			return it;
	return NULL;
}

static int compare_ends(const void *a, const void *b)
{
	uint64_t a_ns = end_of(*(struct subject_trouble *const *)a),
		 b_ns = end_of(*(struct subject_trouble *const *)b);

	return COMPARE(a_ns, b_ns);
}

uint64_t troubles_end_ns(struct troubles *troubles, double quantile)
{
	qsort(troubles->all, troubles->count, sizeof(struct subject_trouble *), compare_ends);
	return end_of(troubles->all[MIN((size_t)(quantile * (double)troubles->count),
					troubles->count - 1)]);
}

/* The earlier one of two. */
struct subject_trouble *troubles_median(struct troubles *troubles)
{
	qsort(troubles->all, troubles->count, sizeof(struct subject_trouble *), troubles_compare);
	return troubles->all[(troubles->count - 1) / 2];
}

/* Keeps the outages or the others, whichever are more. Returns true for the outages. */
static bool keep_majority(struct troubles *troubles)
{
	bool is_outage = troubles_are_outage(troubles);
	size_t kept = 0;

	for (size_t i = 0; i < troubles->count; i++)
		if (troubles->all[i]->incident->is_unreachable == is_outage)
			troubles->all[kept++] = troubles->all[i];
	troubles->count = kept;
	return is_outage;
}

/*
 * The first trouble may come from a clock that is early, and the last to end from a client that is
 * slow to reconnect. So the window is that of the bulk. Returns when the last of them ended.
 */
static uint64_t find_window(struct tally *tally)
{
	struct window *window = &tally->window, onset = *window;
	uint64_t last_ns = window->end_ns;
	struct troubles first = {};

	onset.end_ns = onset.start_ns + 2 * onset.slack_ns;
	for_each_dependent(dependent, tally->component) {
		struct subject_trouble *trouble = unexplained_trouble(dependent->subject, &onset);

		if (trouble && trouble->subject->conn)
			*array_append(first.all, first.count) = trouble;
	}
	if (first.count > 2) {
		window->is_outage = keep_majority(&first);
		window->start_ns = start_of(troubles_median(&first));
		window->blame = troubles_blame(&first);
	}
	if (first.count) {
		window->end_ns = MAX(troubles_end_ns(&first, 0.25), window->start_ns);
		last_ns = troubles_end_ns(&first, 1);
	}
	free(first.all);
	return last_ns;
}

/* Loss strikes each connection by chance, so that their troubles begin apart but end together. */
static bool suffers_same_loss(const struct subject_trouble *trouble, const struct window *window)
{
	return !window->is_outage && window->blame == BLAME_fabric &&
	       trouble->blame == BLAME_fabric &&
	       time_apart(end_of(trouble), window->end_ns) <= window->slack_ns;
}

/* A connection that was idle as the fault began meets it later. */
static struct subject_trouble *sick_trouble(const struct tally *tally,
					    const struct subject *subject, uint64_t last_ns)
{
	const struct window *window = &tally->window;
	struct window whole = *window;
	struct subject_trouble *trouble;

	whole.end_ns = MAX(last_ns, window->start_ns + window->slack_ns);
	trouble = unexplained_trouble(subject, &whole);
	if (!trouble || start_of(trouble) <= window->start_ns + window->slack_ns)
		return trouble;
	whole.end_ns = start_of(trouble);
	return subject->is_evidence && blame_allows(trouble->blame, tally->component, subject) &&
			       (!subject_works(subject, &whole) ||
				suffers_same_loss(trouble, window))
		       ? trouble
		       : NULL;
}

/* A server that still answers, however slowly, is not what other connections cannot reach. */
static bool is_other_fault(const struct subject_trouble *trouble, const struct window *window)
{
	if (!trouble->subject->conn || trouble->incident->is_unreachable == window->is_outage)
		return false;
	return window->is_outage ? trouble->blame == BLAME_peer && window->blame != BLAME_peer
				 : trouble->blame != BLAME_peer && window->blame == BLAME_peer;
}

static void count_dependent(struct tally *tally, const struct dependent *dependent,
			    uint64_t last_ns)
{
	const struct window *window = &tally->window;
	struct subject_trouble *trouble = sick_trouble(tally, dependent->subject, last_ns);

	if (!trouble) {
		tally->nr_healthy += dependent_is_healthy(dependent, window);
	} else if (is_other_fault(trouble, window)) {
		tally->nr_healthy += window->is_outage && trouble->subject->is_evidence &&
				     subject_works(trouble->subject, window);
	} else if (dependent->target && !target_suffers(trouble, dependent->target, window)) {
		tally->nr_healthy += target_is_spared(trouble, dependent->target, window);
	} else {
		*array_append(tally->sick.all, tally->sick.count) = trouble;
		tally->has_own_evidence |= !trouble->subject->conn ||
					   (dependent->target && spares_a_target(trouble, window));
	}
}

const struct gap *break_off_at(const struct history *history, const struct window *window)
{
	for (size_t i = 0; history && i < history->nr_gaps; i++) {
		const struct gap *gap = &history->gaps[i];

		if (gap->broke_off && gap->from_ns <= window->start_ns + window->slack_ns &&
		    window->start_ns <= gap->from_ns + 2 * window->slack_ns)
			return gap;
	}
	return NULL;
}

/* Recordings that all end together were probably just copied then. */
static bool went_down(const struct tally *tally)
{
	const struct gap *gap = break_off_at(tally->component->history, &tally->window);

	if (!gap || tally->component->kind == SUSPECT_port)
		return false;
	for_each_of(trouble, &tally->sick)
		if (history_covers(trouble->subject->history,
				   gap->from_ns + tally->window.slack_ns))
			return true;
	return false;
}

struct tally tally_of(const struct topology *topology, struct component *component,
		      const struct subject_trouble *first)
{
	struct tally tally = { component, window_of(topology, first) };
	uint64_t last_ns = find_window(&tally);

	for_each_dependent(dependent, component)
		count_dependent(&tally, dependent, last_ns);
	tally.blame = troubles_blame(&tally.sick);
	tally.has_own_evidence |= went_down(&tally);
	return tally;
}

enum blame troubles_blame(const struct troubles *troubles)
{
	size_t votes[NR_BLAMES] = {}, decided = 0;

	for_each_of(trouble, troubles) {
		votes[trouble->blame]++;
		decided += trouble->blame != BLAME_nobody;
	}
	/* Among many that cannot tell, the few that can are more likely to be wrong. */
	for (int blame = BLAME_nobody + 1; blame < NR_BLAMES; blame++)
		if (3 * votes[blame] > 2 * decided && 4 * votes[blame] >= troubles->count)
			return blame;
	return BLAME_nobody;
}

bool troubles_are_outage(const struct troubles *troubles)
{
	size_t count = 0;

	for_each_of(trouble, troubles)
		count += trouble->incident->is_unreachable;
	return 2 * count >= troubles->count;
}

static bool round_trips_rose(const struct subject *subject, const struct window *window)
{
	const struct series *series = &subject->conn->series;
	struct window core = core_of(window);
	struct period before = usual_period(window);
	struct workload during = workload_in(series, &core),
			usual = series_sum(series, before.from_ns, before.to_ns);

	return during.trip_ns / during.trips > SLOWER_TRIPS * usual.trip_ns / usual.trips;
}

/*
 * A host blames the fabric if its port resends packets. Those are not this connection's if its
 * round trips stayed as they were, while those of another connection on that port rose.
 */
static bool resends_are_another_connections(const struct subject_trouble *trouble,
					    const struct window *window)
{
	const struct subject *subject = trouble->subject;

	if (!subject->conn || subject->conn->role != RDMASCOPE_CLIENT ||
	    !subject->ends[END_client_port] || trouble->incident->is_unreachable ||
	    round_trips_rose(subject, window))
		return false;
	for_each_dependent(dependent, subject->ends[END_client_port])
		if (dependent->subject->conn && round_trips_rose(dependent->subject, window))
			return true;
	return false;
}

void blames_correct(const struct topology *topology)
{
	for_each_item(subject, topology->subjects)
		for_each_trouble(trouble, subject) {
			struct window window = window_of(topology, trouble);

			if (trouble->blame == BLAME_fabric &&
			    resends_are_another_connections(trouble, &window))
				trouble->blame = BLAME_peer;
		}
}

bool blame_allows(enum blame blame, const struct component *component,
		  const struct subject *subject)
{
	if (component->kind == SUSPECT_target && blame == BLAME_fabric)
		return false;
	return blame != (is_far_end(component, subject) ? BLAME_host : BLAME_peer);
}

/* A target that fails does not break a connection. */
static bool fits_blame(const struct tally *tally)
{
	const struct component *component = tally->component;

	if (!tally->sick.count ||
	    (component->kind == SUSPECT_target && troubles_are_outage(&tally->sick)))
		return false;
	return (component->kind == SUSPECT_port && tally->has_own_evidence) ||
	       blame_allows(tally->blame, component, tally->sick.all[0]->subject);
}

long tally_score(const struct tally *tally)
{
	return fits_blame(tally)
		       ? (long)tally->sick.count - SICK_PER_HEALTHY * (long)tally->nr_healthy
		       : 0;
}

int troubles_compare(const void *item_a, const void *item_b)
{
	const struct subject_trouble *a = *(struct subject_trouble *const *)item_a,
				     *b = *(struct subject_trouble *const *)item_b;

	if (start_of(a) != start_of(b))
		return start_of(a) < start_of(b) ? -1 : 1;
	return strcmp(a->subject->history->host.name, b->subject->history->host.name)
		       ?: strcmp(a->incident->subject, b->incident->subject);
}
