/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A per-CPU array of breakdown entries, in front of the shared hash map. A key hashes to one
 * element, and falls back to the hash map if another key has that element. Entries add up, so one
 * key may be in any number of places. The tool clears an element when it would delete an entry.
 */
#pragma once

#include "bpf/lib/breakdown.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, PERCPU_ENTRIES);
	__type(key, __u32);
	__type(value, struct percpu_entry);
} breakdown_by_cpu SEC(".maps");

static __always_inline struct percpu_entry *percpu_entry_of(const struct breakdown_key *key)
{
	__u64 mixed = key->words[0] ^ key->words[1] ^ key->words[2] * 31 ^ key->words[3] * 961;
	__u32 index = cpu_group() * PERCPU_ENTRIES + scatter(mixed, PERCPU_ENTRY_BITS);

	return bpf_map_lookup_elem(&breakdown_by_cpu, &index);
}

static __always_inline bool percpu_entry_has(const struct percpu_entry *percpu,
					     const struct breakdown_key *key)
{
	__u64 difference = 0;

#pragma unroll
	for (size_t i = 0; i < LENGTH(key->words); i++)
		difference |= percpu->key.words[i] ^ key->words[i];
	return !difference;
}

/* Returns false if another key has the element. */
__noinline int add_percpu_entry(const struct conn_stats *stats,
				const struct request_owner *rq_owner,
				const struct rdmascope_request *request)
{
	struct usage usage = {};
	struct percpu_entry *percpu;
	struct breakdown_key key;

	if (!stats || !rq_owner || !request)
		return false;
	usage_add_request(&usage, request);
	key = breakdown_key_of(stats, rq_owner, request->op);
	percpu = percpu_entry_of(&key);
	if (!percpu || percpu->is_taken ||
	    __sync_val_compare_and_swap(&percpu->is_taken, false, true))
		return false;
	percpu->key = key;
	breakdown_name(&percpu->value, stats, rq_owner);
	breakdown_value_add(&percpu->value, rq_owner, &usage);
	return true;
}

__noinline int add_to_shared_entry(const struct conn_stats *stats,
				   const struct request_owner *rq_owner,
				   const struct rdmascope_request *request)
{
	struct usage usage = {};

	if (!request)
		return 0;
	usage_add_request(&usage, request);
	return stats_attribute(stats, rq_owner, request->op, &usage);
}

/* A request that has failed may be counted in the shared entry, which keeps this short. */
static __always_inline void stats_attribute_one(const struct conn_stats *stats,
						const struct request_owner *rq_owner,
						const struct rdmascope_request *request,
						__u64 duration_ns)
{
	struct breakdown_key key = breakdown_key_of(stats, rq_owner, request->op);
	struct percpu_entry *percpu = percpu_entry_of(&key);

	if (likely(percpu && percpu_entry_has(percpu, &key) && !request->status))
		breakdown_value_add(
			&percpu->value, rq_owner,
			&(struct usage){ 1, .duration_ns = duration_ns, .bytes = request->bytes });
	else if (!add_percpu_entry(stats, rq_owner, request))
		add_to_shared_entry(stats, rq_owner, request);
}
