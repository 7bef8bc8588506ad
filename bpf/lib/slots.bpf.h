/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where a connection's stats are kept, and where each CPU counts for them.
 *
 * A request passes about six hooks, and a lookup in a hash map costs each of them 180 instructions.
 * So the first NR_SLOTS stats entries have a slot in an array, and only the rest go to the overflow
 * hash map. A slot also has counters for each CPU, which the tool adds up. In the overflow map all
 * CPUs share one set of counters, which is as exact but slower.
 *
 * A key hashes to a hint. The hint holds the slot of one of its keys, and the number of its keys
 * that are in the overflow map. A key gets a slot only while its hint is 0, and enters the overflow
 * map only after it has raised that number. So two CPUs that open the same key cannot put it in
 * both places.
 *
 * A retired entry keeps its slot until the tool has read it, and has cleared it and its per-CPU
 * counters.
 */
#pragma once

#include "bpf/abi/slots.h"
#include "bpf/lib/core_read.bpf.h"

/* Such a stats entry is looked up once for many events, and no other CPU counts for it. */
#ifdef STATS_HAS_ONE_WRITER
#define stats_find overflow_find
#define stats_open overflow_open
#define percpu_of(stats) ((struct percpu_counters *)NULL)
#else

#define HINT_BITS 12
#define HAS_OVERFLOW 0x100

/* The loader finds this by its name. As a variable it takes no look-up at all. */
static struct slot {
	struct conn_stats stats;
} ON_OWN_CACHE_LINES slots[NR_SLOTS];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, NR_SLOTS);
	__type(key, __u32);
	__type(value, struct percpu_counters);
} counters_by_cpu SEC(".maps");

static __u32 hints[1 << HINT_BITS];

static __always_inline __u32 *hint_of(__u64 key)
{
	return &hints[scatter(key, HINT_BITS)];
}

/* @slot counts from 1. For 0 this returns NULL. */
static __always_inline struct conn_stats *stats_in(__u32 slot)
{
	__u64 index = slot - 1;

	if (!slot)
		return NULL;
	barrier_var(index); /* the verifier must see the bound */
	return &slots[index % NR_SLOTS].stats;
}

static __always_inline struct conn_stats *stats_find(__u64 key_or_pointer)
{
	__u64 key = address_of((void *)key_or_pointer);
	__u32 hint = *(volatile __u32 *)hint_of(key);
	struct conn_stats *stats = stats_in(hint % HAS_OVERFLOW);

	if (likely(stats && stats->key == key))
		return stats;
	return hint >= HAS_OVERFLOW ? overflow_find(key) : NULL;
}

/* Returns 0 if none is free, or another CPU was faster. */
static __always_inline __u32 slot_reserve(void)
{
	__u64 taken = health.slots_taken, lowest_free = ~taken & (taken + 1);

	if (!lowest_free || __sync_fetch_and_or(&health.slots_taken, lowest_free) & lowest_free)
		return 0;
	return __builtin_popcountll(lowest_free - 1) + 1;
}

static __always_inline bool stats_open_in_slot(__u64 key)
{
	__u32 slot = *hint_of(key) ? 0 : slot_reserve();
	struct conn_stats *stats = stats_in(slot);

	if (!slot || !stats)
		return false;
	stats->key = key;
	stats->slot = slot;
	if (!__sync_val_compare_and_swap(hint_of(key), 0, slot))
		return true;
	stats->key = stats->slot = 0;
	__sync_fetch_and_and(&health.slots_taken, ~(1ULL << (slot - 1)));
	return false;
}

static __always_inline void stats_open_in_overflow(__u64 key)
{
	const struct conn_stats *slot_stats =
		stats_in(__sync_fetch_and_add(hint_of(key), HAS_OVERFLOW) % HAS_OVERFLOW);

	if ((slot_stats && slot_stats->key == key) || !overflow_add(key))
		__sync_fetch_and_add(hint_of(key), -HAS_OVERFLOW);
}

__noinline int stats_allocate(__u64 key)
{
	if (!stats_open_in_slot(key))
		stats_open_in_overflow(key);
	return 0;
}

