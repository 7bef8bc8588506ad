// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The `rtrs` source: the RTRS client, with an account for each rtrs_clt_path. */
#include "bpf/flights.bpf.h"

#include "vmlinux/rtrs.h"

static bool flight_is_live(__u64 request)
{
	return BPF_CORE_READ((struct rtrs_clt_io_req *)request, in_use);
}

/* The name needs the local address, which a first attempt learns only as it goes. */
__noinline int name_path(__u64 key)
{
	const struct rtrs_clt_path *path = (void *)key;
	struct account *account = account_open(key);
	struct origin *origin;

	if (!account)
		return 0;
	origin = &account->origin;
	BPF_CORE_READ_STR_INTO(&origin->name, path, s.sessname);
	read_address(&origin->peer, &path->s.dst_addr, true);
	if (!account->identity.device[0]) {
		read_address(&origin->local, &path->s.src_addr, false);
		BPF_CORE_READ_STR_INTO(&account->identity.device, path, hca_name);
		account->identity.port = BPF_CORE_READ(path, hca_port);
	}
	account_publish(account);
	return 0;
}

static __always_inline struct account *named_path(const void *path)
{
	struct account *account = account_find((__u64)path);

	if (account && account->generation)
		return account;
	name_path(address_of(path));
	return account_find((__u64)path);
}

static __always_inline const struct rtrs_clt_path *path_around(const struct kobject *kobj)
{
	return core_container_of(address_of(kobj), struct rtrs_clt_path, kobj);
}

/* The tool reads each path's state at its start, which comes here. */
SEC("fentry/rtrs_clt_state_show")
int BPF_PROG(path_shown, const struct kobject *kobj)
{
	named_path(path_around(kobj));
	return 0;
}

SEC("fentry/rtrs_clt_rdma_cm_handler")
int BPF_PROG(cm_event, const struct rdma_cm_id *id, const struct rdma_cm_event *event)
{
	const struct rtrs_clt_con *con = id->context;
	__u64 key = (__u64)BPF_CORE_READ(con, c.path);

	/* An attempt's first event. A late one must not open an account again. */
	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED)
		account_open(key);
	account_cm_event(account_find(key), id, event);
	return 0;
}

SEC("fexit/init_path")
int BPF_PROG(connected, const struct rtrs_clt_path *path, int err)
{
	bool again = path->s.recon_cnt > 1;

	account_attempted(named_path(path), err, again);
	/* A path that fails at first is freed, without ever having had a kobject. */
	return err && !again ? account_retire(address_of(path)) : 0;
}

SEC("fentry/rtrs_clt_stop_and_destroy_conns")
int BPF_PROG(disconnected, const struct rtrs_clt_path *path)
{
	struct account *account = account_find((__u64)path);

	if (account && path->state == RTRS_CLT_RECONNECTING)
		account_disconnected(account, ECONNRESET, NOTE_no_cause);
	return 0;
}

/* Not free_path(), since the server has a function of that name too. */
SEC("fentry/rtrs_clt_path_release")
int BPF_PROG(destroyed, const struct kobject *kobj)
{
	return account_retire((__u64)path_around(kobj));
}

SEC("raw_tp")
int sample(const struct sample *ctx)
{
	const struct rtrs_clt_path *path = (void *)ctx->key;

	return flights_sample(ctx, BPF_CORE_READ(path, state) != RTRS_CLT_CONNECTED);
}

static __always_inline int submitting(const struct rtrs_clt_io_req *req, enum rdmascope_op op)
{
	struct account *account = named_path(req->con->c.path);
	struct flight flight = { .op = op, .bytes = req->data_len, .mapped = !req->sg_cnt };

	if (!account)
		return 0;
	flight.key = account->key;
	flight.start_ns = flight.sent_ns = bpf_ktime_get_ns();
	flight_begin((__u64)req, &flight);
	if (flight.mapped)
		account_post(account, false);
	return 0;
}

