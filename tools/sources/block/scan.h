/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The connections of a block stack and their disks, as sysfs shows them to anybody. */
#pragma once

#include <sys/types.h>

#include "bpf/abi/block.h"
#include "tools/base/files.h"
#include "tools/model/input/sampler.h"
#include "tools/sources/block/targets.h"

struct block_disk {
	char *folder;
	struct disk_name target; /* its own name, or that of the multipath device above it */
	bool is_native_path;	 /* of NVMe's own multipath */
	bool inaccessible, is_standby;
	/* Once it has gone: */
	uint64_t missed_ns; /* since when its connection has been up without it */
	bool was_in_use, was_reported;
};

struct block_disks {
	struct block_disk *all;
	size_t count;
	char remark[96];
};

#define for_each_disk(it, disks) \
	for (struct block_disk *it = (disks)->all; it && it < (disks)->all + (disks)->count; it++)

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
	struct block_disks disks, removed;
	uint64_t pass;		      /* in which those were last read */
	uint64_t window_ns, reported; /* for the rate limit on disk_removed */
	uint64_t gone_ns;	      /* the scan that first missed it, or 0 */
	int stats;		      /* its serial, at level `outer` */
	size_t nr_disks_set;	      /* at that level too */
	void *priv;		      /* for `diskstats`, and freed with it */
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
	/* Of a connection that level `full` has found. @priv is the source's part of its stats. */
	struct path (*folder_of)(const char *sysfs, const void *priv);
	/* Only NVMe has a multipath of its own. There, only the target can remove a disk. */
	struct disk_name (*native_target_of)(const char *disk);
	/* conn->state is still the earlier one. NULL if sysfs does not tell. */
	enum conn_state (*judge)(const struct block_conn *scanned, uint64_t now);
};

struct block_scan {
	const struct block_stack *stack;
	const char *sysfs;
	struct block_conn *conns;
	struct block_targets targets;
	/* A pass reads each disk once. On a large host that takes several scans. */
	struct {
		uint64_t number, nr_devices, next_ns;
		bool goes_on;
	} pass;
	uint64_t nr_scans, nr_serials;
	char uevents[24]; /* the kernel's count of them, before the last scan */
	uint64_t rest_until_ns;
	int inotify;
};

/* One that has gone stays for one more scan, with its last state. */
#define for_each_block_conn(it, scan)                                     \
	for (struct block_conn *it = (scan)->conns; it; it = it->hh.next) \
		if (it->transport == TRANSPORT_rdma)

/* Also those on another transport, if they can be paths to the same disks. */
#define for_each_path_conn(it, scan)                                      \
	for (struct block_conn *it = (scan)->conns; it; it = it->hh.next) \
		if (it->transport == TRANSPORT_rdma ||                    \
		    (it->transport == TRANSPORT_other && (scan)->stack->native_target_of))

struct block_scan block_scan_of(const struct block_stack *stack, struct source *source);
void block_scan_run(struct block_scan *scan, uint64_t now);
void block_scan_clear(struct block_scan *scan);

/* NULL if the latest scan has not found it. */
struct block_conn *block_scan_find(const struct block_scan *scan, const char *folder);

/* Would a scan find a new state, or new disks? Asking often is cheap. */
bool block_scan_has_news(struct block_scan *scan);

/* These are in disks.c. */

struct block_disk *block_disks_add(struct block_disks *disks, const char *folder, const char *name);
/* Each folder that matches, under its own name. */
void block_disks_add_matching(struct block_disks *disks, const char *pattern);
void block_disks_clear(struct block_disks *disks);
/* Goes on with the pass, or begins the next if it is due. */
void block_scan_read_disks(struct block_scan *scan, uint64_t now);

/* These are in paths.c. */

/* After the connections' states are known. */
void block_scan_count_paths(struct block_scan *scan, uint64_t now);
/* Gives @conn the paths of @scanned, and reports the disks that it has lost. */
void block_conn_to_sample(struct block_scan *scan, struct block_conn *scanned,
			  struct sampled_conn *conn);
/* The target of a disk, in /dev. */
struct device_path block_scan_target_of(const struct block_scan *scan, const char *disk);
