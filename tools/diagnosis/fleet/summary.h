/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts a finding and its evidence into words. */
#pragma once

#include "tools/diagnosis/fleet/finding.h"

struct text_buf suspect_name(const struct finding *finding);

/* @incident has its times and its harm. For free(). */
char *summary_of(const struct finding *finding, const struct fleet_incident *incident);
