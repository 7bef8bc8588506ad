/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sends events to the tool through the ring, as far as the rate limit admits them. */
#pragma once

#include "bpf/lib/conn_stats.bpf.h"

/* A source that can name a request's file defines this, and the function. */
#ifdef CAPS_FILES
static void read_file_path(struct reverse_path *path, __u64 request);
#define RING_EVENT_SIZE sizeof(struct ring_event)
#define RING_BYTES (2048 * 1024)
#else
#define read_file_path(path, request) ((void)0)
#define RING_EVENT_SIZE offsetof(struct ring_event, file)
#define RING_BYTES (512 * 1024)
#endif

/* One whose connections each belong to one tenant defines this, to name that in every event. */
#ifndef owner_of_stats
#define owner_of_stats(stats) NULL
#endif

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RING_BYTES);
} events SEC(".maps");

struct window {
	__u64 start_ns;
	__u64 used;
};

/* Eviction opens a window early. It loses no count: those are in the stats entries. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64[2]);
	__type(value, struct window);
} windows SEC(".maps");

/* FNV-1a, to make a limit_key. */
static __always_inline __u64 hash_add(__u64 hash, __u64 value)
{
	return (hash ^ value) * 0x100000001b3;
}

/* A fixed window that opens at its first event, as the kernel's own does. */
__noinline int rate_limit_admits(__u64 limit_key, __u64 kind, __u64 now)
{
	__u64 key[2] = { limit_key, kind };
	struct window *window, first = { .start_ns = now, .used = 1 };

	if (!settings.error_interval_ns)
		return true;
	window = bpf_map_lookup_elem(&windows, key);
	if (window && (__s64)(now - window->start_ns) < (__s64)settings.error_interval_ns)
		return __sync_fetch_and_add(&window->used, 1) < settings.error_burst;
	bpf_map_update_elem(&windows, key, &first, BPF_ANY);
	return settings.error_burst > 0;
}

/* An unprivileged user gets 20 events a second, and 100 at once. CPUs that race here gain a few. */
#define USER_EVENT_NS 50000000ULL
#define USER_EVENTS_BURST_NS (100 * USER_EVENT_NS)

static struct budget user_events;

static __always_inline bool user_may_report(const struct conn_stats *stats)
{
	return !stats->uid || !settings.limits_user_events ||
	       budget_allows(&user_events, stats->uid, bpf_ktime_get_ns(), USER_EVENTS_BURST_NS);
}

/* A name that cannot be read stays empty. */
static __always_inline void copy_owner_names(struct owner_names *names,
					     const struct request_owner *rq_owner)
{
	names->tenant = rq_owner->tenant;
	names->volume = rq_owner->volume;
	bpf_probe_read_kernel_str(names->procedure, sizeof(names->procedure),
				  (void *)rq_owner->procedure);
	bpf_probe_read_kernel_str(names->disk, sizeof(names->disk), (void *)rq_owner->disk);
}

/* @slow and @rq_owner may be NULL. Returns false if the ring is full. */
__noinline int event_send(const struct conn_stats *stats, const struct cause *cause,
			  const struct rdmascope_request *slow,
			  const struct request_owner *rq_owner)
{
	struct ring_event *named;

	if (!stats || !cause)
		return false;
	named = bpf_ringbuf_reserve(&events, RING_EVENT_SIZE, 0);
	if (!named) {
		lose(LOSS_ring_full, 1);
		return false;
	}
	/* A literal would be built on the stack, of which a chain of calls has 512 bytes in all. */
	__builtin_memset(named, 0, offsetof(struct ring_event, file));
	named->raw.key = stats->key;
	named->raw.serial = stats->serial;
	named->raw.time_ns = bpf_ktime_get_ns();
	named->raw.cause = *cause;
	budget_spend(&user_events, stats->uid, named->raw.time_ns, USER_EVENT_NS);
	if (slow)
		__builtin_memcpy(named->raw.stage_ns, slow->stage_ns, sizeof(slow->stage_ns));
	if (rq_owner)
		copy_owner_names(&named->names, rq_owner);
	read_file_path(&named->file, rq_owner ? rq_owner->request : 0);
	bpf_ringbuf_submit(named, 0);
	return true;
}

/* Each call ends up as either reported or suppressed. */
__noinline int stats_report_with_owner(struct conn_stats *stats, const struct cause *cause,
				       const struct request_owner *rq_owner)
{
	__u64 kind;

	if (!stats || !cause)
		return 0;
	kind = cause->kind;
	if (kind >= NR_ERROR_EVENTS)
		return 0;
	if (user_may_report(stats) &&
	    rate_limit_admits(stats->limit_key, kind, bpf_ktime_get_ns()) &&
	    event_send(stats, cause, NULL, rq_owner))
		count(stats->counters.reported[kind], 1);
	else
		count(stats->counters.suppressed[kind], 1);
	return 0;
}

static __always_inline int stats_report(struct conn_stats *stats, const struct cause *cause)
{
	return stats_report_with_owner(stats, cause, owner_of_stats(stats));
}
