/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds a tenant whose load has slowed the others down. */
#pragma once

#include "tools/diagnosis/fleet/evidence.h"

struct greedy_tenant {
	struct text_buf name; /* with its host, if it runs on only one */
	double share;	      /* of the component's load during the fault */
	double growth;	      /* of that load */
};

/* For free(); or NULL. */
struct greedy_tenant *find_greedy_tenant(const struct component *component,
					 const struct window *window);
