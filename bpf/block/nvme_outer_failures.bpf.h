/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * For the `nvme` source at level `outer`: why a request, a controller or a first attempt to connect
 * fails. No healthy request passes any of these hooks.
 */
#pragma once

#include "bpf/block/outer.bpf.h"

#include "bpf/lib/logins.bpf.h"

/* How struct nvmf_ctrl_options begins. Its transport's name checks that. */
struct fabrics_options_start {
	__u64 mask;
	const char *transport, *subsysnqn;
};

/*
 * The anchor is the nvme_rdma_ctrl. It is larger than a page and so aligned to one, and its
 * nvme_ctrl begins within that page. Otherwise no queue points to this, and nothing matches.
 */
static __always_inline __u64 anchor_of(__u64 nvme_ctrl)
{
	return nvme_ctrl & ~0xfffULL;
}

/*
 * sysfs names a controller only once it has connected. So a first attempt has a stats entry of its
 * own, by its task, which gets a name only if it fails or hangs.
 */
static __always_inline struct conn_stats *current_attempt(void)
{
	return stats_find(bpf_get_current_task());
}

/* The arguments are (device, options). */
ON_ENTRY("nvme_rdma_create_ctrl" GIVES(causes), attempting, 2)
{
	struct fabrics_options_start options = {};
	struct conn_stats *stats;

	bpf_probe_read_kernel(&options, sizeof(options), (void *)call->args[1]);
	stats = KERNEL_TEXT_IS(options.transport, "rdma") ? stats_open(bpf_get_current_task())
							  : NULL;
	if (!stats)
		return 0;
	stats->priv.is_attempt = true;
	bpf_probe_read_kernel_str(stats->priv.identity.text, sizeof(stats->priv.identity.text),
				  options.subsysnqn);
	return 0;
}

/* The arguments begin with (id, local, peer). It comes once for each queue. */
ON_ENTRY("rdma_resolve_addr" GIVES(causes), shared_resolving, 3)
{
	struct conn_stats *stats = current_attempt();

	if (!stats)
		return 0;
	set_anchor(stats, cm_id_context(call->args[0]));
	read_address(&stats->priv.ends.peer, (void *)call->args[2], true);
	stats->priv.is_bound = call->args[1] != 0;
	if (call->args[1])
		read_address(&stats->priv.ends.local, (void *)call->args[1], false);
	return 0;
}

ON_ENTRY("nvmf_connect_admin_queue" GIVES(causes), shared_logging_in, 1)
{
	struct conn_stats *stats = current_attempt();

	if (stats)
		stats->priv.login_ns = bpf_ktime_get_ns();
	return 0;
}

/* A positive result is the status of the Connect command. */
ON_RETURN("nvmf_connect_admin_queue" GIVES(causes), shared_logged_in, 1)
{
	struct cause failure = cause_of_nvme_connect((int)call->result);
	struct conn_stats *stats = current_attempt();

	if (stats)
		stats->priv.login_ns = 0;
	if ((int)call->result <= 0)
		return 0;
	if (!stats)
		return report_failed_reconnect(stats_find(key_of_anchor(anchor_of(call->args[0]))),
					       &failure);
	stats_publish(stats);
	stats_connect_failed(stats, failure);
	return 0;
}

#define MAX_ERRNO 4095

SEC("kretprobe/nvme_rdma_create_ctrl" GIVES(causes))
int attempted(const struct pt_regs *regs)
{
	struct conn_stats *stats = current_attempt();
	long result = (long)PT_REGS_RC(regs);

	if (stats && result < 0 && result >= -MAX_ERRNO && stats->priv.ends.peer.family &&
	    !stats->cause_reported) {
		stats_publish(stats);
		stats_attempt_failed(stats, (int)result, NOTE_none);
	}
	return stats ? transport_retire(stats->key) : 0;
}

/* Somebody waits for that first Connect command. @stats may be NULL. */
static __always_inline int sample_attempt(struct conn_stats *stats)
{
	__u64 login_ns = stats ? stats->priv.login_ns : 0;

	if (!login_ns || login_ns + STALL_NS / 2 > stats->gauges.read_ns)
		return 0;
	if (!stats->generation)
		stats_publish(stats);
	gauges_add(&stats->gauges, login_ns);
	return 0;
}

/* The mark is the context of the first I/O queue. */
ON_TRACEPOINT("cm_event_handler" GIVES(causes), cm_event, 2)
{
	struct cm_event_start event = cm_event_read(call->args[1]);
	struct cause failure = cm_failure(event.event, event.status);
	__u64 id = call->args[0], context = cm_id_context(id);
	struct conn_stats *stats = stats_find(key_of_context(context));

	if (stats && event.event == CM_EVENT(ESTABLISHED) && context == stats->priv.mark)
		__sync_fetch_and_add(&stats->priv.reconnects, 1);
	if (!stats || !failure.err || !cm_id_is_of(id, "nvme_rdma"))
		return 0;
	if (!stats->priv.is_attempt)
		return report_failed_reconnect(stats, &failure);
	stats_keep_attempt(stats, &failure);
	return 0;
}

/* Only the kernel's own decision comes here. When the adapter goes, no outage precedes it. */
ON_ENTRY("nvme_delete_ctrl" GIVES(causes), shared_giving_up, 1)
{
	struct conn_stats *stats = stats_find(key_of_anchor(anchor_of(call->args[0])));

	if (stats && stats->gauges.state != CONN_unknown)
		stats->gave_up = true;
	return 0;
}

ON_ENTRY("nvme_rdma_timeout" GIVES(causes), timed_out, 1)
{
	const struct request *request = (void *)call->args[0];

	return report_timeout(
		stats_find(key_of_context((__u64)BPF_CORE_READ(request, mq_hctx, driver_data))));
}

/*
 * The driver has the steps of mapping inlined, and a hook on each return would cost every request.
 * But it logs each failure with its errno, which is EIO for the DMA mapping alone. The arguments
 * are (device, format, ...).
 */
ON_ENTRY("_dev_err" GIVES(map_errors), shared_error_logged, 4)
{
	const char *format = (void *)call->args[1];
	int err = (int)call->args[2];

	if (KERNEL_TEXT_IS(format, "%s failed with error code %d\n") &&
	    KERNEL_TEXT_IS((char *)call->args[2], "nvme_rdma_post_send"))
		return issue_failed(EVENT_post_error, (int)call->args[3]);
	if (!KERNEL_TEXT_IS(format, "Failed to map data (%d)\n") || err == -ENOMEM ||
	    err == -EAGAIN)
		return 0;
	return issue_failed(err == -EIO ? EVENT_sgerr : EVENT_maperr, EIO);
}
