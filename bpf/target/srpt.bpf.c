// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `srpt` source: LIO's SRP target, with a stats entry for each srpt_nexus. */
#define TARGET_MODULE "ib_srpt"
#define LIO_FABRIC "srpt"
#include "bpf/target/lio.bpf.h"

/* As the target's access lists spell it. */
static __always_inline void name_initiator(struct conn_stats *stats, const struct srpt_nexus *nexus)
{
	static const char format[] = "0x%016llx%016llx";
	__u64 id[2] = {};

	bpf_core_read(id, sizeof(id), &nexus->i_port_id);
	id[0] = bpf_be64_to_cpu(id[0]);
	id[1] = bpf_be64_to_cpu(id[1]);
	bpf_snprintf(stats->priv.identity.initiator, sizeof(stats->priv.identity.initiator), format,
		     id, sizeof(id));
}

/* On InfiniBand the channel keeps no address of its peer, whose id then has to do. */
static __always_inline void read_infiniband_port(struct conn_stats *stats,
						 const struct srpt_rdma_ch *channel)
{
	const struct srpt_port *port = BPF_CORE_READ(channel, sport);

	read_gid(&stats->priv.ends.local, &port->gid);
	stats_set_port(stats, BPF_CORE_READ(channel, qp, device), BPF_CORE_READ(channel, qp, port));
}

__noinline int open_initiator(__u64 address)
{
	const struct srpt_rdma_ch *channel = (void *)address;
	const struct srpt_nexus *nexus = BPF_CORE_READ(channel, nexus);
	bool has_addresses = BPF_CORE_READ(channel, using_rdma_cm);
	struct conn_stats *stats;

	if ((int)BPF_CORE_READ(channel, state) > KERNEL(rdma_ch_state, CH_LIVE) ||
	    !BPF_CORE_READ(channel, sess))
		return 0;
	stats = initiator_open((__u64)nexus,
			       has_addresses ? (__u64)BPF_CORE_READ(channel, rdma_cm.cm_id) : 0);
	if (!stats)
		return 0;
	if (!has_addresses)
		read_infiniband_port(stats, channel);
	name_initiator(stats, nexus);
	session_read_target(stats, BPF_CORE_READ(channel, sess));
	return stats_publish(stats);
}

static __always_inline struct conn_stats *initiator_of(const struct srpt_rdma_ch *channel)
{
	const struct srpt_nexus *nexus = BPF_CORE_READ(channel, nexus);

	return stats_find_or(nexus, open_initiator(address_of(channel)));
}

static __always_inline __u64 key_of_command(const struct se_cmd *command)
{
	const struct srpt_send_ioctx *context =
		core_container_of(command, struct srpt_send_ioctx, cmd);

	return (__u64)BPF_CORE_READ(context, ch, nexus);
}

static __always_inline struct conn_stats *stats_of_queue(__u64 channel)
{
	return initiator_of((void *)channel);
}

static __always_inline bool adopt_if_served(__u64 address, __u32 tag)
{
	const struct srpt_rdma_ch *channel = (void *)address;
	const struct se_session *session = BPF_CORE_READ(channel, sess);
	const void *contexts = BPF_CORE_READ(channel, ioctx_ring);

	if (tag >= nr_tags(session))
		return false;
	adopt_command(array_element(contexts, tag) +
		      bpf_core_field_offset(struct srpt_send_ioctx, cmd));
	return true;
}

/*
 * The target posts an empty Write when a channel has come up, and another to drain one that is
 * closing. Linux's initiator sends no logout, so an end that is in order looks like any other. An
 * initiator can log in again while its old channels still wait for a disk, on the same nexus.
 */
SEC("fentry/srpt_zerolength_write_done")
int BPF_PROG(opened_or_drained, const struct ib_cq *cq, const struct ib_wc *wc)
{
	struct conn_stats *stats = initiator_of(wc->qp->qp_context);

	if (wc->status)
		return initiator_hung_up(stats, false);
	if (stats)
		stats_connected(stats, false);
	return 0;
}

/* The channel has left its list, and kfree_rcu() has not let go of it yet. */
SEC("fexit/srpt_release_channel_work")
int BPF_PROG(released, const struct work_struct *work)
{
	const struct srpt_rdma_ch *channel =
		core_container_of(address_of(work), struct srpt_rdma_ch, release_work);
	const struct srpt_nexus *nexus = BPF_CORE_READ(channel, nexus);

	return BPF_CORE_READ(nexus, ch_list.next) == &nexus->ch_list ? stats_retire((__u64)nexus)
								     : 0;
}

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	return initiator_of(wc->qp->qp_context);
}

/* It is essential, since it opens the stats entry of an initiator that was there before us. */
COMPLETION_GIVING("fentry/srpt_", recv_done, recv, "", (void)0)
COMPLETION("fentry/srpt_", send_done, send)
COMPLETION("fentry/srpt_", rdma_read_done, read)
