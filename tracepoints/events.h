/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a transport tells rdmascope: the events, and the batch that carries them.
 * Emitters, BPF programs and the tool all read this file, so every type has a fixed width.
 */
#ifndef RDMASCOPE_EVENTS_H
#define RDMASCOPE_EVENTS_H

#include <linux/types.h>

/*
 * Each event, with the fields of struct rdmascope_record that it sets. Append only: a position in
 * this list is the event's number in a batch.
 */
#define RDMASCOPE_EVENTS(X)                                                                    \
	X(post_send, "a Send was posted; status is the provider's errno; xid, signaled")       \
	X(wc, "a work request completed; status is an ibv_wc_status; xid, opcode, vendor_err") \
	X(sgerr, "DMA mapping failed; status is the request's errno; xid, nents")              \
	X(maperr, "a region took too few entries; status is the request's errno; xid, nents")  \
	X(alignment_violation, "a buffer with a gap was bounced; xid, bytes")                  \
	X(connect, "an attempt to connect ended; status is its errno; again, reject_reason")   \
	X(disconnect, "the connection ended; status is an errno, or 0 if that was in order")   \
	X(send_acked, "a signalled Send has completed well; nanoseconds since its post")       \
	X(send_waiting,                                                                        \
	  "at a tick: a signalled Send has yet to complete; microseconds since its post")      \
	X(posts, "in place of post_send: attempts since the last of these; signaled, count")   \
	X(post_refused, "the provider refused one of those; status is its errno")              \
	X(messages,                                                                            \
	  "payload that Sends carried since the last of these; opcode send or recv, bytes")    \
	X(queue_pair, "the number of its queue pair; qp_number")

#define RDMASCOPE_OPS(X) X(read) X(write) X(sync) X(other)

#define RDMASCOPE_OPCODES(X) X(send) X(recv) X(read) X(write) X(reg) X(inv)

/* enum ibv_wc_status, in order. The kernel's ib_wc_status has the same numbers. */
/* clang-format off */
#define RDMASCOPE_WC_STATUSES(X) \
	X(SUCCESS) X(LOC_LEN_ERR) X(LOC_QP_OP_ERR) X(LOC_EEC_OP_ERR) X(LOC_PROT_ERR) \
	X(WR_FLUSH_ERR) X(MW_BIND_ERR) X(BAD_RESP_ERR) X(LOC_ACCESS_ERR) X(REM_INV_REQ_ERR) \
	X(REM_ACCESS_ERR) X(REM_OP_ERR) X(RETRY_EXC_ERR) X(RNR_RETRY_EXC_ERR) X(LOC_RDD_VIOL_ERR) \
	X(REM_INV_RD_REQ_ERR) X(REM_ABORT_ERR) X(INV_EECN_ERR) X(INV_EEC_STATE_ERR) X(FATAL_ERR) \
	X(RESP_TIMEOUT_ERR) X(GENERAL_ERR)
/* clang-format on */

/* A client request's stages, which add up to its duration. */
#define RDMASCOPE_STAGES(X)                                  \
	X(queue, "waiting for a slot, credit or connection") \
	X(marshal, "encoding and registration")              \
	X(remote, "post to reply: the wire and the server")  \
	X(finish, "invalidation, wake-up and decoding")

#define RDMASCOPE_AS_EVENT(name, help) RDMASCOPE_EVENT_##name,
#define RDMASCOPE_AS_OP(name) RDMASCOPE_OP_##name,
#define RDMASCOPE_AS_OPCODE(name) RDMASCOPE_OPCODE_##name,
#define RDMASCOPE_AS_STAGE(name, help) RDMASCOPE_STAGE_##name,
#define RDMASCOPE_AS_WC_STATUS(name) RDMASCOPE_WC_##name,

enum rdmascope_event { RDMASCOPE_EVENTS(RDMASCOPE_AS_EVENT) RDMASCOPE_NR_EVENTS };
enum rdmascope_op { RDMASCOPE_OPS(RDMASCOPE_AS_OP) RDMASCOPE_NR_OPS };
enum rdmascope_opcode { RDMASCOPE_OPCODES(RDMASCOPE_AS_OPCODE) RDMASCOPE_NR_OPCODES };
enum rdmascope_stage { RDMASCOPE_STAGES(RDMASCOPE_AS_STAGE) RDMASCOPE_NR_STAGES };
enum rdmascope_wc_status { RDMASCOPE_WC_STATUSES(RDMASCOPE_AS_WC_STATUS) RDMASCOPE_NR_WC_STATUSES };
enum rdmascope_role { RDMASCOPE_CLIENT, RDMASCOPE_SERVER, RDMASCOPE_NR_ROLES };

