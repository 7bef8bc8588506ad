// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/port_counters.h"

#include <ctype.h>
#include <infiniband/mad.h>
#include <string.h>

#define FIELDS(name) IB_PC_##name##_F, IB_PC_EXT_##name##_F
#define WIDE_FIELD(name) IB_NO_FIELD, IB_PC_EXT_##name##_F

/* The standard counts data in words of four bytes, over all lanes. Drivers count bytes. */
const struct counter_type counter_types[] = {
	{ "symbol_error", COUNTER_ERROR, 16, 0, FIELDS(ERR_SYM) },
	{ "link_error_recovery", COUNTER_ERROR, 8, 0, FIELDS(LINK_RECOVERS) },
	{ "link_downed", COUNTER_ERROR, 8, 0, FIELDS(LINK_DOWNED) },
	{ "port_rcv_errors", COUNTER_ERROR, 16, 0, FIELDS(ERR_RCV) },
	{ "port_rcv_remote_physical_errors", COUNTER_ERROR, 16, 0, FIELDS(ERR_PHYSRCV) },
	{ "port_rcv_switch_relay_errors", COUNTER_ERROR, 16, 0, FIELDS(ERR_SWITCH_REL) },
	{ "port_xmit_discards", COUNTER_ERROR, 16, 0, FIELDS(XMT_DISCARDS) },
	{ "port_xmit_constraint_errors", COUNTER_ERROR, 8, 0, FIELDS(ERR_XMTCONSTR) },
	{ "port_rcv_constraint_errors", COUNTER_ERROR, 8, 0, FIELDS(ERR_RCVCONSTR) },
	{ "local_link_integrity_errors", COUNTER_ERROR, 4, 0, FIELDS(ERR_LOCALINTEG) },
	{ "excessive_buffer_overrun_errors", COUNTER_ERROR, 4, 0, FIELDS(ERR_EXCESS_OVR) },
	{ "VL15_dropped", COUNTER_ERROR, 16, 0, FIELDS(VL15_DROPPED) },
	{ "port_xmit_wait", COUNTER_EVENT, 32, 0, FIELDS(XMT_WAIT) },
	{ "port_xmit_data", COUNTER_TRANSMIT, 32, 4, FIELDS(XMT_BYTES) },
	{ "port_rcv_data", COUNTER_RECEIVE, 32, 4, FIELDS(RCV_BYTES) },
	{ "port_xmit_packets", COUNTER_TRAFFIC, 32, 0, FIELDS(XMT_PKTS) },
	{ "port_rcv_packets", COUNTER_TRAFFIC, 32, 0, FIELDS(RCV_PKTS) },
	{ "unicast_xmit_packets", COUNTER_TRAFFIC, 64, 0, WIDE_FIELD(XMT_UPKTS) },
	{ "unicast_rcv_packets", COUNTER_TRAFFIC, 64, 0, WIDE_FIELD(RCV_UPKTS) },
	{ "multicast_xmit_packets", COUNTER_TRAFFIC, 64, 0, WIDE_FIELD(XMT_MPKTS) },
	{ "multicast_rcv_packets", COUNTER_TRAFFIC, 64, 0, WIDE_FIELD(RCV_MPKTS) },
	{ "port_xmit_data_64", COUNTER_TRANSMIT, 64, 4 },
	{ "port_rcv_data_64", COUNTER_RECEIVE, 64, 4 },
	{ "tx_bytes", COUNTER_TRANSMIT, 0, 1 },
	{ "rx_bytes", COUNTER_RECEIVE, 0, 1 },
	{ "sent_bytes", COUNTER_TRANSMIT, 0, 1 },
	{ "rcvd_bytes", COUNTER_RECEIVE, 0, 1 },
	{},
};

/* The first that has a word of the name wins. A word may go on: "_err" fits "_errors". */
static const struct {
	enum counter_kind kind;
	const char *words[20];
} guesses[] = {
	/* A setting, and the numbers of resources in use. */
	{ NOT_A_COUNTER, { "_lifespan", "_active_", "_watermark" } },
	/* Every disconnect flushes, whatever the driver calls that. */
	{ COUNTER_EVENT, { "_flush", "_cnp", "_ecn", "_wait", "_pause" } },
	{ COUNTER_ERROR,
	  { "_err", "_discard", "_drop", "_timeout", "_fail", "_nak", "_rnr", "_retr", "_out_of_",
	    "_oos", "_dup", "_exceed", "_invalid", "_bad", "_crc", "_icrc", "_overrun",
	    "_overflow" } },
	{ COUNTER_TRAFFIC,
	  { "_pkt", "_packet", "_byte", "_octet", "_word", "_flit", "_seg", "_req", "_resp",
	    "_read", "_write", "_send", "_recv", "_rdma", "_connect" } },
};

const struct counter_type *counter_type_find(const char *name)
{
	for (const struct counter_type *type = counter_types; type->name; type++)
		if (!strcmp(type->name, name))
			return type;
	return NULL;
}

/* "tcpRetransSegs" becomes "_tcp_retrans_segs". */
static void spell_as_words(char *words, size_t size, const char *name)
{
	const char *last = words + size - 2;
	bool after_lower = false;

	*words++ = '_';
	for (const unsigned char *it = (const unsigned char *)name; *it && words < last; it++) {
		if (after_lower && isupper(*it))
			*words++ = '_';
		*words++ = (char)tolower(*it);
		after_lower = !isupper(*it);
	}
	*words = '\0';
}

enum counter_kind counter_kind_guess(const char *name)
{
	char words[256];

	spell_as_words(words, sizeof(words), name);
	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		for (const char *const *word = guesses[i].words; *word; word++)
			if (strstr(words, *word))
				return guesses[i].kind;
	return COUNTER_EVENT;
}