/* It follows a good DMA mapping, and the post follows it. */
SEC("fexit/rtrs_map_sg_fr")
int BPF_PROG(registered, const struct rtrs_clt_io_req *req, __u64 entries, int result)
{
	struct flight *flight = flight_find((__u64)req);
	struct account *account = flight ? account_find(flight->key) : NULL;

	if (!account)
		return 0;
	flight->mapped = true;
	flight->explained = result < 0;
	if (result < 0)
		account_failure(account, EVENT_maperr, result, entries);
	else
		account_post(account, false);
	return 0;
}

/* If it failed, it is over on this path, and may begin anew on another. */
static __always_inline int submitted(const struct rtrs_clt_io_req *req, int err)
{
	struct flight *flight = err ? flight_find((__u64)req) : NULL;

	if (!flight)
		return 0;
	if (!flight->explained && err != -EMSGSIZE) {
		account_failure(account_find(flight->key),
				flight->mapped ? EVENT_post_error : EVENT_sgerr, err,
				flight->mapped ? 0 : req->sg_cnt);
		flight->explained = true;
	}
	flight_end((__u64)req, flight, -err);
	return 0;
}

#define SUBMISSION(op)                                                           \
	SEC("fentry/rtrs_clt_" #op "_req")                                       \
	int BPF_PROG(op##_submitting, const struct rtrs_clt_io_req *req)         \
	{                                                                        \
		return submitting(req, RDMASCOPE_OP_##op);                       \
	}                                                                        \
	SEC("fexit/rtrs_clt_" #op "_req")                                        \
	int BPF_PROG(op##_submitted, const struct rtrs_clt_io_req *req, int err) \
	{                                                                        \
		return submitted(req, err);                                      \
	}

SUBMISSION(read)
SUBMISSION(write)

/* It can run again after an invalidation, and finds no flight then. */
SEC("fentry/complete_rdma_req")
int BPF_PROG(request_ended, const struct rtrs_clt_io_req *req, int err)
{
	const struct flight *flight = flight_find((__u64)req);

	if (flight)
		flight_end((__u64)req, flight, err < 0 ? -err : err);
	return 0;
}

static __always_inline int completed(const struct ib_wc *wc, enum rdmascope_opcode opcode)
{
	const struct rtrs_clt_con *con = wc->qp->qp_context;

	account_wc(account_find((__u64)BPF_CORE_READ(con, c.path)), opcode, wc);
	return 0;
}

/* One handler serves both queues, and a failed completion has no opcode. */
static __always_inline bool is_of_send_queue(const struct ib_wc *wc)
{
	const struct rtrs_iu *iu;

	if (wc->status == IB_WC_SUCCESS)
		return !(wc->opcode & IB_WC_RECV);
	iu = core_container_of(address_of(wc->wr_cqe), struct rtrs_iu, cqe);
	return (wc->status >= IB_WC_REM_INV_REQ_ERR && wc->status <= IB_WC_RNR_RETRY_EXC_ERR) ||
	       BPF_CORE_READ(iu, direction) == DMA_TO_DEVICE;
}

SEC("fentry/rtrs_clt_rdma_done")
int BPF_PROG(rdma_done, void *cq, const struct ib_wc *wc)
{
	if (is_of_send_queue(wc))
		return completed(wc, RDMASCOPE_OPCODE_write);
	return completed(wc, RDMASCOPE_OPCODE_recv);
}

SEC("fentry/rtrs_clt_fast_reg_done")
int BPF_PROG(fast_reg_done, void *cq, const struct ib_wc *wc)
{
	return completed(wc, RDMASCOPE_OPCODE_reg);
}

SEC("fentry/rtrs_clt_inv_rkey_done")
int BPF_PROG(inv_rkey_done, void *cq, const struct ib_wc *wc)
{
	return completed(wc, RDMASCOPE_OPCODE_inv);
}
