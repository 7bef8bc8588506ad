/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Requests of the block layer, from the application's side. Only that layer knows when a request
 * began to wait, whether a failure is final, and which errno the application gets. So it ends each
 * request, also one that no driver ever saw, and a driver's hook only adds when it was sent.
 */
#ifndef BPF_BLOCK_BLOCK_BPF_H
#define BPF_BLOCK_BLOCK_BPF_H

#include "bpf/block/block_tenants.bpf.h"

/* What we know of a request beyond what the kernel keeps. */
struct flight {
	__u64 key; /* of the account that has it now */
	__u64 start_ns;
	__u64 sent_ns;	/* for the first time, or 0 */
	__u64 sent_key; /* of the account that it was last sent on */
	__u64 stamp;	/* of its birth */
	__u64 disk;
	struct tenant tenant;
	__u32 bytes; /* completed so far */
	__u16 err;
	__u8 dispatched; /* a driver's hook made it, and not a sample */
	__u8 explained;	 /* if it fails, an event has said why */
	__u8 mapped;
#ifdef FLIGHT_OWN
	FLIGHT_OWN own;
#endif
};

/* By the address of the kernel's request. */
DEFINE_TABLE(flights, struct flight, 65536)

/* A source in which I/O can wait before it is a request defines this, to add that wait. */
#ifndef flight_inherit
#define flight_inherit(flight, request) ((void)0)
#endif

/* One that has no hook for a failover defines this, to hear of each request that lost its bios. */
#ifndef flight_fail_over
#define flight_fail_over(flight) ((void)0)
#endif

/* The kernel skipped shared_completed() for it, having interrupted that for another disk. */
static __always_inline void flight_was_missed(struct flight *flight)
{
	if (flight->dispatched)
		lose(LOSS_recursion, 1);
	flight->dispatched = false;
}

/* Returns NULL if there is none, or only that of an earlier request whose end we have missed. */
static __always_inline struct flight *flight_of(__u64 request, __u64 stamp)
{
	struct flight *flight = flights_find(request);

	if (!flight || flight->stamp == stamp)
		return flight;
	flight_was_missed(flight);
	return NULL;
}

/* As flight_of(), but moves it to @flight. */
static __always_inline bool flight_take(struct flight *flight, __u64 request, __u64 stamp)
{
	if (!flights_take(request, flight))
		return false;
	if (unlikely(flight->stamp != stamp))
		flight_was_missed(flight);
	return flight->stamp == stamp;
}

static __always_inline void flight_begin(struct flight *flight, __u64 request,
					 const struct birth *birth, __u64 key, __u64 now)
{
	__builtin_memset(flight, 0, sizeof(*flight));
	flight->key = key;
	flight->start_ns = birth->start_ns && birth->start_ns < now ? birth->start_ns : now;
	flight->stamp = birth->stamp;
	flight->disk = disk_of_request((void *)request);
}

static __always_inline void flight_init(struct flight *flight, __u64 request, __u64 key, __u64 now)
{
	struct birth birth = birth_of((void *)request, UNTYPED);

	flight_begin(flight, request, &birth, key, now);
}

/* Apart from the above, since a sample calls that at the greatest depth that the verifier allows.
 */
static __always_inline void flight_find_tenant(struct flight *flight, __u64 request)
{
	if (settings.charges_tenants && flight->tenant.kind == TENANT_unknown)
		tenant_of_request(&flight->tenant, request);
}

static __always_inline void flight_explain(__u64 request)
{
	struct flight *flight = flights_find(request);

	if (flight)
		flight->explained = true;
}

static __always_inline void flight_send(struct flight *flight, __u64 now)
{
	struct account *left;

	if (flight->sent_key && flight->sent_key != flight->key) {
		left = account_find(flight->sent_key);
		if (left)
			count(COUNTER(left, failovers), 1);
	}
	flight->sent_key = flight->key;
	if (!flight->sent_ns)
		flight->sent_ns = now;
}

__noinline int flight_dispatch(__u64 request, const struct birth *birth, __u64 key, bool can_send)
{
	const struct flight *known = birth ? flight_of(request, birth->stamp) : NULL;
	__u64 now = bpf_ktime_get_ns();
	struct flight flight;

	if (!birth)
		return 0;
	if (unlikely(known))
		flight = *known;
	else
		flight_begin(&flight, request, birth, key, now);
	/* It has no bio to go by, and its caller runs the queue. */
	if (settings.charges_tenants && !known &&
	    is_passed_through(BPF_CORE_READ((struct request *)request, cmd_flags)))
		tenant_of_task(&flight.tenant, bpf_get_current_task());
	flight_find_tenant(&flight, request);
	flight_inherit(&flight, request);
	flight.key = key;
	flight.dispatched = true;
	flight.explained = flight.mapped = false;
	if (can_send)
		flight_send(&flight, now);
	flights_put(request, &flight);
	return 0;
}

