// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/summary.h"

#include <inttypes.h>

#include "tools/base/memory.h"
#include "tools/model/incidents.h"
#include "tools/model/input/names.h"
#include "tools/views/text/charts.h"
#include "tools/views/text/columns.h"
#include "tools/views/text/notices.h"

static void print_tables(const struct page *page, const struct snapshot *snapshot)
{
	const void **conns = must(calloc(HASH_COUNT(snapshot->conns) + 1, sizeof(*conns)));
	size_t nr_conns = 0;

	for_each_conn(conn, snapshot)
		conns[nr_conns++] = conn;
	page_print(page, STYLE_bold, "\nRequests on each connection\n");
	table_print(page, traffic_columns, conns, nr_conns);
	page_print(page, STYLE_bold, "\nRDMA work behind them\n");
	table_print(page, transport_columns, conns, nr_conns);
	page_print(page, STYLE_dim,
		   "SGERR: DMA mapping failed. MAPERR: memory registration failed.\n"
		   "UNALIGNED: the buffer had to be copied. \"-\": not known.\n");
	free(conns);
}

/* Where a connection holds more than the command's requests, and can tell them apart. */
static bool is_divided(const struct conn *conn)
{
	return conn->source->sees_whole_host && conn_has_caps(conn, CAP(tenants));
}

static void print_own(const struct page *page, const struct snapshot *snapshot)
{
	const void **conns = must(calloc(HASH_COUNT(snapshot->conns) + 1, sizeof(*conns)));
	size_t nr_conns = 0;
	bool any = false;

	for_each_conn(conn, snapshot) {
		any |= is_divided(conn);
		if (conn->followed.requests)
			conns[nr_conns++] = conn;
	}
	if (any)
		page_print(page, STYLE_bold, "\nWhat the command itself did\n");
	if (any && nr_conns)
		table_print(page, followed_columns, conns, nr_conns);
	else if (any)
		page_print(page, STYLE_plain, "  No request of it was seen to end.\n");
	free(conns);
}

static void print_times(const struct page *page, const struct snapshot *snapshot,
			const struct source_status *source, enum rdmascope_role role)
{
	struct counters all = {};

	for_each_conn(conn, snapshot)
		if (conn->source == source && conn->key.role == role)
			counters_add(&all, &conn->totals);
	if (!SUM(all.latency) || !(source->caps[role] & CAP(histogram)))
		return;
	page_print(page, STYLE_bold, "\nHow long the %" PRIu64 " request%s of %s %ss took\n",
		   SUM(all.latency), plural(SUM(all.latency)), source->name, role_names[role]);
	chart_latency(page, &all);
	if (!(source->caps[role] & CAPS_STAGES))
		return;
	page_print(page, STYLE_bold, "\nWhere the average one spent its time\n");
	chart_stages(page, &all, source->caps[role]);
}

static bool has_client(const struct snapshot *snapshot, const struct source_status *source)
{
	for_each_conn(conn, snapshot)
		if (conn->source == source && conn->key.role == RDMASCOPE_CLIENT)
			return true;
	return false;
}

static void print_verdicts(const struct page *page, const struct snapshot *snapshot)
{
	bool any = false;

	page_print(page, STYLE_bold, "\nWhat failed first\n");
	for_each_conn(conn, snapshot) {
		struct text_buf verdict = verdict_of(snapshot, conn);

		if (!*verdict.text)
			continue;
		page_print(page, STYLE_plain, "  %s\n", conn_title(conn).text);
		page_print(page, severity_style(severity_of(conn)), "    %s\n", verdict.text);
		any = true;
	}
	if (!any)
		page_print(page, STYLE_good, "  Nothing was seen to fail.\n");
}

static bool has_conn_of_host(const struct snapshot *snapshot, const struct source_status *source)
{
	for_each_conn(conn, snapshot)
		if (conn->source == source && source->sees_whole_host && !conn->info.is_of_process)
			return true;
	return false;
}

/* Says for how long it counted, and which sources also counted what was not the command's. */
static void print_scope(const struct page *page, const struct snapshot *snapshot)
{
	struct text_buf sources = {}, text = {};

	for_each_source(source, snapshot)
		if (has_conn_of_host(snapshot, source))
			APPEND(sources, "%s%s", *sources.text ? ", " : "", source->name);
	APPEND(text, "Counted for %s, while the command ran.",
	       human_duration((double)(snapshot->time_ns - snapshot->counted_from_ns)).text);
	if (*sources.text)
		APPEND(text,
		       " The rows of %s hold the traffic of every process on this host, not only "
		       "the command's.",
		       sources.text);
	for_each_source(source, snapshot)
		if (source->nr_conns && source->has_older_totals)
			APPEND(text, " The totals of %s go back to when each connection was made.",
			       source->name);
	page_print(page, STYLE_plain, "\n");
	page_wrap(page, STYLE_plain, text.text);
}

/* Healthy connections of the whole host must not pass for a report on the command. */
static void print_if_unseen(const struct page *page, const struct snapshot *snapshot)
{
	for_each_conn(conn, snapshot)
		if (conn->info.is_of_process || conn->followed.requests ||
		    (conn->stalled && conn->stalled->is_followed))
			return;
	page_print(page, STYLE_plain, "\n");
	page_wrap(page, STYLE_warn,
		  "The command used no RDMA that could be seen to be its own. The rows above are "
		  "the host's.");
}

void summary_print(const struct page *page, const struct snapshot *snapshot)
{
	if (snapshot->conns) {
		print_scope(page, snapshot);
		print_own(page, snapshot);
		print_tables(page, snapshot);
		/* A client's latency includes its server's. */
		for_each_source(source, snapshot)
			print_times(page, snapshot, source,
				    has_client(snapshot, source) ? RDMASCOPE_CLIENT
								 : RDMASCOPE_SERVER);
		print_verdicts(page, snapshot);
		print_if_unseen(page, snapshot);
	} else {
		page_print(page, STYLE_plain,
			   "The command used no RDMA that could be seen.\n"
			   "No RDMA connection was seen. For one, try: rdmascope run -- "
			   "rdmascope-load\n");
	}
	notice_sources(page, snapshot);
	notice_losses(page, snapshot);
}

void summary_print_devx(const struct page *page, const struct snapshot *snapshot)
{
	bool uses_storage = false, uses_verbs = false;

	for_each_conn(conn, snapshot) {
		uses_verbs |= conn->info.is_of_process;
		uses_storage |= conn->followed.requests != 0;
	}
	if (uses_verbs || !uses_storage)
		page_wrap(
			page, STYLE_warn,
			"Queue pairs that a program makes through mlx5's DEVX cannot be seen. UCX "
			"makes its data connections that way, so those of an MPI or NIXL job are "
			"missing here.");
}
