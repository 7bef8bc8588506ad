// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `ref` source: batches from processes that carry our tracepoints.
 *
 * A batch is untrusted memory that may change under us. A copy from the process is dear, so many
 * items at a time go to the account; per-CPU space would need a lock, since a uprobe can be
 * preempted. Two threads could claim one account, so what is checked is a further copy.
 */
#include "bpf/ref_account.h"

#define ACCOUNT_OWN struct ref_account
#define MAX_ACCOUNTS 32768
#define ACCOUNT_HAS_ONE_WRITER
#define charge_of_account(account) (&(account)->own.charge)
#include "bpf/lib/handover.bpf.h"
#include "bpf/lib/shares.bpf.h"
#include "bpf/lib/tenant.bpf.h"

#include <asm/ptrace.h>
#include <bpf/usdt.bpf.h>

#define MAX_EMITTERS 8192
#define MAX_ERRNO 4095
/* Over a year. With a bound, no one request can wrap a total. */
#define MAX_STAGE_NS (1ULL << 55)

/* By pid, the upper half of that process's account keys; or 0 if it is not ours to count. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_EMITTERS);
	__type(key, __u32);
	__type(value, __u32);
} emitters SEC(".maps");

__u32 emitters_seen;

/* Constant during a loop: before 6.7 the verifier checks its body once, with the first values. */
struct walk {
	struct account *account;
	const void *items; /* in the process */
	__u32 count;
};

static __always_inline __u32 current_pid(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static bool is_followed(void)
{
	return !ancestor_pid || descends_from_tool(bpf_get_current_task());
}

__noinline __u32 current_emitter(void)
{
	__u32 pid = current_pid(), number, *known = bpf_map_lookup_elem(&emitters, &pid);

	if (known)
		return *known;
	number = is_followed() ? __sync_fetch_and_add(&emitters_seen, 1) + 1 : 0;
	bpf_map_update_elem(&emitters, &pid, &number, BPF_NOEXIST);
	known = bpf_map_lookup_elem(&emitters, &pid);
	if (!known)
		lose(LOSS_table_full, 1);
	return known ? *known : 0;
}

static long end_if_orphan(void *map, const __u64 *key, struct account *account,
			  const __u32 *emitter)
{
	if (*key >> 32 == *emitter)
		account_end(account);
	return 0;
}

/* A process that is killed closes nothing. */
static void forget_current_emitter(void)
{
	__u32 pid = current_pid(), number, *known = bpf_map_lookup_elem(&emitters, &pid);

	if (!known)
		return;
	number = *known;
	bpf_map_delete_elem(&emitters, &pid);
	if (number)
		bpf_for_each_map_elem(&accounts, end_if_orphan, &number, 0);
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!BPF_CORE_READ(task, signal, live.counter))
		forget_current_emitter();
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(void *ctx)
{
	forget_current_emitter();
	return 0;
}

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
	hash = identity->role;
	for (size_t i = 0; i < sizeof(identity->name); i++) {
		if (!identity->name[i]) {
			account->limit_key = hash;
			return i > 0;
		}
		hash = hash_add(hash, identity->name[i]);
	}
	return false;
}

/* These two return false if the record makes no sense. This has those that the preloaded library
 * needs. */
static __always_inline bool count_verbs_record(struct account *account,
					       const struct rdmascope_record *record,
					       struct cause *cause)
{
	__u64 key;

	switch (record->event) {
	case RDMASCOPE_EVENT_posts:
		if (record->signaled)
			count(account->counters.posts[1], record->count);
		else
			count(account->counters.posts[0], record->count);
		return true;
	case RDMASCOPE_EVENT_post_refused:
		cause->kind = EVENT_post_error;
		/* Many a program posts until the queue is full, and that is no failure. */
		if (record->status == ENOMEM || record->status == ENOSPC)
			count(COUNTER(account, send_queue_full), 1);
		else
			account_error(account, cause);
		return true;
	case RDMASCOPE_EVENT_messages:
		if (record->opcode == RDMASCOPE_OPCODE_send)
			count(COUNTER(account, sent_bytes), record->bytes);
		else
			count(COUNTER(account, received_bytes), record->bytes);
		return true;
	case RDMASCOPE_EVENT_queue_pair:
		key = PROCESS_PAIR_KEY(current_pid(), account->own.device, record->qp_number);
		handover_claim(key, account->gauges.read_ns);
		handover_take(account, key);
		return true;
	default:
		return false;
	}
}

