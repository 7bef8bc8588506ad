/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Which of a server's answers are failures, for both ends of NFS.
 *
 * ESTALE is the answer for one file that another client has deleted, and also for every file of an
 * export that has gone. Only the second is trouble. After a deletion the client soon asks something
 * that the server can answer, so a long run of refusals tells the two apart.
 */
#pragma once

#include "bpf/abi/nfs.h"
#include "bpf/lib/kernel.bpf.h"

#define EBADHANDLE 521
#define ESERVERFAULT 526
#define REFUSALS_OF_ALL_FILES 10

static __always_inline bool refuses_file(int err, enum rdmascope_op op)
{
	return err == ESTALE || (op != RDMASCOPE_OP_other && (err == EACCES || err == EPERM));
}

/* To any call but a READ, a WRITE or a COMMIT, most errors are ordinary, like "no such file". */
static __always_inline bool is_failure(int err, enum rdmascope_op op)
{
	return op != RDMASCOPE_OP_other || err == ESTALE || err == EIO || err == ENOSPC ||
	       err == EREMOTEIO || err == ESERVERFAULT || err == EBADHANDLE;
}

/* Returns NOTE_one_file, unless the whole of @mount is refused. */
static __always_inline __u8 refusals_add(struct refusals *refusals, __u64 mount, bool is_root)
{
	if (refusals->mount != mount)
		*refusals = (struct refusals){ .mount = mount };
	refusals->count += is_root ? REFUSALS_OF_ALL_FILES : 1;
	return refusals->count < REFUSALS_OF_ALL_FILES ? NOTE_one_file : NOTE_none;
}

/* For any other answer. */
static __always_inline void refusals_end(struct refusals *refusals, __u64 mount)
{
	if (unlikely(refusals->count) && refusals->mount == mount)
		refusals->count = 0;
}
