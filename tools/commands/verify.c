// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/verify.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "tools/commands/commands.h"
#include "tools/model/update.h"
#include "tools/sources/host_facts.h"
#include "tools/views/text/notices.h"

/* What a kprobe may miss. */
#define LEAST_SHARE_OF_WORK 0.98

#define REFRESH_NS NS_PER_S

static void add_fact(struct text_buf *text, const char *name, const char *value)
{
	char clean[128];

	text_sanitize(clean, sizeof(clean), value, SIZE_MAX);
	if (*clean)
		text_append(text->text, sizeof(text->text), "%s %s %s", *text->text ? "," : "",
			    name, clean);
}

static void print_adapter(const char *device, void *page)
{
	struct path folder = path_of("%s/class/infiniband/%s", command_scope.sysfs, device);
	char firmware[64] = "", model[64] = "";
	struct text_buf text = {};

	file_read_line(path_of("%s/fw_ver", folder.text).text, firmware, sizeof(firmware));
	file_read_line(path_of("%s/hca_type", folder.text).text, model, sizeof(model));
	add_fact(&text, "driver", sysfs_driver_of(command_scope.sysfs, device).text);
	add_fact(&text, "model", model);
	add_fact(&text, "firmware", firmware);
	page_print(page, STYLE_plain, "  Adapter:%s\n", *text.text ? text.text : " in software");
}

void verify_print_versions(const struct page *page)
{
	struct host host = {};
	struct utsname system;

	uname(&system);
	host_read(&host, &command_scope);
	page_print(page, STYLE_plain, "  rdmascope %s on Linux %s, %s\n", RDMASCOPE_VERSION,
		   system.release, system.machine);
	for (const struct host_fact *it = host.facts; it && it < host.facts + host.count; it++)
		if (!strcmp(it->name, "version"))
			page_print(page, STYLE_plain, "  Module %s has version %s\n", it->subject,
				   it->value);
	sysfs_list_devices(&command_scope, print_adapter, (void *)page);
	host_clear(&host);
}

/* The sources of level `counters`, which read the kernel's own totals, and the ports. */
struct reference {
	struct scope scope;
	struct snapshot snapshot;
	struct monitor monitor;
};

static bool update_reference(const struct input *input, void *snapshot)
{
	snapshot_update(snapshot, input);
	return true;
}

static void reference_open(struct reference *reference)
{
	reference->scope = command_scope;
	reference->scope.devices.count = reference->scope.excluded_devices.count = 0;
	reference->scope.excluded_sources =
		~(1U << SOURCE_INDEX_mountstats | 1U << SOURCE_INDEX_diskstats);
	reference->snapshot.keeps_closed_conns = true;
	reference->monitor.port_needs = PORTS_HEALTH;
	reference->monitor.sampler =
		(struct sampler){ update_reference, &reference->snapshot, true };
	monitor_open(&reference->monitor, &reference->scope);
}

/*
 * Traffic goes on between one reading and the next. So the reference is read before and after each
 * of ours, and our gain must lie between what it gained in the inner and in the outer period.
 */
struct reading {
	struct snapshot before, ours, after;
};

static void take_reading(struct reading *reading, struct live *live, struct reference *reference)
{
	monitor_refresh(&reference->monitor);
	snapshot_copy(&reading->before, &reference->snapshot);
	monitor_refresh_conns(&live->monitor);
	snapshot_copy(&reading->ours, &live->snapshot);
	monitor_refresh(&reference->monitor);
	snapshot_copy(&reading->after, &reference->snapshot);
}

static void reading_clear(struct reading *reading)
{
	snapshot_clear(&reading->before);
	snapshot_clear(&reading->ours);
	snapshot_clear(&reading->after);
}

struct comparison {
	const struct page *page;
	struct reading start, end;
	bool has_compared, has_differed;
};

