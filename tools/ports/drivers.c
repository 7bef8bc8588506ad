// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The names are those of drivers/infiniband/ in Linux 7.3, unless a comment says otherwise.
 * Those that it puts under the device are here too, but for hfi1's, should a stack put them under
 * a port.
 *
 * An error is a packet lost, refused or sent again, or an operation that failed. Congestion control
 * and waiting are events, and so is a flush, since every disconnect has some. Whatever moves on a
 * sound and busy port is traffic, and that includes bytes which another counter also counts.
 */
#include "tools/ports/drivers.h"

#include <pthread.h>
#include <string.h>

#include "tools/base/memory.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

const struct port_driver port_drivers[] = {
	/* The *_roce_*_bytes count again what tx_bytes and rx_bytes do. */
	{ .name = "bnxt_re",
	  .counters[COUNTER_ERROR] = NAMES(
		  "recoverable_errors", "tx_roce_errors", "tx_roce_discards", "rx_roce_errors",
		  "rx_roce_discards", "local_ack_timeout_err", "packet_seq_err",
		  "max_retry_exceeded", "rnr_nak_retry_err", "implied_nak_seq_err",
		  "unrecoverable_err", "bad_resp_err", "local_qp_op_err", "local_protection_err",
		  "mem_mgmt_op_err", "req_remote_invalid_request", "req_remote_access_errors",
		  "remote_op_err", "duplicate_request", "res_exceed_max", "resp_local_length_error",
		  "res_exceeds_wqe", "res_opcode_err", "res_rx_invalid_rkey", "res_rx_domain_err",
		  "res_rx_no_perm", "res_rx_range_err", "res_tx_invalid_rkey", "res_tx_domain_err",
		  "res_tx_no_perm", "res_tx_range_err", "res_irrq_oflow", "res_unsup_opcode",
		  "res_unaligned_atomic", "res_rem_inv_err", "res_mem_err", "res_srq_err",
		  "res_cmp_err", "res_invalid_dup_rkey", "res_wqe_format_err", "res_cq_load_err",
		  "res_srq_load_err", "res_tx_pci_err", "res_rx_pci_err", "out_of_sequence",
		  "out_of_buffer", "req_cqe_error", "resp_cqe_error", "resp_remote_access_errors"),
	  .counters[COUNTER_EVENT] =
		  NAMES("np_cnp_pkts", "rp_cnp_handled", "np_ecn_marked_roce_packets"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("rx_pkts", "tx_pkts", "tx_atomic_req", "tx_read_req", "tx_read_resp",
			"tx_write_req", "tx_send_req", "tx_roce_only_pkts", "tx_roce_only_bytes",
			"rx_atomic_requests", "rx_read_requests", "rx_read_resp",
			"rx_write_requests", "rx_send_req", "rx_roce_only_pkts",
			"rx_roce_only_bytes", "rx_roce_good_pkts", "rx_roce_good_bytes"),
	  .counters[COUNTER_TRANSMIT] = NAMES("tx_bytes"),
	  .counters[COUNTER_RECEIVE] = NAMES("rx_bytes") },
	/* Names that Linux has since dropped, or changed to those of mlx5. */
	{ .name = "bnxt_re, older",
	  .counters[COUNTER_ERROR] =
		  NAMES("to_retransmits", "seq_err_naks_rcvd", "rnr_naks_rcvd", "missing_resp",
			"remote_invalid_req_err", "remote_access_err", "dup_req",
			"res_length_mismatch", "oos_drop_count", "rx_out_of_buffer"),
	  .counters[COUNTER_EVENT] = NAMES("tx_cnp_pkts", "rx_cnp_pkts", "rx_ecn_marked_pkts",
					   "pacing_reschedule", "pacing_complete", "pacing_alerts"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("resize_cq_cnt", "rx_atomic_req", "rx_read_req", "rx_write_req"),
	  .counters[NOT_A_COUNTER] =
		  NAMES("active_pds", "active_ahs", "active_qps", "active_rc_qps", "active_ud_qps",
			"active_srqs", "active_cqs", "active_mrs", "active_mws", "watermark_pds",
			"watermark_ahs", "watermark_qps", "watermark_rc_qps", "watermark_ud_qps",
			"watermark_srqs", "watermark_cqs", "watermark_mrs", "watermark_mws",
			"db_fifo_register") },
	{ .name = "cxgb4",
	  .counters[COUNTER_ERROR] = NAMES("ip4RetransSegs", "ip6RetransSegs"),
	  .counters[COUNTER_EVENT] = NAMES("ip4OutRsts", "ip6OutRsts"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("ip4InSegs", "ip4OutSegs", "ip6InSegs", "ip6OutSegs") },
	/* The bytes of each operation are within tx_bytes and rx_bytes. */
	{ .name = "efa",
	  .counters[COUNTER_ERROR] =
		  NAMES("cmds_err", "no_completion_cmds", "alloc_pd_err", "create_qp_err",
			"create_cq_err", "reg_mr_err", "alloc_ucontext_err", "create_ah_err",
			"mmap_err", "rx_drops", "rdma_read_wr_err", "rdma_write_wr_err",
			"retrans_bytes", "retrans_pkts", "retrans_timeout_events",
			"unresponsive_remote_events", "impaired_remote_conn_events"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("submitted_cmds", "completed_cmds", "keep_alive_rcvd", "tx_pkts", "rx_pkts",
			"send_bytes", "send_wrs", "recv_bytes", "recv_wrs", "rdma_read_wrs",
			"rdma_read_bytes", "rdma_read_resp_bytes", "rdma_write_wrs",
			"rdma_write_bytes", "rdma_write_recv_bytes"),
	  .counters[COUNTER_TRANSMIT] = NAMES("tx_bytes"),
	  .counters[COUNTER_RECEIVE] = NAMES("rx_bytes") },
	{ .name = "erdma",
	  .counters[COUNTER_ERROR] =
		  NAMES("tx_disable_drop_cnt", "tx_bps_limit_drop_cnt", "tx_pps_limit_drop_cnt",
			"rx_disable_drop_cnt", "rx_bps_limit_drop_cnt", "rx_pps_limit_drop_cnt"),
	  .counters[COUNTER_TRAFFIC] = NAMES("tx_reqs_cnt", "tx_packets_cnt", "rx_packets_cnt"),
	  .counters[COUNTER_TRANSMIT] = NAMES("tx_bytes_cnt"),
	  .counters[COUNTER_RECEIVE] = NAMES("rx_bytes_cnt") },
	/* Alibaba's own driver. Its counts of connects and verbs are classified by their words. */
	{ .name = "erdma, out of tree",
	  .counters[COUNTER_ERROR] = NAMES("hw_disable_drop_cnt", "hw_bps_limit_drop_cnt",
					   "hw_pps_limit_drop_cnt", "hw_rx_disable_drop_cnt",
					   "hw_rx_bps_limit_drop_cnt", "hw_rx_pps_limit_drop_cnt"),
	  .counters[COUNTER_TRAFFIC] = NAMES(
		  "hw_tx_reqs_cnt", "hw_tx_packets_cnt", "hw_rx_packets_cnt", "cmdq_submitted_cnt",
		  "cmdq_comp_cnt", "cmdq_eq_notify_cnt", "cmdq_eq_event_cnt", "cmdq_cq_armed_cnt"),
	  .counters[COUNTER_TRANSMIT] = NAMES("hw_tx_bytes_cnt"),
	  .counters[COUNTER_RECEIVE] = NAMES("hw_rx_bytes_cnt") },
	/* TxWords and RxWords are not needed for bytes: this driver always has counters/. */
	{ .name = "hfi1",
	  .counters[COUNTER_ERROR] = NAMES(
		  "TxUnVLErr,32", "TxInvalLen,32", "TxMMLenErr,32", "TxUnderrun,32", "TxDropped,32",
		  "TxHdrErr,32", "SwLinkDown,32", "UnknownFrame", "XmitDscd,32", "XmitDscdVl#,32",
		  "XmitCstrErr", "RcvCstrErr", "RcResend", "RnrNak", "OtherNak", "RcTimeOut",
		  "PktDrop", "RcSeqNak", "RcDupRew", "RdmaSeq", "SeqNak", "RcvHdrOvr#"),
	  .counters[COUNTER_EVENT] = NAMES("TxFlowStall,32", "TxWait", "TxWaitVL#", "SwLinkUp,32",
					   "DmaWait", "Unaligned", "RcCrWait"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("TxPkt", "TxWords", "TxFlitVL#", "TxPktVL#", "RxPkt", "RxWords", "LoopPkts",
			"RcAcks", "RcQacks", "RcDelayComp") },
	{ .name = "hns",
	  .counters[COUNTER_ERROR] =
		  NAMES("rx_err_pkt", "tx_err_pkt", "trp_get_mpt_err_pkt", "trp_get_irrl_err_pkt"),
	  .counters[COUNTER_EVENT] = NAMES("rx_cnp_pkt", "tx_cnp_pkt", "ecn_doorbell"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("rx_rc_pkt", "rx_uc_pkt", "rx_ud_pkt", "rx_xrc_pkt", "rx_pkt", "tx_rc_pkt",
			"tx_uc_pkt", "tx_ud_pkt", "tx_xrc_pkt", "tx_pkt", "rx_buffer", "trp_rx_sof",
			"cq_cqe", "cq_poe", "cq_notify") },
	/* The firmware supplies these names, misspelling included, so Linux's source lacks them. */
	{ .name = "ionic",
	  .counters[COUNTER_ERROR] = NAMES(
		  "req_rx_pkt_seq_err", "req_rx_rnr_retry_err", "req_rx_rmt_acc_err",
		  "req_rx_rmt_req_err", "req_rx_oper_err", "req_rx_impl_nak_seq_err",
		  "req_rx_cqe_err", "req_rx_dup_response", "req_rx_inval_pkts",
		  "req_tx_loc_acc_err", "req_tx_loc_oper_err", "req_tx_mem_mgmt_err",
		  "req_tx_retry_excd_err", "req_tx_loc_sgl_inv_err", "resp_rx_dup_request",
		  "resp_rx_outof_buf", "resp_rx_outouf_seq", "resp_rx_cqe_err",
		  "resp_rx_loc_len_err", "resp_rx_inval_request", "resp_rx_loc_oper_err",
		  "resp_rx_outof_atomic", "resp_tx_pkt_seq_err", "resp_tx_rmt_inval_req_err",
		  "resp_tx_rmt_acc_err", "resp_tx_rmt_oper_err", "resp_tx_rnr_retry_err",
		  "resp_tx_loc_sgl_inv_err", "resp_rx_s0_table_err", "resp_rx_ccl_cts_outouf_seq",
		  "tx_rdma_ack_timeout", "tx_rdma_ccl_cts_ack_timeout", "tx_rdma_retx_bytes",
		  "tx_rdma_retx_pkts", "tx_rdma_ccl_cts_retx_bytes", "tx_rdma_ccl_cts_retx_pkts",
		  "rx_rdma_mtu_discard_pkts"),
	  .counters[COUNTER_EVENT] =
		  NAMES("tx_rdma_cnp_pkts", "rx_rdma_cnp_pkts", "rx_rdma_ecn_pkts",
			"req_rx_cqe_flush", "resp_rx_cqe_flush"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("tx_rdma_ucast_pkts", "tx_rdma_mcast_pkts", "rx_rdma_ucast_pkts",
			"rx_rdma_mcast_pkts", "tx_rdma_ccl_cts_bytes", "tx_rdma_ccl_cts_pkts",
			"rx_rdma_ccl_cts_bytes", "rx_rdma_ccl_cts_pkts"),
	  .counters[COUNTER_TRANSMIT] = NAMES("tx_rdma_ucast_bytes", "tx_rdma_mcast_bytes"),
	  .counters[COUNTER_RECEIVE] = NAMES("rx_rdma_ucast_bytes", "rx_rdma_mcast_bytes") },
	/* The names follow the IP MIB, in which the multicast octets are within the others. */
	{ .name = "irdma",
	  .counters[COUNTER_ERROR] = NAMES(
		  "ip4InDiscards", "ip4InTruncatedPkts", "ip4OutNoRoutes", "ip6InDiscards",
		  "ip6InTruncatedPkts", "ip6OutNoRoutes", "rxVlanErrors", "RetransSegs",
		  "InOptErrors", "InProtoErrors", "RNR sent", "RNR received", "Nak Sequence Error",
		  "Nak Sequence Error Implied", "RTO", "Rcvd Out of order packets", "CRC errors"),
	  .counters[COUNTER_EVENT] = NAMES("ip4InReasmRqd", "ip4OutSegRqd", "ip6InReasmRqd",
					   "ip6OutSegRqd", "cnpHandled", "cnpIgnored", "cnpSent",
					   "RxECNMrkd", "ord limit count", "ird limit count"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("ip4InPkts", "ip4InMcastPkts", "ip4OutPkts", "ip4OutMcastPkts", "ip6InPkts",
			"ip6InMcastPkts", "ip6OutPkts", "ip6OutMcastPkts", "InRdmaReads",
			"InRdmaSends", "InRdmaWrites", "OutRdmaReads", "OutRdmaSends",
			"OutRdmaWrites", "RdmaBnd", "RdmaInv", "ip4InMcastOctets",
			"ip4OutMcastOctets", "ip6InMcastOctets", "ip6OutMcastOctets", "RxUDP",
			"TxUDP", "InSegs", "OutSegs", "Rx atomics", "Tx atomics"),
	  .counters[COUNTER_TRANSMIT] = NAMES("ip4OutOctets", "ip6OutOctets"),
	  .counters[COUNTER_RECEIVE] = NAMES("ip4InOctets", "ip6InOctets") },
	/* Linux has since dropped the prefixes. i40iw had them too. */
	{ .name = "irdma, older",
	  .counters[COUNTER_ERROR] = NAMES("tcpRetransSegs", "tcpInOptErrors", "tcpInProtoErrors"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("tcpInSegs", "tcpOutSegs", "iwInRdmaReads", "iwInRdmaSends",
			"iwInRdmaWrites", "iwOutRdmaReads", "iwOutRdmaSends", "iwOutRdmaWrites",
			"iwRdmaBnd", "iwRdmaInv") },
	{ .name = "mana",
	  .counters[COUNTER_ERROR] = NAMES(
		  "requester_timeout", "requester_oos_nak", "requester_rnr_nak",
		  "responder_rnr_nak", "responder_oos", "responder_dup_request",
		  "requester_implicit_nak", "requester_readresp_psn_mismatch", "nak_inv_req",
		  "nak_access_error", "nak_opp_error", "nak_inv_read", "responder_local_len_error",
		  "requestor_local_prot_error", "responder_rem_access_error",
		  "responder_local_qp_error", "responder_malformed_wqe", "general_hw_error",
		  "requester_rnr_nak_retries_exceeded", "requester_retries_exceeded",
		  "total_fatal_error", "dup_rx_requests"),
	  .counters[COUNTER_EVENT] =
		  NAMES("received_cnps", "num_qps_congested", "rate_inc_events",
			"num_qps_recovered", "sent_cnps", "received_ecns", "received_cnp_count",
			"qp_congested_events", "qp_recovered_events"),
	  .counters[COUNTER_TRAFFIC] = NAMES("rx_send_requests", "rx_write_requests",
					     "rx_read_requests", "tx_packets", "rx_packets"),
	  .counters[COUNTER_TRANSMIT] = NAMES("tx_bytes"),
	  .counters[COUNTER_RECEIVE] = NAMES("rx_bytes"),
	  .counters[NOT_A_COUNTER] = NAMES("current_rate") },
	/* *_wrfe counts flushed work requests. */
	{ .name = "mlx4",
	  .counters[COUNTER_ERROR] =
		  NAMES("rq_num_lle", "sq_num_lle", "rq_num_lqpoe", "sq_num_lqpoe", "rq_num_lpe",
			"sq_num_lpe", "sq_num_mwbe", "sq_num_bre", "sq_num_rire", "rq_num_rire",
			"sq_num_rae", "rq_num_rae", "sq_num_roe", "sq_num_tree", "sq_num_rree",
			"rq_num_rnr", "sq_num_rnr", "rq_num_oos", "sq_num_oos", "rq_num_dup",
			"sq_num_to", "num_cqovf", "rq_num_udsdprd"),
	  .counters[COUNTER_EVENT] = NAMES("rq_num_wrfe", "sq_num_wrfe") },
	/* vport_* are those of a representor, in switchdev mode. */
	{ .name = "mlx5",
	  .counters[COUNTER_ERROR] = NAMES(
		  "out_of_buffer", "out_of_sequence", "duplicate_request", "rnr_nak_retry_err",
		  "packet_seq_err", "implied_nak_seq_err", "local_ack_timeout_err",
		  "vport_out_of_buffer", "vport_out_of_sequence", "vport_duplicate_request",
		  "vport_rnr_nak_retry_err", "vport_packet_seq_err", "vport_implied_nak_seq_err",
		  "vport_local_ack_timeout_err", "resp_local_length_error", "resp_cqe_error",
		  "req_cqe_error", "req_remote_invalid_request", "req_remote_access_errors",
		  "resp_remote_access_errors", "req_transport_retries_exceeded",
		  "req_rnr_retries_exceeded", "roce_adp_retrans", "roce_adp_retrans_to",
		  "vport_resp_local_length_error", "vport_resp_cqe_error", "vport_req_cqe_error",
		  "vport_req_remote_invalid_request", "vport_req_remote_access_errors",
		  "vport_resp_remote_access_errors", "vport_req_transport_retries_exceeded",
		  "vport_req_rnr_retries_exceeded", "vport_roce_adp_retrans",
		  "vport_roce_adp_retrans_to", "rx_icrc_encapsulated"),
	  .counters[COUNTER_EVENT] = NAMES(
		  "rp_cnp_ignored", "rp_cnp_handled", "np_ecn_marked_roce_packets", "np_cnp_sent",
		  "resp_cqe_flush_error", "req_cqe_flush_error", "roce_slow_restart",
		  "roce_slow_restart_cnps", "roce_slow_restart_trans", "vport_resp_cqe_flush_error",
		  "vport_req_cqe_flush_error", "vport_roce_slow_restart",
		  "vport_roce_slow_restart_cnps", "vport_roce_slow_restart_trans"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("rx_write_requests", "rx_read_requests", "rx_atomic_requests",
			"rx_dct_connect", "vport_rx_write_requests", "vport_rx_read_requests",
			"vport_rx_atomic_requests", "vport_rx_dct_connect") },
	/* ack_deferred moves with the acknowledgements of a sound connection. */
	{ .name = "rxe",
	  .counters[COUNTER_ERROR] =
		  NAMES("duplicate_request", "out_of_seq_request", "rcvd_rnr_err", "send_rnr_err",
			"rcvd_seq_err", "retry_exceeded_err", "retry_rnr_exceeded_err",
			"completer_retry_err", "send_err", "link_downed"),
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("sent_pkts", "rcvd_pkts", "ack_deferred", "rdma_sends", "rdma_recvs"),
	  .counters[COUNTER_TRANSMIT] = NAMES("sent_bytes"),
	  .counters[COUNTER_RECEIVE] = NAMES("rcvd_bytes") },
	/* The rest of the names in the vendors' own versions are those of Linux, or say what they
	   are. */
	{ .name = "bnxt_re, Broadcom's",
	  .counters[COUNTER_ERROR] = NAMES("res_unaligned_atmeomic") },
	{ .name = "hns, openEuler's",
	  .counters[COUNTER_TRAFFIC] =
		  NAMES("ceqe", "cmds", "posted_mbx", "polled_mbx", "mbx_event") },
	{ .name = "irdma, Intel's", .counters[COUNTER_TRAFFIC] = NAMES("Rx Flush", "Tx Flush") },
	{},
};

#define DIGITS "0123456789"

/* Sorted by name, as every file of every port is looked up at each refresh. It is never freed. */
static struct counter_type *types;
static size_t nr_types;

static int compare_names(const void *item_a, const void *item_b)
{
	const struct counter_type *a = item_a, *b = item_b;

	return strcmp(a->name, b->name);
}

static void index_add(const char *const *names, enum counter_kind kind)
{
	bool is_data = kind == COUNTER_TRANSMIT || kind == COUNTER_RECEIVE;
	size_t count = 0;

	while (names[count])
		count++;
	types = must(reallocarray(types, nr_types + count, sizeof(*types)));
	for (size_t i = 0; i < count; i++)
		types[nr_types++] = (struct counter_type){
			.name = names[i],
			.kind = kind,
			.scale = is_data ? 1 : 0,
			.is_part = is_data && count > 1,
		};
}

/* Drivers that share a name agree on its meaning, so it does not matter whose entry is found. */
static void index_build(void)
{
	for (const struct port_driver *driver = port_drivers; driver->name; driver++)
		for (enum counter_kind kind = 0; kind <= NOT_A_COUNTER; kind++)
			if (driver->counters[kind])
				index_add(driver->counters[kind], kind);
	qsort(must(types), nr_types, sizeof(*types), compare_names);
}

static const struct counter_type *index_find(const char *name)
{
	const struct counter_type key = { .name = name };

	return bsearch(&key, types, nr_types, sizeof(*types), compare_names);
}

/* hfi1 has a counter for each lane or context: "XmitDscdVl15,32" is under "XmitDscdVl#,32". */
static const struct counter_type *index_find_numbered(const char *name)
{
	const char *number = strpbrk(name, DIGITS);
	char pattern[64];

	if (!number)
		return NULL;
	text_format(pattern, sizeof(pattern), "%.*s#%s", (int)(number - name), name,
		    number + strspn(number, DIGITS));
	return index_find(pattern);
}

const struct counter_type *driver_counter_find(const char *name)
{
	static pthread_once_t built = PTHREAD_ONCE_INIT;
	const struct counter_type *type;

	pthread_once(&built, index_build);
	type = index_find(name);
	return type ? type : index_find_numbered(name);
}
