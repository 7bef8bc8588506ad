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

/* By the address of the bio, until its request reaches the driver. */
struct pending_bio {
	__u64 bio; /* 0 if the bucket is free */
	struct submission submission;
	__u64 sweeps; /* that it has outlived */
} ON_OWN_CACHE_LINES;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which aligns it */
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct pending_bio);
} tenant_bio_buckets SEC(".maps");

/*
 * The bios that found their buckets taken, and those that ask for a flush, which may follow their
 * own request. And those that have waited long. layers.bpf.h adds keys that no address can be.
 */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __u64);
	__type(value, struct submission);
} common_tenant_bios SEC(".maps");

/* A file system may lie on our disk through any number of layers. */
static __always_inline bool may_be_ours(const struct address_space *file)
{
	return health.stats_opened && file->host->i_sb->s_magic != NFS_SUPER_MAGIC;
}

/* A folio's later page has the first one's address plus 1 or, since 7.1, a mask for it. */
static __always_inline const struct page *first_of_folio(const struct page *page)
{
	const __u64 mask_bits = ~0ULL << 32;
	__u64 word = bpf_core_field_exists(page->compound_info) ? FAST_READ(page, compound_info)
								: FAST_READ(page, compound_head);

	if (!(word & 1))
		return page;
	return (void *)((word & mask_bits) == mask_bits ? (__u64)page & word & ~1ULL : word - 1);
}

static __always_inline const struct page *first_page_of(const struct bio *bio)
{
	const struct bio_vec *piece =
		(void *)FAST_READ(bio, bi_io_vec) +
		FAST_READ(bio, bi_iter.bi_idx) * bpf_core_type_size(struct bio_vec);

	return first_of_folio(FAST_READ(piece, bv_page));
}

/* The address_space whose pages it writes back, or 0. */
__noinline __u64 file_written_back(__u64 bio)
{
	const struct page *page = first_page_of((void *)bio);
	/* Their type has changed, and not their place. */
	__u64 flags = FAST_LOAD((const __u64 *)page);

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

/* For a bio that its submitter may not own. @tenant has that submitter. */
__noinline int reattribute_bio(struct tenant *tenant, __u64 address)
{
	const struct bio *bio = (void *)address;

	if (!tenant)
		return 0;
	if (op_of(FAST_READ(bio, bi_opf)) == RDMASCOPE_OP_write && FAST_READ(bio, bi_iter.bi_size))
		writer_find(tenant, file_written_back(address));
	if (tenant->kind != TENANT_process)
		attribute_to_io_cgroup(tenant, bio);
	return 0;
}

/* In the task that submits it. @tenant is empty. */
static __always_inline void read_bio_tenant(struct tenant *tenant, __u64 bio, __u32 flags)
{
	if (inherit_tenant(tenant, bio))
		return;
	tenant_of_current(tenant);
	if (op_of(flags) == RDMASCOPE_OP_write || tenant->kind != TENANT_process)
		reattribute_bio(tenant, bio);
}

__noinline int tenant_of_bio(struct tenant *tenant, __u64 bio)
{
	if (tenant && settings.tracks_tenants)
		read_bio_tenant(tenant, bio, BPF_CORE_READ((struct bio *)bio, bi_opf));
	return 0;
}

static __always_inline bool asks_for_flush(__u32 flags)
{
	return flags & (1U << KERNEL(req_flag_bits, __REQ_FUA) |
			1U << KERNEL(req_flag_bits, __REQ_PREFLUSH));
}

static __always_inline struct pending_bio *pending_bio_find(__u64 bio, __u64 sector)
{
	struct pending_bio *pending = bucket_of_key(&tenant_bio_buckets, bio);

	return pending && bio && pending->bio == bio && pending->submission.sector == sector
		       ? pending
		       : NULL;
}

static __noinline int save_submitter(const struct bio *bio, __u64 tag_set)
{
	struct submission submission = { .sector = bio->bi_iter.bi_sector };
	__u64 address = address_of(bio);
	struct pending_bio *pending;

	if (!owners_find(tag_set) && !dm_device_find(address_of(bio->bi_bdev->bd_disk)))
		return 0;
	read_bio_tenant(&submission.tenant, address, bio->bi_opf);
	pending = bucket_of_key(&tenant_bio_buckets, address);
	if (pending && asks_for_flush(bio->bi_opf)) {
		__sync_val_compare_and_swap(&pending->bio, address, 0);
	} else if (pending && likely(pending->bio == address ||
				     !__sync_val_compare_and_swap(&pending->bio, 0, address))) {
		pending->sweeps = 0;
		pending->submission = submission;
		return 0;
	}
	map_overwrite(&common_tenant_bios, &address, &submission);
	return 0;
}

/* This fires for every disk of the host. */
static __always_inline int bio_leads_request(const __u64 *args, bool is_backup)
{
	const struct bio *bio = (void *)args[0];
	__u64 tag_set = address_of(bio->bi_bdev->bd_disk->queue->tag_set);

	if (!may_be_owned(tag_set) ||
	    (is_backup && pending_bio_find(address_of(bio), bio->bi_iter.bi_sector)))
		return 0;
	return save_submitter(bio, tag_set);
}

WITH_REPEATS("tp_btf/block_getrq" GIVES(tenants), bio_leads_request)

SEC("tp_btf/block_bio_frontmerge" GIVES(tenants))
int shared_merged_in_front(const __u64 *args)
{
	return bio_leads_request(args, false);
}

/* A bio whose request was merged away never reaches the driver, and would keep its bucket. */
static long free_if_old(void *map, const __u32 *index, struct pending_bio *pending, void *unused)
{
	__u64 bio = pending->bio;

	if (!bio || !pending->sweeps++)
		return 0;
	bpf_map_update_elem(&common_tenant_bios, &bio, &pending->submission, BPF_ANY);
	__sync_val_compare_and_swap(&pending->bio, bio, 0);
	return 0;
}

SEC("run/pending_bios" GIVES(tenants))
int sweep_pending_bios(void *ctx)
{
	bpf_for_each_map_elem(&tenant_bio_buckets, free_if_old, NULL, 0);
	return 0;
}

/* The usual case of the next function, at a request's first dispatch. It frees the bucket. */
static __always_inline void take_submitter(struct tenant *tenant, __u64 request)
{
	const struct bio *bio = FAST_READ((struct request *)request, bio);
	struct pending_bio *pending =
		pending_bio_find((__u64)bio, FAST_READ(bio, bi_iter.bi_sector));

	if (likely(pending)) {
		*tenant = pending->submission.tenant;
		store_release(pending->bio, 0);
	} else if (is_passed_through(BPF_CORE_READ((struct request *)request, cmd_flags))) {
		tenant_of_task(tenant, bpf_get_current_task()); /* its caller runs the queue */
	}
}

/* Leaves @tenant alone, if nothing is known. */
__noinline int tenant_of_request(struct tenant *tenant, __u64 address)
{
	const struct request *request = (void *)address;
	const struct submission *submission;
	const struct pending_bio *pending;
	const struct bio *bio;
	__u64 task, sector;

	if (!tenant || !settings.tracks_tenants)
		return 0;
	if (is_flush(BPF_CORE_READ(request, cmd_flags)))
		request = asker_of(request);
	bio = BPF_CORE_READ(request, bio);
	sector = BPF_CORE_READ(bio, bi_iter.bi_sector);
	pending = pending_bio_find((__u64)bio, sector);
	submission =
		pending ? &pending->submission : bpf_map_lookup_elem(&common_tenant_bios, &bio);
	if (submission && submission->sector == sector) {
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
