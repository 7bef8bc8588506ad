/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Dumps of the queue pairs, by netlink. An adapter puts a queue pair in the error state without a
 * word, so we dump each second where that is harmless. Each device has a job of its own.
 */
#pragma once

#include <uthash.h>

#include "tools/sources/qp/netlink.h"
#include "tools/sources/source.h"

/* A list that changes while it is read can leave a queue pair out. */
#define DUMPS_TO_MISS 3

struct dumped_device {
	char name[64];
	struct rdma_resources resources; /* of the latest dump that worked */
	uint64_t
		good_ns[DUMPS_TO_MISS]; /* when the latest of those began, the newest first; or 0 */

	struct dump *running;
	uint64_t took_ns, due_ns, backoff_ns;
	bool logs_queries, has_failed, hangs, is_listed;
	UT_hash_handle hh;
};

struct qp_dumps {
	const struct source *source;
	struct dumped_device *devices;
	ino_t core; /* tells ib_core from one that is loaded later */
	bool core_has_fix;
	uint64_t nr_good; /* dumps, of all devices */
	int err;	  /* of the latest dump */
};

/* Makes the first dumps, and waits a little for them. */
void qp_dumps_open(struct qp_dumps *dumps, const struct source *source);
void qp_dumps_close(struct qp_dumps *dumps);

/* For a source whose hooks must see each queue pair once. Returns 0 or a negative errno. */
int qp_dump_once(const struct source *source);

/*
 * At each refresh. A dump that fails or hangs counts as a loss. If dumps are not repeated, the
 * source's reason says why.
 */
void qp_dumps_update(struct qp_dumps *dumps);

/* Is what its latest dump found still to be believed? */
bool dumped_device_is_current(const struct qp_dumps *dumps, const struct dumped_device *device);

/*
 * A queue pair that no dump has listed since the first time is in an unknown state; since the
 * second, it has gone.
 */
uint64_t qp_dumps_current_since(const struct qp_dumps *dumps);
uint64_t qp_dumps_complete_since(const struct qp_dumps *dumps);
