// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/port_symptoms.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

/* Of the drivers in drivers.c. "Receiver not ready" is the peer's doing, and is left out. */
static const char *const resend_names[] = {
	"local_ack_timeout_err",
	"packet_seq_err",
	"implied_nak_seq_err",
	"out_of_sequence",
	"duplicate_request",
	"roce_adp_retrans", /* mlx5 */
	"to_retransmits",
	"seq_err_naks_rcvd",
	"missing_resp",
	"oos_drop_count",
	"dup_req", /* bnxt_re */
	"ip4RetransSegs",
	"ip6RetransSegs",
	"retrans_pkts",
	"RcResend", /* cxgb4, efa, hfi1 */
	"tx_rdma_retx_pkts",
	"tx_rdma_ack_timeout",
	"req_rx_pkt_seq_err",
	"req_rx_impl_nak_seq_err",
	"resp_rx_dup_request",
	"resp_rx_outouf_seq", /* ionic */
	"RetransSegs",
	"tcpRetransSegs",
	"RTO",
	"Nak Sequence Error",
	"Nak Sequence Error Implied",
	"Rcvd Out of order packets", /* irdma */
	"requester_timeout",
	"requester_oos_nak",
	"responder_oos", /* mana */
	"sq_num_to",
	"sq_num_oos",
	"rq_num_oos", /* mlx4 */
	"completer_retry_err",
	"rcvd_seq_err",
	"out_of_seq_request", /* rxe */
};

/*
 * Every disconnect has flushes, which mlx5 also counts among its *_cqe_error. The rest move on a
 * sound port that is busy.
 */
static const char *const harmless_patterns[] = {
	"*flush*",	   "*_wrfe",	   "*roce_slow_restart*", "pacing_*",
	"rate_inc_events", "*_recovered*", "ip?InReasmRqd",	  "ip?OutSegRqd",
	"ip?OutRsts",	   "SwLinkUp,32",  "Unaligned",		  "*_cqe_error",
};

/* The link's own faults. Drivers also count errors that an application or a peer causes. */
static const char *const link_error_names[] = {
	"symbol_error",		 "link_error_recovery",
	"port_rcv_errors",	 "local_link_integrity_errors", /* InfiniBand */
	"rx_crc_errors_phy",	 "rx_symbol_err_phy",
	"rx_pcs_symbol_err_phy", /* mlx5 */
	"rx_fcs_err_frames",	 "rx_align_err_frames",
	"rx_pcs_symbol_err",			       /* bnxt_en */
	"rx_crc_errors.nic",	 "illegal_bytes.nic",  /* ice */
	"port.rx_crc_errors",	 "port.illegal_bytes", /* i40e */
};

/* Of work requests that have ended in RETRY_EXC_ERR: mlx5, bnxt_re, mlx4, rxe, ionic, mana. */
static const char *const retry_limit_names[] = {
	"req_transport_retries_exceeded",
	"max_retry_exceeded",
	"sq_num_tree",
	"retry_exceeded_err",
	"req_tx_retry_excd_err",
	"requester_retries_exceeded",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
	while (count--)
		if (!strcmp(name, names[count]))
			return true;
	return false;
}

enum counter_symptom counter_symptom_of(const char *name)
{
	if (is_among(name, resend_names, ARRAY_SIZE(resend_names)))
		return SYMPTOM_resend;
	for (size_t i = 0; i < ARRAY_SIZE(harmless_patterns); i++)
		if (!fnmatch(harmless_patterns[i], name, 0))
			return SYMPTOM_harmless;
	return SYMPTOM_none;
}

/*
 * From mlx5's en_stats.c, bnxt_ethtool.c, ice_ethtool.c and i40e_ethtool.c. Each pause has "tx" in
 * its name if this port sent it, and its priority as its only digit. mlx5's rx_pause_ctrl_phy
 * repeats rx_global_pause.
 */
