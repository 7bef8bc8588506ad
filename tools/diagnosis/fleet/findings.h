/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All the faults of a fleet. */
#pragma once

#include "tools/diagnosis/fleet/finding.h"

/* The troubles of one fault begin within so many slacks. */
#define ONSET_SLACKS 3

struct findings {
	struct finding **all;
	size_t count;
};

/*
 * Once every trouble has a finding. All the troubles of a fault tell its time and its suspect
 * better than the first ones did, and two findings may turn out to be one.
 */
void findings_reconsider(struct findings *findings);
void findings_clear(struct findings *findings);
