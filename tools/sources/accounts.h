/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries what a BPF object's accounts have gained over to the snapshot's rows. */
#ifndef SOURCES_ACCOUNTS_H
#define SOURCES_ACCOUNTS_H

#include "tools/sources/source.h"

struct accounts {
	struct source *source;
	int map_fd;
	struct member *members;	 /* by serial */
	struct targets *targets; /* if set, a read looks for each live account's disks */
};

void accounts_read(struct accounts *accounts);
void accounts_collect_ended(struct accounts *accounts);
void accounts_report(struct accounts *accounts, const struct report *report);
struct row *accounts_row(const struct accounts *accounts, uint64_t serial);
void accounts_clear(struct accounts *accounts);

#endif
