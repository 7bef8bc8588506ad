// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "host.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "tools/diagnosis/diagnosis.h"
#include "tools/model/input/port_symptoms.h"
#include "tools/recording/recorder.h"

#define RETRY_SECONDS 7
#define REQUEST_BYTES 65536
#define TRIP_NS 2e4

/* One connection in one refresh. */
struct turn {
	struct simulated_host *host;
	const struct mount *mount;
	struct sampled_conn *conn;
	struct condition condition;
	double from, to;
};

static uint64_t ns_at(double time)
{
	return WORLD_START_NS + (uint64_t)(time * NS_PER_S);
}

static uint64_t some(double mean)
{
	return (uint64_t)(mean * between(0.7, 1.3) + drand48());
}

static struct text_buf mount_point(const struct world *world, int server, int export)
{
	struct text_buf path = {};

	APPEND(path, "/mnt/%s/export%d", world->servers[server].name, export);
	return path;
}

static void add_paths(const struct turn *turn)
{
	for (int i = 0; !turn->host->machine->is_server && i < MAX_EXPORTS; i++)
		if (turn->mount->exports >> i & 1)
			paths_add(
				&turn->conn->paths,
				(struct path_to){
					mount_point(turn->host->world, turn->mount->server, i).text,
					.is_mount = true });
}

static struct sampled_conn *conn_of(struct simulated_host *host, const struct mount *mount)
{
	const char *client = host->world->clients[mount->client].address;
	const char *server = host->world->servers[mount->server].address;
	bool is_server = host->machine->is_server;
	struct description description = { .device = "mlx5_0", .port = 1, .role = is_server };

	text_format(is_server ? description.local : description.peer, sizeof(description.peer),
		    "%s:20049", server);
	text_copy(is_server ? description.peer : description.local, sizeof(description.peer),
		  client);
	if (is_server)
		text_format(description.name, sizeof(description.name), "%s:20049<-%s", server,
			    client);
	else
		text_format(description.name, sizeof(description.name), "%s/v4#0", server);
	return sampler_conn(&host->sampler, host->sampler.sources, &description);
}

/* Over five buckets, as a real spread of latencies is. */
static void spread(__u64 *buckets, uint64_t count, double mean_ns)
{
	static const double parts[] = { 0.1, 0.3, 0.08, 0.02 };
	uint64_t first = latency_bucket((uint64_t)(mean_ns / 2)), left = count;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t part = (uint64_t)((double)count * parts[i] * between(0.7, 1.3));

		buckets[first + i + (i > 0)] += part;
		left -= part;
	}
	buckets[first + 1] += left;
}

static void add_requests(const struct turn *turn, int export, double rate, const char *cgroup)
{
	const struct condition *condition = &turn->condition;
	bool is_server = turn->host->machine->is_server;
	double wire_ns = is_server ? 0 : condition->wire_ns;
	double mean_ns = (turn->mount->latency_ns + condition->delay_ns[export] + wire_ns) *
			 between(0.8, 1.25);
	uint64_t count = some(rate * (turn->to - turn->from)), trips = (count + 7) / 8;
	struct usage usage = { count, .duration_ns = (uint64_t)((double)count * mean_ns),
			       .bytes = count * REQUEST_BYTES };
	struct text_buf target = mount_point(turn->host->world, turn->mount->server, export);
	struct labels labels = { .kind = TENANT_process,
				 .pid = 100 + export,
				 .texts = { [LABEL_comm] = is_server ? NULL : "worker",
					    [LABEL_cgroup] = is_server ? NULL : cgroup,
					    [LABEL_procedure] = "READ",
					    [LABEL_target] = is_server ? NULL : target.text } };
	struct counters *gains = &turn->conn->sample.gains;

	if (!count)
		return;
	spread(gains->latency[RDMASCOPE_OP_read], count, mean_ns);
	spread(gains->round_trips, trips, TRIP_NS + wire_ns);
	gains->duration_ns[RDMASCOPE_OP_read] += usage.duration_ns;
	gains->bytes[RDMASCOPE_OP_read] += usage.bytes;
	gains->stage_ns[RDMASCOPE_STAGE_queue] += count * 5000;
	gains->stage_ns[RDMASCOPE_STAGE_remote] += usage.duration_ns - count * 5000;
	gains->round_trip_ns +=
		(uint64_t)((double)trips * (TRIP_NS + wire_ns) * between(0.8, 1.25));
	gains->busy_ns += usage.duration_ns / 2;
	gains->posts[true] += trips;
	gains->posts[false] += count - trips;
	gains->completed[RDMASCOPE_OPCODE_send] += trips;
	gains->completed[RDMASCOPE_OPCODE_recv] += count;
	sampler_send_for(&turn->host->sampler, turn->conn,
			 (struct input){ INPUT_usage, .labels = &labels, .op = RDMASCOPE_OP_read,
					 .usage = usage });
}

