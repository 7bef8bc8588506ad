/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carries what a BPF object's stats entries have gained over to the sampler. */
#pragma once

#include "tools/loader/request_labels.h"
#include "tools/loader/slots.h"
#include "tools/model/input/sampler.h"
#include "tools/model/input/scope.h"

/* @priv is the source's own part of a stats entry. @description starts empty. */
typedef void describe_fn(const void *priv, struct description *description);

struct stats_visitor {
	void (*visit)(const void *priv, struct sampled_conn *conn, void *arg);
	void *arg;
};

struct stats_reader {
	const struct scope *scope;
	struct sampler *sampler;
	struct source_status *status;
	describe_fn *describe;
	struct naming naming;

	struct slots slots;
	volatile struct quota *user_stats;
	int map_fd;		 /* of those that have no slot */
	int files_fd;		 /* of stalled requests; negative if the source knows of none */
	size_t stats_size;	 /* with the source's `priv` */
	struct conn_prev *prevs; /* by serial */
};

/* @visitor, which may be NULL, is shown each stats entry that is live and has a connection. */
void stats_reader_read(struct stats_reader *reader, struct stats_visitor *visitor);
void stats_reader_collect_ended(struct stats_reader *reader);
void stats_reader_add_event(struct stats_reader *reader, const struct ring_event *event,
			    size_t size);
struct sampled_conn *stats_reader_conn(const struct stats_reader *reader, uint64_t serial);
void stats_reader_clear(struct stats_reader *reader);
