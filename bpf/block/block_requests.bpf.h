/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the block layer's own structures say of a request, and which stats entry has it. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

#include "vmlinux/block.h"

#define MAX_MERGED 256 /* bios of one request */

#define for_each_bio(it, first, most)                                             \
	for (__u64 left_ = (most), it = (__u64)(first); it && may_walk_on(left_); \
	     left_--, it = (__u64)BPF_CORE_READ((struct bio *)it, bi_next))

struct owner {
	__u64 key; /* of the stats entry that has the requests without an rq_state */
	__u64 sampled_ns;
};

/* By blk_mq_tag_set, which all the disks of a controller or a session share. */
DEFINE_INFLIGHT_MAP(owners, struct owner, 2 * MAX_STATS)

/* Set for good, for each tag set that we have had. It rules out other disks faster than the map. */
#define FILTER_BITS 12
static bool filter[1 << FILTER_BITS];

static __always_inline bool may_be_owned(__u64 tag_set)
{
	return filter[scatter(tag_set, FILTER_BITS)];
}

static __always_inline void add_to_filter(__u64 tag_set)
{
	filter[scatter(tag_set, FILTER_BITS)] = true;
}

__noinline int block_priv(__u64 tag_set, __u64 key)
{
	struct owner *owner = owners_find(tag_set), first = { .key = key };

	add_to_filter(tag_set);
	if (owner)
		owner->key = key;
	else
		owners_put(tag_set, &first);
	return 0;
}

static __always_inline const struct request *request_before(const void *driver_part)
{
	return driver_part - bpf_core_type_size(struct request);
}

static __always_inline bool is_passed_through(__u32 flags)
{
	return (int)(flags & REQ_OP_MASK) >= KERNEL(req_op, REQ_OP_DRV_IN);
}

/*
 * dm-multipath gives a path a clone of the application's request, and a new one for each retry.
 * A clone's end_io_data is dm's own part of the original. Otherwise only a command that is passed
 * through has any. Returns NULL if @request is no clone.
 */
static __always_inline const struct request *original_of(const struct request *request,
							 enum typing typing)
{
	__u64 dm_part = address_of(PEEK(typing, request, end_io_data));

	return dm_part && !is_passed_through(PEEK(typing, request, cmd_flags))
		       ? request_before((void *)dm_part)
		       : NULL;
}

/* The address of the request that the application waits for. */
static __always_inline __u64 application_request(__u64 request)
{
	return (__u64)original_of((void *)request, UNTYPED) ?: request;
}

static __always_inline bool is_flush(__u32 flags)
{
	return (flags & REQ_OP_MASK) == KERNEL(req_op, REQ_OP_FLUSH);
}

static __always_inline enum rdmascope_op op_of(__u32 flags)
{
	if ((flags & REQ_OP_MASK) == KERNEL(req_op, REQ_OP_READ))
		return RDMASCOPE_OP_read;
	if ((flags & REQ_OP_MASK) == KERNEL(req_op, REQ_OP_WRITE))
		return RDMASCOPE_OP_write;
	return is_flush(flags) ? RDMASCOPE_OP_sync : RDMASCOPE_OP_other;
}

#define BLOCK_PROCEDURES(X)             \
	X(READ, "read")                 \
	X(WRITE, "write")               \
	X(FLUSH, "flush")               \
	X(DISCARD, "discard")           \
	X(WRITE_ZEROES, "write_zeroes") \
	X(SECURE_ERASE, "secure_erase") \
	X(ZONE_APPEND, "zone_append")

/* The address of its name. */
static __always_inline __u64 procedure_of(__u32 flags)
{
#define RETURN_IF_IT_IS(op, name)                                      \
	if ((int)(flags & REQ_OP_MASK) == KERNEL(req_op, REQ_OP_##op)) \
		return CONSTANT_TEXT(name);
	BLOCK_PROCEDURES(RETURN_IF_IT_IS)
	return is_passed_through(flags) ? CONSTANT_TEXT("passthrough")
					: CONSTANT_TEXT("zone_management");
}

/* A flush has no bio. It borrows the tag of the first request that asked for it, and that has. */
static __always_inline const struct request *asker_of(const struct request *flush)
{
	const struct blk_mq_hw_ctx *hctx = BPF_CORE_READ(flush, mq_hctx);
	const struct blk_mq_tags *scheduler = BPF_CORE_READ(hctx, sched_tags);

	if (scheduler)
		return (void *)array_element(BPF_CORE_READ(scheduler, static_rqs),
					     BPF_CORE_READ(flush, internal_tag));
	return (void *)array_element(BPF_CORE_READ(hctx, tags, static_rqs),
				     BPF_CORE_READ(flush, tag));
}

/* blk_status_to_errno(). Before 5.16 the tracepoint had done that for us. */
__noinline int errno_of(int status)
{
	static const __u8 errnos[] = { 0,	  EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK,
				       EREMOTEIO, EBADE,      ENODATA,	 EILSEQ, ENOMEM,
				       EIO,	  EREMCHG,    EAGAIN,	 EBUSY,	 ETOOMANYREFS,
				       EOVERFLOW, ENODEV,     ETIME,	 EIO,	 EINVAL };
	__u64 index = (__u32)status;

	if (status < 0)
		return -status;
	if (bpf_core_field_exists(struct request_queue, required_elevator_features) &&
	    index >= BLK_STS_ZONE_RESOURCE && index < BLK_STS_INVAL)
		index--;
	barrier_var(index);
	return index < sizeof(errnos) ? errnos[index] : EIO;
}

/* Tells a request from the next one at its address. */
static __always_inline __u64 stamp_of(const struct request *request)
{
	return FAST_READ(request, start_time_ns);
}

/*
 * Is that stamp the time when the request was made? Since 6.14 only the kernel's statistics write
 * it, so that a command which is passed through, or any request under iostats=0, has the time of
 * some earlier request. A flush is made anew each time, and so is always stamped.
 */
static __always_inline bool is_stamped(const struct request *request)
{
	return FAST_READ(request, part) || is_flush(BPF_CORE_READ(request, cmd_flags));
}

/* To a probe for a feature, be it passed through or a discard, "no" is an answer. That gives 0. */
static __always_inline __u16 failure_of(__u32 flags, __u16 err)
{
	return is_passed_through(flags) || (op_of(flags) == RDMASCOPE_OP_other && err == EOPNOTSUPP)
		       ? 0
		       : err;
}

/* An admin queue has none. */
static __always_inline __u64 disk_of_request(const struct request *request)
{
	const struct request_queue *queue = FAST_READ(request, q);

	return (__u64)FAST_READ(queue, disk);
}
