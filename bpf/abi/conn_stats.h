/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every BPF object keeps and reports, and the tool reads. */
#pragma once

#include "bpf/abi/budget.h"
#include "bpf/abi/counters.h"
#include "bpf/abi/request_owner.h"

/* A request that takes longer than this has stalled. */
#define STALL_NS 2000000000ULL

/* Errors by errno or status. There are hundreds of those, and one connection meets few. */
#define NR_ERROR_COUNTS 32

struct error_counts {
	__u32 keys[NR_ERROR_COUNTS]; /* 0 is a free slot; a key never moves */
	__u64 counts[NR_ERROR_COUNTS];
};

#define ERROR_COUNT_KEY(kind, opcode, code) (((kind) + 1) << 24 | (opcode) << 16 | (code))
#define ERROR_COUNT_KIND(key) (((key) >> 24) - 1)
#define ERROR_COUNT_OPCODE(key) ((key) >> 16 & 0xff)
#define ERROR_COUNT_CODE(key) ((key)&0xffff)

/*
 * The gauges that add up over a connection's stats entries: X(member, stored name, metric, help).
 * One is exported for the sources that have its CAP().
 */
/* clang-format off */
#define PLAIN_GAUGES(X) \
	X(in_flight, "in_flight", "requests_in_flight", "Requests that have begun and not ended.") \
	X(credits, "credits", "credits", "How many requests may be outstanding at once.") \
	X(moving_qps, "moving_qps", "queue_pairs_moving", "Queue pairs that have sent or received a packet lately.")
/* clang-format on */
#define AS_GAUGE(name, stored, metric, help) __u32 name;

struct gauges {
	__u64 oldest_start_ns; /* CLOCK_MONOTONIC; 0 if nothing is in flight */
	PLAIN_GAUGES(AS_GAUGE)
	/*
	 * When these Sends were posted, or 0: the oldest that awaits its acknowledgement, and the
	 * latest that has it.
	 */
	__u64 unacked_ns, acked_ns;
	__u64 read_ns;	      /* when they were true */
	__u32 failed_ops;     /* a bit for each op whose latest request failed */
	__u16 state;	      /* enum conn_state */
	__u8 has_silent_send; /* the latest was not signalled, so nothing will acknowledge it */
	__u8 stall_note;      /* enum note: why the oldest request waits, if the peer has said */
};

/* The latest run of requests that ended after STALL_NS. No sample need have seen them. */
struct stall {
	__u64 ended_ns, longest_ns;
};

struct cause {
	__u8 kind;    /* enum event_kind */
	__u8 note;    /* enum note */
	__u8 op;      /* of a request: enum rdmascope_op */
	__u8 opcode;  /* of a completion: enum rdmascope_opcode */
	__u16 status; /* of a completion; or the ib_event_type of an asynchronous event */
	__u16 err;
	__u16 breaks; /* an outage begins with it */
	__u16 has_xid;
	__u32 xid;
	__u32 value; /* named in ERROR_EVENTS */
};

/*
 * One connection, as one BPF object sees it. Several may add up to one connection.
 *
 * What only its source knows lies behind this, in a struct that the source's BPF file names in
 * STATS_PRIV. The tool's generic code passes that on unread.
 */
struct conn_stats {
	__u64 serial;	 /* unique in this object, whereas keys are reused */
	__u64 key;	 /* in the map */
	__u64 ended_ns;	 /* once it is set, the tool takes the totals and deletes the stats entry */
	__u64 limit_key; /* the same for all stats entries of a connection, which share a rate limit
			  */
	__u64 down_ns;	 /* since when it has not been up; 0 while it is */
	__u32 generation; /* changes with what the source describes it by; 0 until that is filled in
			   */
	__u32 cause_reported; /* the cause of the coming disconnect has been reported */
	__u32 gave_up;	      /* the kernel is ending it, and nobody asked for that */
	__u32 slot;	      /* from 1; or 0 if it has none. See slots.bpf.h. */
	__u32 uid;	      /* of the unprivileged user whose process has it; or 0 */
	struct stall stall;
	struct gauges gauges;
	__u64 oldest_request;	   /* the kernel's, as the latest sample found it; or 0 */
	struct owner_names oldest; /* right while that one has stalled */
	/* Far from what each request reads, since any CPU writes it. */
	struct {
		__u64 since_ns,
			until_ns; /* the latest time in which some request was always in flight */
		__u64 gaps_ns;	  /* before that, which a long request may yet fill */
	} busy;
	struct counters counters;
	struct error_counts error_counts;
#ifdef STATS_PRIV
	STATS_PRIV priv;
#endif
};

/* A map that allocates as it goes takes a page at most, with its own header. */
#define MAX_STATS_SIZE 4000
_Static_assert(sizeof(struct conn_stats) <= MAX_STATS_SIZE, "the stats are too large");

/* Any other nonzero `cause_reported` means a weaker event, such as a bare disconnect. */
#define REPORTED_WITH_CAUSE 2

/* An ended stats entry moves to an odd key, since the kernel will reuse the address. */
#define RETIRED_KEY(serial) ((serial) << 1 | 1)
#define IS_RETIRED_KEY(key) ((key)&1)

struct raw_event {
	__u64 key;
	__u64 serial;
	__u64 time_ns;
	struct cause cause;
	__u64 stage_ns[RDMASCOPE_NR_STAGES]; /* of a slow request */
};

/* What crosses the ring. A source that knows of no files leaves the last part out. */
struct ring_event {
	struct raw_event raw;
	struct owner_names names;
	struct reverse_path file;
};

struct settings {
	__u64 error_interval_ns; /* 0 turns the rate limit off */
	__u64 error_burst;
	__u64 slower_ns; /* requests that take at least this long are reported */
	__u64 tracks_tenants;
	__u32 limits_user_events;
	__u32 own_uid; /* whose connections count as root's do; under `run`, the tool's */
	/* The loader sets the rest. */
	__u64 has_backups;
	__u32 nr_cpu_groups, cpu_group_shift; /* see cpu_group() */
	__u32 bucket_bits, max_stats;
	__u32 words_type_id; /* for bpf_rdonly_cast(); or 0 if the kernel does not have that */
};

/* No helper has this number. It marks a call of bpf_rdonly_cast(). */
#define HELPER_RDONLY_CAST 0x7ca57

struct health {
	__u64 lost[NR_LOSSES];
	__u64 stats_opened;
	__u64 stats_ended; /* like entries_opened, this brings a refresh forward, and leaves users
				 out */
	__u64 slots_taken; /* the tool clears a bit when it has wiped that slot */
	__u64 misses_made_good; /* by a backup program */
	__u64 entries_opened;
	__u64 breakdown_is_due; /* see walk_soon(); the tool clears this */
	__u64 cgroups_named;
	__u64 breakdown_epoch; /* the tool sets this */
	struct quota user_stats;
};
