/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Brings the hosts' histories to one clock. */
#pragma once

#include "tools/diagnosis/fleet/topology.h"

void clocks_align(const struct topology *topology);