/* The tool ignores the stats entry until its opener has set the identity and its generation. */
static __always_inline struct conn_stats *stats_open(__u64 key)
{
	stats_allocate(key);
	return stats_assign_serial(stats_find(key));
}

/*
 * Called when the kernel frees the object, from the last hook that can still fire for it. The
 * kernel may hand the same address to a new connection before the tool has read this one's totals,
 * so they move to a key that no address can be. A hook that came later would open the old key
 * afresh, and nothing would ever retire that stats entry.
 */
__noinline int stats_retire(__u64 key)
{
	struct conn_stats *stats = stats_find(key);
	__u64 retired_key = stats ? RETIRED_KEY(stats->serial) : 0;
	__u32 part_of_hint;

	/* The channels of one connection can end on several CPUs at once. */
	if (!stats || __sync_val_compare_and_swap(&stats->key, key, retired_key) != key)
		return 0;
	part_of_hint = stats->slot ? stats->slot : HAS_OVERFLOW;
	stats_end(stats);
	if (part_of_hint == HAS_OVERFLOW) {
		if (bpf_map_update_elem(&stats_overflow, &retired_key, stats, BPF_NOEXIST))
			lose(LOSS_table_full, 1);
		bpf_map_delete_elem(&stats_overflow, &key);
	}
	__sync_fetch_and_add(hint_of(key), -part_of_hint);
	return 0;
}

/* Defines @name(context), which calls the global @visit(stats, context) until that is true. */
#define DEFINE_STATS_WALK(name, context_type, visit)                                       \
	static long name##_overflow(void *map, const __u64 *key, struct conn_stats *stats, \
				    struct context_type *context)                          \
	{                                                                                  \
		long is_done = visit(stats, context);                                      \
		barrier_var(is_done); /* the verifier must see the bound */                \
		return is_done & 1;                                                        \
	}                                                                                  \
	static __always_inline void name(struct context_type *context)                     \
	{                                                                                  \
		for (int i = 0; i < NR_SLOTS; i++)                                         \
			if (visit(&slots[i].stats, context))                               \
				return;                                                    \
		bpf_for_each_map_elem(&stats_overflow, name##_overflow, context, 0);       \
	}

/* For such a walk, which also meets free slots. */
static __always_inline bool stats_is_open(const struct conn_stats *stats)
{
	return stats && stats->generation && !stats->ended_ns;
}

/* What is kept for each CPU is, on a large host, kept for each few neighbours. */
static __always_inline __u32 cpu_group(void)
{
	return bpf_get_smp_processor_id() >> settings.cpu_group_shift;
}

static __always_inline struct percpu_counters *percpu_at(__u32 group, __u32 slot)
{
	__u32 index = group * NR_SLOTS + slot - 1;

	return bpf_map_lookup_elem(&counters_by_cpu, &index);
}

/* NULL if it has no slot, or if this CPU came online after we started. */
static __always_inline struct percpu_counters *percpu_of(const struct conn_stats *stats)
{
	__u32 group = cpu_group(), slot = stats->slot;

	return slot ? percpu_at(group, slot) : NULL;
}

__noinline int gather_ack(struct conn_stats *stats, __u32 group)
{
	const struct percpu_counters *percpu = stats ? percpu_at(group, stats->slot) : NULL;

	if (percpu && percpu->acked_ns > stats->gauges.acked_ns)
		stats->gauges.acked_ns = percpu->acked_ns;
	return 0;
}

SEC("run/acks")
int sample_acks(const __u64 *args)
{
	struct conn_stats *stats = stats_find(args[0]);

	for (__u32 group = 0; stats && stats->slot && group < settings.nr_cpu_groups; group++)
		gather_ack(stats, group);
	return 0;
}

#endif

/*
 * For what healthy requests add to. Even per-CPU counters need atomic operations, since an
 * interrupt's program can run between the load and the store of a task's. But they hit the cache.
 */
static __always_inline struct counters *counters_in(struct conn_stats *stats,
						    struct percpu_counters *percpu)
{
	return percpu ? &percpu->counters : &stats->counters;
}

#define counters_of(stats) counters_in(stats, percpu_of(stats))
#define PERCPU_COUNTER(stats, name) MARKED_COUNTER(counters_of(stats), name)
