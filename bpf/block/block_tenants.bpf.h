/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Whose a block request is. The driver may get the request from any task, so we record the owner of
 * its first bio when the request is allocated, which still happens in the submitting task.
 */
#pragma once

#include "bpf/block/block_requests.bpf.h"
#include "bpf/lib/backup.bpf.h"
#include "bpf/lib/writers.bpf.h"

struct submission {
	struct tenant tenant;
	__u64 sector; /* tells it from a later bio at that address, which we have not seen */
};

/* By the address of the bio. After an eviction only its cgroup can be known. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, struct submission);
} tenant_bios SEC(".maps");

/* A file system may lie on our disk through any number of layers. */
static __always_inline bool may_be_ours(const struct address_space *file)
{
	return health.stats_opened && file->host->i_sb->s_magic != NFS_SUPER_MAGIC;
}

/* A folio's later page has the first one's address plus 1 or, since 7.1, a mask for it. */
static __always_inline const struct page *first_of_folio(const struct page *page)
{
	const __u64 mask_bits = ~0ULL << 32;
	__u64 word = bpf_core_field_exists(page->compound_info)
			     ? BPF_CORE_READ(page, compound_info)
			     : BPF_CORE_READ(page, compound_head);

	if (!(word & 1))
		return page;
	return (void *)((word & mask_bits) == mask_bits ? (__u64)page & word & ~1ULL : word - 1);
}

/* The address_space whose pages it writes back, or 0. */
__noinline __u64 file_written_back(__u64 address)
{
	const struct bio *bio = (void *)address;
	const struct bio_vec *piece =
		(void *)BPF_CORE_READ(bio, bi_io_vec) +
		BPF_CORE_READ(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);
	const struct page *page = first_of_folio(BPF_CORE_READ(piece, bv_page));
	__u64 flags = array_element(page, 0); /* whose type has changed, and not its place */

	if (!(flags & 1ULL << KERNEL(pageflags, PG_writeback)))
		return 0;
	return (__u64)BPF_CORE_READ(page, mapping);
}

/* Where the I/O controller is enabled, a bio keeps its cgroup through every layer and thread. */
static __always_inline void attribute_to_io_cgroup(struct tenant *tenant, const struct bio *bio)
{
	const struct cgroup *cgroup;

	if (!bpf_core_field_exists(bio->bi_blkg))
		return;
	cgroup = BPF_CORE_READ(bio, bi_blkg, blkcg, css.cgroup);
	if (BPF_CORE_READ(cgroup, level))
		tenant->cgroup = remember_cgroup(cgroup, UNTYPED);
}

/* In the task that submits it. @tenant is empty. */
__noinline int tenant_of_bio(struct tenant *tenant, __u64 address)
{
	const struct bio *bio = (void *)address;

	if (!tenant || !settings.tracks_tenants)
		return 0;
	tenant_of_current(tenant);
	if (op_of(BPF_CORE_READ(bio, bi_opf)) == RDMASCOPE_OP_write &&
	    BPF_CORE_READ(bio, bi_iter.bi_size))
		writer_find(tenant, file_written_back(address));
	if (tenant->kind != TENANT_process)
		attribute_to_io_cgroup(tenant, bio);
	return 0;
}

static __always_inline int bio_leads_request(const __u64 *args)
{
	const struct bio *bio = (void *)args[0];
	struct submission submission = {};
	__u64 address;

	if (!owners_find(address_of(bio->bi_bdev->bd_disk->queue->tag_set)))
		return 0;
	address = address_of(bio);
	submission.sector = bio->bi_iter.bi_sector;
	tenant_of_bio(&submission.tenant, address);
	map_overwrite(&tenant_bios, &address, &submission);
	return 0;
}

WITH_BACKUP("tp_btf/block_getrq" GIVES(tenants), bio_leads_request)

SEC("tp_btf/block_bio_frontmerge" GIVES(tenants))
int shared_merged_in_front(const __u64 *args)
{
	return bio_leads_request(args);
}

/* Leaves @tenant alone, if nothing is known. */
__noinline int tenant_of_request(struct tenant *tenant, __u64 address)
{
	const struct request *request = (void *)address;
	const struct submission *submission;
	const struct bio *bio;

	if (!tenant || !settings.tracks_tenants)
		return 0;
	if (is_flush(BPF_CORE_READ(request, cmd_flags)))
		request = asker_of(request);
	bio = BPF_CORE_READ(request, bio);
	submission = bpf_map_lookup_elem(&tenant_bios, &bio);
	if (submission && submission->sector == BPF_CORE_READ(bio, bi_iter.bi_sector))
		*tenant = submission->tenant;
	else
		attribute_to_io_cgroup(tenant, bio);
	return 0;
}

/* An admin queue has none. */
static __always_inline __u64 disk_of_request(const struct request *request)
{
	return (__u64)BPF_CORE_READ(request, q, disk);
}

static __always_inline void attribute_to_disk(struct request_owner *rq_owner, __u64 disk)
{
	rq_owner->volume = disk;
	rq_owner->disk = disk ? disk + bpf_core_field_offset(struct gendisk, disk_name) : 0;
}
