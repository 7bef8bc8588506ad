/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every BPF object keeps and reports, and the tool reads. */
#ifndef BPF_ACCOUNT_H
#define BPF_ACCOUNT_H

#include "bpf/bucket.h"
#include "tracepoints/events.h"

/* The error events, each with the name of its cause's value field, if it has one. */
#define ERROR_EVENTS(X)                   \
	X(sgerr, "entries")               \
	X(maperr, "entries")              \
	X(post_error, NULL)               \
	X(wc_error, "vendor_err")         \
	X(request_error, NULL)            \
	X(connect_error, "reject_reason") \
	X(disconnect, NULL)               \
	X(alignment_violation, "bytes")

#define EVENTS(X) ERROR_EVENTS(X) X(slow, "bytes") X(suppressed, NULL)

/* What a source knows of a cause beyond its errno. */
#define NOTES(X)                                  \
	X(none, NULL)                             \
	X(no_cause, "no cause was visible")       \
	X(timeout, "a request timed out")         \
	X(err_vers, "RDMA_ERROR: ERR_VERS")       \
	X(err_chunk, "RDMA_ERROR: ERR_CHUNK")     \
	X(bad_reply, "malformed reply")           \
	X(dropped_reply, "the reply was dropped") \
	X(bad_call, "answered with RDMA_ERROR")   \
	X(not_bounced, "nothing was copied")

/* Every way to lose an event. */
#define LOSSES(X)                                                                 \
	X(table_full, "no room for another connection")                           \
	X(ring_full, "reports came faster than they were read")                   \
	X(tally_full, "too many different errors on one connection")              \
	X(bad_batch, "a process sent a malformed or unreadable batch")            \
	X(sequence_gap, "batches of a process did not arrive")                    \
	X(attach_failed, "a file carries our probes, but could not be traced")    \
	X(recursion, "the kernel skipped a program that was running on that CPU") \
	X(row_limit, "too many connection names")                                 \
	X(read_failed, "the kernel's table could not be read; its figures are late")

/* A request that takes longer than this has stalled. */
#define STALL_NS 2000000000ULL

enum conn_state {
	CONN_unknown, /* the source cannot tell, or it is just being made or taken apart */
	CONN_idle,    /* hung up in order; the next request connects again */
	CONN_up,
	CONN_lost, /* down, and nothing tries to connect until there is a request */
	CONN_down,
	CONN_given_up,
	NR_CONN_STATES
};

static inline int conn_is_down(enum conn_state state)
{
	return state == CONN_lost || state == CONN_down || state == CONN_given_up;
}

#define AS_EVENT(name, value_name) EVENT_##name,
#define AS_NOTE(name, text) NOTE_##name,
#define AS_LOSS(name, text) LOSS_##name,

enum event_kind { EVENTS(AS_EVENT) NR_EVENT_KINDS, NR_ERROR_EVENTS = EVENT_slow };
enum note { NOTES(AS_NOTE) NR_NOTES };
enum loss { LOSSES(AS_LOSS) NR_LOSSES };

/* Nothing but totals that only grow, so that the tool can treat it as an array. */
struct counters {
	__u64 latency[RDMASCOPE_NR_OPS][NR_BUCKETS]; /* adds up to the requests */
	__u64 duration_ns[RDMASCOPE_NR_OPS];
	__u64 bytes[RDMASCOPE_NR_OPS];
	__u64 stage_ns[RDMASCOPE_NR_STAGES];
	__u64 posts[2]; /* unsignalled, signalled */
	__u64 completed[RDMASCOPE_NR_OPCODES];
	__u64 flushed[RDMASCOPE_NR_OPCODES];
	__u64 reconnects;
	__u64 failovers;
	__u64 credit_waits;
	__u64 send_queue_full;
	__u64 regions;	       /* of memory, offered to the peer */
	__u64 scatter_entries; /* whose joints were checked */
	__u64 marshal_failures;
	__u64 bare_requests; /* of which nothing more is known */
	__u64 bounced_bytes;
	__u64 reported[NR_ERROR_EVENTS];
	__u64 suppressed[NR_ERROR_EVENTS];
};

/* Errors by errno or status. There are hundreds of those, and one connection meets few. */
#define NR_TALLIES 32

struct tallies {
	__u32 keys[NR_TALLIES]; /* 0 is a free slot; a key never moves */
	__u64 counts[NR_TALLIES];
};

