/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the SCSI initiators. When a target withdraws a LUN, the kernel keeps the disk, and only the
 * sense data of its failing commands says what has happened.
 */
#pragma once

#include <linux/types.h>

int check_sense(__u64 request);
#define block_failed check_sense

#include "bpf/block/disks.bpf.h"

#include "vmlinux/scsi.h"

#define ILLEGAL_REQUEST 5
#define LOGICAL_UNIT_NOT_SUPPORTED 0x25
#define SENSE_IN_DESCRIPTORS 0x72 /* or one more */

/* multipathd asks a failed path every 5 s, and that is one cause. */
#define SAME_REMOVAL_NS 60000000000ULL

/* By gendisk: when a command was last answered so. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u64);
} withdrawn_luns SEC(".maps");

static __always_inline bool says_no_such_lun(const struct scsi_cmnd *command)
{
	__u8 sense[13] = {};
	bool has_descriptors;

	if (!bpf_core_field_exists(command->sense_buffer) ||
	    (BPF_CORE_READ(command, result) & 0xff) != SAM_STAT_CHECK_CONDITION)
		return false;
	bpf_probe_read_kernel(sense, sizeof(sense), BPF_CORE_READ(command, sense_buffer));
	has_descriptors = (sense[0] & 0x7e) == SENSE_IN_DESCRIPTORS;
	return ((has_descriptors ? sense[1] : sense[2]) & 0xf) == ILLEGAL_REQUEST &&
	       (has_descriptors ? sense[2] : sense[12]) == LOGICAL_UNIT_NOT_SUPPORTED;
}

/* A scan asks for LUNs that do not exist, but those have no disk. */
__noinline int check_sense(__u64 request)
{
	const struct owner *owner =
		owners_find((__u64)BPF_CORE_READ((struct request *)request, q, tag_set));
	__u64 disk = disk_of_request((void *)request), now = bpf_ktime_get_ns(), *last_ns;
	struct request_owner rq_owner = {};
	struct cause cause = {};
	bool is_news;

	if (!owner || !disk ||
	    !says_no_such_lun((void *)request + bpf_core_type_size(struct request)))
		return 0;
	last_ns = bpf_map_lookup_elem(&withdrawn_luns, &disk);
	is_news = !last_ns || *last_ns + SAME_REMOVAL_NS < now;
	bpf_map_update_elem(&withdrawn_luns, &disk, &now, BPF_ANY);
	if (!is_news)
		return 0;
	cause.kind = EVENT_disk_removed;
	cause.note = NOTE_by_target;
	attribute_to_disk(&rq_owner, disk);
	rq_state_mark_reported(request);
	return stats_report_with_owner(stats_find(owner->key), &cause, &rq_owner);
}