/* A disk's counters leave out the commands that move no data. */
static uint64_t requests_of(const struct conn *conn)
{
	const struct counters *totals = &conn->totals;

	if (conn->key.source == SOURCE_INDEX_xprtrdma ||
	    conn->key.source == SOURCE_INDEX_mountstats)
		return conn_requests(conn);
	return SUM(totals->latency[RDMASCOPE_OP_read]) + SUM(totals->latency[RDMASCOPE_OP_write]);
}

static uint64_t bytes_of(const struct conn *conn)
{
	return SUM(conn->totals.bytes);
}

static uint64_t posts_of(const struct conn *conn)
{
	return SUM(conn->totals.posts);
}

static uint64_t receives_of(const struct conn *conn)
{
	return conn->totals.completed[RDMASCOPE_OPCODE_recv];
}

/* Each request has a Send and a reply, and so does a keep-alive, which the kernel does not count.
 */
static const struct figure {
	const char *name;
	uint64_t (*ours)(const struct conn *conn), (*reference)(const struct conn *conn);
} figures[] = {
	{ "requests", requests_of, requests_of },
	{ "bytes", bytes_of, bytes_of },
	{ "posts", posts_of, requests_of },
	{ "Receive completions", receives_of, requests_of },
};

/* sysfs lacks the address in the name of an SRP connection by IP, so its disks have to tell. */
static bool is_same_block_conn(const struct conn *reference, const struct conn *ours)
{
	return !strcmp(reference->key.name, ours->key.name) ||
	       (ours->key.source == SOURCE_INDEX_srp && !*reference->info.peer &&
		!strcmp(reference->target, ours->target));
}

static bool is_of_source(const struct comparison *comparison, const struct conn *conn,
			 size_t source)
{
	if (conn->key.source == SOURCE_INDEX_mountstats)
		return source == SOURCE_INDEX_xprtrdma;
	if (conn->key.source != SOURCE_INDEX_diskstats)
		return conn->key.source == source;
	for_each_conn(ours, &comparison->end.ours)
		if (ours->key.source == source && is_same_block_conn(conn, ours))
			return true;
	return false;
}

static uint64_t gain_of(const struct comparison *comparison, const struct snapshot *from,
			const struct snapshot *to, size_t source,
			uint64_t (*value)(const struct conn *conn))
{
	uint64_t gain = 0;

	for_each_conn(conn, to) {
		const struct conn *earlier = snapshot_find_conn(from, &conn->key);

		if (is_of_source(comparison, conn, source))
			gain += value(conn) - (earlier ? value(earlier) : 0);
	}
	return gain;
}

static void print_outcome(struct comparison *comparison, bool agrees, const char *name,
			  const char *text)
{
	notice_outcome(comparison->page, agrees ? OUTCOME_ok : OUTCOME_failed, name, text, "");
	comparison->has_compared = true;
	comparison->has_differed |= !agrees;
}

static void compare_figure(struct comparison *comparison, size_t source,
			   const struct figure *figure)
{
	const struct reading *start = &comparison->start, *end = &comparison->end;
	uint64_t ours = gain_of(comparison, &start->ours, &end->ours, source, figure->ours);
	uint64_t least =
		gain_of(comparison, &start->after, &end->before, source, figure->reference);
	uint64_t most = gain_of(comparison, &start->before, &end->after, source, figure->reference);
	bool is_exact = figure->ours == figure->reference;
	char text[160];

	if (!most && (!ours || !is_exact))
		return;
	text_format(text, sizeof(text), "%" PRIu64 " %s, and the kernel counted %" PRIu64, ours,
		    figure->name, least);
	if (most > least)
		text_append(text, sizeof(text), " to %" PRIu64, most);
	if (!is_exact)
		text_append(text, sizeof(text), " requests");
	print_outcome(comparison,
		      is_exact ? ours >= least && ours <= most
			       : (double)ours >= LEAST_SHARE_OF_WORK * (double)least,
		      source_types[source]->name, text);
}

static uint64_t bytes_of_port(const struct snapshot *snapshot, const struct port *wanted)
{
	const struct port *port = ports_find(&snapshot->ports, wanted->device, wanted->number);

	return port ? port_data(port, COUNTER_TRANSMIT).bytes +
			       port_data(port, COUNTER_RECEIVE).bytes
		    : 0;
}

