/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `svcrdma` source: naming a call as its client would. Version 4 sends only COMPOUNDs. */
#pragma once

#include "bpf/abi/nfs.h"

#define STATS_PRIV struct svcrdma_priv
#include "bpf/lib/kernel.bpf.h"

#include "vmlinux/svcrdma.h"

#define NFS_PROGRAM 100003

/* RFC 8881 and 7862 */
enum {
	NFS4_OP_ACCESS = 3,
	NFS4_OP_COMMIT = 5,
	NFS4_OP_GETATTR = 9,
	NFS4_OP_GETFH = 10,
	NFS4_OP_PUTFH = 22,
	NFS4_OP_PUTPUBFH = 23,
	NFS4_OP_PUTROOTFH = 24,
	NFS4_OP_READ = 25,
	NFS4_OP_RESTOREFH = 31,
	NFS4_OP_SAVEFH = 32,
	NFS4_OP_SETATTR = 34,
	NFS4_OP_WRITE = 38,
	NFS4_OP_LAYOUTRETURN = 51,
	NFS4_OP_SEQUENCE = 53,
	NFS4_OP_READ_PLUS = 68,
};

#define NR_OPERATIONS 128 /* there are 75 */

/* These also come along with others, and name a COMPOUND only if none there is less incidental. */
static const __u8 how_incidental[NR_OPERATIONS] = {
	[NFS4_OP_SEQUENCE] = 3,	 [NFS4_OP_PUTFH] = 3,	     [NFS4_OP_PUTPUBFH] = 3,
	[NFS4_OP_PUTROOTFH] = 3, [NFS4_OP_GETFH] = 3,	     [NFS4_OP_SAVEFH] = 3,
	[NFS4_OP_RESTOREFH] = 3, [NFS4_OP_GETATTR] = 2,	     [NFS4_OP_ACCESS] = 1,
	[NFS4_OP_SETATTR] = 1,	 [NFS4_OP_LAYOUTRETURN] = 1,
};

struct operation {
	__u64 address; /* of its nfsd4_op */
	__u32 number, how_incidental;
};

/* Apart from the loop, where the verifier would follow each order. Returns false if it is found. */
__noinline int consider_operation(struct operation *chief, __u64 address)
{
	__u64 number = FAST_READ((struct nfsd4_op *)address, opnum);
	__u32 incidental = number < NR_OPERATIONS ? how_incidental[number] : 0;

	if (chief && (!chief->address || incidental < chief->how_incidental))
		*chief = (struct operation){ address, number, incidental };
	return incidental;
}

/* The one that the COMPOUND is for. @chief is empty, and may stay so. */
static __always_inline void find_main_operation(struct operation *chief, __u64 address)
{
	const struct nfsd4_compoundargs *compound = (void *)address;
	__u64 first = (__u64)__builtin_preserve_access_index(&compound->iops[0]);
	__u32 nr_ops = bpf_core_field_exists(compound->client_opcnt)
			       ? FAST_READ(compound, client_opcnt)
			       : FAST_READ(compound, opcnt);

	if (nr_ops > NFSD4_INLINE_OPS)
		return;
	barrier_var(nr_ops); /* the verifier must see the constant bound */
	for (__u32 i = 0; i < NFSD4_INLINE_OPS && i < nr_ops; i++)
		if (!consider_operation(chief, first + i * bpf_core_type_size(struct nfsd4_op)))
			break;
}

static __always_inline bool is_compound(const struct svc_rqst *rqst)
{
	return bpf_core_type_exists(struct nfsd4_compoundres) && rqst->rq_prog == NFS_PROGRAM &&
	       rqst->rq_vers == 4 && rqst->rq_proc == 1;
}

/* The address of its name, or 0. Our hooks keep nfsd loaded, and so that stays right. */
__noinline __u64 name_of_compound(__u64 arguments)
{
	static __u64 names[NR_OPERATIONS];
	struct operation chief = {};
	const struct nfsd4_op *operation;
	__u64 number, name;

	find_main_operation(&chief, arguments);
	number = chief.number;
	barrier_var(number);
	if (likely(number < NR_OPERATIONS && names[number]))
		return names[number];
	operation = (void *)chief.address;
	name = (__u64)BPF_CORE_READ(operation, opdesc, op_name);
	if (!name)
		return 0;
	name += __builtin_strlen("OP_");
	if (number < NR_OPERATIONS)
		names[number] = name;
	return name;
}

/* The same, of any call. */
static __always_inline __u64 procedure_of(const struct svc_rqst *rqst, bool is_of_compound)
{
	__u64 name = 0;

	if (is_of_compound && bpf_core_field_exists(struct nfsd4_operation, op_name))
		name = name_of_compound(address_of(rqst->rq_argp));
	if (name || !bpf_core_field_exists(struct svc_procedure, pc_name))
		return name;
	return address_of(rqst->rq_procinfo->pc_name);
}
