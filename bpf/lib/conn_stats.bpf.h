/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a BPF object keeps for the tool to read: its accounts, and what it has lost.
 *
 * A source first defines MAX_ACCOUNTS and ACCOUNT_OWN, and ACCOUNT_HAS_ONE_WRITER if it needs no
 * atomics.
 */
#ifndef BPF_LIB_CONN_STATS_BPF_H
#define BPF_LIB_CONN_STATS_BPF_H

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/abi/conn_stats.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile struct settings settings;
struct health health;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_ACCOUNTS);
	__type(key, __u64);
	__type(value, struct account);
} accounts SEC(".maps");

/* A store takes the cache line from every other CPU, even if it changes nothing. */
#ifdef ACCOUNT_HAS_ONE_WRITER
#define count(counter, amount) ((counter) += (amount))
#define store_if_changed(field, value) ((field) = (value))
#else
#define count(counter, amount) __sync_fetch_and_add(&(counter), amount)
#define store_if_changed(field, value) ((field) == (value) ? 0 : ((field) = (value)))
#endif

/*
 * Stores a word that tells a reader on another CPU that what was written before it is complete.
 * x86 keeps stores in order. Elsewhere only an atomic operation that returns a value is ordered.
 */
#ifdef __TARGET_ARCH_x86
#define store_release(word, value)                           \
	({                                                   \
		barrier();                                   \
		*(volatile typeof(word) *)&(word) = (value); \
	})
#else
#define store_release(word, value) ((void)__sync_lock_test_and_set(&(word), value))
#endif

/*
 * One of the PLAIN counters. This also leaves a variable counts_NAME in the object's BTF, by which
 * the loader learns that the source knows that counter.
 */
#define COUNTER(account, name) MARKED_COUNTER(&(account)->counters, name)
#define MARKED_COUNTER(counters, name)                                 \
	(*({                                                           \
		static const char counts_##name __attribute__((used)); \
		&(counters)->name;                                     \
	}))

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))
#ifndef likely /* libbpf has them since 1.6 */
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

static __always_inline void lose(enum loss reason, __u64 amount)
{
	__sync_fetch_and_add(&health.lost[reason], amount);
}

/*
 * A walk over a hash map visits each bucket, however few entries there are. So a map has a flag,
 * raised after each change, and by a walk that finds work left. It is seldom written, and so stays
 * in each CPU's cache.
 */
static __always_inline void walk_soon(volatile __u64 *is_due)
{
	if (unlikely(!*is_due))
		*is_due = true;
}

static __always_inline bool walk_is_due(__u64 *is_due)
{
	return __sync_val_compare_and_swap(is_due, true, false);
}

/* Fibonacci hashing: an index of @bits bits, to which each bit of @key contributes. */
static __always_inline __u64 scatter(__u64 key, __u32 bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

/* An account in the hash map stands, as opposed to those of slots.bpf.h. */
static __always_inline struct account *standing_find(__u64 key)
{
	return bpf_map_lookup_elem(&accounts, &key);
}

/* Returns false if it was there, or there is no room. */
static __always_inline bool standing_add(__u64 key)
{
	static const struct account empty;
	bool is_new = !bpf_map_update_elem(&accounts, &key, &empty, BPF_NOEXIST);
	struct account *account = standing_find(key);

	if (account && !account->key)
		account->key = key;
	return is_new;
}

/* The last step of an opening, in which two CPUs may meet. @account is NULL if it found no room. */
static __always_inline struct account *account_number(struct account *account)
{
	if (!account)
		lose(LOSS_table_full, 1);
	else
		__sync_val_compare_and_swap(&account->serial, 0,
					    __sync_fetch_and_add(&health.accounts_opened, 1) + 1);
	return account;
}

static __always_inline struct account *standing_open(__u64 key)
{
	standing_add(key);
	return account_number(standing_find(key));
}

static __always_inline void account_end(struct account *account)
{
	if (account->ended_ns)
		return;
	account->ended_ns = bpf_ktime_get_ns();
	if (!account->uid)
		__sync_fetch_and_add(&health.accounts_ended, 1);
}

#endif
