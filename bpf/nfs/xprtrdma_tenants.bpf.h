/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `xprtrdma` source, at either level: what a call is, whose it is, and on which file. */
#pragma once

#include "bpf/abi/nfs.h"

#define STATS_PRIV struct xprtrdma_priv
#define CAPS_FILES
#include "bpf/lib/writers.bpf.h"

#include "bpf/lib/backup.bpf.h"

#include "vmlinux/nfs.h"

struct submission {
	struct tenant tenant;
	__u64 task_number; /* tells it from a later task at that address, which we have not seen */
	__u64 sweeps;	   /* that it has outlived */
};

/* By rpc_task. One stays after its reply, since the task may be restarted. */
DEFINE_INFLIGHT_MAP(tenant_calls, struct submission, 65536)

/* By stats entry, the file of a request that has stalled. The tool takes each away. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct reverse_path);
} tenant_files SEC(".maps");

static __always_inline bool is_rdma(const struct rpc_xprt *xprt)
{
	/* xprt->prot says TCP. */
	return kernel_text_begins(
		(void *)array_element(__builtin_preserve_access_index(&xprt->address_strings[0]),
				      KERNEL(rpc_display_format_t, RPC_DISPLAY_PROTO)),
		"rdma");
}

static __always_inline bool may_be_ours(const struct address_space *file)
{
	return file->host->i_sb->s_magic == NFS_SUPER_MAGIC;
}

/* The address of its name. That of a ping has none. */
static __always_inline __u64 procedure_of(const struct rpc_task *task, enum typing typing)
{
	const struct rpc_procinfo *procedure = PEEK(typing, task, tk_msg.rpc_proc);
	__u64 name = address_of(PEEK(typing, procedure, p_name));

	return name ? name : CONSTANT_TEXT("NULL");
}

/* By name, which is the same in every version of NFS. */
static __always_inline enum rdmascope_op op_of(__u64 procedure)
{
	__u64 word = FAST_LOAD((const __u64 *)procedure);
	const char *name = (const char *)&word;

	if (!__builtin_memcmp(name, "READ", 4) && (!name[4] || name[4] == '_'))
		return RDMASCOPE_OP_read;
	if (!__builtin_memcmp(name, "WRIT", 4) && !name[5])
		return RDMASCOPE_OP_write;
	return !__builtin_memcmp(name, "COMM", 4) ? RDMASCOPE_OP_sync : RDMASCOPE_OP_other;
}

#define io_of(arguments) core_container_of(arguments, struct nfs_pgio_header, args)

/* Of a READ, a WRITE or a COMMIT. */
static __always_inline const struct inode *inode_of_io(__u64 arguments, enum rdmascope_op op)
{
	const struct nfs_commit_data *commit =
		core_container_of(arguments, struct nfs_commit_data, args);
	const struct nfs_pgio_header *io = io_of(arguments);

	return op == RDMASCOPE_OP_sync ? FAST_READ(commit, inode) : FAST_READ(io, inode);
}

/* Returns 0 unless @handle lies within an inode of NFS. It may be any number. */
__noinline __u64 inode_around(__u64 handle)
{
	const struct inode *inode = &core_container_of(handle, struct nfs_inode, fh)->vfs_inode;

	if (BPF_CORE_READ(inode, i_mapping, host) != inode ||
	    BPF_CORE_READ(inode, i_sb, s_magic) != NFS_SUPER_MAGIC)
		return 0;
	return (__u64)inode;
}

/*
 * Each procedure has a type of its own for its arguments. But nearly all of them are the handle of
 * the file or its folder, or begin with a pointer to that; in version 4, behind the session's part.
 */
__noinline __u64 inode_of_call(__u64 address)
{
	const struct rpc_task *task = (void *)address;
	const void *arguments = BPF_CORE_READ(task, tk_msg.rpc_argp);
	enum rdmascope_op op = op_of(procedure_of(task, UNTYPED));
	__u64 inode;

	if (op != RDMASCOPE_OP_other)
		return (__u64)inode_of_io((__u64)arguments, op);
	inode = inode_around((__u64)arguments);
	inode = inode ? inode : inode_around(array_element(arguments, 0));
	arguments += bpf_core_type_size(struct nfs4_sequence_args);
	return inode ? inode : inode_around(array_element(arguments, 0));
}

static __always_inline const struct dentry *any_name_of(const struct inode *inode)
{
	const struct hlist_node *alias = BPF_CORE_READ(inode, i_dentry.first);

	if (!alias)
		return NULL;
	if (bpf_core_field_exists(struct dentry, d_alias))
		return core_container_of(alias, struct dentry, d_alias);
	return core_container_of(alias, struct dentry, d_u.d_alias);
}

/* The root of a mount has SERVER:/EXPORT in place of a name. */
__noinline int read_path_of_inode(struct reverse_path *path, __u64 inode)
{
	const struct dentry *dentry = any_name_of((void *)inode);

	if (!path || !dentry)
		return 0;
	path->state = PATH_cut;
	for (int i = 0; i < MAX_PATH_NAMES; i++) {
		const struct dentry *above = BPF_CORE_READ(dentry, d_parent);

		if (above == dentry &&
		    reverse_path_add(path, (__u64)BPF_CORE_READ(dentry, d_fsdata)))
			path->state = PATH_whole;
		if (above == dentry ||
		    !reverse_path_add(path, (__u64)BPF_CORE_READ(dentry, d_name.name)))
			break;
		dentry = above;
	}
	return 0;
}

