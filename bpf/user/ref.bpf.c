// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `ref` source: batches from processes that carry our tracepoints.
 *
 * A batch is untrusted memory that may change under us. A copy from the process is dear, so many
 * items at a time go to the account; per-CPU space would need a lock, since a uprobe can be
 * preempted. Two threads could claim one account, so what is checked is a further copy.
 */
#include "bpf/abi/ref.h"

#define ACCOUNT_OWN struct ref_account
#define MAX_ACCOUNTS 32768
#define ACCOUNT_HAS_ONE_WRITER
#define charge_of_account(account) (&(account)->own.charge)
#include "bpf/lib/breakdown.bpf.h"
#include "bpf/lib/qp_owner.bpf.h"
#include "bpf/lib/tenant.bpf.h"
#include "bpf/user/ref_emitters.bpf.h"
#include "bpf/user/ref_records.bpf.h"
#include "bpf/user/ref_requests.bpf.h"

/* Apart, or the verifier would follow the next loop from each way out of this one. */
__noinline int identify_device(struct account *account)
{
	if (account)
		account->own.device = handover_device(account->own.identity.device);
	return 0;
}

/* Returns false if the identity is unreadable, or its role or name is none. */
__noinline int identify(struct account *account, __u64 batch_address)
{
	const struct rdmascope_batch *batch = (const void *)batch_address;
	struct rdmascope_identity *identity;
	__u64 hash;

	if (!account)
		return false;
	identity = &account->own.identity;
	if (bpf_probe_read_user(identity, sizeof(*identity), &batch->identity) ||
	    identity->role >= RDMASCOPE_NR_ROLES)
		return false;
	identify_device(account);
	hash = (__u64)account->uid << 1 | identity->role;
	for (size_t i = 0; i < sizeof(identity->name); i++) {
		if (!identity->name[i]) {
			account->limit_key = hash;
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

static __always_inline struct account *open_for_user(__u64 key)
{
	__u32 uid = uid_of_task(bpf_get_current_task());
	struct account *account = user_may_open_account(uid) ? account_open(key) : NULL;

	account_set_user(account, uid);
	return account;
}

static __always_inline struct account *batch_account(const struct rdmascope_batch_header *header,
						     const struct rdmascope_batch *batch, __u64 key)
{
	struct account *account = account_find(key);
	__u32 generation = header->generation << 1 | 1; /* never 0 */

	if (!account)
		account = open_for_user(key);
	if (!account || account->generation == generation)
		return account;
	if (!identify(account, (__u64)batch)) {
		lose(LOSS_bad_batch, 1);
		account->generation = 0;
		account_end(account);
		return NULL;
	}
	account->own.flags = header->flags;
	store_release(account->generation, generation);
	return account;
}

/* One file that is reached through two overlay mounts fires twice. */
static __always_inline bool is_next_batch(struct account *account, __u64 sequence)
{
	if (sequence == account->own.sequence)
		return false;
	if (sequence < account->own.sequence || account->ended_ns) {
		lose(LOSS_bad_batch, 1);
		return false;
	}
	if (account->own.sequence && sequence != account->own.sequence + 1)
		lose(LOSS_sequence_gap, (__u32)(sequence - account->own.sequence - 1));
	account->own.sequence = sequence;
	return true;
}

/* The flag is also set before the first connect, and after a hang-up that was in order. */
static __always_inline enum conn_state state_of(const struct account *account, __u16 flags)
{
	if (flags & RDMASCOPE_BATCH_VERBS && account->explained)
		return CONN_broken;
	if (!(flags & RDMASCOPE_BATCH_DOWN))
		return CONN_up;
	if (account->explained || account_is_stalled(account))
		return CONN_down;
	return account->gauges.state == CONN_idle ? CONN_idle : CONN_unknown;
}

static __always_inline void note_state(struct account *account,
				       const struct rdmascope_batch_header *header)
{
	const struct rdmascope_gauges *told = &header->gauges;
	__u64 now = account->gauges.read_ns;

	account->gauges.in_flight = told->in_flight;
	account->gauges.credits = told->credits;
	account->gauges.oldest_start_ns =
		told->in_flight && told->oldest_age_ns < now ? now - told->oldest_age_ns : 0;
	account_set_state(account, state_of(account, header->flags));
	if (header->flags & RDMASCOPE_BATCH_CLOSED)
		account_end(account);
}

static __always_inline int take_batch(const struct rdmascope_batch *batch, long size)
{
	__u64 emitter = current_emitter();
	struct rdmascope_batch_header header;
	struct account *account;
	struct walk walk;

	if (!emitter)
		return 0;
	if (!read_header(&header, batch, size)) {
		lose(LOSS_bad_batch, 1);
		return 0;
	}
	account = batch_account(&header, batch, emitter << 32 | header.conn_id);
	if (!account || !is_next_batch(account, header.sequence))
		return 0;
	account->gauges.read_ns = bpf_ktime_get_ns();
	account->gauges.unacked_ns = 0;
	/* A program with tracepoints of its own is taken to tell of all its queue pairs. */
	if (!(header.flags & RDMASCOPE_BATCH_VERBS))
		handover_claim(PROCESS_PAIR_KEY(current_pid(), 0, 0), account->gauges.read_ns);
	tenant_of_task(&account->own.charge.tenant, bpf_get_current_task());
	account->oldest.tenant = account->own.charge.tenant;
	walk = (struct walk){ account, batch->records, header.nr_records };
	bpf_loop((walk.count + CHUNK_RECORDS - 1) / CHUNK_RECORDS, count_records, &walk, 0);
	walk = (struct walk){ account, batch->requests, header.nr_requests };
	bpf_loop((walk.count + CHUNK_REQUESTS - 1) / CHUNK_REQUESTS, count_requests, &walk, 0);
	charge_batch(account);
	note_state(account, &header);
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
