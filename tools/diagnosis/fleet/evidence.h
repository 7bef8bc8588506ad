/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the connections that depend on one component say about it, at one time. */
#pragma once

#include "tools/diagnosis/fleet/topology.h"

/* A large fleet has a few exceptions to any fault, such as a host whose clock is far out. */
#define SICK_PER_HEALTHY 8

/* The time of a fault, as far as its troubles agree on it. */
struct window {
	uint64_t start_ns, end_ns, slack_ns;
	bool is_outage; /* else a connection that has merely slowed down is not healthy either */
	enum blame blame;
};

struct troubles {
	struct subject_trouble **all;
	size_t count;
};

#define for_each_of(it, troubles)                                                         \
	for (struct subject_trouble **it##_at = (troubles)->all, *it;                     \
	     it##_at && it##_at < (troubles)->all + (troubles)->count && (it = *it##_at); \
	     it##_at++)

struct tally {
	struct component *component;
	struct window window;
	struct troubles sick; /* that nothing else explains yet */
	size_t nr_healthy;
	enum blame blame; /* by over two thirds of those that have one */
	/* Its own recording broke off, its link had trouble, or other targets were spared. */
	bool has_own_evidence;
};

/* For a fault that begins with @first. Free its list of the sick. */
struct tally tally_of(const struct topology *topology, struct component *component,
		      const struct subject_trouble *first);

/* Above 0 if the component explains its sick connections. It is higher the more it explains. */
long tally_score(const struct tally *tally);

struct window window_of(const struct topology *topology, const struct subject_trouble *trouble);

/* The time before the fault with which it is compared. */
struct period usual_period(const struct window *window);

/* Did it work as usual in that window, with no incident? An idle one is no evidence. */
bool subject_is_healthy(const struct subject *subject, const struct window *window);
bool dependent_is_healthy(const struct dependent *dependent, const struct window *window);

/* The same question, for a subject whatever its incidents. */
bool subject_works(const struct subject *subject, const struct window *window);

/* Of a connection in trouble: did that target suffer far less than another? */
bool target_is_spared(const struct subject_trouble *trouble, const struct target_history *target,
		      const struct window *window);

/* The gap in which the host's recording broke off as the fault began; or NULL. */
const struct gap *break_off_at(const struct history *history, const struct window *window);

/* Blames the peer where a host has taken another connection's resends for this one's. */
void blames_correct(const struct topology *topology);

/* The diagnosis of a connection's own host rules some of its components out. */
bool blame_allows(enum blame blame, const struct component *component,
		  const struct subject *subject);

/* These two sort the list, which must not be empty. The second goes by the starts. */
uint64_t troubles_end_ns(struct troubles *troubles, double quantile);
struct subject_trouble *troubles_median(struct troubles *troubles);

enum blame troubles_blame(const struct troubles *troubles);
bool troubles_are_outage(const struct troubles *troubles);
/* For qsort(), of pointers: by their starts, and then by their names. */
int troubles_compare(const void *item_a, const void *item_b);
