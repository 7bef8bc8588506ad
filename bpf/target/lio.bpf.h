/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * SCSI commands at the kernel's target, LIO, which serves iSER, SRP and other fabrics alike. The
 * source names its own in LIO_FABRIC, by the first four letters.
 */
#pragma once

#include "bpf/target/commands.bpf.h"

#include "vmlinux/lio.h"

#define STATUS_CHECK_CONDITION 0x02
#define STATUS_RESERVATION_CONFLICT 0x18

/* The source defines this. @command is untyped. */
static __u64 key_of_command(const struct se_cmd *command);

/* One that has no hook for a completion defines this, to open a stats entry at a command. */
#ifndef open_initiator_of
#define open_initiator_of(command) ((void)0)
#endif

/* Those that are not named here go by their op, or are "other". */
#define SCSI_PROCEDURES(X)                \
	X(0x00, "test_unit_ready")        \
	X(0x12, "inquiry")                \
	X(0x1a, "mode_sense")             \
	X(0x5a, "mode_sense")             \
	X(0x25, "read_capacity")          \
	X(0x9e, "service_action_in")      \
	X(0x41, "write_same")             \
	X(0x93, "write_same")             \
	X(0x42, "discard")                \
	X(0x5e, "persistent_reserve_in")  \
	X(0x5f, "persistent_reserve_out") \
	X(0x83, "extended_copy")          \
	X(0x89, "compare_and_write")      \
	X(0xa0, "report_luns")            \
	X(0xa3, "maintenance_in")

/* READ and WRITE of 6, 10, 12 and 16 bytes; SYNCHRONIZE CACHE of 10 and 16. */
static __always_inline enum rdmascope_op op_of(__u8 code)
{
	if (code == 0x08 || code == 0x28 || code == 0xa8 || code == 0x88)
		return RDMASCOPE_OP_read;
	if (code == 0x0a || code == 0x2a || code == 0xaa || code == 0x8a)
		return RDMASCOPE_OP_write;
	return code == 0x35 || code == 0x91 ? RDMASCOPE_OP_sync : RDMASCOPE_OP_other;
}

static __always_inline __u64 procedure_of(__u8 code)
{
	enum rdmascope_op op = op_of(code);

	if (op_moves_data(op))
		return op == RDMASCOPE_OP_read ? CONSTANT_TEXT("read") : CONSTANT_TEXT("write");
	SCSI_PROCEDURES(RETURN_NAME_OF_CODE)
	return op == RDMASCOPE_OP_sync ? CONSTANT_TEXT("flush") : CONSTANT_TEXT("other");
}

/*
 * Near to what Linux's initiator makes of it. A unit attention is a notice, after which the command
 * is sent again.
 */
static __always_inline __u16 errno_of(const struct se_cmd *command)
{
	__u8 sense[3] = {};

	if (command->scsi_status == STATUS_RESERVATION_CONFLICT)
		return EBADE;
	if (command->scsi_status != STATUS_CHECK_CONDITION)
		return command->scsi_status ? EBUSY : 0;
	bpf_probe_read_kernel(sense, sizeof(sense), command->sense_buffer);
	/* The key's place differs between the descriptor format and the fixed one. */
	switch (((sense[0] & 0x7f) >= 0x72 ? sense[1] : sense[2]) & 0xf) {
	case 0x6: /* unit attention */
		return 0;
	case 0x3: /* medium error */
		return ENODATA;
	case 0x4: /* hardware error, illegal request, data protect */
	case 0x5:
	case 0x7:
		return EREMOTEIO;
	default:
		return EIO;
	}
}

static __always_inline bool command_is_served(__u64 address)
{
	const struct se_cmd *command = (void *)address;

	return BPF_CORE_READ(command, cmd_kref.refcount.refs.counter) > 0 &&
	       !(BPF_CORE_READ(command, transport_state) & CMD_T_COMPLETE);
}

static __always_inline struct conn_stats *stats_of_command(const struct se_cmd *command)
{
	__u64 key;

	if (!command || !kernel_text_begins(command->se_tfo->fabric_name, LIO_FABRIC))
		return NULL;
	key = key_of_command((void *)address_of(command));
	return stats_find_or(key, open_initiator_of(address_of(command)));
}

static __always_inline void adopt_command(__u64 address)
{
	const struct se_cmd *command = (void *)address;

	if (BPF_CORE_READ(command, transport_state) & CMD_T_SENT && command_is_served(address))
		command_adopt(address, stats_find(key_of_command(command)));
}

static __always_inline __u32 nr_tags(const struct se_session *session)
{
	return BPF_CORE_READ(session, sess_tag_pool.sb.depth);
}

static __always_inline void session_read_target(struct conn_stats *stats,
						const struct se_session *session)
{
	bpf_probe_read_kernel_str(
		stats->priv.identity.target, sizeof(stats->priv.identity.target),
		BPF_CORE_READ(session, se_tpg, se_tpg_wwn, wwn_group.cg_item.ci_name));
}

SEC("tp_btf/target_sequencer_start")
int BPF_PROG(arrived, const struct se_cmd *command)
{
	return command_begin(address_of(command), stats_of_command(command));
}

/* It fires again if the fabric has no room for the response, and by then we have forgotten it. */
SEC("tp_btf/target_cmd_complete")
int BPF_PROG(answered, const struct se_cmd *command)
{
	struct ending ending = {};
	struct conn_stats *stats;
	struct timestamp start;
	__u8 code;

	if (!command || !commands_take(address_of(command), &start))
		return 0;
	stats = stats_of_timestamp(&start);
	if (!stats)
		return 0;
	code = FAST_LOAD((const __u8 *)command->t_task_cdb);
	ending.request.op = op_of(code);
	ending.rq_owner.procedure = procedure_of(code);
	ending.rq_owner.volume = command->orig_fe_lun;
	if (likely(!command->scsi_status))
		ending.request.bytes = command->data_length;
	/* To the rest, such as a probe for a feature, "no" is an answer. */
	else if (ending.request.op != RDMASCOPE_OP_other)
		ending.request.status = errno_of(command);
	command_count(stats, &ending, start.time_ns);
	return 0;
}
