/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Merges what any number of hosts saw into one incident for each fault, with its suspect. */
#pragma once

#include "tools/model/fleet/fleet.h"

/* Once every history is complete. It sorts the hosts, and corrects their clocks. */
void fleet_join(struct fleet *fleet);