static __always_inline bool count_record(struct account *account,
					 const struct rdmascope_record *record)
{
	struct cause cause;
	__u64 opcode;

	if (record->status > MAX_ERRNO)
		return false;
	cause = (struct cause){ .err = record->status,
				.has_xid = record->xid != 0,
				.xid = record->xid,
				.value = record->value };
	switch (record->event) {
	case RDMASCOPE_EVENT_post_send:
		account_post(account, record->signaled);
		cause.kind = EVENT_post_error;
		if (record->status)
			account_fatal(account, &cause);
		return true;
	case RDMASCOPE_EVENT_wc:
		opcode = record->opcode;
		if (opcode >= RDMASCOPE_NR_OPCODES)
			return false;
		account_completion(account, opcode, record->status, record->vendor_err);
		return true;
	case RDMASCOPE_EVENT_sgerr:
	case RDMASCOPE_EVENT_maperr:
		cause.kind = record->event == RDMASCOPE_EVENT_sgerr ? EVENT_sgerr : EVENT_maperr;
		account_error(account, &cause);
		return true;
	case RDMASCOPE_EVENT_alignment_violation:
		cause.kind = EVENT_alignment_violation;
		account_bounce(account, &cause);
		return true;
	case RDMASCOPE_EVENT_connect:
		if (record->status)
			account_connect_failed(account, record->status, record->reject_reason);
		else
			account_connected(account, record->again);
		return true;
	case RDMASCOPE_EVENT_disconnect:
		if (record->status)
			account_disconnected(account, record->status, NOTE_no_cause);
		else
			account_set_state(account, CONN_idle);
		return true;
	case RDMASCOPE_EVENT_send_acked:
		account_round_trip(account, record->nanoseconds, account->gauges.read_ns);
		return true;
	case RDMASCOPE_EVENT_send_waiting:
		account->gauges.unacked_ns =
			account->gauges.read_ns - 1000ULL * record->microseconds;
		return true;
	default:
		return count_verbs_record(account, record, &cause);
	}
}

/* Everything but a good post or completion. */
__noinline int count_rare_record(struct account *account, const struct rdmascope_record *shared)
{
	struct rdmascope_record record;

	if (!account || !shared)
		return 0;
	record = *shared;
	barrier();
	if (!count_record(account, &record))
		lose(LOSS_bad_batch, 1);
	return 0;
}

/* Copies chunk number @chunk to the account, which holds @most items. Returns how many it has. */
static __always_inline __u64 fetch(const struct walk *walk, __u64 chunk, __u64 item_size,
				   __u64 most)
{
	__u64 items = walk->count - chunk * most;

	barrier_var(items);
	if (items > most)
		items = most;
	if (!bpf_probe_read_user(walk->account->own.records, items * item_size,
				 walk->items + chunk * most * item_size))
		return items;
	lose(LOSS_bad_batch, 1);
	return 0;
}

/* Global, because the verifier checks a callback several times over, and a loop turn by turn. */
__noinline int count_fetched_records(struct account *account, __u64 items)
{
	if (!account)
		return 0;
	for (__u64 i = 0; i < CHUNK_RECORDS && i < items; i++) {
		const volatile struct rdmascope_record *record = &account->own.records[i];
		__u64 event = record->event, detail = record->detail, status = record->status;

		barrier_var(detail);
		if (!status && event == RDMASCOPE_EVENT_wc && detail < RDMASCOPE_NR_OPCODES)
			account_completion(account, detail, 0, 0);
		else if (!status && event == RDMASCOPE_EVENT_post_send)
			account_post(account, detail);
		else
			count_rare_record(account, &account->own.records[i]);
	}
	return 0;
}

static long count_records(__u32 chunk, const struct walk *walk)
{
	__u64 items = fetch(walk, chunk, sizeof(struct rdmascope_record), CHUNK_RECORDS);

	count_fetched_records(walk->account, items);
	return !items;
}

static __always_inline bool request_is_valid(const struct rdmascope_request *request)
{
	const __u64 *stages = request->stage_ns;

	return request->op < RDMASCOPE_NR_OPS && request->status <= MAX_ERRNO &&
	       (stages[0] | stages[1] | stages[2] | stages[3]) < MAX_STAGE_NS;
}

/* A bucket in which a request may be slow or stalled is never usual. */
static __always_inline void note_usual(struct usual_bucket *usual, __u64 duration_ns)
{
	__u64 bucket = latency_bucket(duration_ns), most_ns = 1000ULL << bucket;
	__u64 least_ns = bucket ? most_ns / 2 + 1 : 0;

	if (most_ns >= STALL_NS || most_ns >= settings.slower_ns)
		return;
	usual->least_ns = least_ns;
	usual->span_ns = most_ns + 1 - least_ns;
	usual->bucket = bucket;
}

/* Global, so that the verifier checks it once, and not on each turn of the loop. */
__noinline int count_request(struct account *account, const struct rdmascope_request *shared)
{
	struct rdmascope_request request;
	__u64 op;

	if (!account || !shared)
		return 0;
	request = *shared;
	barrier();
	if (!request_is_valid(&request)) {
		lose(LOSS_bad_batch, 1);
		return 0;
	}
	op = request.op % RDMASCOPE_NR_OPS;
	count(account->counters.busy_ns, request.busy_ns);
	usage_add_request(&account->own.usage[op], &request);
	account_request(account, &request, NOTE_none, &account->own.charge);
	note_usual(&account->own.usual[op], request_duration_ns(&request));
	return 0;
}

