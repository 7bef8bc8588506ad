// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tests/unit/datapath/fabric_rig.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#define PORT "20149"
#define PATIENCE_NS (30 * NS_PER_S)
#define NAP_NS (100 * NS_PER_MS)
#define SILENCE_NS (20 * NS_PER_MS)

static int (*open_fabric)(struct fabric **fabric) = fabric_soft_open;
static struct sockaddr_storage address = { .ss_family = AF_INET };
static const struct fabric_depths depths = { .send = SIDE_DEPTH, .recv = SIDE_DEPTH };

int fabric_rig_use_verbs(const char *host)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *found;

	if (getaddrinfo(host, PORT, &hints, &found))
		return -EINVAL;
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	open_fabric = fabric_verbs_open;
	return 0;
}

int fabric_rig_listening(void **state)
{
	static struct fabric_rig rig;

	memset(&rig, 0, sizeof(rig));
	*state = &rig;
	assert_int_equal(open_fabric(&rig.fabric), 0);
	assert_int_equal(fabric_call(rig.fabric, listen, &address, &depths), 0);
	return 0;
}

int fabric_rig_connected(void **state)
{
	const struct fabric_private_data none = {};

	fabric_rig_listening(state);
	fabric_rig_dial(*state, &none);
	fabric_rig_answer(*state, &none);
	return 0;
}

int fabric_rig_free(void **state)
{
	struct fabric_rig *rig = *state;

	side_hang_up(&rig->client);
	side_hang_up(&rig->server);
	fabric_call(rig->fabric, close);
	return 0;
}

struct fabric_event fabric_rig_event(struct fabric_rig *rig, enum fabric_event_type type)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;
	struct fabric_event event;

	while (!fabric_call(rig->fabric, next_event, &event)) {
		assert_true(now_ns() < deadline);
		fabric_call(rig->fabric, wait, NAP_NS);
	}
	assert_int_equal(event.type, type);
	return event;
}

static void side_register(struct side *side, char filling)
{
	memset(side->bytes, filling, SIDE_BYTES);
	assert_int_equal(ep_call(side->ep, mem_register, side->bytes, SIDE_BYTES, &side->mem), 0);
}

void fabric_rig_dial(struct fabric_rig *rig, const struct fabric_private_data *data)
{
	struct fabric_event request;

	assert_int_equal(
		fabric_call(rig->fabric, connect, &address, &depths, data, &rig->client.ep), 0);
	request = fabric_rig_event(rig, FABRIC_REQUEST);
	rig->server.ep = request.ep;
	rig->server.heard = request.private_data;
}

void fabric_rig_answer(struct fabric_rig *rig, const struct fabric_private_data *data)
{
	struct fabric_event first, second;

	side_register(&rig->server, 's');
	assert_int_equal(ep_call(rig->server.ep, accept, data), 0);
	first = fabric_rig_event(rig, FABRIC_ESTABLISHED);
	second = fabric_rig_event(rig, FABRIC_ESTABLISHED);
	assert_ptr_not_equal(first.ep, second.ep);
	rig->client.heard = (first.ep == rig->client.ep ? first : second).private_data;
	side_register(&rig->client, 'c');
}

static int sort_completions(struct fabric_rig *rig)
{
	struct fabric_wc batch[3]; /* fewer than the tests leave waiting */
	int count = fabric_call(rig->fabric, poll, batch, ARRAY_SIZE(batch));

	for (int i = 0; i < count; i++) {
		struct side *side = batch[i].ep == rig->client.ep ? &rig->client : &rig->server;

		assert_ptr_equal(batch[i].ep, side->ep);
		assert_true(side->polled - side->taken < SIDE_QUEUE);
		side->completions[side->polled++ % SIDE_QUEUE] = batch[i];
	}
	return count;
}

struct fabric_wc side_next(struct fabric_rig *rig, struct side *side)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;

	while (side->taken == side->polled) {
		assert_true(now_ns() < deadline);
		/* The whole patience, so that a lost wake-up fails the test. */
		if (!sort_completions(rig))
			fabric_call(rig->fabric, wait, PATIENCE_NS);
	}
	return side->completions[side->taken++ % SIDE_QUEUE];
}

void side_expect(struct fabric_rig *rig, struct side *side, uint64_t id,
		 enum rdmascope_wc_status status)
{
	struct fabric_wc wc = side_next(rig, side);

	assert_int_equal(wc.id, id);
	assert_int_equal(wc.status, status);
}

void fabric_rig_expect_silence(struct fabric_rig *rig)
{
	fabric_call(rig->fabric, wait, SILENCE_NS);
	sort_completions(rig);
	assert_int_equal(rig->client.taken, rig->client.polled);
	assert_int_equal(rig->server.taken, rig->server.polled);
}

struct fabric_wr side_wr(struct side *side, enum fabric_opcode opcode, uint64_t id, size_t at,
			 uint32_t length)
{
	return (struct fabric_wr){
		.id = id,
		.opcode = opcode,
		.signaled = true,
		.addr = side->bytes + at,
		.length = length,
		.mem = side->mem,
	};
}

void side_post(struct side *side, struct fabric_wr wr)
{
	struct fabric_wr *bad;

	if (wr.opcode == FABRIC_RECV)
		assert_int_equal(ep_call(side->ep, post_recv, &wr, &bad), 0);
	else
		assert_int_equal(ep_call(side->ep, post_send, &wr, &bad), 0);
}

void side_hang_up(struct side *side)
{
	if (side->ep)
		ep_call(side->ep, ep_destroy);
	side->ep = NULL;
}

bool all_bytes_are(const char *bytes, size_t length, char value)
{
	while (length--)
		if (*bytes++ != value)
			return false;
	return true;
}
