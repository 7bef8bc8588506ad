/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stands in for libbpf's headers and the kernel's helpers, so that a BPF source runs natively. */
#pragma once

#include <linux/types.h>
#include <sys/cdefs.h>

#include "fuzz.h"

/* The guards of the headers that this one replaces. */
#define __BPF_HELPERS__
#define __BPF_CORE_READ_H__
#define __BPF_TRACING_H__

/* The C library has a function of this name. */
#define on_exit on_process_exit

#define SEC(name)
#define __noinline static __attribute__((unused))
#define __uint(name, value) int(*name)[value]
#define __type(name, type) typeof(type) *name
#define barrier() ((void)0)
#define barrier_var(variable) ((void)(variable))
#define bpf_get_attach_cookie(ctx) 0ULL
#define bpf_tail_call(ctx, programs, index) abort()

/* Kernel memory reads as 0. */
#define BPF_CORE_READ(pointer, ...) 0
#define BPF_CORE_READ_INTO(to, pointer, ...) memset(to, 0, sizeof(*(to)))
#define bpf_core_field_exists(field) 1
#define bpf_core_field_offset(type, member) offsetof(type, member)
#define bpf_probe_read_kernel(to, size, from) memset(to, 0, size)
#define bpf_probe_read_kernel_str(to, size, from) (memset(to, 0, size), 1)

/* So small that a few steps fill them. */
#define SHIM_MAP_ENTRIES 4
#define SHIM_RING_ENTRIES 16

/* Each value and each report is an allocation of its own, so that ASan guards its bounds. */
struct shim_entry {
	struct shim_entry *next;
	const void *map;
	void *key, *value;
};

struct shim {
	struct shim_entry *entries;
	void *ring[SHIM_RING_ENTRIES];
	size_t nr_ring_events;
	__u64 now;
	__u32 pid;
	const char *user; /* all that the process has mapped */
	size_t user_size;
};

extern struct shim shim;

void shim_reset(void);
void shim_drain_ring(void);

void *shim_lookup(const void *map, const void *key, size_t key_size);
long shim_update(const void *map, const void *key, size_t key_size, const void *value,
		 size_t value_size, __u64 flags);
long shim_delete(const void *map, const void *key, size_t key_size);

#define bpf_map_lookup_elem(map, key_) shim_lookup(map, key_, sizeof(*(map)->key))
#define bpf_map_update_elem(map, key_, value_, flags) \
	shim_update(map, key_, sizeof(*(map)->key), value_, sizeof(*(map)->value), flags)
#define bpf_map_delete_elem(map, key_) shim_delete(map, key_, sizeof(*(map)->key))

#define shim_for_each(it, map_)                                       \
	for (struct shim_entry *it = shim.entries; it; it = it->next) \
		if (it->map == (map_))

#define bpf_for_each_map_elem(map_, visit, context, flags)                                      \
	do {                                                                                    \
		shim_for_each(it_, map_) if (visit(map_, it_->key, it_->value, context)) break; \
	} while (0)

#define bpf_loop(times, body, context, flags)                                        \
	do {                                                                         \
		for (__u32 i_ = 0, end_ = (times); i_ < end_ && !body(i_, context);) \
			i_++;                                                        \
	} while (0)

#define bpf_ktime_get_ns() (shim.now)
#define bpf_get_current_pid_tgid() ((__u64)shim.pid << 32 | shim.pid)
#define bpf_get_current_uid_gid() ((__u64)shim.pid)
#define bpf_get_current_task() 0
#define bpf_ringbuf_query(ring, what) (shim.nr_ring_events * RING_BYTES / SHIM_RING_ENTRIES)
#define bpf_ringbuf_submit(raw, flags) (shim.ring[shim.nr_ring_events++] = (raw))
#define bpf_ringbuf_reserve(ring, size, flags) \
	(shim.nr_ring_events < SHIM_RING_ENTRIES ? malloc(size) : NULL)

long bpf_probe_read_user(void *to, __u32 size, const void *from);
