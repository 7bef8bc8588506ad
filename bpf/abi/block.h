/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the block sources keep of a connection, for their BPF programs and the tool. */
#pragma once

#include "bpf/abi/endpoints.h"

struct iser_priv {
	struct endpoints ends;
	struct {
		__u32 session_id, portal_port;
		char portal[64], iqn[256];
	} identity;
	__u32 is_logging_out;
	__u32 is_posting; /* a PDU that is no command */
};

struct nvme_priv {
	struct endpoints ends;
	struct {
		__u32 instance; /* 1 for nvme1 */
		__u32 is_bound; /* the local address was chosen, and so tells it from others */
		char nqn[256];
	} identity;
	__u64 inaccessible_ns; /* when ANA last called one of its paths that */
};

struct rtrs_priv {
	struct endpoints ends;
	struct {
		char session[256];
	} identity;
	__u32 was_sampled;
};

struct srp_priv {
	struct endpoints ends;
	struct {
		__u64 id_ext;
		__u64 host_number;
	} identity;
};

struct sysfs_name {
	char text[384];
};

/* The tool passes the address of one of these two, in its own memory. */
struct sysfs_conn {
	__u64 key;   /* of its own choosing */
	__u32 state; /* enum conn_state */
	int folder;  /* a descriptor of its device's folder */
	struct address local, peer;
	const struct sysfs_name *name;
};

struct sysfs_disk {
	__u64 key;		 /* of its connection */
	int folder, head_folder; /* the second is that of the multipath disk above it, or -1 */
	__u32 inaccessible;
};

#define MAX_PATHS 32 /* of one disk */

/* Each is a descriptor of a disk's folder. Those past the last path are -1. */
struct sysfs_multipath {
	int folder, path_folders[MAX_PATHS];
	__u32 failed; /* a bit for each of those that multipathd has failed */
};

/* Of a dm-multipath device. */
struct failed_paths {
	__u32 count;
	char disks[MAX_PATHS][32];
};

struct outer_priv {
	struct endpoints ends;
	struct sysfs_name identity;
	__u64 tag_set;
	__u64 anchor;	  /* the driver's object, to which the contexts of its queue pairs lead */
	__u64 mark;	  /* by which its source notices that it has connected again */
	__u64 reconnects; /* since sysfs last showed it as up */
	/* An attempt to connect that sysfs does not show. Its identity is the target's name alone.
	 */
	__u32 is_attempt, is_bound;
	__u64 login_ns; /* since when it has waited for the target's answer, or 0 */
};
