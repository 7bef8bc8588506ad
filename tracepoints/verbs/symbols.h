/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The functions of libibverbs that we interpose, and how to find the real ones. */
#ifndef TRACEPOINTS_VERBS_SYMBOLS_H
#define TRACEPOINTS_VERBS_SYMBOLS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* As in exports.map. The older version has other structs, and goes past us. */
#define VERBS_VERSION "IBVERBS_1.1"
#define INTERPOSED(X)       \
	X(ibv_open_device)  \
	X(ibv_get_cq_event) \
	X(ibv_create_cq) X(ibv_destroy_cq) X(ibv_create_qp) X(ibv_modify_qp) X(ibv_destroy_qp)

#define AS_SYMBOL(name) SYMBOL_##name,
enum symbol {
	INTERPOSED(AS_SYMBOL) NR_INTERPOSED,
	SYMBOL_ibv_query_gid = NR_INTERPOSED,
	NR_SYMBOLS
};

#define EXPORTED __attribute__((visibility("default")))

/*
 * Addresses that tell which copy of libibverbs a call is meant for, the surest first. Python's
 * wheels bundle copies under other names, and one copy's objects must never reach another.
 */
struct origin {
	const void *addresses[3]; /* each lies in the provider or the caller, or else is ignored */
};

/* The function that the call would have reached without us. NULL if no libibverbs is loaded. */
void *real_symbol(enum symbol symbol, const struct origin *origin);

/* Has the program, or one of its libraries, tracepoints of its own? */
bool program_traces_itself(void);

#endif
