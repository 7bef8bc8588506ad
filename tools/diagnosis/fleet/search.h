/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Explains every trouble of a fleet by the fewest suspects. docs/report.md has the reasoning. */
#pragma once

#include "tools/diagnosis/fleet/findings.h"

struct findings findings_of(struct topology *topology);
