// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Clocks are trusted until the recordings contradict them. Each piece of evidence ties two hosts'
 * clocks together, the surest first, and hosts that are tied move as one group from then on.
 */
#include "tools/diagnosis/fleet/clocks.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/diagnosis/fleet/ends.h"
#include "tools/diagnosis/fleet/evidence.h"

#define NEGLIGIBLE_NS NS_PER_S

/* It takes several hosts that agree to think that a clock is further out. */
#define MOST_GUESSED_NS (600 * NS_PER_S)
#define HOSTS_FOR_ANY_GUESS 3
#define MOST_ON_ONE_SWITCH 32
#define OTHER_BLAME_NS (60 * NS_PER_S) /* weighs as much as this difference in length */
#define LEAST_UNDONE_NS (60 * NS_PER_S)

static size_t group_size(const struct fleet *fleet, const struct history *group)
{
	size_t size = 0;

	for_each_host(history, fleet)
		size += history->clock == group;
	return size;
}

static void set_back(struct history *history, int64_t lead_ns)
{
	if (!lead_ns)
		return;
	history_shift(history, 0, (int64_t)(0 - (uint64_t)lead_ns));
	history->lead_ns = (int64_t)((uint64_t)history->lead_ns + (uint64_t)lead_ns);
}

/* What @a has at @a_ns happened when @b has @b_ns. The smaller group moves, or else @b's. */
static void tie(const struct fleet *fleet, struct history *a, uint64_t a_ns, struct history *b,
		uint64_t b_ns, bool is_guess)
{
	const struct history *stays = a->clock, *moves = b->clock;
	int64_t lead_ns = time_apart(a_ns, b_ns) < NEGLIGIBLE_NS ? 0 : (int64_t)(b_ns - a_ns);

	if (stays == moves)
		return;
	if (group_size(fleet, moves) > group_size(fleet, stays)) {
		moves = a->clock;
		stays = b->clock;
		lead_ns = (int64_t)(0 - (uint64_t)lead_ns);
	}
	for_each_host(history, fleet) {
		if (history->clock != moves)
			continue;
		history->clock = stays;
		set_back(history, lead_ns);
	}
	a->is_lead_guessed |= is_guess && lead_ns;
	b->is_lead_guessed |= is_guess && lead_ns;
}

static void tie_as_they_are(const struct fleet *fleet, struct history *a, struct history *b)
{
	tie(fleet, a, 0, b, 0, false);
}

/* If it took longer at the client, the server may have recorded another attempt. */
static void tie_by_request(const struct subject *client, const struct known_request *call,
			   const struct known_request *service, void *arg)
{
	const struct topology *topology = arg;

	if (time_apart(call->duration_ns, service->duration_ns) <= STALL_NS)
		tie(topology->fleet, client->history, call->end_ns, service->conn->history,
		    service->end_ns, false);
}

/* A trouble of a server's client, and how many began at the same time. */
struct peak {
	struct subject_trouble *trouble;
	size_t count;
	bool is_fault; /* it is one of several hosts, and no part of a larger peak */
};

/* What each client of a server says of such a peak. */
struct survey {
	const struct topology *topology;
	const struct subject_trouble *first;
	struct window window;
	size_t nr_hosts, nr_healthy; /* the first had trouble on time */
	struct troubles on_time, displaced;
};

static bool is_alike(const struct survey *survey, const struct subject_trouble *trouble)
{
	const struct host_incident *a = survey->first->incident, *b = trouble->incident;
	uint64_t a_ns = host_incident_length_ns(a), b_ns = host_incident_length_ns(b);

	if (a->is_unreachable != b->is_unreachable || trouble->blame == BLAME_host)
		return false;
	/* After an outage, each client reconnects in its own time. */
	return (a->is_open && b->is_open) ||
	       time_apart(a_ns, b_ns) <=
		       survey->window.slack_ns + (a->is_unreachable ? MAX(a_ns, b_ns) / 2 : 0);
}

/* Did its host have trouble with another server too? Then that is a fault of the host. */
static bool is_with_other_server_too(const struct survey *survey,
				     const struct subject_trouble *trouble)
{
	for_each_dependent(dependent, trouble->subject->ends[END_client]) {
		const struct subject_trouble *other =
			subject_find_trouble(dependent->subject, start_of(trouble));

		if (other &&
		    dependent->subject->ends[END_server] != trouble->subject->ends[END_server] &&
		    !dependent->subject->is_duplicate &&
		    time_apart(start_of(other), start_of(trouble)) <= survey->window.slack_ns)
			return true;
	}
	return false;
}

/* Its length says most about which fault a trouble belongs to. */
static uint64_t mismatch_of(const struct survey *survey, const struct subject_trouble *trouble)
{
	return time_apart(host_incident_length_ns(trouble->incident),
			  host_incident_length_ns(survey->first->incident)) +
	       time_apart(start_of(trouble), survey->window.start_ns) / 100 +
	       (trouble->blame == survey->first->blame ? 0 : OTHER_BLAME_NS);
}

