/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Carries a bio's tenant down through layers that send new bios from their own threads, as dm-crypt
 * and md do. Each layer tells the tracepoint block_bio_remap for which of its own sectors a new bio
 * stands. So the tenant is noted by sector when a bio enters a layer, and then for the new bio.
 *
 * These hooks fire for every bio of the host. The tool attaches them only once it finds such a
 * layer above one of our disks.
 */
#pragma once

#include "bpf/block/block_tenants.bpf.h"

#define SECTOR_SHIFT 9

/* By device number. The tool fills it. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u32);
} tenant_layers SEC(".maps");

static bool has_layers;

/* These two are keys of common_tenant_bios. */
static __always_inline __u64 key_of_sector(__u32 device, __u64 sector, __u32 flags)
{
	return hash_add(hash_add(hash_add(0, device), flags & REQ_OP_MASK), sector) << 2 | 1;
}

static __always_inline __u64 key_of_new_bio(__u64 bio)
{
	return bio | 2;
}

/* A bio loses its front to each split, and so is known by its end. */
static __always_inline __u64 end_sector_of(const struct bio *bio)
{
	return BPF_CORE_READ(bio, bi_iter.bi_sector) +
	       (BPF_CORE_READ(bio, bi_iter.bi_size) >> SECTOR_SHIFT);
}

__noinline int take_noted_tenant(struct tenant *tenant, __u64 bio)
{
	__u64 key = key_of_new_bio(bio);
	const struct submission *noted = bpf_map_lookup_elem(&common_tenant_bios, &key);

	if (!tenant || !noted || noted->sector != end_sector_of((void *)bio))
		return false;
	*tenant = noted->tenant;
	return true;
}

static __always_inline bool inherit_tenant(struct tenant *tenant, __u64 bio)
{
	return has_layers &&
	       (take_noted_tenant(tenant, bio) ||
		take_noted_tenant(tenant, (__u64)BPF_CORE_READ((struct bio *)bio, bi_private)));
}

SEC("tp_btf/block_bio_queue" GIVES(tenants))
int BPF_PROG(shared_deferred_entered, const struct bio *bio)
{
	__u32 device = bio->bi_bdev->bd_disk->part0->bd_dev;
	struct submission submission = { .sector = bio->bi_iter.bi_sector };
	__u64 key = key_of_sector(device, submission.sector, bio->bi_opf);

	if (!bpf_map_lookup_elem(&tenant_layers, &device))
		return 0;
	store_if_changed(has_layers, true);
	tenant_of_bio(&submission.tenant, address_of(bio));
	map_overwrite(&common_tenant_bios, &key, &submission);
	return 0;
}

/* A bio for a partition will have the partition's start added before anybody asks. */
SEC("tp_btf/block_bio_remap" GIVES(tenants))
int BPF_PROG(shared_deferred_passed_on, const struct bio *bio, __u32 device, __u64 sector)
{
	__u64 key = key_of_sector(device, sector, bio->bi_opf);
	const struct submission *entered;
	struct submission submission;

	if (!bpf_map_lookup_elem(&tenant_layers, &(__u32){ device }))
		return 0;
	entered = bpf_map_lookup_elem(&common_tenant_bios, &key);
	key = key_of_new_bio(address_of(bio));
	if (!entered || entered->sector != sector) {
		bpf_map_delete_elem(&common_tenant_bios, &key);
		return 0;
	}
	submission.tenant = entered->tenant;
	submission.sector = end_sector_of((void *)address_of(bio)) + bio->bi_bdev->bd_start_sect;
	map_overwrite(&common_tenant_bios, &key, &submission);
	return 0;
}
