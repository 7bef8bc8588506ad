/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A map from a kernel address to a value, for what comes and goes with each request. To add to a
 * hash map, look the entry up and delete it takes 1,200 instructions and two locks.
 *
 * Here a key leads to one cell of an array, which has a cache line of its own. If another key has
 * that cell, the entry spills into a hash map, and the cell counts those that have. So nothing is
 * evicted, and the hash map is touched only when the cell says so.
 */
#ifndef BPF_LIB_INFLIGHT_MAP_BPF_H
#define BPF_LIB_INFLIGHT_MAP_BPF_H

#include "bpf/abi/slots.h"
#include "bpf/lib/conn_stats.bpf.h"

/* In place of a key, so that a sweep does not take the last value for the new key's. */
#define CELL_IS_BEING_FILLED 1

struct cell {
	__u64 key; /* 0 if it is free */
	__u64 nr_spilled;
};

static __always_inline void *cell_of(void *cells, __u64 key)
{
	__u32 index = scatter(key, settings.cell_bits);

	return bpf_map_lookup_elem(cells, &index);
}

static __always_inline void *table_find(struct cell *cell, void *spilled, __u64 key)
{
	if (!cell)
		return NULL;
	if (cell->key == key)
		return key ? cell + 1 : NULL;
	return unlikely(cell->nr_spilled) ? bpf_map_lookup_elem(spilled, &(__u64){ key }) : NULL;
}

/* Returns 0, or an errno. @flags say whether to replace an entry that has spilled before. */
static __always_inline int table_spill(struct cell *cell, void *spilled, __u64 key,
				       const void *value, __u64 flags)
{
	int err;

	__sync_fetch_and_add(&cell->nr_spilled, 1);
	err = bpf_map_update_elem(spilled, &key, value, BPF_NOEXIST);
	if (err == -EEXIST && flags == BPF_ANY)
		bpf_map_update_elem(spilled, &key, value, BPF_EXIST);
	if (err)
		__sync_fetch_and_add(&cell->nr_spilled, -1);
	return err == -EEXIST ? 0 : err;
}

/* While any key of this cell has spilled, that may be @key, which must not be in both places. */
static __always_inline bool cell_take(struct cell *cell, __u64 key)
{
	return cell->key == key ||
	       (!cell->nr_spilled &&
		!__sync_val_compare_and_swap(&cell->key, 0, CELL_IS_BEING_FILLED));
}

static __always_inline void table_unspill(struct cell *cell, void *spilled, __u64 key)
{
	if (cell && unlikely(cell->nr_spilled) && !bpf_map_delete_elem(spilled, &key))
		__sync_fetch_and_add(&cell->nr_spilled, -1);
}

static __always_inline void table_delete(struct cell *cell, void *spilled, __u64 key)
{
	__sync_val_compare_and_swap(&cell->key, key, 0);
	table_unspill(cell, spilled, key);
}

#define TABLE_FUNCTION static __always_inline __attribute__((unused))

/*
 * Defines, for values of @value_type, of which up to @most can spill:
 *
 *   NAME_find(key)         the value, or NULL
 *   NAME_put(key, value)   adds or replaces it; for the hook that has the kernel's object in hand
 *   NAME_offer(key, value) adds it unless it is there; for a sample, which can race with that hook
 *   NAME_take(key, value)  copies it out and deletes it; false if there is none
 *
 * The loader gives NAME_cells its size.
 */
#define DEFINE_TABLE(name, value_type, most)                                                  \
	struct name##_cell {                                                                  \
		struct cell head;                                                             \
		value_type value;                                                             \
	} ON_OWN_CACHE_LINES;                                                                 \
	struct {                                                                              \
		__uint(type, BPF_MAP_TYPE_ARRAY);                                             \
		__uint(map_flags, BPF_F_MMAPABLE); /* which aligns it */                      \
		__uint(max_entries, 1);                                                       \
		__type(key, __u32);                                                           \
		__type(value, struct name##_cell);                                            \
	} name##_cells SEC(".maps");                                                          \
	struct {                                                                              \
		__uint(type, BPF_MAP_TYPE_HASH);                                              \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                         \
		__uint(max_entries, most);                                                    \
		__type(key, __u64);                                                           \
		__type(value, value_type);                                                    \
	} name SEC(".maps");                                                                  \
	static __u64 name##_are_due;                                                          \
	TABLE_FUNCTION value_type *name##_find(__u64 key)                                     \
	{                                                                                     \
		return table_find(cell_of(&name##_cells, key), &(name), key);                 \
	}                                                                                     \
	TABLE_FUNCTION void name##_put(__u64 key, const value_type *value)                    \
	{                                                                                     \
		struct name##_cell *cell = cell_of(&name##_cells, key);                       \
		if (cell && likely(cell_take(&cell->head, key))) {                            \
			cell->value = *value;                                                 \
			store_release(cell->head.key, key);                                   \
		} else if (!cell || table_spill(&cell->head, &(name), key, value, BPF_ANY)) { \
			lose(LOSS_table_full, 1);                                             \
		}                                                                             \
		walk_soon(&name##_are_due);                                                   \
	}                                                                                     \
	TABLE_FUNCTION void name##_offer(__u64 key, const value_type *value)                  \
	{                                                                                     \
		struct cell *cell = cell_of(&name##_cells, key);                              \
		if (cell && cell->key != key)                                                 \
			table_spill(cell, &(name), key, value, BPF_NOEXIST);                  \
		walk_soon(&name##_are_due);                                                   \
	}                                                                                     \
	TABLE_FUNCTION bool name##_take(__u64 key, value_type *value)                         \
	{                                                                                     \
		struct cell *cell = cell_of(&name##_cells, key);                              \
		const value_type *found = table_find(cell, &(name), key);                     \
		if (!cell || !found)                                                          \
			return false;                                                         \
		*value = *found;                                                              \
		table_delete(cell, &(name), key);                                             \
		return true;                                                                  \
	}

/* Defines NAME_sweep(), which deletes each entry for which @keeps(key, value) is false. */
#define DEFINE_SWEEP(name, keeps)                                                                  \
	static long name##_sweep_cell(void *map, const __u32 *index, struct name##_cell *cell,     \
				      void *unused)                                                \
	{                                                                                          \
		__u64 key = *(volatile __u64 *)&cell->head.key;                                    \
		if (key)                                                                           \
			walk_soon(&name##_are_due);                                                \
		if (key > CELL_IS_BEING_FILLED && !keeps(key, &cell->value))                       \
			__sync_val_compare_and_swap(&cell->head.key, key, 0);                      \
		return 0;                                                                          \
	}                                                                                          \
	static long name##_sweep_spilled(void *map, const __u64 *where, void *value, void *unused) \
	{                                                                                          \
		__u64 key = *where;                                                                \
		walk_soon(&name##_are_due);                                                        \
		if (!keeps(key, value))                                                            \
			table_unspill(cell_of(&name##_cells, key), &(name), key);                  \
		return 0;                                                                          \
	}                                                                                          \
	static __always_inline void name##_sweep(void)                                             \
	{                                                                                          \
		if (!walk_is_due(&name##_are_due))                                                 \
			return;                                                                    \
		bpf_for_each_map_elem(&name##_cells, name##_sweep_cell, NULL, 0);                  \
		bpf_for_each_map_elem(&(name), name##_sweep_spilled, NULL, 0);                     \
	}

#endif
