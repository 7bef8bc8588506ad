/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Performance management datagrams, as bytes. These functions take any bytes, and do no I/O. */
#pragma once

#include "tools/model/input/port.h"

#define MAD_SIZE 256

struct mad {
	uint8_t bytes[MAD_SIZE];
	size_t length; /* what has arrived of them */
};

struct mad_address {
	uint32_t lid, qp, qkey, sl;
};

struct mad_query {
	uint16_t attribute;
	uint8_t port;
	uint32_t id; /* the low half of the transaction id; the kernel takes the other for itself */
};

struct mad_reply {
	enum {
		MAD_UNRELATED, /* to this query */
		MAD_RETURNED,  /* the query itself, which the kernel has given up on */
		MAD_MALFORMED,
		MAD_BUSY,
		MAD_REDIRECT,
		MAD_REFUSED,
		MAD_ANSWER,
	} kind;
	uint16_t status;
	struct mad_address redirect;
};

/* What ClassPortInfo says that an agent has. */
struct mad_offer {
	bool transmit_wait;
	bool wide_data;	  /* PortCountersExtended, with data and packets */
	bool wide_casts;  /* also with unicast and multicast packets */
	bool wide_errors; /* also with errors and waits */
};

/* Always a Get: nothing here can change or reset a counter. */
void mad_build_query(struct mad *mad, const struct mad_query *query);

struct mad_reply mad_parse_reply(const struct mad *mad, const struct mad_query *query);

/* These take a MAD_ANSWER. Each counter comes from the widest attribute on offer, and no other. */
struct mad_offer mad_parse_offer(const struct mad *mad);
void mad_parse_counters(const struct mad *mad, const struct mad_offer *offer, struct port *port);
