// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* libibmad's mad_rpc() would follow a circle of redirects for ever, and give up on "busy". */
#include "tools/ports/mad.h"

#include <errno.h>
#include <infiniband/mad.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/text.h"

#define GENERAL_SERVICES_QP 1
#define TRY_NS NS_PER_S
#define MAX_SILENT_TRIES 3
#define BUSY_PAUSE_NS (10 * NS_PER_MS)
#define BUSY_PAUSE_MAX_NS (250 * NS_PER_MS)

/* The three bits of a status that say what was wrong with the request. */
#define STATUS_CODE(status) ((status) & (7 << 2))

/* One attribute, over as many sends as it takes. */
struct exchange {
	struct mad_client *client;
	struct mad_query query;
	struct mad *answer;
	struct mad_reply reply;
	int hops, silences, busy_replies;
};

static PRINTF_LIKE(3) int fail(struct mad_client *client, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(client->failure, sizeof(client->failure), format, args);
	va_end(args);
	return -err;
}

static uint64_t ns_until(const struct mad_client *client, uint64_t deadline_ns)
{
	uint64_t now = client->link->now(client->link);

	return deadline_ns > now ? deadline_ns - now : 0;
}

/* Never 0, which to libibumad means that no reply is expected. */
static int timeout_ms(uint64_t ns)
{
	return (int)(ns / NS_PER_MS) + 1;
}

static int send_query(struct exchange *exchange, uint64_t wait_ns)
{
	struct mad_client *client = exchange->client;
	struct mad_address to = client->target;
	struct mad request;

	to.qp = to.qp ? to.qp : GENERAL_SERVICES_QP;
	to.qkey = to.qkey ? to.qkey : IB_DEFAULT_QP1_QKEY;
	/* A new id each time, so that a late or repeated reply is not taken for this one's. */
	exchange->query.id = ++client->last_id;
	mad_build_query(&request, &exchange->query);
	return client->link->send(client->link, &to, &request, timeout_ms(wait_ns));
}

/* The reply stays MAD_UNRELATED if ours does not come. */
static int await_reply(struct exchange *exchange, uint64_t deadline_ns)
{
	struct mad_link *link = exchange->client->link;
	uint64_t left_ns;

	exchange->reply.kind = MAD_UNRELATED;
	while (exchange->reply.kind == MAD_UNRELATED &&
	       (left_ns = ns_until(exchange->client, deadline_ns))) {
		int err = link->receive(link, exchange->answer, timeout_ms(left_ns));

		if (err)
			return err == -ETIMEDOUT ? 0 : err;
		exchange->reply = mad_parse_reply(exchange->answer, &exchange->query);
	}
	return 0;
}

static int try_once(struct exchange *exchange)
{
	struct mad_client *client = exchange->client;
	uint64_t left_ns = ns_until(client, client->deadline_ns), wait_ns = MIN(left_ns, TRY_NS);
	int err;

	if (!left_ns)
		return fail(client, ETIMEDOUT, "timed out: the agent answers too slowly");
	err = send_query(exchange, wait_ns);
	if (err)
		return fail(client, -err, "cannot send: %s", strerror(-err));
	err = await_reply(exchange, client->link->now(client->link) + wait_ns);
	return err ? fail(client, -err, "cannot receive: %s", strerror(-err)) : 0;
}

static int follow_redirect(struct exchange *exchange)
{
	const struct mad_address *to = &exchange->reply.redirect;
	struct mad_client *client = exchange->client;

	if (!to->lid)
		return fail(
			client, EHOSTUNREACH,
			"redirect to LID 0, which asks for routing by GID; that is not supported");
	if (to->lid > MAX_UNICAST_LID)
		return fail(client, EHOSTUNREACH, "redirect to LID %#x, which is not unicast",
			    to->lid);
	if (++exchange->hops > MAD_MAX_HOPS)
		return fail(client, ELOOP, "redirect loop: no answer within %d hops", MAD_MAX_HOPS);
	client->target = *to;
	client->port->redirects++;
	exchange->silences = 0;
	return 0;
}

