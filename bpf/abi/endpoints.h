/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What each kernel source knows of a connection. Its `priv` begins with this. */
#pragma once

#include <linux/types.h>

#define FAMILY_IB 27	  /* AF_IB */
#define FAMILY_LID 0xffff /* ours: an InfiniBand LID, in the first word of the rest */

/* The start of a struct sockaddr, enough for IPv4, IPv6 and an InfiniBand GID. */
struct address {
	__u16 family, port;
	__u32 rest[5];
};

/* What has proved to be visible of a connection whose figures come from its queue pairs. */
#define SEES_POSTS 0x1
#define SEES_COMPLETIONS 0x2
#define SEES_ROUND_TRIPS 0x4
#define SEES_MOVEMENT 0x8
#define SEES_ALL_TRAFFIC (SEES_POSTS | SEES_COMPLETIONS | SEES_ROUND_TRIPS)

struct endpoints {
	struct address local, peer;
	union device_name {
		char text[64];
		__u64 words[8];
	} device;
	__u64 ib_device;  /* safe to read only while the connection is up */
	__u64 flushed_qp; /* the kernel's, if a cause may yet be handed over for it */
	__u64 hung_up_ns; /* when the connection manager last reported a disconnect */
	__u32 port;
	__u32 role; /* enum rdmascope_role */
	__u32 sees;
	/* What the connection manager said of a connect: */
	__u32 attempt_err, attempt_reject_reason;
};
