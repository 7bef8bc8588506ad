// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/findings.h"

#define FLAPPING_NS (15 * NS_PER_S)

static int compare_suspects(const void *item_a, const void *item_b)
{
	const struct finding *a = *(struct finding *const *)item_a,
			     *b = *(struct finding *const *)item_b;

	return FIRST_ORDER(
		COMPARE((uintptr_t)a->component, (uintptr_t)b->component),
		COMPARE(a->kind, b->kind), COMPARE(a->window.is_outage, b->window.is_outage),
		COMPARE(a->window.start_ns, b->window.start_ns), COMPARE(a->number, b->number));
}

/* A link that flaps is one fault, though its connections recover in between. */
static bool is_same_fault(const struct finding *first, const struct finding *next)
{
	const struct window *window = &first->window;

	return first->component == next->component && first->kind == next->kind &&
	       window->is_outage == next->window.is_outage &&
	       next->window.start_ns <=
		       (window->is_outage ? first->last_end_ns + FLAPPING_NS
					  : window->start_ns + ONSET_SLACKS * window->slack_ns);
}

/* Such as the few clients that each blame a server whose other clients are healthy. */
static void merge_same_faults(struct findings *findings)
{
	struct finding *first = NULL;

	if (!findings->all)
		return;
	qsort(findings->all, findings->count, sizeof(struct finding *), compare_suspects);
	for (size_t i = 0; i < findings->count; i++) {
		struct finding *next = findings->all[i];

		if (!next->troubles.count || !next->component)
			continue;
		if (first && is_same_fault(first, next))
			finding_merge(first, next);
		else
			first = next;
	}
}

void findings_reconsider(struct findings *findings)
{
	merge_same_faults(findings);
	for (size_t i = 0; findings->all && i < findings->count; i++)
		if (findings->all[i]->troubles.count) {
			finding_retime(findings->all[i]);
			finding_complete(findings->all[i]);
		}
	merge_same_faults(findings);
}

void findings_clear(struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++) {
		free(findings->all[i]->troubles.all);
		free(findings->all[i]->tenant);
		free(findings->all[i]);
	}
	free(findings->all);
}
