// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/health.h"

#include "tools/base/memory.h"
#include "tools/model/incidents.h"

const char *const health_names[] = { "ok", "warning", "critical", "unknown" };

static const enum health_code codes[] = { [SEVERITY_ok] = HEALTH_ok,
					  [SEVERITY_warning] = HEALTH_warning,
					  [SEVERITY_critical] = HEALTH_critical };

static struct problem *add_problem(struct health_check *health, enum health_code code,
				   const char *subject, const char *text)
{
	struct problem *problem = array_append(health->problems, health->nr_problems);

	*problem = (struct problem){ .code = code };
	text_sanitize(problem->subject.text, sizeof(problem->subject.text), subject, SIZE_MAX);
	APPEND(problem->text, "%s", text);
	return problem;
}

/* Any user can make their own connections fail, and must not drain the host that way. */
static bool counts(const struct conn *conn)
{
	return !conn->key.uid && (!conn->closed_ns || is_trouble(severity_of(conn)));
}

/* A queue pair that is merely listed is no storage, so nothing is missed there. */
static void judge_conn(struct health_check *health, const struct snapshot *snapshot,
		       const struct conn *conn, const char *subject)
{
	struct problem *problem = NULL;

	health->nr_conns++;
	if (is_trouble(severity_of(conn)))
		problem = add_problem(health, codes[severity_of(conn)], subject,
				      incident_text(snapshot, conn, &conn->incident->verdict).text);
	else if (!severity_is_known(conn) && conn->paths.count)
		problem = add_problem(health, HEALTH_unknown, subject,
				      "without BPF, its errors and stalls cannot all be seen");
	if (!problem)
		return;
	problem->conn = conn;
	problem->incident = is_trouble(severity_of(conn)) ? conn->incident : NULL;
}

static void judge_ports(struct health_check *health, const struct snapshot *snapshot)
{
	for_each_item(incident, snapshot->incidents) {
		struct text_buf subject = {};

		if (incident->key.source != SOURCE_OF_PORTS || !is_trouble(incident->severity))
			continue;
		APPEND(subject, "port [%s:%u]", incident->key.name, incident->key.role);
		add_problem(health, codes[incident->severity], subject.text,
			    incident_text(snapshot, NULL, &incident->verdict).text)
			->incident = incident;
	}
}

static void judge_sources(struct health_check *health, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot) {
		struct text_buf subject = {};

		APPEND(subject, "source %s", source->name);
		if (source->state == SOURCE_FAILED)
			add_problem(health, HEALTH_unknown, subject.text, source->reason);
	}
}

static struct text_buf subject_for(const struct conn *conn)
{
	struct text_buf subject = conn_leading_mount(conn);

	if (!*subject.text)
		APPEND(subject, "%s", *conn->place ? conn->place : conn->key.name);
	return subject;
}

static void judge_host(struct health_check *health, const struct snapshot *snapshot)
{
	for_each_conn(conn, snapshot)
		if (counts(conn))
			judge_conn(health, snapshot, conn, subject_for(conn).text);
	judge_ports(health, snapshot);
	judge_sources(health, snapshot);
}

static bool is_among(const struct paths *paths, const char *target)
{
	for_each_path(path, paths)
		if (!path->is_foreign && !strcmp(path->target, target))
			return true;
	return false;
}

/* Only the service still knows where a disk that has gone is mounted. */
static bool leads_to(const struct conn *conn, const struct subject *subject)
{
	for_each_path(wanted, &subject->targets)
		if (is_among(&conn->paths, wanted->target) ||
		    (conn->lacks_path && is_among(&conn->mounts, wanted->target)))
			return true;
	return false;
}

static bool has_failed_source(const struct snapshot *snapshot)
{
	for_each_source(source, snapshot)
		if (source->state == SOURCE_FAILED)
			return true;
	return false;
}

static void explain_absence(struct health_check *health, const struct snapshot *snapshot,
			    const struct subject *subject)
{
	if (subject->place == LIES_ON_OTHER_NFS)
		add_problem(health, HEALTH_warning, subject->name, "it is NFS, but not over RDMA");
	else if (subject->place == AWAITS_AUTOMOUNT)
		add_problem(health, HEALTH_unknown, subject->name,
			    "the automounter has not mounted it");
	else if (subject->place == LIES_ON_NFS_RDMA || has_failed_source(snapshot))
		add_problem(health, HEALTH_unknown, subject->name,
			    "no source sees a connection for it; see `rdmascope check`");
	else
		add_problem(health, HEALTH_critical, subject->name,
			    "it is not on RDMA storage, or is not mounted");
}

static void judge_subject(struct health_check *health, const struct snapshot *snapshot,
			  const struct subject *subject)
{
	bool is_open = false;

	for_each_conn(conn, snapshot) {
		if (!counts(conn) || !leads_to(conn, subject))
			continue;
		judge_conn(health, snapshot, conn, subject->name);
		is_open |= !conn->closed_ns;
	}
	if (!is_open)
		explain_absence(health, snapshot, subject);
}

/* Trouble that is known matters more than what is not known, as in the Monitoring Plugins. */
static int compare_problems(const void *item_a, const void *item_b)
{
	static const int ranks[] = {
		[HEALTH_critical] = 0, [HEALTH_warning] = 1, [HEALTH_unknown] = 2
	};
	const struct problem *a = item_a, *b = item_b;

	return a->code != b->code ? ranks[a->code] - ranks[b->code]
				  : strverscmp(a->subject.text, b->subject.text);
}

struct health_check health_check(const struct snapshot *snapshot, const struct subject *subjects,
				 size_t nr_subjects)
{
	struct health_check health = {};

	if (!nr_subjects)
		judge_host(&health, snapshot);
	for (size_t i = 0; i < nr_subjects; i++)
		judge_subject(&health, snapshot, &subjects[i]);
	if (!health.problems)
		return health;
	qsort(health.problems, health.nr_problems, sizeof(*health.problems), compare_problems);
	health.code = health.problems->code;
	return health;
}
