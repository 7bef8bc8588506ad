// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/snapshot.h"

#include "tools/base/memory.h"

uint64_t snapshot_lost(const struct snapshot *snapshot)
{
	uint64_t lost = 0;

	for_each_source(source, snapshot)
		lost += SUM(source->lost);
	return lost;
}

void snapshot_copy(struct snapshot *copy, const struct snapshot *snapshot)
{
	*copy = *snapshot;
	copy->conns = NULL;
	copy->incidents = NULL;
	copy->cgroup_series = breakdown_copy(&snapshot->cgroup_series);
	copy->tcp_mounts = (struct paths){};
	paths_copy(&copy->tcp_mounts, &snapshot->tcp_mounts);
	ports_copy(&copy->ports, &snapshot->ports);
	for_each_conn(original, snapshot) {
		struct conn *conn = conn_copy(original);

		conn->source = &copy->sources[conn->key.source];
		HASH_ADD(hh, copy->conns, key, conn_key_size(&conn->key), conn);
	}
	for_each_item(original, snapshot->incidents) {
		struct incident *incident = copy_of(original, sizeof(*original));
		struct conn *conn = snapshot_find_conn(copy, &incident->key);

		HASH_ADD(hh, copy->incidents, key, conn_key_size(&incident->key), incident);
		if (conn)
			conn->incident = incident;
	}
}

void snapshot_clear(struct snapshot *snapshot)
{
	hash_clear(snapshot->conns, conn_free);
	hash_clear(snapshot->incidents, free);
	for_each_source(source, snapshot)
		source->nr_conns = 0;
	paths_clear(&snapshot->tcp_mounts);
	ports_clear(&snapshot->ports);
	breakdown_clear(&snapshot->cgroup_series);
}
