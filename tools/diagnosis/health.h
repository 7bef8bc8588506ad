/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sums a snapshot up in one code, for the whole host or for some mount points and disks. */
#pragma once

#include "tools/model/snapshot.h"

/* The exit codes of the Monitoring Plugins. */
enum health_code { HEALTH_ok, HEALTH_warning, HEALTH_critical, HEALTH_unknown, NR_HEALTH_CODES };

extern const char *const health_names[NR_HEALTH_CODES];

/* What somebody asks about. */
struct subject {
	const char *name;
	struct paths targets; /* the mount points and disks that it may lie on */
	/* By the mount table, for the case that no connection leads to any of those: */
	enum { LIES_ELSEWHERE, LIES_ON_NFS_RDMA, LIES_ON_OTHER_NFS, AWAITS_AUTOMOUNT } place;
};

struct problem {
	enum health_code code;
	struct text_buf subject, text;
	const struct conn *conn;	 /* or NULL */
	const struct incident *incident; /* likewise */
};

struct health_check {
	enum health_code code;
	struct problem *problems; /* the worst first; for free() */
	size_t nr_problems;
	size_t nr_conns; /* that were judged */
};

/* Without @subjects it judges every connection, port and source. */
struct health_check health_check(const struct snapshot *snapshot, const struct subject *subjects,
				 size_t nr_subjects);
