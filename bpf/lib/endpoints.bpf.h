/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fills in a stats entry's addresses and port, by which the loader names it. */
#pragma once

#include "bpf/abi/endpoints.h"
#include "bpf/lib/events.bpf.h"
#include "bpf/lib/layout.bpf.h"

static __always_inline bool address_equals(const struct address *a, const struct address *b)
{
	__u32 difference = a->port ^ b->port;

	for (size_t i = 0; i < LENGTH(a->rest); i++)
		difference |= a->rest[i] ^ b->rest[i];
	return !difference;
}

/* An ephemeral port must reach no label, and no rate limit's key. */
static __always_inline void read_address(struct address *address, const void *sockaddr,
					 bool with_port)
{
	bpf_probe_read_kernel(address, sizeof(*address), sockaddr);
	if (!with_port)
		address->port = 0;
}

/* It lies where an IPv6 address would. */
static __always_inline void read_gid(struct address *address, const void *gid)
{
	*address = (struct address){ .family = FAMILY_IB };
	bpf_probe_read_kernel(&address->rest[1], 4 * sizeof(__u32), gid);
}

/* Returns true if the name is new. A read that fails leaves the old one. */
__noinline int read_device_name(struct conn_stats *stats)
{
	struct endpoints *ends = stats ? &stats->priv.ends : NULL;
	union device_name name = {};
	__u64 difference = 0;

	if (!ends)
		return false;
	if (bpf_probe_read_kernel_str(name.text, sizeof(name.text),
				      device_name_of(ends->ib_device)) <= 0)
		return false;
	for (size_t i = 0; i < LENGTH(name.words); i++)
		difference |= name.words[i] ^ ends->device.words[i];
	ends->device = name;
	return difference != 0;
}

static __always_inline void stats_set_port(struct conn_stats *stats, const struct ib_device *device,
					   __u32 port)
{
	stats->priv.ends.ib_device = (__u64)device;
	stats->priv.ends.port = port;
	read_device_name(stats);
}

/*
 * @id is untyped, and may be NULL or not yet bound to a device. The stats entry then keeps what it
 * knew.
 */
static __always_inline void read_port(struct conn_stats *stats, const struct rdma_cm_id *id)
{
	const struct ib_device *device = BPF_CORE_READ(id, device);
	struct endpoints *ends = &stats->priv.ends;

	if (!device)
		return;
	stats_set_port(stats, device, BPF_CORE_READ(id, port_num));
	read_address(&ends->local, &id->route.addr.src_addr, ends->role == RDMASCOPE_SERVER);
}

static __always_inline __u64 hash_words(__u64 hash, const void *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof(__u32); i++)
		hash = hash_add(hash, ((const __u32 *)words)[i]);
	return hash;
}

/* After its ends and its identity, by which the loader names it, have been filled in or changed. */
__noinline int stats_publish(struct conn_stats *stats)
{
	__u32 generation;
	__u64 hash;

	if (!stats)
		return 0;
	hash = hash_words(0, &stats->priv.ends.local, sizeof(struct address));
	hash = hash_words(hash, &stats->priv.ends.peer, sizeof(struct address));
	if (!stats->generation)
		stats->limit_key =
			hash_words(hash, &stats->priv.identity, sizeof(stats->priv.identity));
	/* It orders the name before the generation only if its result is used. */
	generation = __sync_fetch_and_add(&stats->generation, 1);
	barrier_var(generation);
	return 0;
}
