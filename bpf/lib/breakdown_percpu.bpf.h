/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Each CPU's own shares, in front of the map that all have. A key leads to one lane, and goes on to
 * that map if another key has taken it. Shares add up, so one key may be in any number of places.
 * The tool wipes a lane when it would delete a share.
 */
#ifndef BPF_LIB_BREAKDOWN_PERCPU_BPF_H
#define BPF_LIB_BREAKDOWN_PERCPU_BPF_H

#include "bpf/lib/breakdown.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, SHARE_LANES);
	__type(key, __u32);
	__type(value, struct share_lane);
} shares_by_cpu SEC(".maps");

static __always_inline struct share_lane *share_lane_of(const struct share_key *key)
{
	__u64 mixed = key->words[0] ^ key->words[1] ^ key->words[2] * 31 ^ key->words[3] * 961;
	__u32 index = bpf_get_smp_processor_id() * SHARE_LANES + scatter(mixed, SHARE_LANE_BITS);

	return bpf_map_lookup_elem(&shares_by_cpu, &index);
}

static __always_inline bool share_lane_has(const struct share_lane *lane,
					   const struct share_key *key)
{
	__u64 difference = 0;

#pragma unroll
	for (size_t i = 0; i < LENGTH(key->words); i++)
		difference |= lane->key.words[i] ^ key->words[i];
	return !difference;
}

/* Returns false if another key has the lane. */
__noinline int charge_new_lane(const struct account *account, const struct charge *charge,
			       const struct rdmascope_request *request)
{
	struct usage usage = {};
	struct share_lane *lane;
	struct share_key key;

	if (!account || !charge || !request)
		return false;
	usage_add_request(&usage, request);
	key = share_key_of(account, charge, request->op);
	lane = share_lane_of(&key);
	if (!lane || lane->is_taken || __sync_val_compare_and_swap(&lane->is_taken, false, true))
		return false;
	lane->key = key;
	share_name(&lane->share, account, charge);
	share_add(&lane->share, charge, &usage);
	return true;
}

__noinline int charge_common_share(const struct account *account, const struct charge *charge,
				   const struct rdmascope_request *request)
{
	struct usage usage = {};

	if (!request)
		return 0;
	usage_add_request(&usage, request);
	return account_charge(account, charge, request->op, &usage);
}

static __always_inline void account_charge_one(const struct account *account,
					       const struct charge *charge,
					       const struct rdmascope_request *request)
{
	struct share_key key = share_key_of(account, charge, request->op);
	struct share_lane *lane = share_lane_of(&key);
	struct usage usage = {};

	if (likely(lane && share_lane_has(lane, &key))) {
		usage_add_request(&usage, request);
		share_add(&lane->share, charge, &usage);
	} else if (!charge_new_lane(account, charge, request)) {
		charge_common_share(account, charge, request);
	}
}

#endif
