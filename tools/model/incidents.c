// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/incidents.h"

#include "tools/base/memory.h"
#include "tools/cli/times.h"

const char *const severity_names[] = { "ok", "warning", "critical" };
const char *const blame_names[] = {
	[BLAME_fabric] = "fabric", [BLAME_peer] = "peer", [BLAME_host] = "host"
};

struct conn_key incident_key_of_port(const struct port *port)
{
	struct conn_key key = { .source = SOURCE_OF_PORTS, .role = port->number };

	text_copy(key.name, sizeof(key.name), port->device);
	return key;
}

const struct incident *incident_find(const struct snapshot *snapshot, const struct conn_key *key)
{
	const struct incident *incident;

	HASH_FIND(hh, snapshot->incidents, key, conn_key_size(key), incident);
	return incident;
}

const struct port *incident_port(const struct snapshot *snapshot, const struct conn_key *key)
{
	return key->source == SOURCE_OF_PORTS ? ports_find(&snapshot->ports, key->name, key->role)
					      : NULL;
}

void incident_set(struct snapshot *snapshot, const struct incident *incident)
{
	const size_t size = offsetof(struct incident, advice) + sizeof(incident->advice);
	struct incident *kept = (struct incident *)incident_find(snapshot, &incident->key);
	struct conn *conn = snapshot_find_conn(snapshot, &incident->key);

	if ((!conn && !incident_port(snapshot, &incident->key)) ||
	    (kept && !memcmp(kept, incident, size)))
		return;
	if (!kept) {
		kept = must(copy_of(incident, sizeof(*incident)));
		HASH_ADD(hh, snapshot->incidents, key, conn_key_size(&kept->key), kept);
	}
	memcpy(kept, incident, size);
	kept->updated_ns = snapshot->time_ns;
	if (conn)
		conn->incident = kept;
}

static bool skip(const char **text, const char *mark)
{
	bool is_there = !strncmp(*text, mark, strlen(mark));

	*text += is_there ? strlen(mark) : 0;
	return is_there;
}

struct text_buf incident_text(const struct snapshot *snapshot, const struct conn *conn,
			      const struct text_buf *text)
{
	struct text_buf line = {};

	for (const char *at = text->text; *at;) {
		int plain = 1 + (int)strcspn(at + 1, "{");

		if (conn && skip(&at, MARK_DEVICE)) {
			APPEND(line, "%s", conn->info.device);
		} else if (conn && skip(&at, MARK_WAITING)) {
			APPEND(line, "%s", who_waits_text(conn->stalled).text);
		} else if (skip(&at, MARK_TIME)) {
			uint64_t time_ns = strtoull(at, (char **)&at, 10);

			APPEND(line, "%s",
			       clock_text(snapshot_wall_ns(snapshot, time_ns), false).text);
			skip(&at, "}");
		} else {
			APPEND(line, "%.*s", plain, at);
			at += plain;
		}
	}
	return line;
}

struct text_buf verdict_of(const struct snapshot *snapshot, const struct conn *conn)
{
	struct text_buf line = {};

	if (!conn->incident)
		return line;
	line = conn_leading_mount(conn);
	APPEND(line, "%s%s", *line.text ? ": " : "",
	       incident_text(snapshot, conn, &conn->incident->verdict).text);
	return line;
}

const char *advice_of(const struct conn *conn)
{
	return conn->incident ? conn->incident->advice.text : "";
}
