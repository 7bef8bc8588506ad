// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `srpt` source at level `outer`. LIO has a session for each channel, and those of one
 * initiator share its se_node_acl. So that has the stats entry, and names it.
 */
#include <linux/types.h>

#define HAS_NO_BTF
#define TRANSPORT_MODULE MODULE_ib_srpt
#define LIO_FABRIC "srpt"
int open_initiator(__u64 address);
#define open_initiator_of(command) \
	open_initiator((__u64)BPF_CORE_READ((struct se_cmd *)(command), se_sess))
#include "bpf/target/lio.bpf.h"

#define CHANNEL_WORDS 64 /* up to its pointer to the session */
#define WORDS_TO_CM_ID 4

/* On InfiniBand it has an ib_cm_id, which has no address of the peer. */
static __always_inline __u64 cm_id_of(const struct se_session *session)
{
	__u64 channel = (__u64)BPF_CORE_READ(session, fabric_sess_ptr);
	__u64 id =
		find_linked_object(channel, WORDS_TO_CM_ID, offsetof(struct cm_id_start, context));

	return id && word_at(cm_id_qp(id), 0) == word_at(id, 0) ? id : 0;
}

/* A session that is being removed has left the list of its ACL. */
__noinline int open_initiator(__u64 address)
{
	const struct se_session *session = (void *)address;
	const struct se_node_acl *acl = BPF_CORE_READ(session, se_node_acl);
	const struct list_head *link = &session->sess_acl_list;
	struct conn_stats *stats;

	if (!acl || BPF_CORE_READ(link, next) == link)
		return 0;
	stats = initiator_open((__u64)acl, cm_id_of(session));
	if (!stats)
		return 0;
	BPF_CORE_READ_STR_INTO(&stats->priv.identity.initiator, acl, initiatorname);
	session_read_target(stats, session);
	return stats_publish(stats);
}

static __always_inline __u64 key_of_command(const struct se_cmd *command)
{
	return (__u64)BPF_CORE_READ(command, se_sess, se_node_acl);
}

static __always_inline struct conn_stats *stats_of_queue(__u64 channel)
{
	const struct se_session *session = (void *)find_linked_object(
		channel, CHANNEL_WORDS, bpf_core_field_offset(struct se_session, fabric_sess_ptr));
	__u64 acl = (__u64)BPF_CORE_READ(session, se_node_acl);

	return stats_find_or(acl, open_initiator((__u64)session));
}

/* Only the driver knows where a channel's commands lie. */
static __always_inline bool adopt_if_served(__u64 channel, __u32 tag)
{
	return false;
}

/* At the return, so that the last of several channels that end at once sees an empty list. */
ON_RETURN("transport_deregister_session_configfs", shared_session_removed, 1)
{
	const struct se_session *session = (void *)call->args[0];
	const struct se_node_acl *acl = BPF_CORE_READ(session, se_node_acl);
	const struct list_head *sessions = &acl->acl_sess_list;
	struct conn_stats *stats = stats_find((__u64)acl);

	if (!stats || BPF_CORE_READ(sessions, next) != sessions)
		return 0;
	transport_collect(stats->key);
	initiator_hung_up(stats, false);
	return stats_retire((__u64)acl);
}