/* Each time that a driver is handed the request. Unless it @can_send, that goes on waiting. */
static __always_inline void block_dispatched(const struct request *request, enum typing typing,
					     __u64 key, bool can_send)
{
	struct birth birth = birth_of(request, typing);

	flight_dispatch(address_of(request), &birth, key, can_send);
}

static __always_inline void charge_flight(struct charge *charge, const struct flight *flight)
{
	if (!settings.charges_tenants)
		return;
	charge->tenant = flight->tenant;
	charge_disk(charge, flight->disk);
}

/* Counts one request of @bytes that has just ended, and had @flight's history. */
__noinline int flight_count(const struct flight *flight, __u32 flags, __u32 bytes)
{
	struct account *account = flight ? account_find(flight->key) : NULL;
	struct ending ending = { .now_ns = bpf_ktime_get_ns() };
	struct rdmascope_request *request = &ending.request;
	__u64 sent_ns;

	if (!account)
		return 0;
	sent_ns = flight->sent_ns ? flight->sent_ns : ending.now_ns;
	request->op = op_of(flags);
	request->stage_ns[RDMASCOPE_STAGE_queue] = sent_ns - flight->start_ns;
	request->stage_ns[RDMASCOPE_STAGE_remote] = ending.now_ns - sent_ns;
	request->bytes = op_moves_data(request->op) ? bytes : 0;
	request->status = flight->err;
	/* What a broken connection takes down with it is no news. */
	if (unlikely(flight->err))
		request->explained = flight->explained || account->explained;
	else if (flight->sent_key == flight->key)
		ending.acked_ns = flight->sent_ns;
	ending.charge.procedure = procedure_of(flags);
	charge_flight(&ending.charge, flight);
	account_ending(account, &ending, NOTE_none);
	return 0;
}

/* Returns the bytes that it has counted: those of each bio but the first. */
__noinline int flight_count_merged(const struct flight *flight, __u32 flags, __u64 first)
{
	__u32 counted = 0;

	for_each_bio(bio, BPF_CORE_READ((struct bio *)first, bi_next), MAX_MERGED) {
		__u32 bytes = BPF_CORE_READ((struct bio *)bio, bi_iter.bi_size);

		flight_count(flight, flags, bytes);
		counted += bytes;
	}
	return counted;
}

/*
 * Neighbours that wait are merged into one request. In healthy traffic that counts as one, as it
 * does in the kernel's statistics. If it stalls or fails, each of those who asked has suffered.
 */
static __always_inline void flight_end(struct flight *flight, const struct request *request)
{
	__u32 flags = request->cmd_flags;

	if (request->bio != request->biotail && !is_passed_through(flags) &&
	    (flight->err || flight->start_ns + STALL_NS < bpf_ktime_get_ns()))
		flight->bytes -= flight_count_merged(flight, flags, address_of(request->bio));
	flight_count(flight, flags, flight->bytes);
}

/*
 * The block layer also completes requests that stand for nothing: the empty write by which a flush
 * is asked for, a write once more after the flush that follows it, and the shell that a failover
 * leaves. None of them has data left, and the one that is with a driver has no bio either.
 */
static __always_inline bool is_empty_shell(const struct flight *flight,
					   const struct request *request)
{
	return !request->__data_len && (!flight->dispatched || !request->bio) &&
	       !is_flush(request->cmd_flags) && !is_passed_through(request->cmd_flags);
}

/*
 * It can come several times for a request, which has ended only when the bytes reach __data_len:
 * SCSI first completes the good part of a failed command, be that 0 bytes, and then the rest with
 * the error or again.
 */
static __noinline int block_completed(const __u64 *args)
{
	const struct request *request = (void *)args[0];
	__u32 status = args[1], bytes = args[2];
	__u64 address = address_of(request);
	const struct owner *owner;
	struct flight flight;

	if (unlikely(!flight_take(&flight, address, request->start_time_ns))) {
		owner = owners_find(address_of(request->q->tag_set));
		if (!owner)
			return 0;
		flight_init(&flight, address, owner->key, bpf_ktime_get_ns());
	}
	if (unlikely(!flight.dispatched)) {
		flight_find_tenant(&flight, address);
		flight_inherit(&flight, address);
	}
	flight.bytes += bytes;
	/* To a command that is passed through, such as a probe for a feature, "no" is an answer. */
	if (status && !is_passed_through(request->cmd_flags))
		flight.err = errno_of((int)status);
	if (bytes < request->__data_len) {
		flights_put(address, &flight);
		return 0;
	}
	if (!is_empty_shell(&flight, request))
		flight_end(&flight, request);
	else if (flight.dispatched)
		flight_fail_over(&flight);
	return 0;
}

/* This fires for every disk of the host. Those of others do not even save registers. */
SEC("tp_btf/block_rq_complete")
int shared_completed(const __u64 *args)
{
	const struct request *request = (void *)args[0];

	return may_be_owned(address_of(request->q->tag_set)) ? block_completed(args) : 0;
}

#endif
