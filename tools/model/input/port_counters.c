// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/port_counters.h"

#include <ctype.h>
#include <infiniband/mad.h>
#include <string.h>

#define FIELDS(name) .field = IB_PC_##name##_F, .wide_field = IB_PC_EXT_##name##_F
#define WIDE_FIELD(name) .wide_field = IB_PC_EXT_##name##_F

/* The standard counts data in words of four bytes, over all lanes. */
const struct counter_type counter_types[] = {
	{ .name = "symbol_error", .kind = COUNTER_ERROR, .bits = 16, FIELDS(ERR_SYM) },
	{ .name = "link_error_recovery", .kind = COUNTER_ERROR, .bits = 8, FIELDS(LINK_RECOVERS) },
	{ .name = "link_downed", .kind = COUNTER_ERROR, .bits = 8, FIELDS(LINK_DOWNED) },
	{ .name = "port_rcv_errors", .kind = COUNTER_ERROR, .bits = 16, FIELDS(ERR_RCV) },
	{ .name = "port_rcv_remote_physical_errors",
	  .kind = COUNTER_ERROR,
	  .bits = 16,
	  FIELDS(ERR_PHYSRCV) },
	{ .name = "port_rcv_switch_relay_errors",
	  .kind = COUNTER_ERROR,
	  .bits = 16,
	  FIELDS(ERR_SWITCH_REL) },
	{ .name = "port_xmit_discards", .kind = COUNTER_ERROR, .bits = 16, FIELDS(XMT_DISCARDS) },
	{ .name = "port_xmit_constraint_errors",
	  .kind = COUNTER_ERROR,
	  .bits = 8,
	  FIELDS(ERR_XMTCONSTR) },
	{ .name = "port_rcv_constraint_errors",
	  .kind = COUNTER_ERROR,
	  .bits = 8,
	  FIELDS(ERR_RCVCONSTR) },
	{ .name = "local_link_integrity_errors",
	  .kind = COUNTER_ERROR,
	  .bits = 4,
	  FIELDS(ERR_LOCALINTEG) },
	{ .name = "excessive_buffer_overrun_errors",
	  .kind = COUNTER_ERROR,
	  .bits = 4,
	  FIELDS(ERR_EXCESS_OVR) },
	{ .name = "VL15_dropped", .kind = COUNTER_ERROR, .bits = 16, FIELDS(VL15_DROPPED) },
	{ .name = "port_xmit_wait", .kind = COUNTER_EVENT, .bits = 32, FIELDS(XMT_WAIT) },
	{ .name = "port_xmit_data",
	  .kind = COUNTER_TRANSMIT,
	  .bits = 32,
	  .scale = 4,
	  FIELDS(XMT_BYTES) },
	{ .name = "port_rcv_data",
	  .kind = COUNTER_RECEIVE,
	  .bits = 32,
	  .scale = 4,
	  FIELDS(RCV_BYTES) },
	{ .name = "port_xmit_packets", .kind = COUNTER_TRAFFIC, .bits = 32, FIELDS(XMT_PKTS) },
	{ .name = "port_rcv_packets", .kind = COUNTER_TRAFFIC, .bits = 32, FIELDS(RCV_PKTS) },
	{ .name = "unicast_xmit_packets",
	  .kind = COUNTER_TRAFFIC,
	  .bits = 64,
	  WIDE_FIELD(XMT_UPKTS) },
	{ .name = "unicast_rcv_packets",
	  .kind = COUNTER_TRAFFIC,
	  .bits = 64,
	  WIDE_FIELD(RCV_UPKTS) },
	{ .name = "multicast_xmit_packets",
	  .kind = COUNTER_TRAFFIC,
	  .bits = 64,
	  WIDE_FIELD(XMT_MPKTS) },
	{ .name = "multicast_rcv_packets",
	  .kind = COUNTER_TRAFFIC,
	  .bits = 64,
	  WIDE_FIELD(RCV_MPKTS) },
	{ .name = "port_xmit_data_64", .kind = COUNTER_TRANSMIT, .bits = 64, .scale = 4 },
	{ .name = "port_rcv_data_64", .kind = COUNTER_RECEIVE, .bits = 64, .scale = 4 },
	{},
};

/* The first that has a word of the name wins. A word may go on: "_err" fits "_errors". */
static const struct {
	enum counter_kind kind;
	const char *words[24];
} guesses[] = {
	/* A setting, and the numbers of resources in use. */
	{ NOT_A_COUNTER, { "_lifespan", "_active_", "_watermark" } },
	/* Every disconnect flushes, whatever the driver calls that. */
	{ COUNTER_EVENT, { "_flush", "_cnp", "_ecn", "_wait", "_pause" } },
	{ COUNTER_ERROR,
	  { "_err",  "_discard", "_drop",    "_timeout",  "_fail",   "_nak",	 "_rnr",
	    "_retr", "_out_of_", "_oos",     "_dup",	  "_exceed", "_invalid", "_bad",
	    "_crc",  "_icrc",	 "_overrun", "_overflow", "_retx",   "_outof" } },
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
static void format_as_words(char *words, size_t size, const char *name)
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

	format_as_words(words, sizeof(words), name);
	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++)
		for (const char *const *word = guesses[i].words; *word; word++)
			if (strstr(words, *word))
				return guesses[i].kind;
	return COUNTER_EVENT;
}
