// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model_rig.h"

struct snapshot snapshot;
struct conn *conn;
struct gauges gauges;
uint64_t now;

void pass(uint64_t ns)
{
	now += ns;
	snapshot_begin(&snapshot, now, 0);
	conn_add_gauges(conn, &gauges, now);
	snapshot_evaluate(&snapshot);
}

struct conn *add_conn(int source, const char *name)
{
	return snapshot_conn(&snapshot, &snapshot.sources[source], RDMASCOPE_CLIENT, name);
}

int rig_set_up(void **state)
{
	snapshot = (struct snapshot){ .nr_sources = 2, .error_interval_ns = 5 * NS_PER_S };
	snapshot.sources[0].caps[RDMASCOPE_CLIENT] = CAPS_BASICS;
	gauges = (struct gauges){ .credits = 16, .state = CONN_up };
	now = 0;
	conn = add_conn(0, "a");
	pass(100 * NS_PER_S);
	return 0;
}

int rig_tear_down(void **state)
{
	snapshot_clear(&snapshot);
	return 0;
}

void add_error(struct cause cause)
{
	conn->totals.reported[cause.kind]++;
	snapshot_add_event(&snapshot, conn, &(struct raw_event){ .time_ns = now, .cause = cause },
			   NULL);
}

void assert_verdict(enum severity severity, const char *words)
{
	struct verdict verdict = verdict_of(&snapshot, conn);

	assert_contains(verdict.line.text, words);
	assert_int_equal(severity_of(conn), severity);
}