/* Of its troubles that may be the peak's by a wrong clock, the likeliest. Or NULL. */
static struct subject_trouble *find_displaced(const struct survey *survey,
					      const struct subject *subject)
{
	bool is_sure = survey->nr_hosts >= HOSTS_FOR_ANY_GUESS &&
		       (survey->window.is_outage ||
			!history_covers(subject->history, survey->window.start_ns));
	struct subject_trouble *best = NULL;

	if (subject->history->clock == survey->first->subject->history->clock)
		return NULL;
	for_each_trouble(trouble, subject)
		if (!trouble->is_timed && is_alike(survey, trouble) &&
		    !is_with_other_server_too(survey, trouble) &&
		    (is_sure ||
		     time_apart(start_of(trouble), survey->window.start_ns) <= MOST_GUESSED_NS) &&
		    (!best || mismatch_of(survey, trouble) < mismatch_of(survey, best)))
			best = trouble;
	return best;
}

static struct subject_trouble *trouble_on_time(const struct survey *survey,
					       const struct subject *subject)
{
	const struct window *window = &survey->window;
	struct subject_trouble *trouble = subject_find_trouble(subject, window->start_ns);

	return trouble && time_apart(start_of(trouble), window->start_ns) <= window->slack_ns
		       ? trouble
		       : NULL;
}

static bool is_of_client(const struct subject *subject)
{
	return subject->is_evidence && subject->conn->role == RDMASCOPE_CLIENT;
}

static void list_on_time(struct survey *survey, const struct component *component)
{
	const struct history *last = NULL;

	for_each_dependent(dependent, component) {
		struct subject_trouble *trouble = trouble_on_time(survey, dependent->subject);

		if (!trouble || !is_of_client(dependent->subject))
			continue;
		*array_append(survey->on_time.all, survey->on_time.count) = trouble;
		survey->nr_hosts += dependent->subject->history != last;
		last = dependent->subject->history;
	}
}

/* One that began while the fault lasted, on a connection that had been idle. Or NULL. */
static struct subject_trouble *trouble_after_idling(const struct survey *survey,
						    const struct subject *subject)
{
	const struct window *window = &survey->window;
	struct subject_trouble *trouble = subject_find_trouble(subject, window->start_ns);

	return trouble && start_of(trouble) > window->start_ns &&
			       start_of(trouble) < window->end_ns &&
			       !subject_is_healthy(subject, window)
		       ? trouble
		       : NULL;
}

/* Only work during the fault, an early start or another period of recording contradicts a clock. */
static void list_displaced(struct survey *survey, const struct component *component)
{
	for_each_dependent(dependent, component) {
		const struct subject *subject = dependent->subject;
		struct subject_trouble *trouble;
		bool is_healthy;

		if (!is_of_client(subject) || trouble_on_time(survey, subject))
			continue;
		trouble = trouble_after_idling(survey, subject);
		if (trouble) {
			trouble->is_timed |= survey->nr_hosts > 1;
			continue;
		}
		trouble = find_displaced(survey, subject);
		is_healthy = dependent_is_healthy(dependent, &survey->window);
		if (trouble && (is_healthy || start_of(trouble) < survey->window.start_ns ||
				!history_covers(subject->history, survey->window.start_ns)))
			*array_append(survey->displaced.all, survey->displaced.count) = trouble;
		else
			survey->nr_healthy += is_healthy;
	}
}

/*
 * A single pair is weak evidence if the two are brief. And two clients may well lose their links
 * one after the other, for as long each.
 */
static bool is_common_fault(const struct survey *survey)
{
	const struct host_incident *first = survey->first->incident;
	size_t sick = survey->on_time.count + survey->displaced.count;

	if (sick <= SICK_PER_HEALTHY * survey->nr_healthy || survey->first->blame == BLAME_host)
		return false;
	if (survey->nr_hosts > 1 || survey->displaced.count > 2)
		return true;
	return host_incident_length_ns(first) > 2 * survey->window.slack_ns &&
	       (!first->is_unreachable || first->is_open || survey->first->blame == BLAME_peer);
}

/* Then a switch may have failed, and the clients that were healthy may be on another. */
static bool reaches_other_servers(const struct survey *survey)
{
	size_t count = 0;

	if (survey->on_time.count > MOST_ON_ONE_SWITCH)
		return false;
	for_each_item(subject, survey->topology->subjects) {
		const struct subject_trouble *trouble = trouble_on_time(survey, subject);

		count += trouble && trouble->incident->is_unreachable && is_of_client(subject) &&
			 subject->ends[END_server] != survey->first->subject->ends[END_server];
	}
	return count >= HOSTS_FOR_ANY_GUESS;
}

