// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The `rtrs` source: the RTRS client, with a stats entry for each rtrs_clt_path. Its requests are
 * those of RNBD, the block device above it, whose tags all the paths of a session share.
 */
#include "bpf/abi/block.h"

#define STATS_PRIV struct rtrs_priv
#include "bpf/block/disks.bpf.h"

#include "vmlinux/rtrs.h"

#define MAX_QUEUE_DEPTH 4096

#define STATE(name) KERNEL(rtrs_clt_state, RTRS_CLT_##name)

static __always_inline __u64 tag_set_of(const struct rtrs_clt_path *path)
{
	const struct rnbd_clt_session *session = BPF_CORE_READ(path, clt, priv);

	return (__u64)&session->tag_set;
}

/* Returns 0 for one of RNBD's own messages, which lies behind no request. */
static __always_inline __u64 request_of(const struct rtrs_clt_io_req *req)
{
	const struct request *request = request_before(BPF_CORE_READ(req, priv));
	const struct request_queue *queue = BPF_CORE_READ(request, q);

	return queue && queue == BPF_CORE_READ(request, mq_hctx, queue) ? (__u64)request : 0;
}

/* A path that is closed stays in sysfs, whether somebody asked for that or the attempts ran out. */
static __always_inline enum conn_state state_of(const struct conn_stats *stats)
{
	const struct rtrs_clt_path *path = (void *)stats->key;
	int state = BPF_CORE_READ(path, state);
	bool was_ever_up = BPF_CORE_READ(path, kobj.name);

	if (state == STATE(CONNECTED))
		return CONN_up;
	if (state == STATE(CONNECTING) || state == STATE(CONNECTING_ERR) ||
	    state == STATE(RECONNECTING))
		return was_ever_up ? CONN_down : CONN_unknown;
	if (state != STATE(DEAD) &&
	    BPF_CORE_READ(path, reconnect_attempts) >=
		    BPF_CORE_READ(path, clt, max_reconnect_attempts) &&
	    (stats->cause_reported || !stats->priv.was_sampled))
		return CONN_given_up;
	return CONN_unknown;
}

/* The name needs the local address, which a first attempt learns only as it goes. */
__noinline int name_path(__u64 key)
{
	const struct rtrs_clt_path *path = (void *)key;
	struct conn_stats *stats = stats_open(key);
	struct endpoints *ends;

	if (!stats)
		return 0;
	ends = &stats->priv.ends;
	BPF_CORE_READ_STR_INTO(&stats->priv.identity.session, path, s.sessname);
	read_address(&ends->peer, &path->s.dst_addr, true);
	if (!ends->device.text[0]) {
		read_address(&ends->local, &path->s.src_addr, false);
		BPF_CORE_READ_STR_INTO(&ends->device.text, path, hca_name);
		ends->port = BPF_CORE_READ(path, hca_port);
		ends->ib_device = (__u64)BPF_CORE_READ(path, s.dev, ib_dev);
	}
	stats_set_state(stats, state_of(stats));
	if (!owners_find(tag_set_of(path)))
		block_priv(tag_set_of(path), key);
	stats_publish(stats);
	return 0;
}

static __always_inline struct conn_stats *named_path(const void *path)
{
	return stats_find_or(path, name_path(address_of(path)));
}

static __always_inline const struct rtrs_clt_path *path_around(const struct kobject *kobj)
{
	return core_container_of(address_of(kobj), struct rtrs_clt_path, kobj);
}

/* The tool reads each path's state at its start, which comes here. */
SEC("fentry/rtrs_clt_state_show" GIVES(idle_connections))
int BPF_PROG(shared_path_shown, const struct kobject *kobj)
{
	named_path(path_around(kobj));
	return 0;
}

