/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts a connection's requests by procedure and, if the tool asks for it, by tenant and volume.
 *
 * Processes come and go, so the tool has to delete entries. A program that still held a deleted
 * entry would lose its count, so the tool never deletes an entry that can be found. It first
 * advances the epoch, which is a part of each key, and deletes the old entries once no program that
 * saw the old epoch can be running.
 */
#pragma once

#include "bpf/lib/counting.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 131072);
	__type(key, struct breakdown_key);
	__type(value, struct breakdown_value);
} breakdown SEC(".maps");

static __always_inline void breakdown_name(struct breakdown_value *value,
					   const struct conn_stats *stats,
					   const struct request_owner *rq_owner)
{
	copy_owner_names(&value->names, rq_owner);
	store_release(value->is_named, true);
	if (!stats->uid)
		__sync_fetch_and_add(&health.entries_opened, 1);
}

static __always_inline struct breakdown_value *breakdown_open(const struct breakdown_key *key,
							      const struct conn_stats *stats,
							      const struct request_owner *rq_owner)
{
	static const struct breakdown_value empty;
	struct breakdown_value *value;

	bpf_map_update_elem(&breakdown, key, &empty, BPF_NOEXIST);
	value = bpf_map_lookup_elem(&breakdown, key);
	if (value)
		breakdown_name(value, stats, rq_owner);
	return value;
}

static __always_inline struct breakdown_key
breakdown_key_of(const struct conn_stats *stats, const struct request_owner *rq_owner, __u32 op)
{
	return (struct breakdown_key){ .cgroup = rq_owner->tenant.cgroup,
				       .procedure = rq_owner->procedure,
				       .serial = stats->serial,
				       .pid = rq_owner->tenant.pid,
				       .volume = rq_owner->volume,
				       .kind = rq_owner->tenant.kind,
				       .op = op,
				       .epoch = health.breakdown_epoch };
}

static __always_inline void breakdown_value_add(struct breakdown_value *value,
						const struct request_owner *rq_owner,
						const struct usage *usage)
{
	if (settings.tracks_tenants)
		value->names.tenant = rq_owner->tenant; /* an exec gives it a new name */
	count(value->usage.duration_ns, usage->duration_ns);
	if (usage->bytes)
		count(value->usage.bytes, usage->bytes);
	if (unlikely(usage->errors))
		count(value->usage.errors, usage->errors);
	count(value->usage.requests, usage->requests);
	walk_soon(&health.breakdown_is_due);
}

__noinline int stats_attribute(const struct conn_stats *stats, const struct request_owner *rq_owner,
			       __u32 op, const struct usage *usage)
{
	struct breakdown_key key;
	struct breakdown_value *value;

	if (!stats || !rq_owner || !usage)
		return 0;
	key = breakdown_key_of(stats, rq_owner, op);
	value = bpf_map_lookup_elem(&breakdown, &key);
	value = value ? value : breakdown_open(&key, stats, rq_owner);
	if (value)
		breakdown_value_add(value, rq_owner, usage);
	else
		lose(LOSS_table_full, usage->requests);
	return 0;
}

static __always_inline void usage_add_request(struct usage *usage,
					      const struct rdmascope_request *request)
{
	usage->requests++;
	usage->duration_ns += request_duration_ns(request);
	usage->errors += request->status != 0;
	usage->bytes += request->status ? 0 : request->bytes;
}
