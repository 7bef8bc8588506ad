// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `qp` source at level `counters`: what netlink tells anybody, as often as we dare to ask. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/abi/qp_owner.h"
#include "tools/base/memory.h"
#include "tools/loader/common_maps.h"
#include "tools/sources/qp/describe.h"
#include "tools/sources/qp/dumps.h"

struct listed_pair {
	struct listed_key {
		char device[DEVICE_NAME_SIZE];
		uint32_t number;
	} key;
	struct qp_origin origin;
	struct endpoints ends;
	uint32_t pid, state;
	uint64_t settled_ns;
	UT_hash_handle hh;
};

struct roll {
	const char *procfs;
	struct qp_dumps dumps;
	uint64_t nr_taken; /* of its good dumps */
	struct listed_pair *pairs;
};

static struct listed_key key_of(const struct rdma_resource *resource)
{
	struct listed_key key = { .number = resource->qp_number };

	text_copy(key.device, sizeof(key.device), resource->device);
	return key;
}

static void read_owner(struct qp_origin *origin, const char *folder)
{
	struct stat about;

	file_read_line(path_of("%s/comm", folder).text, origin->owner, sizeof(origin->owner));
	origin->uid = stat(folder, &about) ? 0 : about.st_uid;
}

static void add_pair(struct roll *roll, const struct rdma_resource *qp)
{
	struct listed_pair *pair;

	if (!qp_is_listed(qp->type, !*qp->module) || qp->state < QP_READY_TO_RECEIVE)
		return;
	pair = must(malloc(sizeof(*pair)));
	*pair = (struct listed_pair){ .key = key_of(qp),
				      .origin.is_of_process = !*qp->module,
				      .ends.port = qp->port,
				      .pid = qp->pid,
				      .state = qp->state };
	text_copy(pair->ends.device.text, sizeof(pair->ends.device.text), qp->device);
	text_copy(pair->origin.owner, sizeof(pair->origin.owner), *qp->module ? qp->module : "?");
	if (qp->pid)
		read_owner(&pair->origin, path_of("%s/%u", roll->procfs, qp->pid).text);
	HASH_ADD(hh, roll->pairs, key, sizeof(pair->key), pair);
}

/* A kernel's queue pair names only the connection manager as its maker. */
static void add_cm_id(struct roll *roll, const struct rdma_resource *id)
{
	struct listed_key key = key_of(id);
	struct listed_pair *pair;

	HASH_FIND(hh, roll->pairs, &key, sizeof(key), pair);
	if (!pair)
		return;
	pair->ends.local = id->local;
	pair->ends.peer = id->peer;
	pair->ends.local.port = pair->ends.peer.port = 0;
	if (*id->module)
		text_copy(pair->origin.owner, sizeof(pair->origin.owner), id->module);
}