static void add_traffic(const struct turn *turn)
{
	static const char *const cgroups[] = { "/system.slice/postgresql.service",
					       "/system.slice/nginx.service", "/slurm/job_4711" };
	const struct mount *mount = turn->mount;
	double rate = turn->condition.busy * mount->rate / __builtin_popcount(mount->exports);

	for (int i = 0; i < MAX_EXPORTS; i++)
		if (mount->exports >> i & 1)
			add_requests(turn, i, rate, cgroups[i]);
	if (!turn->condition.block)
		add_requests(turn, __builtin_ctz(mount->exports), turn->condition.greedy_rate,
			     "/system.slice/backup.service");
}

static void add_event(const struct turn *turn, double time, struct cause cause, double seconds)
{
	struct raw_event event = { .time_ns = ns_at(time), .cause = cause };

	event.stage_ns[RDMASCOPE_STAGE_remote] = (uint64_t)(seconds * NS_PER_S);
	if (event_is_error(cause.kind)) {
		turn->conn->sample.gains.reported[cause.kind]++;
		error_list_add(&turn->conn->sample.errors,
			       ERROR_COUNT_KEY(cause.kind, 0, cause.err + cause.status), 1);
	}
	sampler_send_for(&turn->host->sampler, turn->conn,
			 (struct input){ INPUT_event, .event = &event });
}

static bool is_now(const struct turn *turn, double time)
{
	return turn->from < time && time <= turn->to;
}

static void end_block(const struct turn *turn)
{
	const struct condition *condition = &turn->condition;
	double seconds = condition->blocked_until - condition->blocked_from;

	if (seconds * NS_PER_S <= STALL_NS)
		return;
	add_event(turn, condition->blocked_until, (struct cause){ EVENT_slow }, seconds);
	sampler_send_for(&turn->host->sampler, turn->conn,
			 (struct input){ INPUT_trouble, .trouble = TROUBLE_stall,
					 .stall = { ns_at(condition->blocked_until),
						    (uint64_t)(seconds * NS_PER_S) } });
}

/* A server notices a lost client only if it has something to send. */
static void add_block(const struct turn *turn, struct gauges *gauges)
{
	const struct condition *condition = &turn->condition;
	bool is_lost = condition->block == UNREACHABLE, is_server = turn->host->machine->is_server;
	double broken = condition->blocked_from + RETRY_SECONDS;

	if (is_server && is_lost && !turn->mount->is_signaling)
		return;
	if (is_lost && is_now(turn, broken) && broken < condition->blocked_until)
		add_event(turn, broken,
			  (struct cause){ .kind = EVENT_wc_error,
					  .breaks = true,
					  .status = RDMASCOPE_WC_RETRY_EXC_ERR },
			  0);
	if (is_server && is_lost)
		return;
	if (is_now(turn, condition->blocked_until)) {
		end_block(turn);
		return;
	}
	gauges->in_flight = 1;
	gauges->oldest_start_ns = ns_at(condition->blocked_from);
	gauges->acked_ns = is_lost || !turn->mount->is_signaling ? gauges->oldest_start_ns - is_lost
								 : gauges->read_ns;
	if (is_lost && turn->to < broken)
		gauges->unacked_ns = gauges->oldest_start_ns;
	else if (is_lost)
		gauges->state = CONN_down;
}

/* Returns how many packets its port has lost. */
static uint64_t refresh_conn(struct simulated_host *host, const struct mount *mount, double from)
{
	struct turn turn = { host,
			     mount,
			     conn_of(host, mount),
			     condition_of(host->world, mount, from, host->time),
			     from,
			     host->time };
	struct gauges gauges = { .state = CONN_up, .read_ns = ns_at(host->time) };
	bool may_fail = !host->machine->is_server && turn.condition.busy > 0;

	add_paths(&turn);
	if (turn.condition.busy > 0)
		gauges.oldest_start_ns = gauges.read_ns - some(mount->latency_ns);
	if (turn.condition.block)
		add_block(&turn, &gauges);
	if (may_fail && turn.condition.fails_to_map)
		add_event(&turn, turn.to, (struct cause){ EVENT_sgerr, .err = EIO }, 0);
	if (may_fail && turn.condition.fails)
		add_event(&turn, turn.to, (struct cause){ EVENT_request_error, .err = EIO }, 0);
	sampled_add_gauges(turn.conn, &gauges, gauges.read_ns);
	add_traffic(&turn);
	return turn.condition.wire_ns ? some(turn.condition.busy * mount->rate / 4) : 0;
}

