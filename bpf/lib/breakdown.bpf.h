/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts an account's requests by procedure and, if the tool asks for that, by tenant and volume.
 *
 * Processes come and go, so the tool has to delete shares, and a program that still held one would
 * add to it in vain. So it never deletes one that can be found. It moves the epoch on, which is a
 * part of each key, and takes the old shares away once no program can be running that saw the old
 * epoch.
 */
#ifndef BPF_LIB_BREAKDOWN_BPF_H
#define BPF_LIB_BREAKDOWN_BPF_H

#include "bpf/lib/counting.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 131072);
	__type(key, struct share_key);
	__type(value, struct share);
} shares SEC(".maps");

static __always_inline void share_name(struct share *share, const struct account *account,
				       const struct charge *charge)
{
	charge_name(&share->names, charge);
	store_release(share->is_named, true);
	if (!account->uid)
		__sync_fetch_and_add(&health.shares_opened, 1);
}

static __always_inline struct share *
share_open(const struct share_key *key, const struct account *account, const struct charge *charge)
{
	static const struct share empty;
	struct share *share;

	bpf_map_update_elem(&shares, key, &empty, BPF_NOEXIST);
	share = bpf_map_lookup_elem(&shares, key);
	if (share)
		share_name(share, account, charge);
	return share;
}

static __always_inline struct share_key share_key_of(const struct account *account,
						     const struct charge *charge, __u32 op)
{
	return (struct share_key){ .cgroup = charge->tenant.cgroup,
				   .procedure = charge->procedure,
				   .serial = account->serial,
				   .pid = charge->tenant.pid,
				   .volume = charge->volume,
				   .kind = charge->tenant.kind,
				   .op = op,
				   .epoch = health.share_epoch };
}

static __always_inline void share_add(struct share *share, const struct charge *charge,
				      const struct usage *usage)
{
	if (settings.charges_tenants)
		share->names.tenant = charge->tenant; /* an exec gives it a new name */
	count(share->usage.duration_ns, usage->duration_ns);
	if (usage->bytes)
		count(share->usage.bytes, usage->bytes);
	if (unlikely(usage->errors))
		count(share->usage.errors, usage->errors);
	count(share->usage.requests, usage->requests);
	walk_soon(&health.shares_are_due);
}

__noinline int account_charge(const struct account *account, const struct charge *charge, __u32 op,
			      const struct usage *usage)
{
	struct share_key key;
	struct share *share;

	if (!account || !charge || !usage)
		return 0;
	key = share_key_of(account, charge, op);
	share = bpf_map_lookup_elem(&shares, &key);
	share = share ? share : share_open(&key, account, charge);
	if (share)
		share_add(share, charge, usage);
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

#endif