SEC("fentry/rtrs_clt_rdma_cm_handler")
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	const struct rtrs_clt_con *con = id->context;
	__u64 key = (__u64)BPF_CORE_READ(con, c.path);

	/* An attempt's first event. A late one must not open a stats entry again. */
	if ((int)event->event == CM_EVENT(ADDR_RESOLVED))
		stats_open(key);
	stats_cm_event(stats_find(key), id, event);
	return 0;
}

SEC("fexit/init_path")
int BPF_PROG(connected, const struct rtrs_clt_path *path, int err)
{
	bool again = path->s.recon_cnt > 1;

	stats_attempted(named_path(path), err, again);
	/* A path that fails at first is freed, without ever having had a kobject. */
	return err && !again ? stats_retire(address_of(path)) : 0;
}

SEC("fentry/rtrs_clt_stop_and_destroy_conns")
int BPF_PROG(disconnected, const struct rtrs_clt_path *path)
{
	struct conn_stats *stats = stats_find((__u64)path);

	if (!stats || (int)path->state != STATE(RECONNECTING))
		return 0;
	/* With no path left, RNBD fails each request at once. They go to the one that fell last. */
	if (!stats->down_ns || !stats->cause_reported)
		block_priv(tag_set_of((void *)stats->key), stats->key);
	stats_recovering(stats);
	stats_set_state(stats, CONN_down);
	return 0;
}

/* Not free_path(), since the server has a function of that name too. */
SEC("fentry/rtrs_clt_path_release")
int BPF_PROG(destroyed, const struct kobject *kobj)
{
	return stats_retire((__u64)path_around(kobj));
}

/* Returns false past the last. */
static __always_inline bool adopt_request(__u64 key, __u32 index)
{
	const struct rtrs_clt_path *path = (void *)key;
	const struct rtrs_clt_io_req *req = (void *)BPF_CORE_READ(path, reqs) +
					    index * bpf_core_type_size(struct rtrs_clt_io_req);
	__u64 request;

	if (index >= BPF_CORE_READ(path, queue_depth))
		return false;
	request = BPF_CORE_READ(req, in_use) ? request_of(req) : 0;
	if (request)
		block_adopt(application_request(request), key);
	return true;
}

struct request_walk {
	__u64 key;
	__u32 index;
};

__noinline int adopt_next_request(struct request_walk *walk)
{
	return walk && adopt_request(walk->key, walk->index++);
}

DEFINE_LONG_WALK(adopt_requests, request_walk, adopt_next_request, MAX_QUEUE_DEPTH)

SEC("run/state")
int sample_state(const struct sample *ctx)
{
	struct conn_stats *stats = stats_find(ctx->key);
	__u64 tag_set = tag_set_of((void *)ctx->key);

	block_begin_sample(ctx->now_ns);
	if (!stats)
		return 0;
	/* Only a path knows which of the requests from before we came are its own. */
	if (!stats->priv.was_sampled)
		adopt_requests(&(struct request_walk){ .key = ctx->key });
	stats_sampled(stats, state_of(stats));
	stats->priv.was_sampled = true;
	stats_for_sample(ctx->key, ctx->now_ns);
	if (!stats->down_ns || !owners_find(tag_set))
		block_priv(tag_set, ctx->key);
	return 0;
}

SEC("run/in_flight" GIVES(in_flight, age))
int sample_rq_state(const struct sample *ctx)
{
	sample_tag_set(tag_set_of((void *)ctx->key));
	return record_stalled_request(ctx->key);
}

static __always_inline int submitting(const struct rtrs_clt_io_req *req)
{
	struct conn_stats *stats = named_path(req->con->c.path);
	__u64 request = request_of((void *)address_of(req));

	if (stats && request)
		block_dispatched((void *)request, UNTYPED, stats->key, true);
	if (stats && !req->sg_cnt)
		stats_post(stats, false);
	return 0;
}

