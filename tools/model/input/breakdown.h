/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Requests added up by a name, such as that of a process or a procedure. */
#pragma once

#include <uthash.h>

#include "bpf/abi/kinds.h"
#include "bpf/abi/request_owner.h"
#include "tools/base/base.h"

/* The entry for what has no room of its own. */
#define BREAKDOWN_OTHER "other"

struct sums {
	uint64_t requests, errors, duration_ns, read_bytes, write_bytes;
};

struct breakdown_entry {
	struct sums total;
	struct sums latest, coming; /* between the last two samples, and since */
	uint64_t used_ns;
	char *pod; /* of a cgroup, or NULL */
	UT_hash_handle hh;
	char name[];
};

struct breakdown {
	struct breakdown_entry *entries; /* in the order in which they came */
};

#define for_each_entry(it, breakdown) \
	for (struct breakdown_entry *it = (breakdown)->entries; it; it = it->hh.next)

struct sums sums_of(const struct usage *usage, enum rdmascope_op op);
void sums_add(struct sums *sums, const struct sums *more);

struct breakdown_entry *breakdown_find(const struct breakdown *breakdown, const char *name);

/* Either may be NULL. The first name stays. */
void entry_name_pod(struct breakdown_entry *entry, const char *pod);

/* Returns NULL if @name is new, and the breakdown has @most entries. */
struct breakdown_entry *breakdown_add(struct breakdown *breakdown, size_t most, const char *name,
				      const struct sums *gains, uint64_t now);

/* Likewise, but it replaces the total, and the rates do not change. */
struct breakdown_entry *breakdown_set(struct breakdown *breakdown, size_t most, const char *name,
				      const struct sums *total, uint64_t used_ns);

/*
 * Once it nears @most entries, removes some that have not been used since @idle_ns. If it
 * @keeps_sum, their totals go to BREAKDOWN_OTHER.
 */
void breakdown_make_room(struct breakdown *breakdown, size_t most, uint64_t idle_ns,
			 bool keeps_sum);

void breakdown_sample(struct breakdown *breakdown);
struct breakdown breakdown_copy(const struct breakdown *breakdown);
void breakdown_clear(struct breakdown *breakdown);
