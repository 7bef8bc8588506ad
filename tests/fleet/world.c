// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "world.h"

#include <math.h>

#include "tools/base/memory.h"

#define AS_FAULT_NAME(name, subject) #name,
const char *const fault_names[NR_FAULT_KINDS] = { FAULT_KINDS(AS_FAULT_NAME) };

enum subject { OF_server, OF_client, OF_switch, OF_conn };
#define AS_SUBJECT(name, subject) OF_##subject,
static const enum subject subjects[NR_FAULT_KINDS] = { FAULT_KINDS(AS_SUBJECT) };

double between(double low, double high)
{
	return low + (high - low) * drand48();
}

double log_between(double low, double high)
{
	return exp(between(log(low), log(high)));
}

static struct machine *machines_of(const struct world *world, int count, bool are_servers)
{
	struct machine *all = must(calloc(count, sizeof(*all)));

	for (int i = 0; i < count; i++) {
		all[i] = (struct machine){ .is_server = are_servers,
					   .is_recorded = true,
					   .number = i,
					   .phase = between(0, world->interval) };
		text_format(all[i].name, sizeof(all[i].name), are_servers ? "filer%d" : "node%d",
			    i + 1);
		text_format(all[i].address, sizeof(all[i].address), "198.%d.%d.%d",
			    are_servers ? 19 : 18, i / 250, i % 250 + 1);
	}
	return all;
}

void world_build(struct world *world, int mounts)
{
	world->clients = machines_of(world, world->nr_clients, false);
	world->servers = machines_of(world, world->nr_servers, true);
	for (int client = 0; client < world->nr_clients; client++)
		for (int i = 0; i < mounts; i++)
			*array_append(world->mounts, world->nr_mounts) =
				(struct mount){ client,
						(client + i) % world->nr_servers,
						1 + lrand48() % ((1 << MAX_EXPORTS) - 1),
						log_between(20, 2000),
						log_between(2e5, 2e6),
						.backoff = between(0, 20),
						.is_signaling = lrand48() % 2 };
}

void world_add_fault(struct world *world, struct fault fault)
{
	*array_append(world->faults, world->nr_faults) = fault;
}

void world_clear(struct world *world)
{
	free(world->clients);
	free(world->servers);
	free(world->mounts);
	free(world->faults);
}

bool fault_strikes(const struct world *world, const struct fault *fault, const struct mount *mount)
{
	const int numbers[] = { [OF_server] = mount->server,
				[OF_client] = mount->client,
				[OF_switch] = mount->client / CLIENTS_PER_SWITCH,
				[OF_conn] = (int)(mount - world->mounts) };

	if (fault->kind == FAULT_tenant)
		return world->mounts[fault->subject].server == mount->server;
	return numbers[subjects[fault->kind]] == fault->subject &&
	       (fault->kind != FAULT_slow_export || mount->exports & 1);
}

const struct fault *fault_at(const struct world *world, const struct machine *machine,
			     enum fault_kind kind, double time)
{
	int number = machine->number / (subjects[kind] == OF_switch ? CLIENTS_PER_SWITCH : 1);

	for (int i = 0; machine->is_server == (subjects[kind] == OF_server) && i < world->nr_faults;
	     i++) {
		const struct fault *fault = &world->faults[i];

		if (fault->kind == kind && fault->subject == number && fault->start <= time &&
		    time < fault->end)
			return fault;
	}
	return NULL;
}

/* From @time on. */
static double next_request(const struct mount *mount, double time)
{
	double into = mount->burst ? fmod(time + mount->burst_phase, 2 * mount->burst) : 0;

	if (!mount->rate)
		return INFINITY;
	return into <= mount->burst ? time : time + 2 * mount->burst - into;
}

static void add_block(struct condition *condition, const struct mount *mount,
		      const struct fault *fault, double from, double to)
{
	bool is_hang = fault->kind == FAULT_hang || fault->kind == FAULT_stall;
	double since = next_request(mount, fault->start);
	double until = fault->end + (is_hang ? 0 : mount->backoff);

	if (since >= fault->end || since > to || until <= from || condition->block == UNREACHABLE)
		return;
	condition->block = is_hang ? HUNG : UNREACHABLE;
	condition->blocked_from = since;
	condition->blocked_until = until;
	condition->busy *= 1 - (fmin(to, until) - fmax(from, since)) / (to - from);
}

/* A server has so much to share. The tenant takes three times what all others do. */
static double greedy_rate_at(const struct world *world, int server)
{
	double rate = 0;

	for (int i = 0; i < world->nr_mounts; i++)
		rate += world->mounts[i].server == server ? world->mounts[i].rate : 0;
	return 3 * rate;
}

/* @share is the part of the interval that the fault covers. */
static void add_slowness(struct condition *condition, const struct world *world,
			 const struct mount *mount, const struct fault *fault, double share)
{
	int exports = fault->kind == FAULT_slow_export ? 1 : MAX_EXPORTS;

	if (fault->kind == FAULT_tenant && &world->mounts[fault->subject] == mount)
		condition->greedy_rate = share * greedy_rate_at(world, mount->server);
	if (fault->kind == FAULT_lossy_link)
		condition->wire_ns += share * 12e6;
	for (int i = 0; i < exports && fault->kind != FAULT_lossy_link; i++)
		condition->delay_ns[i] += share * 12e6;
}

static void add_fault(struct condition *condition, const struct world *world,
		      const struct mount *mount, const struct fault *fault, double from, double to)
{
	double share = (fmin(to, fault->end) - fmax(from, fault->start)) / (to - from);

	switch (fault->kind) {
	case FAULT_power:
	case FAULT_hang:
	case FAULT_cut:
	case FAULT_cable:
	case FAULT_switch:
	case FAULT_stall:
		add_block(condition, mount, fault, from, to);
		break;
	case FAULT_mapping:
	case FAULT_errors:
		*(fault->kind == FAULT_mapping ? &condition->fails_to_map : &condition->fails) |=
			share > 0;
		break;
	default:
		if (share > 0 && fault->kind != FAULT_pause)
			add_slowness(condition, world, mount, fault, share);
	}
}

struct condition condition_of(const struct world *world, const struct mount *mount, double from,
			      double to)
{
	double first = next_request(mount, from);
	struct condition condition = { .busy = first < to ? (to - first) / (to - from) : 0 };

	for (int i = 0; i < world->nr_faults; i++)
		if (world->faults[i].start <= to && fault_strikes(world, &world->faults[i], mount))
			add_fault(&condition, world, mount, &world->faults[i], from, to);
	return condition;
}