static __always_inline void read_file_path(struct reverse_path *path, __u64 request)
{
	path->length = 0;
	path->state = PATH_unread;
	if (settings.tracks_tenants && request)
		read_path_of_inode(path, inode_of_call(request));
}

/* The COMMIT of a direct write comes from a worker, like those of writeback. */
static __always_inline void attribute_to_writer(struct tenant *tenant, __u64 arguments,
						enum rdmascope_op op)
{
	const struct inode *inode = inode_of_io(arguments, op);
	const struct nfs_pgio_header *io = io_of(arguments);
	__u64 file = (__u64)FAST_READ(inode, i_mapping);

	if (op == RDMASCOPE_OP_write && tenant->kind == TENANT_process && FAST_READ(io, dreq))
		writer_note(file, tenant);
	else
		writer_find(tenant, file);
}

static __always_inline __u64 number_of(const struct rpc_task *task, enum typing typing)
{
	return (__u64)PEEK(typing, task, tk_owner) << 32 | PEEK(typing, task, tk_pid);
}

static __always_inline const struct submission *submission_of(const struct rpc_task *task,
							      enum typing typing)
{
	const struct submission *submission = tenant_calls_find(address_of(task));

	return submission && submission->task_number == number_of(task, typing) ? submission : NULL;
}

static __noinline int save_caller(const struct rpc_task *task)
{
	__u64 xprt = address_of(task->tk_client->cl_xprt);
	struct submission submission = { .task_number = number_of(task, TYPED) };
	enum rdmascope_op op;

	if (!stats_find(xprt) && !is_rdma((void *)xprt))
		return 0;
	tenant_of_current(&submission.tenant);
	op = op_of(procedure_of(task, TYPED));
	if (op == RDMASCOPE_OP_write || op == RDMASCOPE_OP_sync)
		attribute_to_writer(&submission.tenant, address_of(task->tk_msg.rpc_argp), op);
	tenant_calls_put(address_of(task), &submission);
	return 0;
}

/* Also one that will go on in a worker begins in its caller. */
static __always_inline int call_begun(const __u64 *args, bool is_backup)
{
	const struct rpc_task *task = (void *)args[0];

	return !task || (is_backup && submission_of(task, TYPED)) ? 0 : save_caller(task);
}

WITH_REPEATS("tp_btf/rpc_task_begin" GIVES(tenants), call_begun)

/* An address that is in use soon has its next task, whose entry a deletion could take along. */
static __always_inline bool call_is_recent(__u64 address, struct submission *submission)
{
	const struct rpc_task *task = (void *)address;
	bool is_active =
		BPF_CORE_READ(task, tk_runstate) >> KERNEL(rpc_task_state, RPC_TASK_ACTIVE) & 1;

	return !submission->sweeps++ ||
	       (is_active && number_of(task, UNTYPED) == submission->task_number);
}

DEFINE_SWEEP(tenant_calls, call_is_recent)

SEC("run/calls" GIVES(tenants))
int sweep_calls(void *ctx)
{
	tenant_calls_sweep();
	return 0;
}

/* Fills in all of the request's owner but the procedure. */
static __always_inline void attribute_to_caller(struct request_owner *rq_owner,
						const struct rpc_task *task, enum typing typing)
{
	const struct submission *submission;
	const struct rpc_clnt *client = PEEK(typing, task, tk_client);

	rq_owner->volume = VOLUME_OF_CLIENT(PEEK(typing, client, cl_clid));
	if (!settings.tracks_tenants)
		return;
	rq_owner->request = address_of(task);
	submission = submission_of(task, typing);
	if (likely(submission))
		rq_owner->tenant = submission->tenant;
	else
		tenant_of_task(&rq_owner->tenant, task_of_pid(PEEK(typing, task, tk_owner)));
}

/* @inode is that of the call, or 0. */
__noinline int name_stalled_call(struct conn_stats *stats, const struct request_owner *rq_owner,
				 __u64 inode)
{
	static const struct reverse_path empty;
	struct reverse_path *path;
	__u64 serial;

	if (!stats || !rq_owner)
		return 0;
	copy_owner_names(&stats->oldest, rq_owner);
	if (!settings.tracks_tenants)
		return 0;
	serial = stats->serial;
	bpf_map_update_elem(&tenant_files, &serial, &empty, BPF_ANY);
	path = bpf_map_lookup_elem(&tenant_files, &serial);
	return path ? read_path_of_inode(path, inode) : 0;
}

/* Each level's sample_state has this, and follows its sample_rq_state. */
__noinline int record_stalled_call(struct conn_stats *stats)
{
	struct request_owner rq_owner = {};

	if (!stats || !stats_is_stalled(stats))
		return 0;
	rq_owner.procedure = procedure_of((void *)stats->oldest_request, UNTYPED);
	attribute_to_caller(&rq_owner, (void *)stats->oldest_request, UNTYPED);
	return name_stalled_call(stats, &rq_owner, inode_of_call(stats->oldest_request));
}
