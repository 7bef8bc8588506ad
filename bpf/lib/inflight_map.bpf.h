/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A map from a kernel address to a value, for what comes and goes with each request. To add an
 * entry to a hash map, look it up and delete it takes 1,200 instructions and two locks.
 *
 * Here a key hashes to one bucket of an array, and each bucket has a cache line of its own. If
 * another key has the bucket, the entry overflows into a hash map, and the bucket counts such
 * entries. So nothing is evicted, and the hash map is touched only while that count is not 0.
 */
#pragma once

#include "bpf/abi/slots.h"
#include "bpf/lib/conn_stats.bpf.h"

/* In place of a key, so that a sweep does not take the last value for the new key's. */
#define BUCKET_IS_BEING_FILLED 1

struct bucket {
	__u64 key; /* 0 if it is free */
	__u64 nr_overflowed;
};

static __always_inline void *bucket_of_key(void *buckets, __u64 key)
{
	__u32 index = scatter(key, settings.bucket_bits);

	return bpf_map_lookup_elem(buckets, &index);
}

static __always_inline void *table_find(struct bucket *bucket, void *overflow, __u64 key)
{
	if (!bucket)
		return NULL;
	if (bucket->key == key)
		return key ? bucket + 1 : NULL;
	return unlikely(bucket->nr_overflowed) ? bpf_map_lookup_elem(overflow, &(__u64){ key })
					       : NULL;
}

/* Returns 0, or an errno. @flags say whether to replace an entry that overflowed before. */
static __always_inline int overflow_put(struct bucket *bucket, void *overflow, __u64 key,
					const void *value, __u64 flags)
{
	int err;

	__sync_fetch_and_add(&bucket->nr_overflowed, 1);
	err = bpf_map_update_elem(overflow, &key, value, BPF_NOEXIST);
	if (err == -EEXIST && flags == BPF_ANY)
		bpf_map_update_elem(overflow, &key, value, BPF_EXIST);
	if (err)
		__sync_fetch_and_add(&bucket->nr_overflowed, -1);
	return err == -EEXIST ? 0 : err;
}

/* If a key of this bucket has overflowed, it may be @key, which must not be in both places. */
static __always_inline bool bucket_take(struct bucket *bucket, __u64 key)
{
	return bucket->key == key ||
	       (!bucket->nr_overflowed &&
		!__sync_val_compare_and_swap(&bucket->key, 0, BUCKET_IS_BEING_FILLED));
}

static __always_inline void overflow_take(struct bucket *bucket, void *overflow, __u64 key)
{
	if (bucket && unlikely(bucket->nr_overflowed) && !bpf_map_delete_elem(overflow, &key))
		__sync_fetch_and_add(&bucket->nr_overflowed, -1);
}

static __always_inline void inflight_delete(struct bucket *bucket, void *overflow, __u64 key)
{
	__sync_val_compare_and_swap(&bucket->key, key, 0);
	overflow_take(bucket, overflow, key);
}

#define INFLIGHT_FUNCTION static __always_inline __attribute__((unused))

/*
 * Defines, for values of @value_type, of which up to @most can overflow:
 *
 *   NAME_find(key)         the value, or NULL
 *   NAME_put(key, value)   adds or replaces it; for the hook that has the kernel's object in hand
 *   NAME_offer(key, value) adds it unless it is there; for a sample, which can race with that hook
 *   NAME_take(key, value)  copies it out and deletes it; false if there is none
 *
 * The loader gives NAME_buckets its size.
 */
#define DEFINE_INFLIGHT_MAP(name, value_type, most)                                                \
	struct name##_bucket {                                                                     \
		struct bucket head;                                                                \
		value_type value;                                                                  \
	} ON_OWN_CACHE_LINES;                                                                      \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                                  \
		__uint(map_flags, BPF_F_MMAPABLE); /* which aligns it */                           \
		__uint(max_entries, 1);                                                            \
		__type(key, __u32);                                                                \
		__type(value, struct name##_bucket);                                               \
	} name##_buckets SEC(".maps");                                                             \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                              \
		__uint(max_entries, most);                                                         \
		__type(key, __u64);                                                                \
		__type(value, value_type);                                                         \
	} name SEC(".maps");                                                                       \
	static __u64 name##_are_due;                                                               \
	INFLIGHT_FUNCTION value_type *name##_find(__u64 key)                                       \
	{                                                                                          \
		return table_find(bucket_of_key(&name##_buckets, key), &(name), key);              \
	}                                                                                          \
	INFLIGHT_FUNCTION void name##_put(__u64 key, const value_type *value)                      \
	{                                                                                          \
		struct name##_bucket *bucket = bucket_of_key(&name##_buckets, key);                \
		if (bucket && likely(bucket_take(&bucket->head, key))) {                           \
			bucket->value = *value;                                                    \
			store_release(bucket->head.key, key);                                      \
		} else if (!bucket || overflow_put(&bucket->head, &(name), key, value, BPF_ANY)) { \
			lose(LOSS_table_full, 1);                                                  \
		}                                                                                  \
		walk_soon(&name##_are_due);                                                        \
	}                                                                                          \
	INFLIGHT_FUNCTION void name##_offer(__u64 key, const value_type *value)                    \
	{                                                                                          \
		struct bucket *bucket = bucket_of_key(&name##_buckets, key);                       \
		if (bucket && bucket->key != key)                                                  \
			overflow_put(bucket, &(name), key, value, BPF_NOEXIST);                    \
		walk_soon(&name##_are_due);                                                        \
	}                                                                                          \
	INFLIGHT_FUNCTION bool name##_take(__u64 key, value_type *value)                           \
	{                                                                                          \
		struct bucket *bucket = bucket_of_key(&name##_buckets, key);                       \
		const value_type *found = table_find(bucket, &(name), key);                        \
		if (!bucket || !found)                                                             \
			return false;                                                              \
		*value = *found;                                                                   \
		inflight_delete(bucket, &(name), key);                                             \
		return true;                                                                       \
	}

/* Defines NAME_sweep(), which deletes each entry for which @keeps(key, value) is false. */
#define DEFINE_SWEEP(name, keeps)                                                         \
	static long name##_sweep_bucket(void *map, const __u32 *index,                    \
					struct name##_bucket *bucket, void *unused)       \
	{                                                                                 \
		__u64 key = *(volatile __u64 *)&bucket->head.key;                         \
		if (key)                                                                  \
			walk_soon(&name##_are_due);                                       \
		if (key > BUCKET_IS_BEING_FILLED && !keeps(key, &bucket->value))          \
			__sync_val_compare_and_swap(&bucket->head.key, key, 0);           \
		return 0;                                                                 \
	}                                                                                 \
	static long name##_sweep_overflow(void *map, const __u64 *where, void *value,     \
					  void *unused)                                   \
	{                                                                                 \
		__u64 key = *where;                                                       \
		walk_soon(&name##_are_due);                                               \
		if (!keeps(key, value))                                                   \
			overflow_take(bucket_of_key(&name##_buckets, key), &(name), key); \
		return 0;                                                                 \
	}                                                                                 \
	static __always_inline void name##_sweep(void)                                    \
	{                                                                                 \
		if (!walk_is_due(&name##_are_due))                                        \
			return;                                                           \
		bpf_for_each_map_elem(&name##_buckets, name##_sweep_bucket, NULL, 0);     \
		bpf_for_each_map_elem(&(name), name##_sweep_overflow, NULL, 0);           \
	}
