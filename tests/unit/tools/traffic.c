// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "traffic.h"

#include <errno.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/model/input/port_symptoms.h"
#include "tools/recording/recorder.h"
#include "tools/recording/resume.h"
#include "tools/service/server.h"

static double around(double mean)
{
	return mean * (0.7 + 0.6 * drand48());
}

/* Over seven buckets, as a real spread of latencies is. Returns how many it has added. */
static uint64_t spread(__u64 *buckets, double count, double mean_ns)
{
	static const double parts[] = { 0.1, 0.45, 0.3, 0.1, 0.04, 0.008, 0.002 };
	uint64_t first = latency_bucket((uint64_t)(mean_ns / 4)), added = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts) && first + i < NR_BUCKETS; i++) {
		uint64_t part = (uint64_t)around(count * parts[i]);

		buckets[first + i] += part;
		added += part;
	}
	return added;
}

static struct labels tenant_of(int index, enum rdmascope_op op)
{
	return (struct labels){ .kind = TENANT_process,
				.pid = 100 + index,
				.texts = { [LABEL_comm] = "payroll",
					   [LABEL_cgroup] = "/system.slice/payroll.service",
					   [LABEL_procedure] =
						   op == RDMASCOPE_OP_read ? "READ" : "WRITE",
					   [LABEL_target] = "/srv/secret" } };
}

static struct usage count_requests(struct traffic *traffic, struct sampled_conn *conn, int index,
				   enum rdmascope_op op, double count)
{
	double mean_ns = traffic->conns[index].fault == SLOW ? 9e6 : 3e5;
	struct counters *totals = &conn->sample.gains;
	struct usage usage = { .requests = spread(totals->latency[op], count, mean_ns) };
	uint64_t queue_ns, finish_ns, trips = spread(totals->round_trips, count / 8, 2e4);

	usage.duration_ns = (uint64_t)around((double)usage.requests * mean_ns);
	usage.bytes = usage.requests * 65536;
	queue_ns = (uint64_t)around((double)usage.requests * 1e4);
	finish_ns = (uint64_t)around((double)usage.requests * 1e4);
	totals->duration_ns[op] += usage.duration_ns;
	totals->bytes[op] += usage.bytes;
	totals->stage_ns[RDMASCOPE_STAGE_queue] += queue_ns;
	totals->stage_ns[RDMASCOPE_STAGE_finish] += finish_ns;
	totals->stage_ns[RDMASCOPE_STAGE_remote] += usage.duration_ns - queue_ns - finish_ns;
	totals->busy_ns += (uint64_t)around((double)usage.duration_ns / 4);
	totals->round_trip_ns += (uint64_t)around((double)trips * 2e4);
	totals->posts[true] += trips;
	totals->posts[false] += usage.requests - (trips < usage.requests ? trips : usage.requests);
	totals->completed[RDMASCOPE_OPCODE_send] += trips;
	totals->completed[RDMASCOPE_OPCODE_recv] += usage.requests;
	return usage;
}

static void add_to_breakdowns(struct traffic *traffic, struct sampled_conn *conn, int index,
			      const struct usage *usages)
{
	for (int op = 0; op < RDMASCOPE_NR_OPS; op++) {
		struct labels tenant = tenant_of(index, op);

		if (usages[op].requests)
			sampler_send_for(&traffic->sampler, conn,
					 (struct input){ INPUT_usage, .labels = &tenant, .op = op,
							 .usage = usages[op] });
	}
}

static void fail_with(struct traffic *traffic, struct sampled_conn *conn, int index,
		      struct cause cause)
{
	struct labels tenant = tenant_of(index, RDMASCOPE_OP_write);

	tenant.texts[LABEL_file] = "/srv/secret/salaries";
	conn->sample.gains.reported[cause.kind]++;
	conn->sample.gains.suppressed[cause.kind] += lrand48() % 2;
	error_list_add(&conn->sample.errors,
		       ERROR_COUNT_KEY(cause.kind, 0, cause.err + cause.status), 1);
	sampler_send_for(
		&traffic->sampler, conn,
		(struct input){ INPUT_event, .labels = &tenant,
				.event = &(struct raw_event){ .time_ns = traffic->sampler.time_ns +
									 lrand48() % 1000,
							      .cause = cause } });
}

static void plant_fault(struct traffic *traffic, struct sampled_conn *conn, int index)
{
	struct traffic_conn *simulated = &traffic->conns[index];
	uint64_t now = traffic->sampler.time_ns;

	simulated->fault = 1 + (int)(lrand48() % (NR_FAULTS - 1));
	simulated->refreshes_left = 1 + (int)(lrand48() % (simulated->fault == CLOSED ? 400 : 30));
	if (simulated->fault == STALLED)
		simulated->gauges.oldest_start_ns = simulated->gauges.acked_ns = now;
	else if (simulated->fault == DOWN)
		fail_with(traffic, conn, index,
			  (struct cause){ .kind = EVENT_wc_error,
					  .breaks = true,
					  .status = RDMASCOPE_WC_RETRY_EXC_ERR });
	else if (simulated->fault == BRIEFLY_STALLED)
		sampler_send_for(&traffic->sampler, conn,
				 (struct input){ INPUT_trouble, .trouble = TROUBLE_stall,
						 .stall = { now, 3 * NS_PER_S } });
}

static struct sampled_conn *conn_of(struct traffic *traffic, int index)
{
	struct description description = {
		.local = "192.0.2.200", .target = "/srv/secret", .device = "hca0", .port = 1
	};

