/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What an unprivileged user may take of something that all share. Root, whose uid is 0, has no
 * limit.
 *
 * One person can have thousands of subordinate uids, so all users together have a limit too. Uids
 * that are equal modulo NR_USER_SLOTS share a budget, which needs no table that could fill up.
 */
#pragma once

#include <linux/types.h>

#define NR_USER_SLOTS 1024

/* All users together may spend this many times as fast as one. */
#define USERS_AT_FULL_RATE 4

/* A token bucket. Each use costs some time, and a user may be in debt by no more than a burst. */
struct budget {
	__u64 paid_ns[NR_USER_SLOTS], all_paid_ns; /* when the debt will have been paid */
};

static inline int budget_allows(const struct budget *budget, __u32 uid, __u64 now, __u64 burst_ns)
{
	return !uid || (budget->paid_ns[uid % NR_USER_SLOTS] < now + burst_ns &&
			budget->all_paid_ns < now + burst_ns);
}

static inline void budget_spend(struct budget *budget, __u32 uid, __u64 now, __u64 cost_ns)
{
	__u64 *paid_ns = &budget->paid_ns[uid % NR_USER_SLOTS];

	if (!uid)
		return;
	*paid_ns = (*paid_ns > now ? *paid_ns : now) + cost_ns;
	budget->all_paid_ns = (budget->all_paid_ns > now ? budget->all_paid_ns : now) +
			      cost_ns / USERS_AT_FULL_RATE;
}

/* How much of a table each user holds. */
struct quota {
	__u32 held[NR_USER_SLOTS], all_held;
};

static inline int quota_allows(const volatile struct quota *quota, __u32 uid, __u32 most_of_one,
			       __u32 most_of_all)
{
	return !uid ||
	       (quota->held[uid % NR_USER_SLOTS] < most_of_one && quota->all_held < most_of_all);
}

/* A negative @amount gives back. */
static inline void quota_add(volatile struct quota *quota, __u32 uid, int amount)
{
	if (!uid)
		return;
	__sync_fetch_and_add(&quota->held[uid % NR_USER_SLOTS], amount);
	__sync_fetch_and_add(&quota->all_held, amount);
}
