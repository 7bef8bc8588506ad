// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: score FAULTS [FIRST_SEED]
 * Plants that many faults in seeded fleets, and counts how often the report has the right suspect.
 * It fails if that misses the targets. docs/scorecard.md has the method.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "host.h"
#include "tools/base/memory.h"
#include "tools/diagnosis/fleet/join.h"
#include "tools/model/trend.h"
#include "tools/views/report/gather.h"

#define LEARNING_SECONDS 90
#define SECONDS_PER_FAULT 170

enum outcome { RIGHT, UNDECIDED, WRONG, UNSEEN, SPLIT, NR_OUTCOMES };
static int outcomes[FAULT_pause][NR_OUTCOMES], totals[NR_OUTCOMES];

static bool by_chance(double odds)
{
	return drand48() < odds;
}

static int any_of(int count)
{
	return (int)(lrand48() % count);
}

static void add_flaws(struct machine *machine, const struct world *world)
{
	double sign = by_chance(0.5) ? 1 : -1;

	machine->is_recorded = by_chance(machine->is_server ? 0.5 : 0.9);
	machine->lead = sign * (by_chance(0.08)	  ? log_between(2, 500)
				: by_chance(0.01) ? between(3600, 36000)
						  : between(0, 0.3));
	if (fabs(machine->lead) > 2 && by_chance(0.25))
		machine->step_at = between(1, world->seconds);
}

static void add_noise(struct world *world)
{
	for (int i = 0; i < world->nr_clients; i++)
		add_flaws(&world->clients[i], world);
	for (int i = 0; i < world->nr_servers; i++)
		add_flaws(&world->servers[i], world);
	for (int i = 0; i < world->nr_mounts; i++) {
		struct mount *mount = &world->mounts[i];
		enum fault_kind kind = FAULT_errors + any_of(3);
		double start = between(LEARNING_SECONDS, world->seconds);

		if (by_chance(0.05))
			mount->rate = 0;
		else if (by_chance(0.15))
			mount->burst = between(5, 40);
		mount->burst_phase = between(0, 80);
		if (by_chance(world->seconds / 20000))
			world_add_fault(world,
					(struct fault){ kind, i, start,
							start + (kind == FAULT_slow ? 30 : 4) });
	}
}

/* A fault that only an idle or missing client would meet leaves nothing to explain. */
static int busy_mount(const struct world *world)
{
	for (;;) {
		const struct mount *mount = &world->mounts[any_of(world->nr_mounts)];

		if (mount->rate && !mount->burst && world->clients[mount->client].is_recorded)
			return (int)(mount - world->mounts);
	}
}

static struct fault any_fault(const struct world *world, double start)
{
	int index = busy_mount(world);
	const struct mount *mount = &world->mounts[index];
	struct fault fault = { any_of(FAULT_pause), mount->server, start, start + between(30, 90) };

	if (fault.kind == FAULT_tenant)
		fault.subject = index;
	else if (fault.kind == FAULT_switch)
		fault.subject = any_of(MAX(world->nr_clients / CLIENTS_PER_SWITCH, 1));
	else if (fault.kind >= FAULT_cut)
		fault.subject = mount->client;
	return fault;
}

/*
 * Nothing can show @b if @a strikes all of its connections, or stops its tenant. And a client that
 * loses its link as a switch fails looks like one more client of that switch.
 */
static bool hides(const struct world *world, const struct fault *a, const struct fault *b)
{
	if (a->kind == FAULT_switch && (b->kind == FAULT_cut || b->kind == FAULT_cable))
		return true;
	if (b->kind == FAULT_tenant && fault_strikes(world, a, &world->mounts[b->subject]))
		return true;
	for (int i = 0; i < world->nr_mounts; i++)
		if (fault_strikes(world, b, &world->mounts[i]) &&
		    !fault_strikes(world, a, &world->mounts[i]))
			return false;
	return true;
}

