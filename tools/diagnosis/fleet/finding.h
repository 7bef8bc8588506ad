/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One fault: its suspect, and the troubles that it explains. */
#pragma once

#include "tools/diagnosis/fleet/evidence.h"
#include "tools/diagnosis/fleet/tenants.h"

struct finding {
	enum suspect_kind kind;
	struct component *component; /* NULL for the fabric; for a tenant, what it has loaded */
	struct component *rival;     /* if it is undecided, that explains as much; or NULL */
	struct window window;
	struct troubles troubles; /* empty once it has been merged into another */
	enum blame blame;
	bool is_by_blame;      /* no component explains it, and the hosts' own diagnosis decides */
	bool has_own_evidence; /* as in a tally */
	bool server_had_power; /* which leaves its port */
	uint64_t usual_end_ns; /* by when half of its troubles had ended */
	uint64_t last_end_ns;
	size_t round, number;
	struct greedy_tenant *tenant; /* or NULL */
};

void finding_add(struct finding *finding, struct subject_trouble *trouble);
void finding_merge(struct finding *into, struct finding *from);

/* After several have been merged into it, its suspect is the fabric, or a server that they share.
 */
void finding_widen(struct finding *finding);

/* For one that suspects a target: another target of that server that did well. Or NULL. */
const struct component *finding_healthy_target(const struct finding *finding);

/* Takes its window from the bulk of its troubles. */
void finding_retime(struct finding *finding);

/* Once it has all the troubles that began with it. It may narrow the suspect. */
void finding_complete(struct finding *finding);

/* Is @trouble, which began later, more of the same? @finding may be NULL. */
bool finding_goes_on_at(const struct finding *finding, const struct subject_trouble *trouble);

/* Were packets lost or late? For the second, with no sign that a host went down. */
bool concerns_network(enum blame blame, bool is_outage);
bool finding_is_of_network(const struct finding *finding);