static __always_inline void add_usual_request(struct account *account, __u64 op, __u64 duration_ns,
					      __u32 bytes)
{
	__u64 bucket = account->own.usual[op].bucket;

	account_succeeded(account, op, bytes);
	count(account->counters.duration_ns[op], duration_ns);
	account->own.usage[op].requests++;
	account->own.usage[op].duration_ns += duration_ns;
	account->own.usage[op].bytes += bytes;
	barrier_var(bucket);
	if (bucket < NR_BUCKETS)
		count(account->counters.latency[op][bucket], 1);
}

/*
 * What count_request() does, for a good request that took about as long as the one before. It
 * returns false for any other. This spares most requests a search for their bucket, and a call,
 * which is dear where the kernel guards each return against speculation.
 */
static __always_inline bool count_usual_request(struct account *account,
						const volatile struct rdmascope_request *request)
{
	__u64 op = request->op, bits = 0, duration_ns = 0, stage_ns[RDMASCOPE_NR_STAGES];

	if (op >= RDMASCOPE_NR_OPS || request->status)
		return false;
	/* The verifier would not carry that bound to a copy that the compiler has spilled. */
	barrier_var(op);
	op %= RDMASCOPE_NR_OPS;
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++) {
		stage_ns[stage] = request->stage_ns[stage];
		duration_ns += stage_ns[stage];
		bits |= stage_ns[stage];
	}
	if (bits >> 32 ||
	    duration_ns - account->own.usual[op].least_ns >= account->own.usual[op].span_ns)
		return false;
	for (int stage = 0; stage < RDMASCOPE_NR_STAGES; stage++)
		count(account->counters.stage_ns[stage], stage_ns[stage]);
	count(account->counters.busy_ns, request->busy_ns);
	add_usual_request(account, op, duration_ns, request->bytes);
	return true;
}

__noinline int count_fetched_requests(struct account *account, __u64 items)
{
	if (!account)
		return 0;
	for (__u64 i = 0; i < CHUNK_REQUESTS && i < items; i++)
		if (unlikely(!count_usual_request(account, &account->own.requests[i])))
			count_request(account, &account->own.requests[i]);
	return 0;
}

static long count_requests(__u32 chunk, const struct walk *walk)
{
	__u64 items = fetch(walk, chunk, sizeof(struct rdmascope_request), CHUNK_REQUESTS);

	count_fetched_requests(walk->account, items);
	return !items;
}

/* Once for a whole batch. Its procedures are its ops. */
__noinline int charge_batch(struct account *account)
{
	for (int op = 0; account && op < RDMASCOPE_NR_OPS; op++) {
		if (account->own.usage[op].requests)
			account_charge(account, &account->own.charge, op, &account->own.usage[op]);
		account->own.usage[op] = (struct usage){};
	}
	return 0;
}

static __always_inline bool read_header(struct rdmascope_batch_header *header,
					const struct rdmascope_batch *batch, long size)
{
	return size == sizeof(*batch) && !bpf_probe_read_user(header, sizeof(*header), batch) &&
	       header->version == RDMASCOPE_BATCH_VERSION &&
	       header->nr_records <= RDMASCOPE_BATCH_RECORDS &&
	       header->nr_requests <= RDMASCOPE_BATCH_REQUESTS;
}

static __always_inline struct account *batch_account(const struct rdmascope_batch_header *header,
						     const struct rdmascope_batch *batch, __u64 key)
{
	struct account *account = account_find(key);
	__u32 generation = header->generation << 1 | 1; /* never 0 */

	if (!account)
		account = account_open(key);
	if (!account || account->generation == generation)
		return account;
	if (!identify(account, (__u64)batch)) {
		lose(LOSS_bad_batch, 1);
		account->generation = 0;
		account_end(account);
		return NULL;
	}
	account->own.flags = header->flags;
	account->generation = generation;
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

/*
 * Since 6.13 the kernel gives a uprobe's program one stack for each CPU, although it can be
 * preempted by another run of itself, which then overwrites that stack. A program with a tail call
 * keeps its task's own. The kernel looks for one before it drops dead code, so ours need never be
 * reached.
 */
static const volatile bool never;
#define keep_own_stack(ctx) (never ? (void)bpf_tail_call(ctx, NULL, 0) : (void)0)

SEC("usdt")
int BPF_USDT(on_batch, const struct rdmascope_batch *batch, long size)
{
	__u64 emitter = current_emitter();
	struct rdmascope_batch_header header;
	struct account *account;
	struct walk walk;

	keep_own_stack(ctx);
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
