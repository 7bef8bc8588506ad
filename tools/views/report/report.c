// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The order of a report, and its tables of tenants, connections and hosts. */
#include "tools/views/report/report.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "tools/base/memory.h"
#include "tools/cli/times.h"
#include "tools/model/incidents.h"
#include "tools/views/report/charts.h"

#define MOST_TENANTS 10
#define MOST_CONNS 50
#define MOST_HOSTS_DESCRIBED 10

static void write_title(struct document *document, const struct fleet *fleet)
{
	size_t counts[NR_SEVERITIES] = {};
	struct text_buf title = {};

	for_each_fleet_incident(incident, fleet)
		counts[incident->severity]++;
	APPEND(title, "%zu incident%s", fleet->nr_incidents, plural(fleet->nr_incidents));
	for (int severity = NR_SEVERITIES; severity--;)
		if (counts[severity])
			APPEND(title, "%s %zu %s", strchr(title.text, ':') ? "," : ":",
			       counts[severity], severity_names[severity]);
	document->format->title(document,
				fleet->incidents ? severity_style(fleet->incidents->severity)
						 : STYLE_plain,
				title.text);
}

void report_write_period(struct document *document, const struct fleet *fleet, const char *label)
{
	time_t seconds = (time_t)(fleet->last_ns / NS_PER_S);
	struct text_buf hosts = {};
	struct tm local = {};
	size_t conns = 0;
	char zone[16];

	localtime_r(&seconds, &local);
	strftime(zone, sizeof(zone), "%z", &local);
	for_each_host(history, fleet)
		conns += HASH_COUNT(history->conns);
	if (fleet->nr_hosts == 1)
		APPEND(hosts, "%s", fleet->hosts[0]->host.name);
	else
		APPEND(hosts, "%zu hosts", fleet->nr_hosts);
	document_say(document, STYLE_plain, "%s%s, %zu connection%s, from %s to %s %s", label,
		     hosts.text, conns, plural(conns), date_text(fleet->first_ns).text,
		     date_text(fleet->last_ns).text, zone);
}

static int compare_tenants(const struct breakdown_entry *a, const struct breakdown_entry *b)
{
	double a_work = sums_work(&a->total), b_work = sums_work(&b->total);

	return COMPARE(b_work, a_work) ?: strcmp(a->name, b->name);
}

struct breakdown report_sum_tenants(const struct fleet *fleet, enum dimension by)
{
	struct breakdown all = {};

	for_each_host(history, fleet)
		for_each_entry(entry, by == BY_cgroup ? &history->cgroups : &history->commands)
			breakdown_add(&all, SIZE_MAX, entry->name, &entry->total, 0);
	HASH_SORT(all.entries, compare_tenants);
	return all;
}

static struct human mean_text(uint64_t ns, uint64_t count)
{
	return human_duration(count ? (double)ns / (double)count : NAN);
}

static void write_tenants(struct document *document, const struct fleet *fleet, enum dimension by)
{
	const struct report_column columns[] = { { by == BY_cgroup ? "Cgroup" : "Command" },
						 { "Requests", true },
						 { "Read", true },
						 { "Written", true },
						 { "Mean", true },
						 { "Failed", true },
						 {} };
	struct report_table table = { "tenants", columns };
	struct breakdown tenants = report_sum_tenants(fleet, by);

	for_each_entry(entry, &tenants) {
		const struct sums *sums = &entry->total;

		if (table.nr_rows < MOST_TENANTS)
			report_table_add(
				&table, STYLE_plain,
				(const char *[]){ entry->name,
						  human_count((double)sums->requests).text,
						  human_bytes((double)sums->read_bytes).text,
						  human_bytes((double)sums->write_bytes).text,
						  mean_text(sums->duration_ns, sums->requests).text,
						  human_count((double)sums->errors).text });
	}
	document_table(document, &table);
	breakdown_clear(&tenants);
}

static void write_top_tenants(struct document *document, const struct fleet *fleet)
{
	bool has_any = false;

	for_each_host(history, fleet)
		has_any |= history->cgroups.entries != NULL;
	if (!has_any)
		return;
	document_open(document, (struct section){ SECTION_chapter, "Top tenants" });
	write_tenants(document, fleet, BY_cgroup);
	write_tenants(document, fleet, BY_process);
	document_close(document, SECTION_chapter);
}

static double if_known(const struct conn_history *conn, uint64_t caps, uint64_t count)
{
	return (conn->caps & caps) == caps || count ? (double)count : NAN;
}

static void add_conn(struct report_table *table, const struct conn_history *conn)
{
	const struct counters *totals = &conn->totals;
	uint64_t timed = SUM(totals->latency);

	report_table_add(
		table, is_trouble(conn->severity) ? severity_style(conn->severity) : STYLE_plain,
		(const char *[]){
			conn->history->host.name, conn->subject,
			human_count((double)conn->nr_incidents).text,
			conn->nr_incidents ? human_duration((double)conn->trouble_ns).text : "",
			human_count(if_known(conn, CAP(errors), conn->errors)).text,
			human_count(if_known(conn, CAP(requests), totals->bare_requests ?: timed))
				.text,
			human_bytes(if_known(conn, CAP(bytes), SUM(totals->bytes))).text,
			mean_text(SUM(totals->duration_ns), conn->caps & CAP(durations) ? timed : 0)
				.text });
}

static void write_conns(struct document *document, const struct conn_set *ranked)
{
	static const struct report_column columns[] = {
		{ "Host" },	    { "Connection" },	{ "Incidents", true },
		{ "Lasted", true }, { "Errors", true }, { "Requests", true },
		{ "Bytes", true },  { "Mean", true },	{}
	};
	struct report_table table = { "connections", columns };

	if (!ranked->count)
		return;
	document_open(document,
		      (struct section){ SECTION_chapter, "Connections, the worst first" });
	for (size_t i = 0; i < MIN(ranked->count, MOST_CONNS); i++)
		add_conn(&table, ranked->all[i]);
	document_table(document, &table);
	if (ranked->count > MOST_CONNS)
		document_say(document, STYLE_dim, "and %zu more", ranked->count - MOST_CONNS);
	document_close(document, SECTION_chapter);
}

static void write_host(struct document *document, const struct host *host)
{
	struct text_buf title = {};

	APPEND(title, "The host %s", host->name);
	document_open(document, (struct section){ SECTION_detail, title.text });
	for (const struct host_fact *fact = host->facts; fact && fact < host->facts + host->count;
	     fact++)
		document_say(document, STYLE_plain, "%s%s%s: %s", fact->subject,
			     *fact->subject ? " " : "", fact->name, fact->value);
	document_close(document, SECTION_detail);
}

static void write_overview(struct document *document, const struct fleet *fleet,
			   const struct conn_set *ranked)
{
	if (!document->format->charts || !ranked->count)
		return;
	document_open(document, (struct section){ SECTION_chapter, "The whole period" });
	document->format->charts(document, charts_of_fleet(fleet, ranked));
	document_close(document, SECTION_chapter);
}

void report_write(struct document *document, const struct fleet *fleet)
{
	struct conn_set ranked = conns_ranked(fleet);

	write_title(document, fleet);
	report_write_period(document, fleet, "");
	report_write_incident_table(document, fleet, true);
	report_write_coverage(document, fleet);
	write_overview(document, fleet, &ranked);
	report_write_incidents(document, fleet);
	write_top_tenants(document, fleet);
	write_conns(document, &ranked);
	for_each_host(history, fleet)
		if (fleet->nr_hosts <= MOST_HOSTS_DESCRIBED)
			write_host(document, &history->host);
	free(ranked.all);
}
