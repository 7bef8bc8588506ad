// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `ref` source: batches from processes that carry our tracepoints.
 *
 * A batch is untrusted memory that may change under us. A copy from the process is expensive, so
 * many items at a time go to the stats entry; per-CPU space would need a lock, since a uprobe can
 * be preempted. Two threads could claim one stats entry, so what is checked is a further copy.
 */
#include "bpf/abi/ref.h"

#define STATS_PRIV struct ref_priv
#define MAX_STATS 32768
#define STATS_HAS_ONE_WRITER
#define owner_of_stats(stats) (&(stats)->priv.rq_owner)
#include "bpf/lib/breakdown.bpf.h"
#include "bpf/lib/qp_owner.bpf.h"
#include "bpf/lib/tenant.bpf.h"
#include "bpf/user/ref_emitters.bpf.h"
#include "bpf/user/ref_records.bpf.h"
#include "bpf/user/ref_requests.bpf.h"

/* Apart, or the verifier would follow the next loop from each way out of this one. */
__noinline int identify_device(struct conn_stats *stats)
{
	if (stats)
		stats->priv.device = device_hash(stats->priv.identity.device);
	return 0;
}

/* Returns false if the identity is unreadable, or its role or name is none. */
__noinline int identify(struct conn_stats *stats, __u64 batch_address)
{
	const struct rdmascope_batch *batch = (const void *)batch_address;
	struct rdmascope_identity *identity;
	__u64 hash;

	if (!stats)
		return false;
	identity = &stats->priv.identity;
	if (bpf_probe_read_user(identity, sizeof(*identity), &batch->identity) ||
	    identity->role >= RDMASCOPE_NR_ROLES)
		return false;
	identify_device(stats);
	hash = (__u64)stats->uid << 1 | identity->role;
	for (size_t i = 0; i < sizeof(identity->name); i++) {
		if (!identity->name[i]) {
			stats->limit_key = hash;
			return i > 0;
		}
		hash = hash_add(hash, identity->name[i]);
	}
	return false;
}

static __always_inline bool read_header(struct rdmascope_batch_header *header,
					const struct rdmascope_batch *batch, long size)
{
	return size == sizeof(*batch) && !bpf_probe_read_user(header, sizeof(*header), batch) &&
	       header->version == RDMASCOPE_BATCH_VERSION &&
	       header->nr_records <= RDMASCOPE_BATCH_RECORDS &&
	       header->nr_requests <= RDMASCOPE_BATCH_REQUESTS;
}

static __always_inline struct conn_stats *open_for_user(__u64 key)
{
	__u32 uid = uid_of_task(bpf_get_current_task());
	struct conn_stats *stats = user_may_open_stats(uid) ? stats_open(key) : NULL;

	stats_set_user(stats, uid);
	return stats;
}

static __always_inline struct conn_stats *batch_stats(const struct rdmascope_batch_header *header,
						      const struct rdmascope_batch *batch,
						      __u64 key)
{
	struct conn_stats *stats = stats_find(key);
	__u32 generation = header->generation << 1 | 1; /* never 0 */

	if (!stats)
		stats = open_for_user(key);
	if (!stats || stats->generation == generation)
		return stats;
	if (!identify(stats, (__u64)batch)) {
		lose(LOSS_bad_batch, 1);
		stats->generation = 0;
		stats_end(stats);
		return NULL;
	}
	stats->priv.flags = header->flags;
	store_release(stats->generation, generation);
	return stats;
}

/* One file that is reached through two overlay mounts fires twice. */
static __always_inline bool is_next_batch(struct conn_stats *stats, __u64 sequence)
{
	if (sequence == stats->priv.sequence)
		return false;
	if (sequence < stats->priv.sequence || stats->ended_ns) {
		lose(LOSS_bad_batch, 1);
		return false;
	}
	if (stats->priv.sequence && sequence != stats->priv.sequence + 1)
		lose(LOSS_sequence_gap, (__u32)(sequence - stats->priv.sequence - 1));
	stats->priv.sequence = sequence;
	return true;
}