/* It follows a good DMA mapping, and the post follows it. */
SEC("fexit/rtrs_map_sg_fr" GIVES(posts, map_errors, post_errors))
int BPF_PROG(registered, const struct rtrs_clt_io_req *req, __u64 entries, int result)
{
	struct rq_state *rq_state =
		rq_states_find(application_request(request_of((void *)address_of(req))));
	struct conn_stats *stats = stats_find((__u64)req->con->c.path);

	if (rq_state) {
		rq_state->mapped = true;
		rq_state->cause_reported = result < 0;
	}
	if (result < 0)
		stats_failure(stats, EVENT_maperr, result, entries);
	else if (stats)
		stats_post(stats, false);
	return 0;
}

/* After a failure the request is tried on another path, or later, unless it fails for good. */
static __always_inline int submitted(const struct rtrs_clt_io_req *req, int err)
{
	struct rq_state *rq_state;
	bool mapped;

	if (!err || err == -EMSGSIZE)
		return 0;
	rq_state = rq_states_find(application_request(request_of((void *)address_of(req))));
	if (rq_state && rq_state->cause_reported)
		return 0;
	mapped = !req->sg_cnt || !rq_state || rq_state->mapped;
	stats_failure(stats_find((__u64)req->con->c.path), mapped ? EVENT_post_error : EVENT_sgerr,
		      err, mapped ? 0 : req->sg_cnt);
	if (rq_state)
		rq_state->cause_reported = true;
	return 0;
}

#define SUBMISSION(op)                                                           \
	SEC("fentry/rtrs_clt_" #op "_req")                                       \
	int BPF_PROG(op##_submitting, const struct rtrs_clt_io_req *req)         \
	{                                                                        \
		return submitting(req);                                          \
	}                                                                        \
	SEC("fexit/rtrs_clt_" #op "_req" GIVES(map_errors, post_errors))         \
	int BPF_PROG(op##_submitted, const struct rtrs_clt_io_req *req, int err) \
	{                                                                        \
		return submitted(req, err);                                      \
	}

SUBMISSION(read)
SUBMISSION(write)

static __always_inline struct conn_stats *stats_of_completion(const struct ib_cq *cq,
							      const struct ib_wc *wc)
{
	const struct rtrs_clt_con *con = wc->qp->qp_context;

	return stats_find((__u64)BPF_CORE_READ(con, c.path));
}

COMPLETION("fentry/rtrs_clt_", fast_reg_done, reg)
COMPLETION("fentry/rtrs_clt_", inv_rkey_done, inv)

/* One handler serves both queues, and a failed completion has no opcode. */
static __always_inline bool is_of_send_queue(const struct ib_wc *wc)
{
	const struct rtrs_iu *iu;

	switch ((enum rdmascope_wc_status)wc->status) {
	case RDMASCOPE_WC_SUCCESS:
		return !(wc->opcode & KERNEL(ib_wc_opcode, IB_WC_RECV));
	case RDMASCOPE_WC_REM_INV_REQ_ERR:
	case RDMASCOPE_WC_REM_ACCESS_ERR:
	case RDMASCOPE_WC_REM_OP_ERR:
	case RDMASCOPE_WC_RETRY_EXC_ERR:
	case RDMASCOPE_WC_RNR_RETRY_EXC_ERR:
		return true;
	default:
		iu = core_container_of(address_of(wc->wr_cqe), struct rtrs_iu, cqe);
		return (int)BPF_CORE_READ(iu, direction) ==
		       KERNEL(dma_data_direction, DMA_TO_DEVICE);
	}
}

SEC("fentry/rtrs_clt_rdma_done" GIVES(completions))
int BPF_PROG(rdma_done, const struct ib_cq *cq, const struct ib_wc *wc)
{
	struct conn_stats *stats = stats_of_completion(cq, wc);

	if (stats && is_of_send_queue(wc))
		stats_completion(stats, RDMASCOPE_OPCODE_write, wc->status, wc->vendor_err);
	else if (stats)
		stats_completion(stats, RDMASCOPE_OPCODE_recv, wc->status, wc->vendor_err);
	return 0;
}