	text_format(description.peer, sizeof(description.peer), "192.0.2.%d:20049", index + 1);
	text_format(description.name, sizeof(description.name), "192.0.2.%d/v4#0", index + 1);
	return sampler_conn(&traffic->sampler, traffic->sampler.sources, &description);
}

static void refresh_conn(struct traffic *traffic, int index, double seconds)
{
	struct traffic_conn *simulated = &traffic->conns[index];
	struct labels tenant = tenant_of(index, RDMASCOPE_OP_write);
	struct usage usages[RDMASCOPE_NR_OPS] = {};
	struct sampled_conn *conn;

	if (simulated->refreshes_left && !--simulated->refreshes_left)
		*simulated = (struct traffic_conn){};
	if (simulated->fault == CLOSED)
		return;
	conn = conn_of(traffic, index);
	if (!simulated->fault && drand48() < traffic->fault_odds)
		plant_fault(traffic, conn, index);
	for (int op = RDMASCOPE_OP_read;
	     op <= RDMASCOPE_OP_write && simulated->fault != DOWN && simulated->fault != STALLED;
	     op++)
		usages[op] = count_requests(traffic, conn, index, op, traffic->rate * seconds / 2);
	if (simulated->fault == FAILING)
		fail_with(traffic, conn, index,
			  (struct cause){ .kind = EVENT_request_error,
					  .err = EIO,
					  .has_xid = true,
					  .xid = lrand48() });
	simulated->gauges.state = simulated->fault == DOWN ? CONN_down : CONN_up;
	simulated->gauges.in_flight = traffic->rate ? 1 + lrand48() % 8 : 0;
	simulated->gauges.credits = 128;
	simulated->gauges.read_ns = traffic->sampler.time_ns;
	if (traffic->rate && simulated->fault != STALLED)
		simulated->gauges.oldest_start_ns =
			simulated->gauges.read_ns - (uint64_t)around(4e5);
	if (sampled_add_gauges(conn, &simulated->gauges, traffic->sampler.time_ns))
		sampled_name_stall(conn, &tenant);
	add_to_breakdowns(traffic, conn, index, usages);
}

static void read_port(struct traffic *traffic, uint64_t now)
{
	const struct counter_type types[] = {
		{ .name = "port_xmit_data", .kind = COUNTER_TRANSMIT, .scale = 4 },
		{ .name = "packet_seq_err",
		  .kind = COUNTER_ERROR,
		  .symptom = counter_symptom_of("packet_seq_err") },
	};
	const uint64_t gains[] = { (uint64_t)around(traffic->rate * 1e4),
				   drand48() < traffic->fault_odds ? 500 : 0 };
	struct port *port = traffic->ports.all;
	enum port_state before = port->state;

	port->read_ns = now;
	port->state = drand48() < traffic->fault_odds ? PORT_DOWN : PORT_ACTIVE;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		struct port_counter *counter = port_counter(port, &types[i], 0);

		port_update(port, counter, counter->count + gains[i], 0);
	}
	port_set_state(port, before, now);
}

void traffic_refresh(struct traffic *traffic, uint64_t interval_ns)
{
	uint64_t now = traffic->sampler.time_ns + interval_ns + lrand48() % NS_PER_MS;

	read_port(traffic, now);
	sampler_begin(&traffic->sampler, now, traffic->wall_offset_ns);
	sampler_send(&traffic->sampler, (struct input){ INPUT_ports, .ports = &traffic->ports });
	for (int i = 0; i < traffic->nr_conns; i++)
		refresh_conn(traffic, i, (double)interval_ns / NS_PER_S);
	sampler_end(&traffic->sampler);
}

bool traffic_sink(const struct input *input, void *arg)
{
	struct traffic *traffic = arg;

	snapshot_diagnose(&traffic->snapshot, input);
	if (traffic->previous_run)
		resume_with_input(traffic->previous_run, &traffic->snapshot, input);
	if (traffic->server)
		server_add(traffic->server, input);
	return !traffic->recorder || recorder_add(traffic->recorder, input);
}

void traffic_start(struct traffic *traffic)
{
	traffic->snapshot.error_interval_ns = 5 * NS_PER_S;
	traffic->sampler = (struct sampler){ traffic_sink, traffic, .time_ns = 100 * NS_PER_S,
					     .nr_sources = 1 };
	traffic->sampler.sources[0] =
		(struct source_status){ .name = "xprtrdma",
					.subject = "a stand-in",
					.state = SOURCE_UP,
					.caps = { CAPS_BASICS | CAPS_STAGES | CAP(round_trip) |
						  CAP(tenants) | CAP(credits) } };
	ports_add(&traffic->ports, "hca0", 1);
}

void traffic_await_recorder(const struct traffic *traffic)
{
	while (!recorder_is_idle(traffic->recorder))
		usleep(1000);
}

void traffic_clear(struct traffic *traffic)
{
	ports_clear(&traffic->ports);
	sampler_clear(&traffic->sampler);
	snapshot_clear(&traffic->snapshot);
}

void traffic_read_host(struct host *host)
{
	text_copy(host->name, sizeof(host->name), "vault.test");
	text_copy(host->boot_id, sizeof(host->boot_id), TRAFFIC_BOOT_ID);
	host_add(host, "/srv/secret", "export", "vault.test:/secret");
	host_add(host, "/srv/secret", "options", "rw,vers=4.2,proto=rdma,addr=192.0.2.1");
}

static int remove_file(const char *path, const struct stat *about, int type, struct FTW *walk)
{
	return remove(path);
}

int remove_tree(const char *folder)
{
	return nftw(folder, remove_file, 4, FTW_DEPTH | FTW_PHYS);
}