/* The flag is also set before the first connect, and after a hang-up that was in order. */
static __always_inline enum conn_state state_of(const struct conn_stats *stats, __u16 flags)
{
	if (flags & RDMASCOPE_BATCH_VERBS && stats->cause_reported)
		return CONN_broken;
	if (!(flags & RDMASCOPE_BATCH_DOWN))
		return CONN_up;
	if (stats->cause_reported || stats_is_stalled(stats))
		return CONN_down;
	return stats->gauges.state == CONN_idle ? CONN_idle : CONN_unknown;
}

static __always_inline void note_state(struct conn_stats *stats,
				       const struct rdmascope_batch_header *header)
{
	const struct rdmascope_gauges *last_notice = &header->gauges;
	__u64 now = stats->gauges.read_ns;

	stats->gauges.in_flight = last_notice->in_flight;
	stats->gauges.credits = last_notice->credits;
	stats->gauges.oldest_start_ns = last_notice->in_flight && last_notice->oldest_age_ns < now
						? now - last_notice->oldest_age_ns
						: 0;
	stats_set_state(stats, state_of(stats, header->flags));
	if (header->flags & RDMASCOPE_BATCH_CLOSED)
		stats_end(stats);
}

static __always_inline int take_batch(const struct rdmascope_batch *batch, long size)
{
	__u64 emitter = current_emitter();
	struct rdmascope_batch_header header;
	struct conn_stats *stats;
	struct walk walk;

	if (!emitter)
		return 0;
	if (!read_header(&header, batch, size)) {
		lose(LOSS_bad_batch, 1);
		return 0;
	}
	stats = batch_stats(&header, batch, emitter << 32 | header.conn_id);
	if (!stats || !is_next_batch(stats, header.sequence))
		return 0;
	stats->gauges.read_ns = bpf_ktime_get_ns();
	stats->gauges.unacked_ns = 0;
	/* A program with tracepoints of its own is taken to tell of all its queue pairs. */
	if (!(header.flags & RDMASCOPE_BATCH_VERBS))
		qp_claim(PROCESS_QP_KEY(current_pid(), 0, 0), stats->gauges.read_ns);
	tenant_of_task(&stats->priv.rq_owner.tenant, bpf_get_current_task());
	stats->oldest.tenant = stats->priv.rq_owner.tenant;
	walk = (struct walk){ stats, batch->records, header.nr_records };
	bpf_loop((walk.count + CHUNK_RECORDS - 1) / CHUNK_RECORDS, count_records, &walk, 0);
	walk = (struct walk){ stats, batch->requests, header.nr_requests };
	bpf_loop((walk.count + CHUNK_REQUESTS - 1) / CHUNK_REQUESTS, count_requests, &walk, 0);
	attribute_batch(stats);
	note_state(stats, &header);
	return 0;
}

/*
 * Since 6.13 the kernel gives a uprobe's program one stack for each CPU, although it can be
 * preempted by another run of itself, which then overwrites that stack. A program with a tail call
 * keeps its task's own. The kernel looks for one before it drops dead code, so ours need never be
 * reached.
 */
static const volatile bool never;

#define keep_own_stack(ctx) (never ? (void)bpf_tail_call(ctx, NULL, 0) : (void)0)

/* Each half of the cookie says in which register the probe has one of its two arguments. */
SEC("uprobe")
int on_batch(void *registers)
{
	__u64 cookie = bpf_get_attach_cookie(registers), batch = 0, size = 0;

	keep_own_stack(registers);
	bpf_probe_read_kernel(&batch, sizeof(batch), registers + (__u16)cookie);
	bpf_probe_read_kernel(&size, sizeof(size), registers + (__u16)(cookie >> 32));
	return take_batch((void *)batch, (long)size);
}
