/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The breakdowns of several connections, added up by name. */
#pragma once

#include "tools/model/snapshot.h"
#include "tools/views/text/table.h"

struct group {
	struct sums total, latest;
	double seconds;	     /* of the latest */
	uint64_t stalled_ns; /* the age of a connection's oldest request, if that is this one's */
	const struct conn *conn; /* the first that has it */
	const struct conn *last; /* and the last */
	const char *pod;	 /* of a cgroup, or NULL */
	unsigned int nr_conns;
	bool has_other_sources;
	UT_hash_handle hh;
	char name[];
};

struct groups {
	const struct snapshot *snapshot;
	enum dimension by;
	bool is_for_people; /* so the cgroups of one pod, job or unit are one group */
	bool is_of_replay;
	struct group *table;
	const void **sorted; /* the stalled first, and then those that take the most time */
	size_t count;
};

/* Only those whose name has @filter in it. */
void groups_add_conn(struct groups *groups, const struct conn *conn, const char *filter);
void groups_sort(struct groups *groups);
void groups_clear(struct groups *groups);

/* For the @name of a group by user, which is a uid. Else, or if it is not known, NULL. */
const char *group_user_name(const struct groups *groups, const char *name);

/* Their first heading is the dimension's name. */
struct group_columns {
	struct column all[TABLE_COLUMNS];
	char heading[16];
};

enum group_scope { GROUPS_OF_ALL_CONNS, GROUPS_OF_ONE_CONN };

const struct column *group_columns(struct group_columns *room, enum dimension by,
				   enum group_scope scope);