/* Any copy of a running recording breaks off. But that of a dead server does so in mid-work. */
static bool may_be_power_cut(const struct survey *survey, const struct component *server,
			     const struct gap *gap)
{
	const struct host_incident *first = survey->first->incident;
	uint64_t slack_ns = survey->window.slack_ns;

	if (!gap->broke_off || time_apart(gap->from_ns, first->start_ns) > MOST_GUESSED_NS ||
	    (!first->is_open && (!gap->to_ns || time_before(gap->to_ns, gap->from_ns) >
							host_incident_length_ns(first) + slack_ns)))
		return false;
	for_each_dependent(dependent, server)
		if (dependent->subject->history == server->history &&
		    series_has_work(&dependent->subject->conn->series,
				    time_before(gap->from_ns, slack_ns), gap->from_ns))
			return true;
	return false;
}

static void tie_by_power_cut(const struct survey *survey, const struct component *server,
			     bool may_guess)
{
	const struct subject_trouble *first = survey->first;

	if (!server->history || !survey->window.is_outage)
		return;
	if (break_off_at(server->history, &survey->window))
		tie_as_they_are(survey->topology->fleet, first->subject->history, server->history);
	for (size_t i = 0; may_guess && i < server->history->nr_gaps; i++)
		if (may_be_power_cut(survey, server, &server->history->gaps[i]))
			tie(survey->topology->fleet, first->subject->history, start_of(first),
			    server->history, server->history->gaps[i].from_ns, true);
}

/* Lists the troubles of @component's connections, around the median of those that are on time. */
static struct survey survey_of(const struct topology *topology, const struct component *component,
			       const struct subject_trouble *first)
{
	struct survey survey = { topology, first, window_of(topology, first) };

	list_on_time(&survey, component);
	if (survey.on_time.count > 2) {
		survey.first = troubles_median(&survey.on_time);
		survey.window = window_of(topology, survey.first);
	}
	list_displaced(&survey, component);
	return survey;
}

static void tie_on_time(const struct survey *survey)
{
	for_each_of(trouble, &survey->on_time)
		tie_as_they_are(survey->topology->fleet, survey->first->subject->history,
				trouble->subject->history);
}

static void tie_displaced(const struct survey *survey)
{
	const struct subject_trouble *first = survey->first;

	for_each_of(trouble, &survey->displaced) {
		trouble->is_timed = true;
		tie(survey->topology->fleet, first->subject->history, start_of(first),
		    trouble->subject->history, start_of(trouble), true);
	}
}

/* Returns false unless the peak is a fault of @component, which is a server or a target. */
static bool tie_by_fault_of(const struct topology *topology, const struct component *component,
			    const struct subject_trouble *first, bool may_guess)
{
	struct survey survey = survey_of(topology, component, first);
	bool is_its_fault = is_common_fault(&survey);
	bool is_widespread = survey.window.is_outage && reaches_other_servers(&survey);

	for_each_of(trouble, &survey.on_time)
		trouble->is_timed |=
			survey.nr_hosts > 1 && (may_guess || is_its_fault || is_widespread);
	if (is_its_fault) {
		tie_on_time(&survey);
		if (may_guess && !is_widespread)
			tie_displaced(&survey);
		survey.window = window_of(topology, survey.first);
		tie_by_power_cut(&survey, component, may_guess);
	}
	free(survey.on_time.all);
	free(survey.displaced.all);
	return is_its_fault;
}

static void tie_by_peak(const struct topology *topology, const struct subject_trouble *first,
			bool may_guess)
{
	const struct subject *subject = first->subject;

	if (tie_by_fault_of(topology, subject->ends[END_server], first, may_guess) ||
	    !first->is_timed || first->incident->is_unreachable)
		return;
	for (size_t i = 0; i < subject->conn->nr_targets; i++)
		if (tie_by_fault_of(topology, subject->targets[i], first, may_guess))
			return;
}

static int compare_starts(const void *item_a, const void *item_b)
{
	const struct peak *a = item_a, *b = item_b;

	return troubles_compare(&a->trouble, &b->trouble);
}

/* An outage has a sharper start than a slowdown. */
static int compare_certainty(const void *item_a, const void *item_b)
{
	const struct peak *a = item_a, *b = item_b;

	if (a->count != b->count)
		return a->count < b->count ? 1 : -1;
	return b->trouble->incident->is_unreachable - a->trouble->incident->is_unreachable
		       ?: compare_starts(a, b);
}