static const struct netdev_name {
	const char *pattern;
	enum counter_symptom symptom; /* none for an error */
} netdev_names[] = {
	/* mlx5 */
	{ .pattern = "[rt]x_prio[0-7]_pause", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "[rt]x_global_pause", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "[rt]x_prio[0-7]_pause_duration", .symptom = SYMPTOM_pause_time },
	{ .pattern = "[rt]x_global_pause_duration", .symptom = SYMPTOM_pause_time },
	{ .pattern = "rx_prio[0-7]_*discard*" },
	{ .pattern = "[rt]x_discards_phy" },
	{ .pattern = "tx_errors_phy" },
	{ .pattern = "rx_crc_errors_phy" },
	{ .pattern = "rx_symbol_err_phy" },
	{ .pattern = "rx_pcs_symbol_err_phy" },
	{ .pattern = "link_down_events_phy" },
	{ .pattern = "tx_pause_storm_*_events" },
	/* bnxt_en */
	{ .pattern = "[rt]x_pfc_ena_frames_pri[0-7]", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "[rt]x_pause_frames", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "pfc_pri[0-7]_[rt]x_duration_us", .symptom = SYMPTOM_pause_time },
	{ .pattern = "rx_discard_packets_cos[0-7]" },
	{ .pattern = "[rt]x_stat_discard" },
	{ .pattern = "rx_fcs_err_frames" },
	{ .pattern = "rx_align_err_frames" },
	{ .pattern = "rx_pcs_symbol_err" },
	{ .pattern = "link_down_events" },
	/* ice, which does not count the time */
	{ .pattern = "[rt]x_priority_[0-7]_xoff.nic", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "link_xoff_[rt]x.nic", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "rx_dropped.nic" },
	{ .pattern = "tx_dropped_link_down.nic" },
	{ .pattern = "rx_crc_errors.nic" },
	{ .pattern = "illegal_bytes.nic" },
	{ .pattern = "mac_*_faults.nic" },
	/* i40e, which does not either */
	{ .pattern = "port.[rt]x_priority_[0-7]_xoff_[rt]x", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "port.link_xoff_[rt]x", .symptom = SYMPTOM_pause_frames },
	{ .pattern = "port.rx_dropped" },
	{ .pattern = "port.tx_dropped_link_down" },
	{ .pattern = "port.rx_crc_errors" },
	{ .pattern = "port.illegal_bytes" },
	{ .pattern = "port.mac_*_faults" },
	/* veth, beneath Soft-RoCE */
	{ .pattern = "rx_queue_[0-9]_*drops" },
};

struct counter_type netdev_counter_type(const char *name)
{
	const char *digit = strpbrk(name, "01234567");

	for (const struct netdev_name *it = netdev_names;
	     it < netdev_names + ARRAY_SIZE(netdev_names); it++)
		if (!fnmatch(it->pattern, name, 0))
			return (struct counter_type){
				.name = name,
				.kind = it->symptom ? COUNTER_EVENT : COUNTER_ERROR,
				.symptom = it->symptom,
				.is_sent = strstr(name, "tx"),
				.priority = digit ? *digit - '0' : WHOLE_LINK
			};
	return (struct counter_type){ .name = name, .kind = NOT_A_COUNTER };
}

static double take(double *mark, double total)
{
	double gain = fmax(total - *mark, 0);

	*mark = total;
	return gain;
}

struct port_gains port_take_gains(struct port_gains *marks, const struct port *port)
{
	struct port_gains totals = {};

	if (!port)
		return totals;
	for_each_counter(counter, port) {
		/* The pauses that a port sends do not stop its own packets. */
		if (counter->is_sent)
			continue;
		if (counter->symptom == SYMPTOM_resend)
			totals.resends += (double)counter->gained;
		else if (counter->symptom == SYMPTOM_pause_frames)
			totals.pauses += (double)counter->gained;
		else if (counter->symptom == SYMPTOM_pause_time)
			totals.paused_ns += (double)counter->gained * NS_PER_US;
	}
	return (struct port_gains){ .resends = take(&marks->resends, totals.resends),
				    .pauses = take(&marks->pauses, totals.pauses),
				    .paused_ns = take(&marks->paused_ns, totals.paused_ns) };
}

const struct port_counter *port_leading_counter(const struct port *port,
						enum counter_symptom symptom, uint64_t since_ns)
{
	const struct port_counter *leader = NULL;

	for_each_counter(counter, port)
		if (counter->symptom == symptom && !counter->is_sent &&
		    counter->rose_ns > since_ns &&
		    port->read_ns < counter->rose_ns + PORT_PERIOD_NS &&
		    (!leader || counter->period_gain > leader->period_gain))
			leader = counter;
	return leader;
}

bool port_is_calm_since(const struct port *port, uint64_t since_ns, uint64_t least_ns)
{
	bool has_watched = false;

	for_each_counter(counter, port) {
		if (counter->symptom >= SYMPTOM_resend && !counter->is_sent &&
		    counter->rose_ns > since_ns)
			return false;
		has_watched |= counter->symptom == SYMPTOM_resend && counter->known &&
			       port->read_ns >= MAX(since_ns, counter->watched_ns) + least_ns;
	}
	return has_watched;
}

static const struct port_counter *latest_of(const struct port *port, const char *const *names,
					    size_t count)
{
	const struct port_counter *latest = NULL;

	for_each_counter(counter, port)
		if (counter->rose_ns > (latest ? latest->rose_ns : 0) &&
		    is_among(counter->name, names, count))
			latest = counter;
	return latest;
}

const struct port_counter *port_latest_link_error(const struct port *port)
{
	return latest_of(port, link_error_names, ARRAY_SIZE(link_error_names));
}

const struct port_counter *port_latest_retry_limit(const struct port *port)
{
	return latest_of(port, retry_limit_names, ARRAY_SIZE(retry_limit_names));
}
