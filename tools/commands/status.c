// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <ctype.h>
#include <unistd.h>

#include "tools/base/json.h"
#include "tools/commands/feeds/feed.h"
#include "tools/commands/subjects.h"
#include "tools/model/incidents.h"
#include "tools/service/client.h"
#include "tools/views/text/notices.h"

/* Enough to see requests fail. A stall that began earlier shows at once. */
#define OWN_LOOK_NS (2 * NS_PER_S)

static const struct feed_options options = { .pace = { OWN_LOOK_NS, .count = 1 },
					     .port_needs = PORTS_HEALTH };
static bool json;

static const struct arg flags[] = {
	{ .name = "json", .value = &json, .help = "print one JSON object" },
	{},
};

static _Noreturn void give_up(const char *why);

static const struct command_line command_line = {
	.name = "rdmascope status",
	.operands = "[PATH...]",
	.summary = "Checks the health of the host's RDMA storage, or of the mount points and disks "
		   "given.",
	.epilogue = "It exits with 0 for OK, 1 for a warning, 2 for critical and 3 for unknown.\n"
		    "It asks the service. As root with no service, it looks by itself for 2 s.",
	.tables = { flags, service_flags, limit_flags, place_flags },
	.refuse = give_up,
};

/* To Nagios, what follows a bar is performance data. */
static void print_line(const char *code, const struct text_buf *text)
{
	struct page page = page_on(stdout);
	struct text_buf line = *text;

	for (char *bar = line.text; (bar = strchr(bar, '|'));)
		*bar = '!';
	page_print(&page, STYLE_plain, "%s: %s\n", code, line.text);
}

static void print_summary(enum health_code code, const struct text_buf *summary)
{
	struct text_buf word = {};

	for (const char *letter = health_names[code]; *letter; letter++)
		APPEND(word, "%c", toupper(*letter));
	print_line(word.text, summary);
}

static struct json_object *json_of_summary(enum health_code code, const struct text_buf *summary)
{
	struct json_object *object = json_new();

	json_put_text(object, "status", health_names[code]);
	json_put_count(object, "code", code);
	json_put_text(object, "summary", summary->text);
	return object;
}

static void print_json(struct json_object *object, struct json_object *problems)
{
	json_put(object, "problems", problems);
	json_print(stdout, object);
	putchar('\n');
}

static void give_up(const char *why)
{
	struct text_buf summary;

	text_sanitize(summary.text, sizeof(summary.text), why, SIZE_MAX);
	if (json)
		print_json(json_of_summary(HEALTH_unknown, &summary), json_object_new_array());
	else
		print_summary(HEALTH_unknown, &summary);
	exit(HEALTH_unknown);
}

/* What people know comes first, since some tools keep only 80 characters. */
static struct text_buf summary_of(const struct health_check *health)
{
	struct text_buf summary = {};

	if (health->nr_problems > 1)
		APPEND(summary, "%zu problems; ", health->nr_problems);
	if (health->nr_problems)
		APPEND(summary, "%s: %s", health->problems->subject.text,
		       health->problems->text.text);
	else if (health->nr_conns)
		APPEND(summary, "%zu RDMA connection%s, none in trouble", health->nr_conns,
		       plural(health->nr_conns));
	else
		APPEND(summary, "this host has no RDMA connection");
	return summary;
}

static void print_problem(const struct problem *problem)
{
	const struct conn *conn = problem->conn;
	struct text_buf line = problem->subject;

	if (conn && strcmp(conn->key.name, line.text) != 0)
		APPEND(line, " (%s)", conn->key.name);
	APPEND(line, ": %s", problem->text.text);
	print_line(health_names[problem->code], &line);
	if (problem->incident && *problem->incident->advice.text)
		print_line("  advice", &problem->incident->advice);
}

static void print_text(const struct health_check *health, const struct snapshot *snapshot)
{
	struct text_buf summary = summary_of(health);
	struct page page = page_on(stdout);

	print_summary(health->code, &summary);
	for (size_t i = 0; i < health->nr_problems; i++)
		print_problem(&health->problems[i]);
	notice_losses(&page, snapshot);
}

static struct json_object *json_of_problem(const struct snapshot *snapshot,
					   const struct problem *problem)
{
	const struct incident none = {}, *incident = problem->incident ? problem->incident : &none;
	struct text_buf cause = incident_text(snapshot, problem->conn, &incident->first_cause);
	struct json_object *object = json_new();

	json_put_text(object, "status", health_names[problem->code]);
	json_put_text(object, "subject", problem->subject.text);
	json_put_text(object, "conn", problem->conn ? problem->conn->key.name : NULL);
	json_put_text(object, "verdict", problem->text.text);
	json_put_text(object, "first_cause", *cause.text ? cause.text : NULL);
	json_put_text(object, "blame", blame_names[incident->blame]);
	json_put_text(object, "advice", *incident->advice.text ? incident->advice.text : NULL);
	json_put_time(object, "since",
		      incident->start_ns ? snapshot_wall_ns(snapshot, incident->start_ns) : 0);
	return object;
}

static void print_health_as_json(const struct health_check *health, const struct feed *feed)
{
	const struct snapshot *snapshot = feed->snapshot;
	struct text_buf summary = summary_of(health);
	struct json_object *object = json_of_summary(health->code, &summary);
	struct json_object *problems = json_object_new_array();

	json_put_time(object, "time", snapshot_wall_ns(snapshot, snapshot->time_ns));
	json_put_text(object, "feed", feed_kind_name(feed->type->kind));
	json_put_count(object, "connections", health->nr_conns);
	json_put_count(object, "lost_events", snapshot_lost(snapshot));
	for (size_t i = 0; i < health->nr_problems; i++)
		json_object_array_add(problems, json_of_problem(snapshot, &health->problems[i]));
	print_json(object, problems);
}

/* The tenants name the process that waits. */
static struct feed *look_by_itself(void)
{
	struct feed *feed;

	command_scope.settings.tracks_tenants = command_scope.settings.limits_user_events = true;
	feed = live_feed_open(&options);
	feed_start(feed, false);
	if (feed_next(feed, NULL) != FEED_refreshed)
		give_up("it was interrupted");
	return feed;
}

static struct feed *open_feed(void)
{
	const char *path = service_socket(&options);
	struct text_buf why, text = {};
	int err = 0;
	struct feed *feed = path ? service_feed_open(&options, path, &err, &why) : NULL;

	if (feed)
		return feed;
	if (!path || (service_is_absent(err) && !service_socket_is_named() && !geteuid()))
		return look_by_itself();
	APPEND(text, "cannot ask the service at %s: %s", path, why.text);
	give_up(text.text);
}

int status_command(int argc, char **argv)
{
	size_t count = args_parse_operands(&command_line, argc, argv);
	char *const *typed = argv + 1;
	struct subject *subjects;
	struct health_check health;
	struct feed *feed;

	for (size_t i = 0; i < count; i++)
		if (!*typed[i])
			usage_error("a path is empty; give a mount point or a disk");
	subjects = subjects_find(typed, count, &command_scope);
	feed = open_feed();
	health = health_check(feed->snapshot, subjects, count);
	if (json)
		print_health_as_json(&health, feed);
	else
		print_text(&health, feed->snapshot);
	fflush(stdout);
	free(health.problems);
	subjects_free(subjects, count);
	feed_close(feed);
	return stdout_is_whole() || health.code ? (int)health.code : HEALTH_unknown;
}