/* Such traffic need not pass the port's counters. Either address may have a port behind it. */
static bool stays_in_host(const struct conn *conn)
{
	const char *local = conn->info.local, *peer = conn->info.peer;
	bool is_server = conn->key.role == RDMASCOPE_SERVER;
	const char *bare = is_server ? peer : local, *with_port = is_server ? local : peer;
	const char *found = *bare ? strstr(with_port, bare) : NULL;

	return found && strchr(":]", found[strlen(bare)]);
}

static uint64_t payload_through(const struct snapshot *snapshot, const struct port *port)
{
	uint64_t bytes = 0;

	for_each_conn(conn, snapshot)
		if (!strcmp(conn->info.device, port->device) && conn->info.port == port->number &&
		    !stays_in_host(conn))
			bytes += bytes_of(conn) + conn->totals.sent_bytes +
				 conn->totals.received_bytes;
	return bytes;
}

/* A port also counts headers, and programs that we do not trace, so it can only have more. */
static void compare_port(struct comparison *comparison, const struct port *port, size_t index)
{
	const struct reading *start = &comparison->start, *end = &comparison->end;
	uint64_t ours = payload_through(&end->ours, port) - payload_through(&start->ours, port);
	uint64_t own = bytes_of_port(&end->after, port) - bytes_of_port(&start->before, port);
	struct port_data sent = port_data(port, COUNTER_TRANSMIT),
			 received = port_data(port, COUNTER_RECEIVE);
	char name[16], text[160];

	if (!ours)
		return;
	text_format(name, sizeof(name), "port %zu", index + 1);
	text_format(text, sizeof(text), "%" PRIu64 " bytes of payload, and ", ours);
	if (!sent.known || !received.known || sent.saturated || received.saturated) {
		text_append(text, sizeof(text), "the adapter does not count its bytes");
		notice_outcome(comparison->page, OUTCOME_unknown, name, text, "");
		return;
	}
	text_append(text, sizeof(text), "the adapter counted %" PRIu64 " in all", own);
	print_outcome(comparison, ours <= own, name, text);
}

static void compare_all(struct comparison *comparison)
{
	const struct snapshot *ours = &comparison->end.ours;
	const struct ports *ports = &comparison->end.after.ports;

	for (size_t i = 0; i < NR_SOURCES; i++) {
		if (ours->sources[i].state != SOURCE_UP ||
		    (i != SOURCE_INDEX_xprtrdma && !source_types[i]->stack))
			continue;
		for (size_t figure = 0; figure < ARRAY_SIZE(figures); figure++)
			compare_figure(comparison, i, &figures[figure]);
	}
	for (size_t i = 0; i < ports->count; i++)
		compare_port(comparison, &ports->all[i], i);
	if (!comparison->has_compared)
		notice_outcome(comparison->page, OUTCOME_unknown, "nothing",
			       "no traced connection had traffic that could be compared",
			       "run it as root, while the storage is in use");
}

static void watch(struct live *live, struct reference *reference, uint64_t until_ns)
{
	while (now_ns() < until_ns) {
		uint64_t next_ns = now_ns() + REFRESH_NS;

		monitor_wait(&live->monitor, next_ns < until_ns ? next_ns : until_ns, NULL, 0);
		monitor_refresh_conns(&live->monitor);
		monitor_refresh_conns(&reference->monitor);
	}
}

bool verify_totals(const struct page *page, struct live *live, uint64_t duration_ns)
{
	static struct comparison comparison;
	static struct reference reference;

	comparison.page = page;
	reference_open(&reference);
	take_reading(&comparison.start, live, &reference);
	watch(live, &reference, now_ns() + duration_ns);
	take_reading(&comparison.end, live, &reference);
	compare_all(&comparison);
	reading_clear(&comparison.start);
	reading_clear(&comparison.end);
	monitor_close(&reference.monitor);
	snapshot_clear(&reference.snapshot);
	return !comparison.has_differed;
}