/* Returns how many faults there are, before the noise among the world's. */
static int make_world(struct world *world)
{
	int turns = 1 + any_of(3), count;

	world->nr_servers = 2 + any_of(5);
	world->nr_clients = (int)log_between(20, 500) - world->nr_servers;
	world->interval = world->nr_clients < 40 && by_chance(0.3) ? 1 : 5;
	world->seconds = LEARNING_SECONDS + SECONDS_PER_FAULT * turns;
	world_build(world, 1 + any_of(world->nr_servers < 3 ? world->nr_servers : 3));
	add_noise(world);
	count = world->nr_faults;
	for (int turn = 0; turn < turns; turn++) {
		double start = LEARNING_SECONDS + SECONDS_PER_FAULT * turn + between(0, 20);
		struct fault fault = any_fault(world, start),
			     other = any_fault(world, start + between(0, 10));

		world_add_fault(world, fault);
		if (by_chance(0.15) && !hides(world, &fault, &other) &&
		    !hides(world, &other, &fault))
			world_add_fault(world, other);
	}
	return count;
}

static void gather_host(struct fleet *fleet, const struct world *world,
			const struct machine *machine)
{
	static struct simulated_host host;
	struct gatherer gatherer = { fleet_add_host(fleet), &host.snapshot, MAX_HOST_INCIDENTS };

	host_describe(world, machine, &gatherer.history->host);
	for (const struct fault *pause = &(struct fault){}; pause; host_stop(&host)) {
		host_start(&host, world, machine, pause->end);
		host.snapshot.keeps_all_breakdowns = true;
		host.snapshot.listener = gather_event;
		host.snapshot.listener_arg = &gatherer;
		while (!(pause = host_next_pause(&host)) && host.time < world->seconds) {
			host_refresh(&host);
			trends_sample(&host.snapshot);
			gather_refresh(&gatherer);
		}
		if (pause)
			gather_gap(&(struct gap){ gatherer.now_ns,
						  gatherer.now_ns +
							  (uint64_t)((pause->end - host.time) *
								     NS_PER_S),
						  .broke_off = true },
				   &gatherer);
		else
			gather_finish(&gatherer);
	}
}

static const struct mount *mount_of(const struct world *world, const struct conn_history *conn)
{
	for (int i = 0; conn && conn->role == RDMASCOPE_CLIENT && i < world->nr_mounts; i++) {
		const char *server = world->servers[world->mounts[i].server].address;

		if (!strcmp(conn->local, world->clients[world->mounts[i].client].address) &&
		    !strncmp(conn->peer, server, strlen(server)) &&
		    conn->peer[strlen(server)] == ':')
			return &world->mounts[i];
	}
	return NULL;
}

static bool is_during(const struct world *world, const struct fault *fault, double time)
{
	return fault->start - world->interval - 1 <= time && time <= fault->end;
}

/* By the monotonic clock, which is true on every host. */
static bool is_caused_by(const struct world *world, const struct fault *fault,
			 const struct host_incident *member)
{
	double start = (double)(member->monotonic_start_ns - WORLD_START_NS) / NS_PER_S;
	const struct mount *mount =
		is_during(world, fault, start) ? mount_of(world, member->conn) : NULL;

	for (int i = 0; mount && i < world->nr_faults; i++)
		if (is_during(world, &world->faults[i], start) &&
		    fault_strikes(world, &world->faults[i], mount) != (&world->faults[i] == fault))
			return false;
	return mount;
}

static struct text_buf right_suspect(const struct world *world, const struct fault *fault)
{
	const struct machine *machine =
		fault->kind < FAULT_tenant ? &world->servers[fault->subject]
		: fault->kind == FAULT_tenant
			? &world->clients[world->mounts[fault->subject].client]
			: &world->clients[fault->subject];
	const char *name = machine->is_recorded ? machine->name : machine->address;
	struct text_buf text = {};

