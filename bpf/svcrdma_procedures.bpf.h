/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For the `svcrdma` source: naming a call as its client would. Version 4 sends only COMPOUNDs. */
#ifndef BPF_SVCRDMA_PROCEDURES_BPF_H
#define BPF_SVCRDMA_PROCEDURES_BPF_H

#include "bpf/svcrdma_account.h"

#define ACCOUNT_OWN struct svcrdma_account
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

#define HIGHEST_RANK 4

/* These also come along with others, and name a COMPOUND only if it has nothing that ranks higher.
 */
static __always_inline int rank_of_operation(__u32 number)
{
	switch (number) {
	case NFS4_OP_SEQUENCE:
	case NFS4_OP_PUTFH:
	case NFS4_OP_PUTPUBFH:
	case NFS4_OP_PUTROOTFH:
	case NFS4_OP_GETFH:
	case NFS4_OP_SAVEFH:
	case NFS4_OP_RESTOREFH:
		return 1;
	case NFS4_OP_GETATTR:
		return 2;
	case NFS4_OP_ACCESS:
	case NFS4_OP_SETATTR:
	case NFS4_OP_LAYOUTRETURN:
		return 3;
	default:
		return HIGHEST_RANK;
	}
}

struct best_operation {
	__u64 address;
	int rank;
};

/* Apart from the loop, where the verifier would follow each order. Returns false if it is found. */
__noinline int consider_operation(struct best_operation *best, __u64 address)
{
	int rank = rank_of_operation(BPF_CORE_READ((struct nfsd4_op *)address, opnum));

	if (best && rank > best->rank)
		*best = (struct best_operation){ address, rank };
	return rank < HIGHEST_RANK;
}

/* The address of the nfsd4_op that the COMPOUND is for, or 0. */
__noinline __u64 main_operation(__u64 address)
{
	const struct nfsd4_compoundargs *compound = (void *)address;
	__u64 first = (__u64)__builtin_preserve_access_index(&compound->iops[0]);
	__u32 nr_ops = bpf_core_field_exists(compound->client_opcnt)
			       ? BPF_CORE_READ(compound, client_opcnt)
			       : BPF_CORE_READ(compound, opcnt);
	struct best_operation best = {};

	for (__u32 i = 0; nr_ops <= NFSD4_INLINE_OPS && i < nr_ops; i++)
		if (!consider_operation(&best, first + i * bpf_core_type_size(struct nfsd4_op)))
			break;
	return best.address;
}

static __always_inline bool is_compound(const struct svc_rqst *rqst)
{
	return bpf_core_type_exists(struct nfsd4_compoundres) && rqst->rq_prog == NFS_PROGRAM &&
	       rqst->rq_vers == 4 && rqst->rq_proc == 1;
}

/* The address of its name, or 0. */
static __always_inline __u64 procedure_of(const struct svc_rqst *rqst)
{
	const char *name = NULL;

	if (is_compound(rqst) && bpf_core_field_exists(struct nfsd4_operation, op_name)) {
		const struct nfsd4_op *op = (void *)main_operation(address_of(rqst->rq_argp));

		name = BPF_CORE_READ(op, opdesc, op_name);
	}
	if (name)
		return (__u64)name + __builtin_strlen("OP_");
	if (!bpf_core_field_exists(struct svc_procedure, pc_name))
		return 0;
	return (__u64)BPF_CORE_READ(rqst, rq_procinfo, pc_name);
}

#endif
