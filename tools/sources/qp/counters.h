/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The `qp` source at level `counters`: what netlink tells anybody, as often as we dare to ask. */
#pragma once

#include "bpf/abi/qp.h"
#include "tools/sources/kernel_source.h"

bool qp_counters_start(struct source *source);
void qp_counters_refresh(struct source *source);
void qp_counters_stop(struct source *source);

enum module qp_module_of(const char *name);

/* The other levels use this too, so that a connection has one name. */
void qp_describe(const struct qp_identity *identity, const struct endpoints *ends,
		 struct description *description);