/* A switch with an odd number takes its links down with it. */
static void read_port(struct simulated_host *host, uint64_t lost)
{
	const struct counter_type type = { .name = "packet_seq_err",
					   .kind = COUNTER_ERROR,
					   .symptom = counter_symptom_of("packet_seq_err") };
	const struct fault *dead = fault_at(host->world, host->machine, FAULT_switch, host->time);
	struct port *port = host->ports.all;
	struct port_counter *counter = port_counter(port, &type, 0);
	enum port_state before = port->state;

	port->read_ns = ns_at(host->time);
	port->state = (dead && dead->subject % 2) ||
				      fault_at(host->world, host->machine, FAULT_cable, host->time)
			      ? PORT_DOWN
			      : PORT_ACTIVE;
	port_update(port, counter, counter->count + lost, 0);
	port_set_state(port, before, port->read_ns);
	sampler_send(&host->sampler, (struct input){ INPUT_ports, .ports = &host->ports });
}

static bool has_mount(const struct machine *machine, const struct mount *mount)
{
	return (machine->is_server ? mount->server : mount->client) == machine->number;
}

void host_refresh(struct simulated_host *host)
{
	const struct world *world = host->world;
	const struct machine *machine = host->machine;
	double from = host->time, lead;
	uint64_t lost = 0;

	host->time += world->interval;
	lead = machine->step_at && host->time > machine->step_at ? 0 : machine->lead;
	sampler_begin(&host->sampler, ns_at(host->time),
		      (int64_t)(WORLD_START_UNIX_S * NS_PER_S - WORLD_START_NS) +
			      (int64_t)(lead * NS_PER_S));
	for (int i = 0; i < world->nr_mounts; i++)
		if (has_mount(machine, &world->mounts[i]))
			lost += refresh_conn(host, &world->mounts[i], from);
	read_port(host, lost);
	sampler_end(&host->sampler);
}

static bool take_input(const struct input *input, void *arg)
{
	struct simulated_host *host = arg;

	snapshot_diagnose(&host->snapshot, input);
	return !host->recorder || recorder_add(host->recorder, input);
}

void host_start(struct simulated_host *host, const struct world *world,
		const struct machine *machine, double time)
{
	*host = (struct simulated_host){ world, machine, .time = time + machine->phase };
	host->snapshot.error_interval_ns = 5 * NS_PER_S;
	host->sampler = (struct sampler){ take_input, host, .nr_sources = 1 };
	host->sampler.sources[0] = (struct source_status){
		.state = SOURCE_UP,
		.caps = { CAPS_BASICS | CAPS_STAGES | CAP(round_trip) | CAP(tenants), CAPS_BASICS }
	};
	text_copy(host->sampler.sources->name, sizeof(host->sampler.sources->name),
		  machine->is_server ? "svcrdma" : "xprtrdma");
	ports_add(&host->ports, "mlx5_0", 1);
}

void host_stop(struct simulated_host *host)
{
	ports_clear(&host->ports);
	sampler_clear(&host->sampler);
	snapshot_clear(&host->snapshot);
}

void host_describe(const struct world *world, const struct machine *machine, struct host *facts)
{
	text_copy(facts->name, sizeof(facts->name), machine->name);
	for (int i = 0; !machine->is_server && i < world->nr_mounts; i++) {
		const struct mount *mount = &world->mounts[i];

		for (int export = 0; has_mount(machine, mount) && export < MAX_EXPORTS; export ++) {
			struct text_buf source = {};

			APPEND(source, "%s:/export%d", world->servers[mount->server].address,
			       export);
			if (mount->exports >> export & 1)
				host_add(facts, mount_point(world, mount->server, export).text,
					 "export", source.text);
		}
	}
}

const struct fault *host_next_pause(const struct simulated_host *host)
{
	return fault_at(host->world, host->machine,
			host->machine->is_server ? FAULT_power : FAULT_pause,
			host->time + host->world->interval);
}
