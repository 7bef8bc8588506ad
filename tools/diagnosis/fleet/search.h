/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Explains every trouble of a fleet by the fewest suspects. docs/report.md has the reasoning. */
#pragma once

#include "tools/diagnosis/fleet/finding.h"

struct findings {
	struct finding **all;
	size_t count;
};

struct findings findings_of(struct topology *topology);
void findings_clear(struct findings *findings);