/* The aftermath of a failure, and never its cause. */
#define RDMASCOPE_WC_FLUSHED RDMASCOPE_WC_WR_FLUSH_ERR

struct rdmascope_record {
	__u8 event; /* enum rdmascope_event */
	union {
		__u8 detail;
		__u8 signaled; /* 0 or 1 */
		__u8 opcode;   /* enum rdmascope_opcode, from the work request's id */
		__u8 again;    /* 1 if this connection has been up before */
	};
	__u16 status; /* 0 is success; an errno is positive */
	__u32 xid;    /* 0 if there is none */
	union {
		__u32 value;
		__u32 vendor_err;
		__u32 nents; /* entries in the scatter list */
		__u32 bytes; /* copied through the bounce buffer, or carried */
		__u32 qp_number, count;
		__u32 reject_reason;		 /* the connection manager's, if the peer refused */
		__u32 nanoseconds, microseconds; /* at most UINT32_MAX */
	};
};

/* A request that has ended, well or not. A resend is not another request. */
struct rdmascope_request {
	union {
		__u64 stage_ns[RDMASCOPE_NR_STAGES]; /* a client's */
		__u64 service_ns;		     /* a server's; the other stages stay 0 */
	};
	__u32 xid;
	__u32 bytes;	/* of payload moved */
	__u16 status;	/* 0, or a positive errno */
	__u8 op;	/* enum rdmascope_op */
	__u8 explained; /* 1 if another event has already reported why it failed */
	union {
		__u32 reserved;
		/* Optional: its duration or, if that is less, the time since the request before it
		 * ended. */
		__u32 busy_ns;
	};
};

/* Strings end in NUL. None holds a pid or an ephemeral port, since they become metric labels. */
struct rdmascope_identity {
	char name[128]; /* the same after a reconnect or a restart; equal names are one connection
			 */
	char local[56];
	char peer[56];
	char target[64]; /* what the connection serves, such as an export; may be empty */
	char device[64]; /* empty until it is known */
	__u32 port;
	__u32 role; /* enum rdmascope_role */
};

/* Absolute values, so that a late observer needs no history. */
struct rdmascope_gauges {
	__u64 oldest_age_ns; /* of the requests in flight; an age is right in any time namespace */
	__u32 in_flight;     /* begun and not ended, those that wait for a credit included */
	__u32 credits;
};

#define RDMASCOPE_BATCH_VERSION 1
#define RDMASCOPE_BATCH_RECORDS 1024
#define RDMASCOPE_BATCH_REQUESTS 256

#define RDMASCOPE_BATCH_DOWN 0x1   /* not connected at present */
#define RDMASCOPE_BATCH_CLOSED 0x2 /* the connection's last batch */
#define RDMASCOPE_BATCH_VERBS 0x4  /* it comes from the preloaded library */
/* The upper byte of the flags has a bit for each of these that the emitter does not tell. */
#define RDMASCOPE_BATCH_UNTOLD_SHIFT 8

#define RDMASCOPE_TOPICS(X)                                                               \
	X(requests) /* with their bytes and times, and the gauges of what is in flight */ \
	X(stages) X(posts) X(completions) X(mapping) X(alignment) X(credits) X(reconnects)

#define RDMASCOPE_AS_TOPIC(name) RDMASCOPE_TOPIC_##name,
enum rdmascope_topic { RDMASCOPE_TOPICS(RDMASCOPE_AS_TOPIC) RDMASCOPE_NR_TOPICS };

#define RDMASCOPE_TELLS(topic) (1U << RDMASCOPE_TOPIC_##topic)

struct rdmascope_batch_header {
	__u16 version;
	__u16 flags;
	__u16 nr_records;
	__u16 nr_requests;
	__u32 conn_id;	  /* unique within the process */
	__u32 generation; /* grows when the identity changes */
	__u64 sequence;	  /* grows by one a batch */
	struct rdmascope_gauges gauges;
};

struct rdmascope_batch {
	struct rdmascope_batch_header header;
	struct rdmascope_identity identity;
	struct rdmascope_record records[RDMASCOPE_BATCH_RECORDS];
	struct rdmascope_request requests[RDMASCOPE_BATCH_REQUESTS];
};

/* Names the abstract unix sockets, separated by commas, on which `rdmascope run` awaits emitters.
 */
#define RDMASCOPE_SOCKETS_ENV "RDMASCOPE_SOCKETS"

#endif
