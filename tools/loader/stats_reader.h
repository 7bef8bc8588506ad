/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries what a BPF object's accounts have gained over to the snapshot's rows. */
#ifndef LOADER_STATS_READER_H
#define LOADER_STATS_READER_H

#include "tools/loader/request_labels.h"
#include "tools/loader/slots.h"
#include "tools/model/scope.h"
#include "tools/model/snapshot.h"

/* @own is the part of an account that only its source understands. @description starts empty. */
typedef void describe_fn(const void *own, struct description *description);

struct account_visitor {
	void (*visit)(struct account_visitor *visitor, const void *own, struct row *row);
};

struct accounts {
	const struct scope *scope;
	struct snapshot *snapshot;
	struct source_status *status;
	describe_fn *describe;
	struct naming naming;

	struct seats seats;
	volatile struct quota *user_accounts;
	int map_fd;		/* of those that have no seat */
	int files_fd;		/* of stalled requests; negative if the source knows of none */
	size_t account_size;	/* with the source's own part */
	struct member *members; /* by serial */
};

/* @visitor, which may be NULL, is shown each account that is live and has a row. */
void accounts_read(struct accounts *accounts, struct account_visitor *visitor);
void accounts_collect_ended(struct accounts *accounts);
void accounts_report(struct accounts *accounts, const struct named_report *named, size_t size);
struct row *accounts_row(const struct accounts *accounts, uint64_t serial);
void accounts_clear(struct accounts *accounts);

#endif
