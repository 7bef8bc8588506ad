/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Requests of the block layer, from the application's side. Only that layer knows when a request
 * began to wait, whether a failure is final, and which errno the application gets. So it ends each
 * request, also one that no driver ever saw, and a driver's hook only adds when it was sent.
 */
#ifndef BPF_LIB_BLOCK_BPF_H
#define BPF_LIB_BLOCK_BPF_H

#include "bpf/lib/block_tenants.bpf.h"

/* What we know of a request beyond what the kernel keeps. */
struct flight {
	__u64 key; /* of the account that has it now */
	__u64 start_ns;
	__u64 sent_ns;	/* for the first time, or 0 */
	__u64 sent_key; /* of the account that it was last sent on */
	__u64 stamp;	/* its start_time_ns, to tell it from the next request at that address */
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
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, struct flight);
} flights SEC(".maps");

__u64 flights_are_due;

static __always_inline long flight_put(const __u64 *request, const struct flight *flight,
				       __u64 flags)
{
	long err = bpf_map_update_elem(&flights, request, flight, flags);

	walk_soon(&flights_are_due);
	return err;
}

/* A source in which I/O can wait before it is a request defines this, to add that wait. */
#ifndef flight_inherit
#define flight_inherit(flight, request) ((void)0)
#endif

/* One that has no hook for a failover defines this, to hear of each request that lost its bios. */
#ifndef flight_fail_over
#define flight_fail_over(flight) ((void)0)
#endif

static __always_inline struct flight *flight_find(__u64 request)
{
	return bpf_map_lookup_elem(&flights, &request);
}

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
	struct flight *flight = flight_find(request);

	if (!flight || flight->stamp == stamp)
		return flight;
	flight_was_missed(flight);
	return NULL;
}

static __always_inline void flight_init(struct flight *flight, __u64 address, __u64 key, __u64 now)
{
	const struct request *request = (void *)address;
	__u64 start_ns = request_start_ns(request);

	__builtin_memset(flight, 0, sizeof(*flight));
	flight->key = key;
	flight->start_ns = start_ns && start_ns < now ? start_ns : now;
	flight->stamp = BPF_CORE_READ(request, start_time_ns);
	flight->disk = disk_of_request(request);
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
	struct flight *flight = flight_find(request);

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

/* Each time that a driver is handed the request. Unless it @can_send, the request goes on waiting.
 */
__noinline int block_dispatched(__u64 request, __u64 key, bool can_send)
{
	struct flight *flight =
		flight_of(request, BPF_CORE_READ((struct request *)request, start_time_ns));
	__u64 now = bpf_ktime_get_ns();
	struct flight first;

	if (!flight) {
		flight_init(&first, request, key, now);
		/* It has no bio to go by, and its caller runs the queue. */
		if (settings.charges_tenants &&
		    is_passed_through(BPF_CORE_READ((struct request *)request, cmd_flags)))
			tenant_of_task(&first.tenant, bpf_get_current_task());
		if (flight_put(&request, &first, BPF_ANY))
			lose(LOSS_table_full, 1);
		flight = flight_find(request);
		if (!flight)
			return 0;
	}
	flight_find_tenant(flight, request);
	flight_inherit(flight, request);
	flight->key = key;
	flight->dispatched = true;
	flight->explained = flight->mapped = false;
	if (can_send)
		flight_send(flight, now);
	return 0;
}

/* Counts one request of @bytes that has just ended, and had @flight's history. */
__noinline int flight_count(const struct flight *flight, __u32 flags, __u32 bytes)
{
	struct account *account = flight ? account_find(flight->key) : NULL;
	struct rdmascope_request ended = { .op = op_of(flags) };
	struct charge charge = { .procedure = procedure_of(flags) };
	__u64 now = bpf_ktime_get_ns(), sent_ns;

	if (!account)
		return 0;
	sent_ns = flight->sent_ns ? flight->sent_ns : now;
	ended.stage_ns[RDMASCOPE_STAGE_queue] = sent_ns - flight->start_ns;
	ended.stage_ns[RDMASCOPE_STAGE_remote] = now - sent_ns;
	ended.bytes = op_moves_data(ended.op) ? bytes : 0;
	ended.status = flight->err;
	/* What a broken connection takes down with it is no news. */
	ended.explained = flight->explained || account->explained;
	account_busy(account, now - flight->start_ns, now);
	if (!flight->err && flight->sent_key == flight->key)
		account_acked(account, flight->sent_ns);
	charge.tenant = flight->tenant;
	charge_disk(&charge, flight->disk);
	account_charged_request(account, &ended, NOTE_none, &charge);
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
	return (!flight->dispatched || !request->bio) && !request->__data_len &&
	       !is_flush(request->cmd_flags) && !is_passed_through(request->cmd_flags);
}

/*
 * This fires for every disk of the host, and those of others cost one look-up. It can fire several
 * times for a request, which has ended only when the bytes reach __data_len: SCSI first completes
 * the good part of a failed command, be that 0 bytes, and then the rest with the error or again.
 */
SEC("tp_btf/block_rq_complete")
int BPF_PROG(shared_completed, const struct request *request, int status, __u32 bytes)
{
	const struct owner *owner = owner_find((__u64)request->q->tag_set);
	struct flight *known, flight;
	__u64 address;

	if (!owner)
		return 0;
	address = address_of(request);
	known = flight_of(address, request->start_time_ns);
	if (known)
		flight = *known;
	else
		flight_init(&flight, address, owner->key, bpf_ktime_get_ns());
	if (!flight.dispatched) {
		flight_find_tenant(&flight, address);
		flight_inherit(&flight, address);
	}
	flight.bytes += bytes;
	/* To a command that is passed through, such as a probe for a feature, "no" is an answer. */
	if (status && !is_passed_through(request->cmd_flags))
		flight.err = errno_of(status);
	if (bytes < request->__data_len) {
		flight_put(&address, &flight, BPF_ANY);
		return 0;
	}
	bpf_map_delete_elem(&flights, &address);
	if (!is_empty_shell(&flight, request))
		flight_end(&flight, request);
	else if (flight.dispatched)
		flight_fail_over(&flight);
	return 0;
}

#endif
