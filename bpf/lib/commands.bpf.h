/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The commands that a storage target is serving. No target stamps them, so we keep each one's
 * start.
 *
 * A command that is aborted, or dropped with its connection, never reaches the hook of its end. So
 * a sample asks the kernel whether each is still served, and leaves the entry for the next command
 * at that address to overwrite. Deleting it there would race with an end that is on its way.
 */
#ifndef BPF_LIB_COMMANDS_BPF_H
#define BPF_LIB_COMMANDS_BPF_H

#include "bpf/lib/initiator.h"

#define ACCOUNT_OWN struct initiator_account
#include "bpf/lib/kernel.bpf.h"

/* Of one queue, in a search for what it was serving before we came. */
#define MAX_QUEUE_COMMANDS 4096

/*
 * The source defines these. A queue is the qp_context of a queue pair of its TARGET_MODULE. The
 * last returns false past the last of that queue's commands.
 */
static bool command_is_served(__u64 /* command */);
static struct account *account_of_queue(__u64 /* queue */);
static bool adopt_if_served(__u64 /* queue */, __u32 /* index */);

struct command {
	__u64 key, serial; /* of its account */
	__u64 start_ns;
};

/* By the address of the kernel's. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 65536);
	__type(key, __u64);
	__type(value, struct command);
} commands SEC(".maps");

__u64 commands_sampled_ns, commands_are_due;

static __always_inline long command_note(__u64 address, const struct account *account, __u64 flags)
{
	struct command command = { account->key, account->serial, bpf_ktime_get_ns() };
	long err = bpf_map_update_elem(&commands, &address, &command, flags);

	walk_soon(&commands_are_due);
	return err;
}

/* @account may be NULL, here and in the next. */
static __always_inline int command_begin(__u64 address, const struct account *account)
{
	if (account && command_note(address, account, BPF_ANY))
		lose(LOSS_table_full, 1);
	return 0;
}

/* One that began before we came ages from now. */
static __always_inline void command_adopt(__u64 address, const struct account *account)
{
	if (account)
		command_note(address, account, BPF_NOEXIST);
}

/* Returns when it began, or 0 if we did not see that. */
static __always_inline __u64 command_forget(__u64 address, const struct account *account)
{
	const struct command *command = bpf_map_lookup_elem(&commands, &address);
	__u64 start_ns = command && command->serial == account->serial ? command->start_ns : 0;

	bpf_map_delete_elem(&commands, &address);
	return start_ns;
}

/* @ended has all but its time. */
static __always_inline void command_count(struct account *account, struct rdmascope_request *ended,
					  __u64 procedure, __u64 start_ns)
{
	struct charge charge = { .procedure = procedure };
	__u64 now = bpf_ktime_get_ns();

	ended->service_ns = start_ns ? now - start_ns : 0;
	ended->bytes = op_moves_data(ended->op) ? ended->bytes : 0;
	ended->explained = account->explained;
	account_busy(account, ended->service_ns, now);
	account_charged_request(account, ended, NOTE_none, &charge);
}

static long sample_command(void *map, const __u64 *address, const struct command *command,
			   void *unused)
{
	struct account *account = account_for_sample(command->key, commands_sampled_ns);

	walk_soon(&commands_are_due);
	if (!account || account->serial != command->serial)
		bpf_map_delete_elem(map, address);
	else if (command_is_served(*address))
		gauges_add(&account->gauges, command->start_ns);
	return 0;
}

/* One that has hung up stays until its last command has ended, and is not up meanwhile. */
SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct account *account = account_for_sample(ctx->key, ctx->now_ns);

	if (account)
		account_sampled(account, account->explained ? CONN_unknown : CONN_up);
	return 0;
}

/* One walk serves all initiators. */
SEC("run/flight" GIVES(in_flight, age))
int sample_flight(const struct sample *ctx)
{
	if (commands_sampled_ns == ctx->now_ns)
		return 0;
	commands_sampled_ns = ctx->now_ns;
	if (walk_is_due(&commands_are_due))
		bpf_for_each_map_elem(&commands, sample_command, NULL, 0);
	return 0;
}

struct command_walk {
	__u64 queue;
	__u32 index;
};

__noinline int adopt_next_command(struct command_walk *walk)
{
	return walk && adopt_if_served(walk->queue, walk->index++);
}

DEFINE_LONG_WALK(adopt_commands, command_walk, adopt_next_command, MAX_QUEUE_COMMANDS)

/* An idle initiator fires no hook. The tool lists the host's queue pairs, which brings each here.
 */
SEC("fentry/ib_query_qp" GIVES(idle_connections))
int BPF_PROG(shared_queue_pair_shown, const struct ib_qp *qp)
{
	struct command_walk walk = { .queue = address_of(qp->qp_context) };

	if (KERNEL_TEXT_IS(BPF_CORE_READ(qp, pd, res.kern_name), TARGET_MODULE) &&
	    account_of_queue(walk.queue))
		adopt_commands(&walk);
	return 0;
}

/* @id is untyped. The caller goes on to fill in the origin, and publishes it. */
static __always_inline struct account *initiator_open(__u64 key, const struct rdma_cm_id *id)
{
	struct account *account = account_open(key);

	if (!account)
		return NULL;
	account->own.ends.role = RDMASCOPE_SERVER;
	if (id)
		read_address(&account->own.ends.peer, &id->route.addr.dst_addr, false);
	read_port(account, id);
	return account;
}

/* @account may be NULL. */
static __always_inline int initiator_hung_up(struct account *account, bool in_order)
{
	if (account && in_order)
		account->explained = true;
	else if (account)
		account_disconnected(account, ECONNRESET, NOTE_no_cause);
	return 0;
}

#endif
