/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a BPF object keeps for the tool to read: its stats entries, and what it has lost.
 *
 * A source first defines MAX_STATS and STATS_PRIV, and STATS_HAS_ONE_WRITER if it needs no
 * atomics.
 */
#pragma once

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
	__uint(max_entries, MAX_STATS);
	__type(key, __u64);
	__type(value, struct conn_stats);
} stats_overflow SEC(".maps");

/* A store takes the cache line from every other CPU, even if it changes nothing. */
#ifdef STATS_HAS_ONE_WRITER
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
#define COUNTER(stats, name) MARKED_COUNTER(&(stats)->counters, name)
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

/* When something began, and for which stats entry. Its key alone may be another's by the end. */
struct timestamp {
	__u64 key, serial, time_ns;
};

/* The overflow map holds the stats entries that have no slot: see slots.bpf.h. */
static __always_inline struct conn_stats *overflow_find(__u64 key)
{
	return bpf_map_lookup_elem(&stats_overflow, &key);
}

/* Returns false if it was there, or there is no room. */
static __always_inline bool overflow_add(__u64 key)
{
	static const struct conn_stats empty;
	bool is_new = !bpf_map_update_elem(&stats_overflow, &key, &empty, BPF_NOEXIST);
	struct conn_stats *stats = overflow_find(key);

	if (stats && !stats->key)
		stats->key = key;
	return is_new;
}

/* The last step of an opening, in which two CPUs may meet. @stats is NULL if it found no room. */
static __always_inline struct conn_stats *stats_assign_serial(struct conn_stats *stats)
{
	if (!stats)
		lose(LOSS_table_full, 1);
	else
		__sync_val_compare_and_swap(&stats->serial, 0,
					    __sync_fetch_and_add(&health.stats_opened, 1) + 1);
	return stats;
}

static __always_inline struct conn_stats *overflow_open(__u64 key)
{
	overflow_add(key);
	return stats_assign_serial(overflow_find(key));
}

static __always_inline void stats_end(struct conn_stats *stats)
{
	if (stats->ended_ns)
		return;
	stats->ended_ns = bpf_ktime_get_ns();
	if (!stats->uid)
		__sync_fetch_and_add(&health.stats_ended, 1);
}
