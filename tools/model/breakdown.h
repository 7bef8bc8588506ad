/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Requests added up by a name, such as that of a process or a procedure. */
#ifndef MODEL_BREAKDOWN_H
#define MODEL_BREAKDOWN_H

#include <uthash.h>

#include "bpf/abi/kinds.h"
#include "bpf/abi/request_owner.h"
#include "tools/base/base.h"

/* The entry for what has no room of its own. */
#define LEDGER_OTHER "other"

struct sums {
	uint64_t requests, errors, duration_ns, read_bytes, write_bytes;
};

struct ledger_entry {
	struct sums total;
	struct sums latest, coming; /* between the last two samples, and since */
	uint64_t used_ns;
	UT_hash_handle hh;
	char name[];
};

struct ledger {
	struct ledger_entry *entries; /* in the order in which they came */
};

#define for_each_entry(it, ledger) \
	for (struct ledger_entry *it = (ledger)->entries; it; it = it->hh.next)

struct sums sums_of(const struct usage *usage, enum rdmascope_op op);
void sums_add(struct sums *sums, const struct sums *more);

struct ledger_entry *ledger_find(const struct ledger *ledger, const char *name);

/* Returns false if @name is new, and the ledger has @most entries. */
bool ledger_add(struct ledger *ledger, size_t most, const char *name, const struct sums *gains,
		uint64_t now);

/*
 * Once it nears @most entries, removes some that have not been used since @idle_ns. If it
 * @keeps_sum, their totals go to LEDGER_OTHER.
 */
void ledger_make_room(struct ledger *ledger, size_t most, uint64_t idle_ns, bool keeps_sum);

void ledger_sample(struct ledger *ledger);
struct ledger ledger_copy(const struct ledger *ledger);
void ledger_clear(struct ledger *ledger);

#endif
