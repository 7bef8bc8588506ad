// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/mad_packet.h"

#include <infiniband/mad.h>

#define HEADER_SIZE 24

/* In ClassPortInfo's CapabilityMask, and the last in its CapabilityMask2. */
#define CAN_EXTENDED (1 << 9)
#define CAN_EXTENDED_DATA_ONLY (1 << 10)
#define CAN_TRANSMIT_WAIT (1 << 12)
#define CAN_EXTENDED_ERRORS (1 << 1)

/* libibmad's accessors do not write through these pointers, but are declared without const. */
static uint32_t header_field(const struct mad *mad, enum MAD_FIELDS field)
{
	return mad_get_field((void *)mad->bytes, 0, field);
}

static void *data_of(const struct mad *mad)
{
	return (void *)(mad->bytes + IB_PC_DATA_OFFS);
}

static uint32_t data_field(const struct mad *mad, enum MAD_FIELDS field)
{
	return mad_get_field(data_of(mad), 0, field);
}

void mad_build_query(struct mad *mad, const struct mad_query *query)
{
	*mad = (struct mad){ .length = MAD_SIZE };
	mad_set_field(mad->bytes, 0, IB_MAD_BASEVER_F, 1);
	mad_set_field(mad->bytes, 0, IB_MAD_MGMTCLASS_F, IB_PERFORMANCE_CLASS);
	mad_set_field(mad->bytes, 0, IB_MAD_CLASSVER_F, 1);
	mad_set_field(mad->bytes, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
	mad_set_field64(mad->bytes, 0, IB_MAD_TRID_F, query->id);
	mad_set_field(mad->bytes, 0, IB_MAD_ATTRID_F, query->attribute);
	/* Both attributes of counters have it in the same place. */
	if (query->attribute != CLASS_PORT_INFO)
		mad_set_field(data_of(mad), 0, IB_PC_PORT_SELECT_F, query->port);
}

static bool belongs_to(const struct mad *mad, const struct mad_query *query)
{
	return mad->length >= HEADER_SIZE &&
	       header_field(mad, IB_MAD_MGMTCLASS_F) == IB_PERFORMANCE_CLASS &&
	       (uint32_t)mad_get_field64((void *)mad->bytes, 0, IB_MAD_TRID_F) == query->id;
}

static struct mad_address redirect_of(const struct mad *mad)
{
	return (struct mad_address){ .lid = data_field(mad, IB_CPI_REDIRECT_LID_F),
				     .qp = data_field(mad, IB_CPI_REDIRECT_QP_F),
				     .qkey = data_field(mad, IB_CPI_REDIRECT_QKEY_F),
				     .sl = data_field(mad, IB_CPI_REDIRECT_SL_F) };
}

struct mad_reply mad_parse_reply(const struct mad *mad, const struct mad_query *query)
{
	uint16_t status;

	if (!belongs_to(mad, query))
		return (struct mad_reply){ MAD_UNRELATED };
	if (!header_field(mad, IB_MAD_RESPONSE_F))
		return (struct mad_reply){ MAD_RETURNED };
	if (mad->length < MAD_SIZE || header_field(mad, IB_MAD_METHOD_F) != IB_MAD_METHOD_GET)
		return (struct mad_reply){ MAD_MALFORMED };
	status = header_field(mad, IB_MAD_STATUS_F);
	/* A redirect carries ClassPortInfo, whichever attribute was asked for. */
	if (status == IB_MAD_STS_REDIRECT)
		return (struct mad_reply){ MAD_REDIRECT, status, redirect_of(mad) };
	if (status)
		return (struct mad_reply){ status == IB_MAD_STS_BUSY ? MAD_BUSY : MAD_REFUSED,
					   status };
	if (header_field(mad, IB_MAD_ATTRID_F) != query->attribute)
		return (struct mad_reply){ MAD_MALFORMED };
	return (struct mad_reply){ MAD_ANSWER };
}

struct mad_offer mad_parse_offer(const struct mad *mad)
{
	uint32_t mask = data_field(mad, IB_CPI_CAPMASK_F);
	bool wide = mask & (CAN_EXTENDED | CAN_EXTENDED_DATA_ONLY);

	return (struct mad_offer){
		.transmit_wait = mask & CAN_TRANSMIT_WAIT,
		.wide_data = wide,
		.wide_casts = mask & CAN_EXTENDED,
		.wide_errors = wide && data_field(mad, IB_CPI_CAPMASK2_F) & CAN_EXTENDED_ERRORS,
	};
}

static bool is_wide(const struct counter_type *type, const struct mad_offer *offer)
{
	if (!type->field)
		return offer->wide_casts;
	return counter_kind_is_notable(type->kind) ? offer->wide_errors : offer->wide_data;
}

void mad_parse_counters(const struct mad *mad, const struct mad_offer *offer, struct port *port)
{
	bool wide = header_field(mad, IB_MAD_ATTRID_F) == IB_GSI_PORT_COUNTERS_EXT;

	for (const struct counter_type *type = counter_types; type->name; type++) {
		enum MAD_FIELDS field = wide ? type->wide_field : type->field;

		if (!field || is_wide(type, offer) != wide ||
		    (type->field == IB_PC_XMT_WAIT_F && !offer->transmit_wait))
			continue;
		port_update(port, port_counter(port, type, 0),
			    wide ? mad_get_field64(data_of(mad), 0, field) : data_field(mad, field),
			    wide ? 64 : type->bits);
	}
}