static void take_resources(struct roll *roll, const struct rdma_resources *resources)
{
	for (size_t i = 0; i < resources->count; i++)
		(resources->all[i].kind == RESOURCE_qp ? add_pair : add_cm_id)(roll,
									       &resources->all[i]);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void clear(struct listed_pair **pairs)
{
	while (*pairs) {
		struct listed_pair *pair = *pairs;

		HASH_DEL(*pairs, pair);
		free(pair);
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)

/* When it gets a row. A process's new pair waits until @new_ns, since `verbs` may yet claim it. */
static uint64_t settling_time(const struct listed_pair *pair,
			      const struct listed_pair *earlier_pairs, uint64_t new_ns)
{
	const struct listed_pair *earlier;

	if (!pair->origin.is_of_process || pair->state >= QP_SEND_ERROR)
		return 0;
	HASH_FIND(hh, earlier_pairs, &pair->key, sizeof(pair->key), earlier);
	return earlier ? earlier->settled_ns : new_ns;
}

static void take_dumps(struct roll *roll, bool awaits_claims)
{
	struct listed_pair *earlier_pairs = roll->pairs;
	uint64_t new_ns = awaits_claims ? now_ns() + SETTLE_NS : 0;

	roll->nr_taken = roll->dumps.nr_good;
	roll->pairs = NULL;
	for_each_dumped_device(device, &roll->dumps)
		take_resources(roll, &device->resources);
	for (struct listed_pair *pair = roll->pairs; pair; pair = pair->hh.next)
		pair->settled_ns = settling_time(pair, earlier_pairs, new_ns);
	clear(&earlier_pairs);
}

static int claims_fd(void)
{
	return common_map_fd("common_claims");
}

static bool is_claimed(uint64_t key)
{
	uint64_t claimed_ns;

	return !bpf_map_lookup_elem(claims_fd(), &key, &claimed_ns);
}

/* One of the connection manager's whose id has gone is on its way out, and we cannot tell whose. */
static bool is_covered(const struct listed_pair *pair)
{
#define OR_IT_IS(module) || !strcmp(pair->origin.owner, module)
	if (pair->origin.is_of_process)
		return is_claimed(PROCESS_PAIR_KEY(pair->pid, 0, 0)) ||
		       is_claimed(PROCESS_PAIR_KEY(pair->pid, handover_device(pair->key.device),
						   pair->key.number));
	return !strcmp(pair->origin.owner, "rdma_cm") COVERED_MODULES(OR_IT_IS);
}

/* Its owner may have stopped it on purpose, but one that stays in the error state is of no use. */
static void count_pair(struct source *source, const struct listed_pair *pair, bool is_current)
{
	struct gauges gauges = { .state = pair->state >= QP_SEND_ERROR ? CONN_broken : CONN_up };
	struct description description = { .uid = pair->origin.uid };
	struct row *row;

	qp_describe(&pair->origin, &pair->ends, &description);
	if (is_covered(pair))
		return;
	if (!is_current)
		gauges.state = CONN_unknown;
	row = snapshot_described_row(source->snapshot, source->status, &description);
	source->status->lost[LOSS_row_limit] += !row;
	if (!row)
		return;
	/* We cannot tell whether `run`'s command is its owner. */
	description.is_of_process = false;
	row_describe(row, &description);
	row_add_member(row, &gauges, source->snapshot->time_ns);
}

static bool start(struct source *source)
{
	struct roll *roll = source->state = must(calloc(1, sizeof(*roll)));

	roll->procfs = source->scope->procfs;
	qp_dumps_open(&roll->dumps, source);
	take_dumps(roll, false);
	return roll->dumps.nr_good || !roll->dumps.err ||
	       source_fail(source->status, SOURCE_FAILED, CURE_FOR_NETLINK,
			   "RDMA's netlink fails: %s", strerror(-roll->dumps.err));
}

/* An old dump still shows what may be there, unless its process has ended. */
static void refresh(struct source *source)
{
	struct roll *roll = source->state;

	qp_dumps_update(&roll->dumps);
	if (roll->nr_taken != roll->dumps.nr_good)
		take_dumps(roll, claims_fd() >= 0);
	for (const struct listed_pair *pair = roll->pairs; pair; pair = pair->hh.next) {
		const struct dumped_device *device;
		bool is_current;

		HASH_FIND_STR(roll->dumps.devices, pair->key.device, device);
		is_current = device && dumped_device_is_current(&roll->dumps, device);
		if (device && pair->settled_ns <= source->snapshot->time_ns &&
		    (is_current || !pair->pid ||
		     !access(path_of("%s/%u", roll->procfs, pair->pid).text, F_OK)))
			count_pair(source, pair, is_current);
	}
}

static void stop(struct source *source)
{
	struct roll *roll = source->state;

	qp_dumps_close(&roll->dumps);
	clear(&roll->pairs);
	free(roll);
	source->state = NULL;
}

const struct source_type qp_counters_source = {
	.level = LEVEL_counters,
	.lacks = "events, connects, completions or roles",
	.start = start,
	.refresh = refresh,
	.stop = stop,
};
