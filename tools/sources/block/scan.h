/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The connections of a block stack and their disks, as sysfs shows them to anybody. */
#pragma once

#include <sys/types.h>

#include "bpf/abi/block.h"
#include "tools/base/files.h"
#include "tools/model/input/sampler.h"

struct block_disk {
	char *folder;
	char name[32]; /* as in /dev. Under NVMe's multipath that is the disk above this one. */
	bool is_path, inaccessible, is_standby;
};

struct block_disks {
	struct block_disk *all;
	size_t count;
	char remark[96];
};

struct block_conn {
	char *folder;
	ino_t inode; /* tells it from the next one in that folder */
	uint64_t serial, scan;
	enum transport { TRANSPORT_untold, TRANSPORT_other, TRANSPORT_rdma } transport;
	struct sysfs_name name;
	struct address local, peer;
	uint32_t targets_id; /* as in struct sampled_conn */

	char word[24]; /* of its file `state`; empty once it has gone */
	uint64_t word_ns;
	enum conn_state state;
	bool was_up;
	int watch;	 /* on its closing file */
	bool was_closed; /* somebody has opened that */
	struct block_disks disks;
	uint64_t gone_ns; /* the scan that first missed it, or 0 */
	int stats;	  /* its serial, at level `outer` */
	void *priv;	  /* for `diskstats`, and freed with it */
	UT_hash_handle hh;
};

struct block_stack {
	const char *class;  /* under /sys/class */
	const char *device; /* the folder of the kernel's object, from that of the connection */
	const char *closing_file; /* by which people end a connection; or NULL */
	/* Fills in the addresses, and the name that level `full` gives. It is called until it can.
	 */
	enum transport (*identify)(const char *sysfs, struct block_conn *scanned);
	void (*find_disks)(const char *folder, struct block_disks *disks);
	/* conn->state is still the earlier one. */
	enum conn_state (*judge)(const struct block_conn *scanned, uint64_t now);
};

struct block_scan {
	const struct block_stack *stack;
	const char *sysfs;
	struct block_conn *conns;
	uint64_t nr_scans, nr_serials;
	char uevents[24]; /* the kernel's count of them, before the last scan */
	uint64_t rest_until_ns;
	int inotify;
};

/* One that has gone stays for one more scan, with its last state. */
#define for_each_block_conn(it, scan)                                     \
	for (struct block_conn *it = (scan)->conns; it; it = it->hh.next) \
		if (it->transport == TRANSPORT_rdma)

struct block_scan block_scan_of(const struct block_stack *stack, const char *sysfs);
void block_scan_run(struct block_scan *scan, uint64_t now);
void block_scan_clear(struct block_scan *scan);

/* Would a scan find a new state, or new disks? Asking often is cheap. */
bool block_scan_has_news(struct block_scan *scan);

struct block_disk *block_disks_add(struct block_disks *disks, const char *folder, const char *name);
/* Each folder that matches, under its own name. */
void block_disks_add_matching(struct block_disks *disks, const char *pattern);
void block_disks_to_targets(const struct block_disks *disks, struct sampled_conn *conn);
void block_disks_clear(struct block_disks *disks);

/* For level `full`, which knows the folder from the kernel. */
void block_find_targets(const struct block_stack *stack, const char *folder,
			struct sampled_conn *conn);