static void add_peaks(const struct component *server, uint64_t slack_ns, struct peak **peaks,
		      size_t *count)
{
	size_t first = *count;

	for_each_dependent(dependent, server)
		if (is_of_client(dependent->subject))
			for_each_trouble(trouble, dependent->subject)
				*array_append(*peaks, *count) = (struct peak){ trouble };
	if (*count == first)
		return;
	qsort(*peaks + first, *count - first, sizeof(**peaks), compare_starts);
	for (size_t i = first, end = first; i < *count; i++) {
		while (end < *count &&
		       start_of((*peaks)[end].trouble) <= start_of((*peaks)[i].trouble) + slack_ns)
			end++;
		(*peaks)[i].count = end - i;
	}
}

/* A fault of a server reaches all of its clients at once. */
static void tie_by_peaks(const struct topology *topology)
{
	struct peak *peaks = NULL;
	size_t count = 0;

	for_each_item(component, topology->components)
		if (component->kind == SUSPECT_server)
			add_peaks(component, topology->slack_ns, &peaks, &count);
	if (peaks)
		qsort(peaks, count, sizeof(*peaks), compare_certainty);
	/* Every clock that some fault confirms is tied before any other is guessed. */
	for (size_t i = 0; peaks && i < count; i++) {
		if (peaks[i].trouble->is_timed)
			continue;
		tie_by_peak(topology, peaks[i].trouble, false);
		peaks[i].is_fault = peaks[i].trouble->is_timed;
	}
	for (size_t i = 0; peaks && i < count; i++)
		if (peaks[i].is_fault || !peaks[i].trouble->is_timed)
			tie_by_peak(topology, peaks[i].trouble, true);
	free(peaks);
}

static bool may_be_one_trouble(const struct subject_trouble *trouble,
			       const struct subject_trouble *at_server)
{
	const struct host_incident *a = trouble->incident, *b = at_server->incident;

	return time_apart(a->start_ns, b->start_ns) <= MOST_GUESSED_NS &&
	       trouble->blame != BLAME_host &&
	       (a->harm == b->harm || (a->is_unreachable && b->is_unreachable));
}

static void tie_by_ends(const struct topology *topology, const struct subject_trouble *at_server,
			bool may_guess)
{
	const struct subject_trouble *trouble = ends_nearest_trouble(at_server);

	if (trouble && troubles_overlap(trouble, at_server, topology->slack_ns))
		tie_as_they_are(topology->fleet, trouble->subject->history,
				at_server->subject->history);
	else if (trouble && may_guess && may_be_one_trouble(trouble, at_server))
		tie(topology->fleet, at_server->subject->history, start_of(at_server),
		    trouble->subject->history, start_of(trouble), true);
}

static int compare_leads(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Most clocks are right, so the group takes the median of those that were not stepped. */
static void centre_group(const struct fleet *fleet, const struct history *group)
{
	int64_t *leads = NULL, median_ns;
	size_t count = 0;

	for_each_host(history, fleet)
		if (history->clock == group && !history->nr_steps)
			*array_append(leads, count) = history->lead_ns;
	if (!leads)
		return;
	qsort(leads, count, sizeof(*leads), compare_leads);
	median_ns = leads[(count - 1) / 2] ? leads[count / 2] : 0;
	for_each_host(history, fleet)
		if (history->clock == group)
			set_back(history, (int64_t)(0 - (uint64_t)median_ns));
	free(leads);
}

/*
 * A step may also have set a clock wrong. Recordings are usually collected together, so that shows
 * if this one ends with another only once its steps are taken back.
 */
static void undo_wrong_steps(const struct fleet *fleet, struct history *history)
{
	uint64_t stepped_ns = 0, as_is_ns = UINT64_MAX, undone_ns = UINT64_MAX;

	for (size_t i = 0; i < history->nr_steps; i++)
		stepped_ns += (uint64_t)history->steps[i].by_ns;
	for_each_host(other, fleet) {
		if (other->nr_steps || !stepped_ns)
			continue;
		as_is_ns = MIN(as_is_ns, time_apart(history->last_ns, other->last_ns));
		undone_ns =
			MIN(undone_ns, time_apart(history->last_ns - stepped_ns, other->last_ns));
	}
	if (as_is_ns < LEAST_UNDONE_NS || undone_ns >= as_is_ns / 4)
		return;
	set_back(history, (int64_t)stepped_ns);
	history->is_lead_guessed = true;
}

void clocks_align(const struct topology *topology)
{
	for_each_host(history, topology->fleet)
		history->clock = history;
	if (topology->fleet->nr_hosts < 2)
		return;
	for_each_host(history, topology->fleet)
		if (history->nr_steps)
			undo_wrong_steps(topology->fleet, history);
	ends_match_requests(topology, tie_by_request, (void *)topology);
	tie_by_peaks(topology);
	for (int may_guess = false; may_guess <= true; may_guess++)
		for_each_item(subject, topology->subjects)
			if (subject->is_duplicate)
				for_each_trouble(at_server, subject)
					tie_by_ends(topology, at_server, may_guess);
	for_each_host(history, topology->fleet)
		centre_group(topology->fleet, history);
}
