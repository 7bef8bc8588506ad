/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Whose a block request is. The driver may get the request from any task, so we record the owner of
 * its first bio when the request is allocated, which still happens in the submitting task.
 */
#pragma once

#include "bpf/block/dm_devices.bpf.h"
#include "bpf/lib/backup.bpf.h"
#include "bpf/lib/writers.bpf.h"

#include "vmlinux/mm.h"

struct submission {
	struct tenant tenant;
	__u64 sector; /* tells it from a later bio at that address, which we have not seen */
};

/* By the address of the bio. layers.bpf.h adds keys that no address can be. */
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

static __always_inline const struct page *first_page_of(const struct bio *bio)
{
	const struct bio_vec *piece =
		(void *)BPF_CORE_READ(bio, bi_io_vec) +
		BPF_CORE_READ(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);

	return first_of_folio(BPF_CORE_READ(piece, bv_page));
}

/* The address_space whose pages it writes back, or 0. */
__noinline __u64 file_written_back(__u64 bio)
{
	const struct page *page = first_page_of((void *)bio);
	__u64 flags = array_element(page, 0); /* whose type has changed, and not its place */

	if (!(flags & 1ULL << KERNEL(pageflags, PG_writeback)))
		return 0;
	return (__u64)BPF_CORE_READ(page, mapping);
}

/*
 * For direct I/O whose submission we have not seen: the task whose private memory it moves, or 0.
 * The areas of forked children share an anon_vma's tree, in which its own area comes first.
 */
__noinline __u64 owner_of_buffer(__u64 bio)
{
	const struct page *page = first_page_of((void *)bio);
	__u64 mapping = (__u64)BPF_CORE_READ(page, mapping);
	const struct anon_vma *anon = (void *)(mapping - PAGE_MAPPING_ANON);
	const struct anon_vma_chain *link;
	const struct vm_area_struct *area;
	const struct rb_node *first;

	if ((mapping & PAGE_MAPPING_FLAGS) != PAGE_MAPPING_ANON ||
	    !bpf_core_field_exists(struct mm_struct, owner) ||
	    !bpf_core_field_exists(struct anon_vma, rb_root) ||
	    !bpf_core_field_exists(struct anon_vma_chain, rb))
		return 0;
	first = BPF_CORE_READ(anon, rb_root.rb_leftmost);
	link = core_container_of(first, struct anon_vma_chain, rb);
	area = BPF_CORE_READ(link, vma);
	return BPF_CORE_READ(area, anon_vma) == anon ? (__u64)BPF_CORE_READ(area, vm_mm, owner) : 0;
}

/*
 * Where the I/O controller is enabled, a bio keeps its cgroup through every layer and thread. If
 * that controller is in a hierarchy of version 1, the id would be that of an unrelated cgroup.
 */
static __always_inline void attribute_to_io_cgroup(struct tenant *tenant, const struct bio *bio)
{
	const struct cgroup *cgroup;

	if (!bpf_core_field_exists(bio->bi_blkg))
		return;
	cgroup = BPF_CORE_READ(bio, bi_blkg, blkcg, css.cgroup);
	if (BPF_CORE_READ(cgroup, level) && !BPF_CORE_READ(cgroup, root, hierarchy_id))
		tenant->cgroup = remember_cgroup(cgroup, UNTYPED);
}

/* Defined in layers.bpf.h. Returns false unless a layer above has passed on its tenant. */
static bool inherit_tenant(struct tenant *tenant, __u64 bio);

/* In the task that submits it. @tenant is empty. */
__noinline int tenant_of_bio(struct tenant *tenant, __u64 address)
{
	const struct bio *bio = (void *)address;

	if (!tenant || !settings.tracks_tenants || inherit_tenant(tenant, address))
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
	const struct gendisk *disk = bio->bi_bdev->bd_disk;
	__u64 address, tag_set = address_of(disk->queue->tag_set);
	struct submission submission = {};

	if (!may_be_owned(tag_set) || (!owners_find(tag_set) && !dm_device_find(address_of(disk))))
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
	__u64 task;

	if (!tenant || !settings.tracks_tenants)
		return 0;
	if (is_flush(BPF_CORE_READ(request, cmd_flags)))
		request = asker_of(request);
	bio = BPF_CORE_READ(request, bio);
	submission = bpf_map_lookup_elem(&tenant_bios, &bio);
	if (submission && submission->sector == BPF_CORE_READ(bio, bi_iter.bi_sector)) {
		*tenant = submission->tenant;
		return 0;
	}
	task = owner_of_buffer((__u64)bio);
	if (task)
		tenant_of_task(tenant, task);
	else
		attribute_to_io_cgroup(tenant, bio);
	return 0;
}

static __always_inline void attribute_to_disk(struct request_owner *rq_owner, __u64 disk)
{
	rq_owner->volume = disk;
	rq_owner->disk = disk ? disk + bpf_core_field_offset(struct gendisk, disk_name) : 0;
}
