/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Who last wrote each file. Its pages go out later, from a kernel worker or from whoever calls
 * sync, and are attributed to that writer. The source defines may_be_ours().
 */
#pragma once

#include "bpf/lib/kernel.bpf.h"

/* By address_space. After an eviction the pages go to whoever sends them. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, struct tenant);
} common_tenant_writers SEC(".maps");

static bool may_be_ours(const struct address_space *file);

/* The same keys keep coming, and to replace an entry of an LRU map is expensive. */
#define map_overwrite(map, key, value)                                 \
	do {                                                           \
		typeof(value) known_ = bpf_map_lookup_elem(map, key);  \
		if (known_)                                            \
			*known_ = *(value);                            \
		else                                                   \
			bpf_map_update_elem(map, key, value, BPF_ANY); \
	} while (0)

static __always_inline void writer_note(__u64 file, struct tenant *tenant)
{
	if (tenant->kind == TENANT_process)
		map_overwrite(&common_tenant_writers, &file, tenant);
}

/* Leaves @tenant alone, if nobody is known to have written @file. */
static __always_inline void writer_find(struct tenant *tenant, __u64 file)
{
	const struct tenant *writer = bpf_map_lookup_elem(&common_tenant_writers, &file);

	if (writer)
		*tenant = *writer;
}

/* For each page that was clean, be it written by a system call or through a mapping. */
static __always_inline int page_dirtied(const struct address_space *file)
{
	struct tenant tenant = {};

	if (!file || !may_be_ours(file))
		return 0;
	tenant_of_current(&tenant);
	writer_note(address_of(file), &tenant);
	return 0;
}

SEC("tp_btf/writeback_dirty_folio" GIVES(tenants))
int BPF_PROG(shared_dirtied___folio, void *folio, const struct address_space *file)
{
	return page_dirtied(file);
}

SEC("tp_btf/writeback_dirty_page" GIVES(tenants))
int BPF_PROG(shared_dirtied___page, void *page, const struct address_space *file)
{
	return page_dirtied(file);
}