#define TALLY_KEY(kind, opcode, code) (((kind) + 1) << 24 | (opcode) << 16 | (code))
#define TALLY_KIND(key) (((key) >> 24) - 1)
#define TALLY_OPCODE(key) ((key) >> 16 & 0xff)
#define TALLY_CODE(key) ((key)&0xffff)

struct process {
	__u32 pid; /* in the host's namespace; 0 if unknown */
	char comm[16];
};

struct gauges {
	__u64 oldest_start_ns; /* CLOCK_MONOTONIC; 0 if nothing is in flight */
	__u32 in_flight;
	__u32 credits;
	__u64 read_ns;	       /* when they were true */
	struct process issuer; /* of the oldest request or, failing that, the latest */
	__u16 state;	       /* enum conn_state */
	__u16 failed_ops;      /* a bit for each op whose latest request failed */
};

/* The latest spell of requests that ended after STALL_NS. No sample need have seen them. */
struct stall {
	__u64 ended_ns, longest_ns;
};

struct cause {
	__u8 kind;   /* enum event_kind */
	__u8 opcode; /* of a completion; or the op of a request */
	__u8 note;   /* enum note */
	__u8 has_xid;
	__u32 breaks; /* an outage begins with it */
	__u16 err;
	__u16 status; /* of a completion */
	__u32 xid;
	__u32 value; /* named in ERROR_EVENTS */
};

/* The start of a struct sockaddr, enough for IPv4, IPv6 and an InfiniBand GID. */
struct address {
	__u16 family, port;
	__u32 rest[5];
};

/* A kernel source's loader turns this into the identity's texts. */
struct origin {
	struct address local, peer;
	__u32 version, index;
	__u32 is_bound; /* the local address was chosen, and so tells this connection from others */
	__u32 portal_port;
	char portal[64];
	char name[256]; /* an NQN, an IQN or a session's name */
};

#define CHUNK_RECORDS 96
#define CHUNK_REQUESTS 32

/* One connection, as one BPF object sees it. Several may add up to one row. */
struct account {
	__u64 serial;	  /* unique in this object, whereas keys are reused */
	__u64 key;	  /* in the map */
	__u64 ended_ns;	  /* once it is set, the tool takes the totals and deletes the account */
	__u64 limit_key;  /* the same for all accounts of a row, which share a rate limit */
	__u64 sequence;	  /* of the latest batch */
	__u32 generation; /* of the identity; 0 until that is filled in */
	__u32 explained;  /* the cause of the coming disconnect has been reported */
	struct cause pending; /* waits for a later hook to complete it */
	__u32 latest_pid;
	__u64 regions_before; /* the kernel's own total when the account was opened */
	__u64 device;	      /* its ib_device, which is safe to read only while it is up */
	__u64 down_ns;	      /* since when it has not been up; 0 while it is */
	__u64 blocked_ns;     /* when the peer last called the path inaccessible */
	__u32 was_sampled;
	__u32 is_closing; /* on purpose */
	__u32 gave_up;	  /* the kernel is ending it, and nobody asked for that */
	struct stall stall;
	struct gauges gauges;
	struct counters counters;
	struct tallies tallies;
	struct rdmascope_identity identity;
	union {
		struct origin origin;
		/* Parts of a batch, in room that the kernel's allocator would give us anyway. */
		struct rdmascope_record records[CHUNK_RECORDS];
		struct rdmascope_request requests[CHUNK_REQUESTS];
	};
};

_Static_assert(sizeof(struct account) < 4000,
	       "a map that allocates as it goes takes a page at most");

/* The kernel will reuse the address that was the key, so an ended account moves to an odd one. */
#define RETIRED_KEY(serial) ((serial) << 1 | 1)
#define IS_RETIRED_KEY(key) ((key)&1)

/* What crosses the ring. */
struct report {
	__u64 key;
	__u64 serial;
	__u64 time_ns;
	struct cause cause;
	/* Of a slow request: */
	__u64 stage_ns[RDMASCOPE_NR_STAGES];
	struct process issuer;
};

struct settings {
	__u64 error_interval_ns; /* 0 turns the rate limit off */
	__u64 error_burst;
	__u64 slower_ns; /* requests that take at least this long are reported */
};

struct health {
	__u64 lost[NR_LOSSES];
	__u64 accounts_opened;
	__u64 accounts_ended;
};

#endif
