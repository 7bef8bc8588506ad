/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Where an account lives, and where each CPU counts for it.
 *
 * A request passes about six hooks, and a look-up in a hash map costs each of them 180
 * instructions. So the first NR_SEATS accounts sit in an array, and only the rest stand in the map.
 * A seat also has a lane for each CPU, with counters of its own that the tool adds up. The CPUs of
 * a standing account share its counters, which is as exact, and slower.
 *
 * A key leads to a hint. That word holds the seat of one of the keys that lead there, and the
 * number of those that stand. A key is seated only while its hint is 0, and stands only after it
 * has raised that number. So two CPUs that open the same key cannot put it in both places.
 *
 * A retired account keeps its seat until the tool has read it, and has wiped it and its lanes.
 */
#ifndef BPF_LIB_SLOTS_BPF_H
#define BPF_LIB_SLOTS_BPF_H

#include "bpf/abi/slots.h"
#include "bpf/lib/btf_typed.bpf.h"

/* Such an account is looked up once for many events, and no other CPU counts for it. */
#ifdef ACCOUNT_HAS_ONE_WRITER
#define account_find standing_find
#define account_open standing_open
#define lane_of(account) ((struct lane *)NULL)
#else

#define HINT_BITS 12
#define ONE_STANDS 0x100

/* The loader finds this by its name. As a variable it takes no look-up at all. */
static struct seat {
	struct account account;
} ON_OWN_CACHE_LINES seats[NR_SEATS];

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, NR_SEATS);
	__type(key, __u32);
	__type(value, struct lane);
} lanes_by_cpu SEC(".maps");

static __u32 hints[1 << HINT_BITS];

static __always_inline __u32 *hint_of(__u64 key)
{
	return &hints[scatter(key, HINT_BITS)];
}

/* @seat counts from 1. For 0 this returns NULL. */
static __always_inline struct account *account_in(__u32 seat)
{
	__u64 index = seat - 1;

	if (!seat)
		return NULL;
	barrier_var(index); /* the verifier must see the bound */
	return &seats[index % NR_SEATS].account;
}

static __always_inline struct account *account_find(__u64 key_or_pointer)
{
	__u64 key = address_of((void *)key_or_pointer);
	__u32 hint = *(volatile __u32 *)hint_of(key);
	struct account *account = account_in(hint % ONE_STANDS);

	if (likely(account && account->key == key))
		return account;
	return hint >= ONE_STANDS ? standing_find(key) : NULL;
}

/* Returns 0 if none is free, or another CPU was faster. */
static __always_inline __u32 seat_reserve(void)
{
	__u64 taken = health.seats_taken, lowest_free = ~taken & (taken + 1);

	if (!lowest_free || __sync_fetch_and_or(&health.seats_taken, lowest_free) & lowest_free)
		return 0;
	return __builtin_popcountll(lowest_free - 1) + 1;
}

static __always_inline bool account_sit(__u64 key)
{
	__u32 seat = *hint_of(key) ? 0 : seat_reserve();
	struct account *account = account_in(seat);

	if (!seat || !account)
		return false;
	account->key = key;
	account->seat = seat;
	if (!__sync_val_compare_and_swap(hint_of(key), 0, seat))
		return true;
	account->key = account->seat = 0;
	__sync_fetch_and_and(&health.seats_taken, ~(1ULL << (seat - 1)));
	return false;
}

static __always_inline void account_stand(__u64 key)
{
	const struct account *seated =
		account_in(__sync_fetch_and_add(hint_of(key), ONE_STANDS) % ONE_STANDS);

	if ((seated && seated->key == key) || !standing_add(key))
		__sync_fetch_and_add(hint_of(key), -ONE_STANDS);
}

__noinline int account_place(__u64 key)
{
	if (!account_sit(key))
		account_stand(key);
	return 0;
}

/* The tool ignores the account until its opener has set the identity and its generation. */
static __always_inline struct account *account_open(__u64 key)
{
	account_place(key);
	return account_number(account_find(key));
}

/*
 * Called when the kernel frees the object, from the last hook that can still fire for it. The
 * kernel may hand the same address to a new connection before the tool has read this one's totals,
 * so they move to a key that no address can be. A hook that came later would open the old key
 * afresh, and nothing would ever retire that account.
 */
__noinline int account_retire(__u64 key)
{
	struct account *account = account_find(key);
	__u64 retired_key = account ? RETIRED_KEY(account->serial) : 0;
	__u32 part_of_hint;

	/* The channels of one connection can end on several CPUs at once. */
	if (!account || __sync_val_compare_and_swap(&account->key, key, retired_key) != key)
		return 0;
	part_of_hint = account->seat ? account->seat : ONE_STANDS;
	account_end(account);
	if (part_of_hint == ONE_STANDS) {
		if (bpf_map_update_elem(&accounts, &retired_key, account, BPF_NOEXIST))
			lose(LOSS_table_full, 1);
		bpf_map_delete_elem(&accounts, &key);
	}
	__sync_fetch_and_add(hint_of(key), -part_of_hint);
	return 0;
}

/* Defines @name(context), which calls the global @visit(account, context) until that is true. */
#define DEFINE_ACCOUNT_WALK(name, context_type, visit)                                    \
	static long name##_standing(void *map, const __u64 *key, struct account *account, \
				    struct context_type *context)                         \
	{                                                                                 \
		long is_done = visit(account, context);                                   \
		barrier_var(is_done); /* the verifier must see the bound */               \
		return is_done & 1;                                                       \
	}                                                                                 \
	static __always_inline void name(struct context_type *context)                    \
	{                                                                                 \
		for (int i = 0; i < NR_SEATS; i++)                                        \
			if (visit(&seats[i].account, context))                            \
				return;                                                   \
		bpf_for_each_map_elem(&accounts, name##_standing, context, 0);            \
	}

/* For such a walk, which also meets free seats. */
static __always_inline bool account_is_open(const struct account *account)
{
	return account && account->generation && !account->ended_ns;
}

static __always_inline struct lane *lane_at(__u32 cpu, __u32 seat)
{
	__u32 index = cpu * NR_SEATS + seat - 1;

	return bpf_map_lookup_elem(&lanes_by_cpu, &index);
}

/* NULL if it stands, or if this CPU came online after we started. */
static __always_inline struct lane *lane_of(const struct account *account)
{
	__u32 cpu = bpf_get_smp_processor_id(), seat = account->seat;

	return seat ? lane_at(cpu, seat) : NULL;
}

__noinline int gather_ack(struct account *account, __u32 cpu)
{
	const struct lane *lane = account ? lane_at(cpu, account->seat) : NULL;

	if (lane && lane->acked_ns > account->gauges.acked_ns)
		account->gauges.acked_ns = lane->acked_ns;
	return 0;
}

SEC("run/acks")
int sample_acks(const __u64 *args)
{
	struct account *account = account_find(args[0]);

	for (__u32 cpu = 0; account && account->seat && cpu < settings.nr_cpus; cpu++)
		gather_ack(account, cpu);
	return 0;
}

#endif

/*
 * For what healthy requests add to. Even a lane needs atomic operations, since an interrupt's
 * program can come between the load and the store of a task's. But they find it in the cache.
 */
static __always_inline struct counters *counters_in(struct account *account, struct lane *lane)
{
	return lane ? &lane->counters : &account->counters;
}

#define counters_of(account) counters_in(account, lane_of(account))
#define LANE_COUNTER(account, name) MARKED_COUNTER(counters_of(account), name)

#endif
