// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/incident_log.h"

#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/model/incident.h"
#include "tools/model/names.h"

/* No row has this for its source. */
#define SOURCE_OF_PORTS MAX_SOURCES

static bool is_same_gist(const struct gist *a, const struct gist *b)
{
	return a->rule == b->rule && a->slowdown == b->slowdown && a->reason == b->reason &&
	       a->first_cause_ns == b->first_cause_ns && a->severity == b->severity;
}

static struct episode *find(const struct episodes *episodes, const struct row_key *key)
{
	struct episode *episode;

	HASH_FIND(hh, episodes->open, key, sizeof(*key), episode);
	return episode;
}

/* @sight has all but what the episode keeps. One that has just opened goes on, if it @lasts. */
static void see(struct episodes *episodes, const struct episode *sight, bool lasts)
{
	struct episode *episode = find(episodes, &sight->key);
	enum turn turn = TURN_opens;

	if (!episode) {
		episode = must(malloc(sizeof(*episode)));
		*episode = *sight;
		HASH_ADD(hh, episodes->open, key, sizeof(episode->key), episode);
	} else if (lasts) {
		turn = is_same_gist(&episode->verdict.gist, &sight->verdict.gist) ? TURN_goes_on
										  : TURN_changes;
	} else {
		return;
	}
	episode->verdict = sight->verdict;
	episode->row = sight->row;
	episode->port = sight->port;
	episode->seen_ns = lasts ? sight->seen_ns : 0;
	episodes->follow(episode, turn, episodes->arg);
}

static uint64_t start_of(const struct row *row, uint64_t since_ns, uint64_t now)
{
	bool is_news = row->incident.phase != INCIDENT_NONE &&
		       (row->incident.phase == INCIDENT_OPEN || row->incident.last_ns > since_ns);
	uint64_t start_ns = is_news ? MIN(now, row->incident.start_ns) : now;

	for (int kind = 0; kind < NR_SLOWDOWNS; kind++)
		if (row->slowdowns[kind].open)
			start_ns = MIN(start_ns, row->slowdowns[kind].start_ns);
	return start_ns;
}

static void look_at_row(struct episodes *episodes, const struct snapshot *snapshot,
			const struct row *row)
{
	bool lasts = incident_is_news(row, UINT64_MAX) || is_trouble(severity_of(row));
	struct episode sight;

	if (!lasts && !incident_is_news(row, episodes->looked_ns))
		return;
	sight = (struct episode){ .verdict = verdict_of(snapshot, row),
				  .start_ns = start_of(row, episodes->looked_ns, snapshot->time_ns),
				  .row = row,
				  .key = row->key,
				  .seen_ns = snapshot->time_ns };
	APPEND(sight.subject, "%s %s %s", row_title(row).text, row->source->name,
	       role_names[row->key.role]);
	see(episodes, &sight, lasts);
}

static struct verdict port_verdict(const struct port *port)
{
	struct verdict verdict = {
		.advice = "Check its cable, its switch port and the kernel's log.",
		.gist = { .severity = port_is_in_trouble(port) ? STUCK : RECOVERED,
			  .first_cause_ns = port->history.has_vanished + 2 * port->is_unresponsive }
	};

	if (port->is_unresponsive)
		verdict.advice = "Look for firmware errors and timeouts in the kernel's log.";
	APPEND(verdict.line, "%s",
	       port->history.has_vanished ? "its device has vanished"
	       : port->is_unresponsive	  ? "its adapter is not responding"
	       : port_is_lost(port)	  ? "it is down"
	       : port->history.downs	  ? "it was down, and is up again"
					  : "it works again");
	return verdict;
}

static struct row_key key_of_port(const struct port *port)
{
	struct row_key key = { .source = SOURCE_OF_PORTS };

	text_format(key.name, sizeof(key.name), "port [%s:%u]", port->device, port->number);
	return key;
}

static void look_at_port(struct episodes *episodes, const struct snapshot *snapshot,
			 const struct port *port)
{
	struct episode sight;

	if (!port_is_news(port, episodes->looked_ns))
		return;
	sight = (struct episode){ .verdict = port_verdict(port),
				  .start_ns = snapshot->time_ns,
				  .port = port,
				  .key = key_of_port(port),
				  .seen_ns = snapshot->time_ns };
	APPEND(sight.subject, "%s", sight.key.name);
	see(episodes, &sight, port_is_in_trouble(port));
}

static void take_last_look(struct episode *episode, const struct snapshot *snapshot)
{
	episode->row = snapshot_find_row(snapshot, &episode->key);
	episode->port = NULL;
	for_each_port(port, &snapshot->ports)
		if (!strcmp(key_of_port(port).name, episode->key.name) && !episode->row)
			episode->port = port;
	if (episode->row)
		episode->verdict = verdict_of(snapshot, episode->row);
	else if (episode->port)
		episode->verdict = port_verdict(episode->port);
	else
		episode->verdict =
			(struct verdict){ .line.text = "it is no longer listed", .advice = "" };
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget(struct episodes *episodes, struct episode *episode)
{
	HASH_DEL(episodes->open, episode);
	free(episode);
}

void episodes_update(struct episodes *episodes, const struct snapshot *snapshot)
{
	struct episode *episode, *next;

	for_each_port(port, &snapshot->ports)
		look_at_port(episodes, snapshot, port);
	for_each_row(row, snapshot)
		look_at_row(episodes, snapshot, row);
	HASH_ITER(hh, episodes->open, episode, next) {
		if (episode->seen_ns && episode->seen_ns == snapshot->time_ns)
			continue;
		take_last_look(episode, snapshot);
		episodes->follow(episode, TURN_closes, episodes->arg);
		forget(episodes, episode);
	}
	episodes->looked_ns = snapshot->time_ns;
}

void episodes_clear(struct episodes *episodes)
{
	while (episodes->open)
		forget(episodes, episodes->open);
	episodes->looked_ns = 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
