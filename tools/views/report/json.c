// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* docs/report.md describes the fields. */
#include "tools/base/memory.h"
#include "tools/model/incidents.h"
#include "tools/views/report/report.h"

#define MOST_TENANTS 100

static struct json_object *add_object(struct json_object *list)
{
	struct json_object *object = json_new();

	json_object_array_add(list, object);
	return object;
}

static struct json_object *texts_of(char *const *texts, size_t count)
{
	struct json_object *list = must(json_object_new_array());

	for (size_t i = 0; i < count; i++)
		json_object_array_add(list, must(json_object_new_string(texts[i])));
	return list;
}

static void put_member(struct json_object *object, const struct host_incident *member)
{
	json_put_text(object, "host", member->history->host.name);
	json_put_text(object, "subject", member->subject);
	json_put_time(object, "start", member->start_ns);
	json_put_time(object, "end", member->end_ns);
	json_put_text(object, "severity", severity_names[member->severity]);
	json_put_text(object, "verdict", member->verdict);
	json_put_text(object, "first_cause", member->first_cause);
}

static struct json_object *incident_json(const struct fleet_incident *incident)
{
	struct json_object *object = json_new(), *suspect = json_new(), *records;

	json_put_time(object, "start", incident->start_ns);
	json_put_time(object, "end", incident->end_ns);
	json_put_flag(object, "open", true, incident->is_open);
	json_put_text(object, "severity", severity_names[incident->severity]);
	json_put_text(object, "summary", incident->summary);
	json_put(object, "hosts", texts_of(incident->victims, incident->nr_victims));
	json_put_text(suspect, "kind", suspect_kind_names[incident->kind]);
	json_put_text(suspect, "name", incident->suspect);
	json_put(object, "suspect", suspect);
	records = json_put_list(object, "records");
	for (size_t i = 0; i < incident->nr_members; i++)
		put_member(add_object(records), incident->members[i]);
	return object;
}

static void put_gap(struct json_object *object, const struct gap *gap)
{
	json_put_time(object, "from", gap->from_ns);
	json_put_time(object, "to", gap->to_ns);
	json_put_flag(object, "broke_off", true, gap->broke_off);
	json_put_text(object, "reason", gap->why);
}

static void put_step(struct json_object *object, const struct clock_step *step)
{
	json_put_time(object, "time", step->time_ns);
	json_put_number(object, "seconds", (double)step->by_ns / NS_PER_S);
}

static void put_recording(struct json_object *object, const struct history *history)
{
	struct json_object *gaps, *steps;

	json_put_text(object, "host", history->host.name);
	json_put_time(object, "from", history->first_ns);
	json_put_time(object, "to", history->last_ns);
	json_put_number(object, "clock_ahead_seconds", (double)history->lead_ns / NS_PER_S);
	steps = json_put_list(object, "clock_steps");
	for (size_t i = 0; i < history->nr_steps; i++)
		put_step(add_object(steps), &history->steps[i]);
	gaps = json_put_list(object, "gaps");
	for (size_t i = 0; i < history->nr_gaps; i++)
		put_gap(add_object(gaps), &history->gaps[i]);
	json_put(object, "notices", texts_of(history->notices.kept, history->notices.count));
	json_put_count(object, "incidents_left_out", history->nr_left_out);
}

static void put_tenant(struct json_object *object, const struct breakdown_entry *entry)
{
	json_put_text(object, "cgroup", entry->name);
	json_put_count(object, "requests", entry->total.requests);
	json_put_count(object, "errors", entry->total.errors);
	json_put_count(object, "read_bytes", entry->total.read_bytes);
	json_put_count(object, "write_bytes", entry->total.write_bytes);
}

void report_print_json(FILE *out, const struct fleet *fleet)
{
	struct breakdown tenants = report_sum_tenants(fleet, BY_cgroup);
	struct json_object *object = json_new(), *list;

	json_put_time(object, "from", fleet->first_ns);
	json_put_time(object, "to", fleet->last_ns);
	json_put_flag(object, "redacted", true, fleet->is_redacted);
	list = json_put_list(object, "incidents");
	for_each_fleet_incident(incident, fleet)
		json_object_array_add(list, incident_json(incident));
	list = json_put_list(object, "recordings");
	for_each_host(history, fleet)
		put_recording(add_object(list), history);
	list = json_put_list(object, "tenants");
	for_each_entry(entry, &tenants)
		if (json_length(list) < MOST_TENANTS)
			put_tenant(add_object(list), entry);
	json_print(out, object);
	fputc('\n', out);
	breakdown_clear(&tenants);
}
