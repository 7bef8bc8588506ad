/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the tool reads in sysfs of a block source's connection, and tells its BPF object at level
 * `outer`. */
#ifndef BPF_LIB_TOLD_H
#define BPF_LIB_TOLD_H

#include "bpf/lib/endpoints.h"

struct told_name {
	char text[384];
};

/* The tool passes the address of one of these two, in its own memory. */
struct told_connection {
	__u64 key;   /* of its own choosing */
	__u32 state; /* enum conn_state */
	int folder;  /* a descriptor of its device's folder */
	struct address local, peer;
	const struct told_name *name;
};

struct told_disk {
	__u64 key;		 /* of its connection */
	int folder, head_folder; /* the second is that of the multipath disk above it, or -1 */
	__u32 inaccessible;
};

struct told_account {
	struct endpoints ends;
	struct told_name origin;
	__u64 tag_set;
	__u64 mark;	 /* by which its source notices that it has connected again */
	__u64 comebacks; /* since it was last told to be up */
};

#endif
