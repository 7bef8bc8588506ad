// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A port's counters, read from a performance agent that answers anything, on a clock of our own. */
#include <errno.h>
#include <infiniband/mad.h>

#include "fuzz.h"
#include "tools/ports/mad.h"

#define CHOSEN_DATA 96 /* the bytes of a reply that say how to go on */

static struct fuzz_input input;
static struct mad query;
static uint64_t clock_now;

/* Wherever it is redirected, the client only ever reads, and from one port. */
static int agent_take(struct mad_link *link, const struct mad_address *to, const struct mad *mad,
		      int timeout_ms)
{
	query = *mad;
	assert(mad_get_field(query.bytes, 0, IB_MAD_METHOD_F) == IB_MAD_METHOD_GET);
	assert(to->lid >= 1 && to->lid <= MAX_UNICAST_LID && to->qp && timeout_ms > 0);
	return 0;
}

static void build_reply(struct mad *mad, uint32_t choice)
{
	*mad = query;
	mad_set_field(mad->bytes, 0, IB_MAD_RESPONSE_F, 1);
	mad_set_field(mad->bytes, 0, IB_MAD_STATUS_F, choice % 4);
	input_copy(&input, mad->bytes + IB_PC_DATA_OFFS,
		   choice & 4 ? MAD_SIZE - IB_PC_DATA_OFFS : CHOSEN_DATA);
	for (uint32_t i = 0; i < (choice >> 3) % 4; i++) {
		uint32_t at = input_below(&input, IB_PC_DATA_OFFS);

		mad->bytes[at] ^= input_number(&input, 1);
	}
	if (choice & 32)
		mad->length = input_below(&input, MAD_SIZE);
}

static int agent_answer(struct mad_link *link, struct mad *mad, int timeout_ms)
{
	uint32_t choice = input.left ? input_number(&input, 1) : UINT8_MAX;

	assert(timeout_ms >= 0);
	if (choice >= 0xf0) {
		clock_now += timeout_ms * NS_PER_MS;
		return choice == 0xf0 ? -EIO : -ETIMEDOUT;
	}
	clock_now += timeout_ms * NS_PER_MS * (choice >> 6) / 4;
	build_reply(mad, choice);
	return 0;
}

static uint64_t agent_now(struct mad_link *link)
{
	return clock_now;
}

static void agent_pause(struct mad_link *link, uint64_t ns)
{
	clock_now += ns;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct mad_link link = { agent_take, agent_answer, agent_now, agent_pause };
	struct ports ports = {};
	struct port *port = ports_add(&ports, "", 1);
	struct mad_client client;
	int err = 0;

	input = (struct fuzz_input){ data, size };
	clock_now = NS_PER_S;
	port->lid = 7;
	mad_client_start(&client, &link, port);
	for (int i = 0; i < 2 && !err; i++)
		err = mad_client_read(&client);
	assert(err ? err < 0 && *client.failure : port->nr_counters > 0);
	assert(clock_now - NS_PER_S < 5 * NS_PER_S);
	ports_clear(&ports);
	return 0;
}