static int wait_while_busy(struct exchange *exchange)
{
	struct mad_client *client = exchange->client;
	uint64_t pause_ns = BUSY_PAUSE_NS * ++exchange->busy_replies;

	pause_ns = MIN(pause_ns, BUSY_PAUSE_MAX_NS);
	/* Stop while a try still has time, so that the cause given is not a timeout. */
	if (ns_until(client, client->deadline_ns) < pause_ns + TRY_NS / 2)
		return fail(client, EBUSY, "the agent is still busy after %d tries",
			    exchange->busy_replies);
	client->link->pause(client->link, pause_ns);
	return 0;
}

static int record_silence(struct exchange *exchange)
{
	if (++exchange->silences < MAX_SILENT_TRIES)
		return 0;
	return fail(exchange->client, ETIMEDOUT, "timed out: no answer to %d tries",
		    exchange->silences);
}

static int explain_refusal(struct mad_client *client, unsigned int status)
{
	if (status & IB_MAD_STS_REDIRECT)
		return fail(client, EPROTO, "redirect together with other status bits: 0x%04x",
			    status);
	if (STATUS_CODE(status) == IB_MAD_STS_INV_ATTR_VALUE)
		return fail(client, EINVAL, "status 0x%04x: the node may have no such port",
			    status);
	if (STATUS_CODE(status) == IB_MAD_STS_METHOD_ATTR_NOT_SUPPORTED)
		return fail(client, EOPNOTSUPP, "status 0x%04x: the agent lacks the attribute",
			    status);
	return fail(client, EREMOTEIO, "the agent refuses, with status 0x%04x", status);
}

/* Returns 0 if the query is to be sent again. */
static int prepare_retry(struct exchange *exchange)
{
	switch (exchange->reply.kind) {
	case MAD_REDIRECT:
		return follow_redirect(exchange);
	case MAD_BUSY:
		return wait_while_busy(exchange);
	case MAD_REFUSED:
		return explain_refusal(exchange->client, exchange->reply.status);
	case MAD_MALFORMED:
		return fail(exchange->client, EBADMSG, "the reply is malformed");
	default:
		return record_silence(exchange);
	}
}

static int get(struct mad_client *client, uint16_t attribute, struct mad *answer)
{
	struct exchange exchange = { client, { attribute, client->port->number }, answer };

	for (;;) {
		int err = try_once(&exchange);

		if (err || exchange.reply.kind == MAD_ANSWER)
			return err;
		err = prepare_retry(&exchange);
		if (err)
			return err;
	}
}

/* An agent without ClassPortInfo offers nothing more, but may still have PortCounters. */
static int get_offer(struct mad_client *client)
{
	struct mad answer;
	int err = get(client, CLASS_PORT_INFO, &answer);

	if (!err)
		client->offer = mad_parse_offer(&answer);
	client->has_offer = !err || err == -EOPNOTSUPP;
	return client->has_offer ? 0 : err;
}

static int get_counters(struct mad_client *client, uint16_t attribute)
{
	struct mad answer;
	int err = get(client, attribute, &answer);

	if (err)
		return err;
	client->port->read_ns = client->link->now(client->link);
	mad_parse_counters(&answer, &client->offer, client->port);
	return 0;
}

void mad_client_start(struct mad_client *client, struct mad_link *link, struct port *port)
{
	*client = (struct mad_client){
		link, port, { .lid = port->lid }, link->now(link) + MAD_PATIENCE_NS
	};
}

int mad_client_read(struct mad_client *client)
{
	int err = client->has_offer ? 0 : get_offer(client);

	if (!err)
		err = get_counters(client, IB_GSI_PORT_COUNTERS);
	if (err || !client->offer.wide_data)
		return err;
	err = get_counters(client, IB_GSI_PORT_COUNTERS_EXT);
	if (err != -EOPNOTSUPP)
		return err;
	/* It has offered what it does not have, so the narrow counters must do. */
	client->offer = (struct mad_offer){ .transmit_wait = client->offer.transmit_wait };
	return get_counters(client, IB_GSI_PORT_COUNTERS);
}
