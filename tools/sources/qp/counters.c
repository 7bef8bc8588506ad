// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/qp/counters.h"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/abi/names.h"
#include "bpf/abi/qp_owner.h"
#include "tools/base/memory.h"
#include "tools/loader/maps.h"
#include "tools/sources/qp/dumps.h"

struct listed_qp {
	struct listed_key {
		char device[DEVICE_NAME_SIZE];
		uint32_t number;
	} key;
	struct qp_identity identity;
	struct endpoints ends;
	uint32_t pid, state, sq_psn, rq_psn;
	uint64_t settled_ns;
	uint64_t moved_ns; /* when a dump last showed new packet sequence numbers, or 0 */
	UT_hash_handle hh;
};

struct listing {
	const char *procfs;
	struct qp_dumps dumps;
	uint64_t nr_taken; /* of its good dumps */
	uint64_t current_since_ns;
	struct listed_qp *qps;
};

enum module qp_module_of(const char *name)
{
#define RETURN_IF_IT_IS(module)     \
	if (!strcmp(name, #module)) \
		return MODULE_##module;
	COVERED_MODULES(RETURN_IF_IT_IS)
	return MODULE_uncovered;
}

void qp_describe(const struct qp_identity *identity, const struct endpoints *ends,
		 struct description *description)
{
	char *name = description->name;
	size_t size = sizeof(description->name);

	describe_endpoints(ends, description);
	description->is_of_process = identity->is_of_process;
	text_format(name, size, "%.*s", (int)sizeof(identity->owner), identity->owner);
	if (*description->device)
		text_append(name, size, "@%s", description->device);
	if (description->port)
		text_append(name, size, ":%u", description->port);
	if (*description->peer)
		text_append(name, size, "%s%s", ends->role == RDMASCOPE_SERVER ? "<-" : "->",
			    description->peer);
}

static struct listed_key key_of(const struct rdma_resource *resource)
{
	struct listed_key key = { .number = resource->qp_number };

	text_copy(key.device, sizeof(key.device), resource->device);
	return key;
}

static void read_owner(struct qp_identity *identity, const char *folder)
{
	struct stat about;

	file_read_line(path_of("%s/comm", folder).text, identity->owner, sizeof(identity->owner));
	identity->uid = stat(folder, &about) ? 0 : about.st_uid;
}

static void add_qp(struct listing *listing, const struct rdma_resource *qp)
{
	struct listed_qp *known;

	if (!qp_is_listed(qp->type, !*qp->module) || qp->state < QP_READY_TO_RECEIVE ||
	    !strcmp(qp->module, IPOIB_MODULE))
		return;
	known = must(malloc(sizeof(*known)));
	*known = (struct listed_qp){ .key = key_of(qp),
				     .identity.is_of_process = !*qp->module,
				     .ends.port = qp->port,
				     .pid = qp->pid,
				     .state = qp->state,
				     .sq_psn = qp->sq_psn,
				     .rq_psn = qp->rq_psn };
	text_copy(known->ends.device.text, sizeof(known->ends.device.text), qp->device);
	text_copy(known->identity.owner, sizeof(known->identity.owner),
		  *qp->module ? qp->module : "?");
	if (qp->pid)
		read_owner(&known->identity, path_of("%s/%u", listing->procfs, qp->pid).text);
	HASH_ADD(hh, listing->qps, key, sizeof(known->key), known);
}

/* A kernel's queue pair names only the connection manager as its maker. */
static void add_cm_id(struct listing *listing, const struct rdma_resource *id)
{
	struct listed_key key = key_of(id);
	struct listed_qp *known;

	HASH_FIND(hh, listing->qps, &key, sizeof(key), known);
	if (!known)
		return;
	known->ends.local = id->local;
	known->ends.peer = id->peer;
	known->ends.local.port = known->ends.peer.port = 0;
	if (*id->module)
		text_copy(known->identity.owner, sizeof(known->identity.owner), id->module);
}

static void add_resources(struct listing *listing, const struct rdma_resources *resources)
{
	for (size_t i = 0; i < resources->count; i++)
		(resources->all[i].kind == RESOURCE_qp ? add_qp : add_cm_id)(listing,
									     &resources->all[i]);
}

/*
 * A process's new queue pair waits until @new_ns for its connection, since `verbs` may yet claim
 * it.
 * @earlier, which may be NULL, is what the dump before showed of it.
 */
static void follow(struct listed_qp *known, const struct listed_qp *earlier, uint64_t new_ns)
{
	if (!known->identity.is_of_process || known->state >= QP_SEND_ERROR)
		return;
	known->settled_ns = earlier ? earlier->settled_ns : new_ns;
	if (!earlier || earlier->state != QP_READY_TO_SEND)
		return;
	known->moved_ns = known->sq_psn != earlier->sq_psn || known->rq_psn != earlier->rq_psn
				  ? now_ns()
				  : earlier->moved_ns;
}

static void apply_dumps(struct listing *listing, bool awaits_claims)
{
	struct listed_qp *earlier_qps = listing->qps, *earlier;
	uint64_t new_ns = awaits_claims ? now_ns() + SETTLE_NS : 0;

	listing->nr_taken = listing->dumps.nr_good;
	listing->qps = NULL;
	for_each_item(device, listing->dumps.devices)
		add_resources(listing, &device->resources);
	for_each_item(known, listing->qps) {
		HASH_FIND(hh, earlier_qps, &known->key, sizeof(known->key), earlier);
		follow(known, earlier, new_ns);
	}
	hash_clear(earlier_qps, free);
}

static int claims_fd(void)
{
	return common_map_fd(MAP_QP_CLAIMS);
}

static bool is_claimed(uint64_t key)
{
	uint64_t claimed_ns;

	return !bpf_map_lookup_elem(claims_fd(), &key, &claimed_ns);
}

/* One of the connection manager's whose id has gone is on its way out, and we cannot tell whose. */
static bool is_covered(const struct listed_qp *known)
{
	if (known->identity.is_of_process)
		return is_claimed(PROCESS_QP_KEY(known->pid, 0, 0)) ||
		       is_claimed(PROCESS_QP_KEY(known->pid, device_hash(known->key.device),
						 known->key.number));
	return !strcmp(known->identity.owner, "rdma_cm") ||
	       qp_module_of(known->identity.owner) != MODULE_uncovered;
}

/* Its owner may have stopped it on purpose, but one that stays in the error state is of no use. */
static void count_qp(struct source *source, const struct listed_qp *known, bool is_current)
{
	struct gauges gauges = { .state = known->state >= QP_SEND_ERROR ? CONN_broken : CONN_up };
	struct description description = { .uid = known->identity.uid };
	const struct listing *listing = source->state;
	struct sampled_conn *conn;

	qp_describe(&known->identity, &known->ends, &description);
	/* One queue pair that has been seen to move makes the figure known for its connection. */
	description.caps = known->moved_ns ? CAP(moving_qps) : 0;
	description.lacks = is_current ? 0 : CAP(moving_qps);
	gauges.moving_qps = known->moved_ns && known->moved_ns >= listing->current_since_ns;
	if (is_covered(known))
		return;
	if (!is_current)
		gauges.state = CONN_unknown;
	/* We cannot tell whether `run`'s command is its owner. */
	description.is_of_process = false;
	conn = sampler_conn(source->sampler, source->status, &description);
	source->status->lost[LOSS_row_limit] += !conn;
	if (conn)
		sampled_add_gauges(conn, &gauges, source->sampler->time_ns);
}

bool qp_counters_start(struct source *source)
{
	struct listing *listing = source->state = must(calloc(1, sizeof(*listing)));

	listing->procfs = source->scope->procfs;
	qp_dumps_open(&listing->dumps, source);
	apply_dumps(listing, false);
	return listing->dumps.nr_good || !listing->dumps.err ||
	       source_fail(source->status, SOURCE_FAILED, HINT_FOR_NETLINK,
			   "RDMA's netlink fails: %s", strerror(-listing->dumps.err));
}

/* An old dump still shows what may be there, unless its process has ended. */
void qp_counters_refresh(struct source *source)
{
	struct listing *listing = source->state;

	qp_dumps_update(&listing->dumps);
	listing->current_since_ns = qp_dumps_current_since(&listing->dumps);
	if (listing->nr_taken != listing->dumps.nr_good)
		apply_dumps(listing, claims_fd() >= 0);
	for_each_item(known, listing->qps) {
		const struct dumped_device *device;
		bool is_current;

		HASH_FIND_STR(listing->dumps.devices, known->key.device, device);
		is_current = device && dumped_device_is_current(&listing->dumps, device);
		if (device && known->settled_ns <= source->sampler->time_ns &&
		    (is_current || !known->pid ||
		     !access(path_of("%s/%u", listing->procfs, known->pid).text, F_OK)))
			count_qp(source, known, is_current);
	}
}

void qp_counters_stop(struct source *source)
{
	struct listing *listing = source->state;

	qp_dumps_close(&listing->dumps);
	hash_clear(listing->qps, free);
	free(listing);
	source->state = NULL;
}