	if (fault->kind == FAULT_switch)
		APPEND(text, "fabric");
	else if (fault->kind == FAULT_tenant)
		APPEND(text, "tenant /system.slice/backup.service on %s", name);
	else if (fault->kind == FAULT_slow_export)
		APPEND(text, "target %s:/export0", name);
	else if (fault->kind == FAULT_lossy_link || fault->kind == FAULT_cable)
		APPEND(text, "port %s%s", name, machine->is_recorded ? " [mlx5_0:1]" : "");
	else
		APPEND(text, "%s %s", machine->is_server ? "server" : "client", name);
	return text;
}

/* The answer is the incident that holds most of what the fault caused. */
static const struct fleet_incident *answer_to(const struct world *world, const struct fault *fault,
					      const struct fleet *fleet, bool *is_split)
{
	const struct fleet_incident *answer = NULL;
	size_t most = 0;

	for_each_fleet_incident(incident, fleet) {
		size_t count = 0;

		for (size_t i = 0; i < incident->nr_members; i++)
			count += is_caused_by(world, fault, incident->members[i]);
		*is_split |= count && answer;
		if (count > most) {
			most = count;
			answer = incident;
		}
	}
	return answer;
}

static enum outcome judge(const struct world *world, const struct fault *fault,
			  const struct fleet_incident *answer, long seed)
{
	struct text_buf right = right_suspect(world, fault), said = {};

	if (!answer)
		return UNSEEN;
	APPEND(said, "%s", suspect_kind_names[answer->kind]);
	if (answer->kind != SUSPECT_fabric)
		APPEND(said, " %s", answer->suspect);
	if (!strcmp(said.text, right.text))
		return RIGHT;
	printf("seed %ld, %s at %.0f s: %s, and not %s. %s\n", seed, fault_names[fault->kind],
	       fault->start, said.text, right.text, answer->summary);
	return answer->kind == SUSPECT_undecided ? UNDECIDED : WRONG;
}

static void count(const struct fault *fault, enum outcome outcome)
{
	outcomes[fault->kind][outcome]++;
	totals[outcome]++;
}

static void score_world(long seed)
{
	struct world world = {};
	struct fleet fleet = {};
	int first;

	srand48(seed);
	first = make_world(&world);
	for (int i = 0; i < world.nr_clients + world.nr_servers; i++) {
		const struct machine *machine = i < world.nr_clients
							? &world.clients[i]
							: &world.servers[i - world.nr_clients];

		if (machine->is_recorded)
			gather_host(&fleet, &world, machine);
	}
	fleet_join(&fleet);
	for (const struct fault *fault = &world.faults[first];
	     fault < world.faults + world.nr_faults; fault++) {
		bool is_split = false;

		count(fault,
		      judge(&world, fault, answer_to(&world, fault, &fleet, &is_split), seed));
		if (is_split)
			count(fault, SPLIT);
	}
	fleet_clear(&fleet);
	world_clear(&world);
}

static void print_row(const char *name, const int *row)
{
	printf("%-12s %6d %10d %6d %7d %6d\n", name, row[RIGHT], row[UNDECIDED], row[WRONG],
	       row[UNSEEN], row[SPLIT]);
}

int main(int argc, char **argv)
{
	long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 0, seen = 0;

	if (wanted <= 0)
		errx(EXIT_USAGE, "usage: score FAULTS [FIRST_SEED]");
	for (long seed = argc > 2 ? strtol(argv[2], NULL, 10) : 1; seen < wanted; seed++) {
		score_world(seed);
		seen = totals[RIGHT] + totals[UNDECIDED] + totals[WRONG];
	}
	printf("%-12s %6s %10s %6s %7s %6s\n", "FAULT", "RIGHT", "UNDECIDED", "WRONG", "UNSEEN",
	       "SPLIT");
	for (int kind = 0; kind < FAULT_pause; kind++)
		print_row(fault_names[kind], outcomes[kind]);
	print_row("all", totals);
	return 100L * totals[RIGHT] >= 99 * seen && 200L * totals[WRONG] < seen ? EXIT_SUCCESS
										: EXIT_FAILURE;
}
