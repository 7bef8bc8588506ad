/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What both levels of the `qp` source share. */
#ifndef SOURCES_QP_DESCRIBE_H
#define SOURCES_QP_DESCRIBE_H

#include "bpf/abi/qp.h"
#include "tools/sources/kernel_source.h"

extern const struct source_type qp_counters_source;

/* `rping@rxe0:1->192.0.2.1`, or with `<-` if it is the server. */
void qp_describe(const struct qp_identity *identity, const struct endpoints *ends,
		 struct description *description);

#endif
