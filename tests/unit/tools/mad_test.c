// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The exchange of MADs against a scripted agent, on a clock of our own. The agent works by the
 * standard's byte offsets, and so also checks our choice of libibmad's fields.
 */
#include "unit.h"

#include <errno.h>
#include <infiniband/umad.h>
#include <stdio.h>
#include <unistd.h>

#include "tools/commands/commands.h"
#include "tools/ports/mad.h"

enum { METHOD = 3, STATUS = 4, ID = 8, ATTRIBUTE = 16, DATA = 64 };
enum { CLASS_INFO = 0x01, NARROW = 0x12, WIDE = 0x1d };
enum { BUSY = 0x01, REDIRECT = 0x02, UNSUPPORTED = 0x0c };

#define DEFAULT_QKEY 0x80010000
#define FIRST_LID 9

/* The first rule that fits a query decides. Without one the agent answers. */
struct rule {
	uint32_t lid, attribute; /* 0 fits any */
	int times;		 /* 0 is always */
	uint16_t status;
	struct mad_address to;
	enum {
		REPLIES,
		IS_SILENT,
		HANDS_BACK,
		CUTS_SHORT,
		REPEATS_LAST,
		MISTAKES_ATTRIBUTE
	} manner;
	int used;
};

static struct agent {
	struct rule rules[4];
	uint32_t mask, mask2;
	uint64_t now, delay_ns;
	struct mad_address asked[64];
	size_t nr_asked;
	struct mad reply, last;
} agent;

static struct mad_client client;
static struct ports ports;

static void put(struct mad *mad, size_t offset, size_t size, uint64_t value)
{
	for (; size--; value >>= 8)
		mad->bytes[offset + size] = (uint8_t)value;
}

static void put_answer(struct mad *mad, uint32_t attribute)
{
	if (attribute == CLASS_INFO) {
		put(mad, DATA + 2, 2, agent.mask);
		put(mad, DATA + 4, 4, agent.mask2 << 5);
	} else if (attribute == NARROW) {
		put(mad, DATA + 4, 2, 12);	    /* symbol_error */
		put(mad, DATA + 19, 1, 0x3f);	    /* link integrity, and buffer overruns */
		put(mad, DATA + 24, 4, UINT32_MAX); /* port_xmit_data */
		put(mad, DATA + 40, 4, 77);	    /* port_xmit_wait */
	} else {
		put(mad, DATA + 8, 8, 5000000000); /* port_xmit_data */
		put(mad, DATA + 40, 8, 6);	   /* unicast_xmit_packets */
		put(mad, DATA + 72, 8, 65535);	   /* symbol_error */
	}
}

static void put_redirect(struct mad *mad, const struct mad_address *to)
{
	put(mad, ATTRIBUTE, 2, CLASS_INFO);
	put(mad, DATA + 24, 4, 0xff0fffff | to->sl << 20);
	put(mad, DATA + 28, 2, to->lid);
	put(mad, DATA + 32, 4, 0xff000000 | to->qp);
	put(mad, DATA + 36, 4, to->qkey);
}

static struct rule rule_for(uint32_t lid, uint32_t attribute)
{
	for (struct rule *it = agent.rules; it < agent.rules + ARRAY_SIZE(agent.rules); it++)
		if ((!it->lid || it->lid == lid) &&
		    (!it->attribute || it->attribute == attribute) &&
		    (!it->times || it->used++ < it->times))
			return *it;
	return (struct rule){};
}

static void misbehave(const struct rule *rule, struct mad *reply)
{
	if (rule->manner == IS_SILENT)
		reply->length = 0;
	else if (rule->manner == CUTS_SHORT)
		reply->length = DATA + 8;
	else if (rule->manner == HANDS_BACK)
		reply->bytes[METHOD] = 0x01;
	else if (rule->manner == REPEATS_LAST)
		*reply = agent.last;
	else if (rule->manner == MISTAKES_ATTRIBUTE)
		put(reply, ATTRIBUTE, 2, 0x13);
}

static int agent_hears(struct mad_link *link, const struct mad_address *to, const struct mad *mad,
		       int timeout_ms)
{
	uint32_t attribute = mad->bytes[ATTRIBUTE + 1];
	struct rule rule = rule_for(to->lid, attribute);

	assert_memory_equal(mad->bytes, "\x01\x04\x01\x01",
			    4); /* a Get of performance management */
	assert_int_equal(mad->bytes[DATA + 1], attribute == CLASS_INFO ? 0 : 7);
	assert_true(timeout_ms > 0 && agent.nr_asked < ARRAY_SIZE(agent.asked));
	agent.asked[agent.nr_asked++] = *to;
	agent.reply = *mad;
	agent.reply.bytes[METHOD] = 0x81;
	put(&agent.reply, ID, 4, 0xabcd); /* as the kernel does */
	put(&agent.reply, STATUS, 2, rule.status);
	if (rule.status & REDIRECT)
		put_redirect(&agent.reply, &rule.to);
	else if (!rule.status)
		put_answer(&agent.reply, attribute);
	misbehave(&rule, &agent.reply);
	return 0;
}

static int agent_speaks(struct mad_link *link, struct mad *mad, int timeout_ms)
{
	if (!agent.reply.length || agent.delay_ns > timeout_ms * NS_PER_MS) {
		agent.now += timeout_ms * NS_PER_MS;
		return -ETIMEDOUT;
	}
	agent.now += agent.delay_ns;
	*mad = agent.last = agent.reply;
	agent.reply.length = 0;
	return 0;
}

static uint64_t agent_now(struct mad_link *link)
{
	return agent.now;
}

static void agent_pause(struct mad_link *link, uint64_t ns)
{
	agent.now += ns;
}

/* Whatever the script, it is over within 5 s. */
static int ask(struct agent script)
{
	static struct mad_link link = { agent_hears, agent_speaks, agent_now, agent_pause };
	int err;

	agent = script;
	agent.now = 1;
	ports_clear(&ports);
	ports_add(&ports, "", 7)->lid = FIRST_LID;
	mad_client_start(&client, &link, ports.all);
	err = mad_client_read(&client);
	assert_true(agent.now < 5 * NS_PER_S);
	return err;
}

#define ASK(...) ask((struct agent){ __VA_ARGS__ })

#define assert_asked(index, ...)                                                         \
	assert_memory_equal(&agent.asked[index], (&(struct mad_address){ __VA_ARGS__ }), \
			    sizeof(struct mad_address))

#define assert_fails(err, cause, ...)                        \
	do {                                                 \
		assert_int_equal(ASK(__VA_ARGS__), -err);    \
		assert_contains(client.failure, cause);      \
		assert_int_equal(ports.all->nr_counters, 0); \
	} while (0)

/* Not known if there is none. */
static struct port_counter counter(const char *name)
{
	for_each_counter(it, ports.all)
		if (!strcmp(it->name, name))
			return *it;
	return (struct port_counter){};
}

static void plain_agent_gives_narrow_counters(void **state)
{
	assert_int_equal(ASK(), 0);
	assert_int_equal(agent.nr_asked, 2);
	assert_asked(1, FIRST_LID, 1, DEFAULT_QKEY, 0);
	assert_int_equal(counter("symbol_error").count, 12);
	assert_int_equal(counter("local_link_integrity_errors").count, 3);
	assert_true(counter("excessive_buffer_overrun_errors").saturated);
	assert_true(counter("port_xmit_data").saturated);
	assert_false(counter("port_xmit_wait").known);
}

static void each_counter_comes_from_the_widest_attribute_on_offer(void **state)
{
	assert_int_equal(ASK(.mask = 1 << 10 | 1 << 12), 0);
	assert_int_equal(port_data(ports.all, COUNTER_TRANSMIT).bytes, 20000000000);
	assert_int_equal(counter("symbol_error").count, 12);
	assert_int_equal(counter("port_xmit_wait").count, 77);
	assert_false(counter("unicast_xmit_packets").known);

	assert_int_equal(ASK(.mask = 1 << 9, .mask2 = 1 << 1), 0);
	assert_int_equal(counter("unicast_xmit_packets").count, 6);
	assert_int_equal(counter("symbol_error").count, 65535);
	assert_false(counter("symbol_error").saturated);
}

static void agent_that_lacks_an_attribute_gives_narrow_counters(void **state)
{
	assert_int_equal(ASK({ { .attribute = WIDE, .status = UNSUPPORTED } }, 1 << 9), 0);
	assert_true(counter("port_xmit_data").saturated);
	assert_int_equal(ASK({ { .attribute = CLASS_INFO, .status = UNSUPPORTED } }), 0);
	assert_int_equal(counter("symbol_error").count, 12);
}

static void redirect_is_followed_and_remembered(void **state)
{
	assert_int_equal(
		ASK({ { FIRST_LID, .status = REDIRECT, .to = { 20, 0x123456, 0x8badf00d, 5 } } }),
		0);
	assert_int_equal(mad_client_read(&client), 0);
	assert_int_equal(agent.nr_asked, 4);
	for (int i = 1; i < 4; i++)
		assert_asked(i, 20, 0x123456, 0x8badf00d, 5);
	assert_int_equal(ports.all->redirects, 1);
	assert_int_equal(ports.all->lid, FIRST_LID);
}

static const struct agent three_levels = { {
	{ FIRST_LID, .status = REDIRECT, .to = { 20, 2, 0x22, 3 } },
	{ 20, .status = REDIRECT, .to = { 30, 0, 0, 0 } },
	{ 30, .status = REDIRECT, .to = { 0x140, 4, 0x44, 15 } },
} };

static void assert_three_levels_were_followed(void)
{
	assert_int_equal(agent.nr_asked, 5);
	assert_asked(0, FIRST_LID, 1, DEFAULT_QKEY, 0);
	assert_asked(1, 20, 2, 0x22, 3);
	assert_asked(2, 30, 1, DEFAULT_QKEY, 0);
	assert_asked(3, 0x140, 4, 0x44, 15);
	assert_asked(4, 0x140, 4, 0x44, 15);
}

static void three_levels_are_followed_with_defaults_only_while_unset(void **state)
{
	assert_int_equal(ask(three_levels), 0);
	assert_three_levels_were_followed();
}

static void bad_redirects_fail_with_their_cause(void **state)
{
	assert_fails(ELOOP, "loop",
		     { { FIRST_LID, .status = REDIRECT, .to = { 20 } },
		       { 20, .status = REDIRECT, .to = { FIRST_LID } } });
	assert_int_equal(agent.nr_asked, MAD_MAX_HOPS + 1);
	assert_fails(EHOSTUNREACH, "LID 0", { { .status = REDIRECT } });
	assert_int_equal(client.target.lid, FIRST_LID);
	assert_fails(EHOSTUNREACH, "not unicast", { { .status = REDIRECT, .to = { 0xc000 } } });
	for (int bit = 0; bit < 16; bit++) {
		if (1 << bit == REDIRECT)
			continue;
		assert_fails(EPROTO, "other status bits",
			     { { .status = REDIRECT | 1 << bit, .to = { 20 } } });
		assert_int_equal(agent.nr_asked, 1);
	}
}

static void busy_is_retried_but_not_for_ever(void **state)
{
	assert_int_equal(ASK({ { .times = 10, .status = BUSY } }), 0);
	assert_int_equal(agent.nr_asked, 12);
	assert_fails(EBUSY, "busy", { { .status = BUSY } });
}

static void silence_is_retried_but_not_for_ever(void **state)
{
	assert_int_equal(ASK({ { .times = 2, .manner = IS_SILENT } }), 0);
	assert_fails(ETIMEDOUT, "no answer", { { .manner = IS_SILENT } });
	assert_fails(ETIMEDOUT, "no answer", { { .manner = HANDS_BACK } });
}

static void slow_hops_share_one_deadline(void **state)
{
	assert_fails(ETIMEDOUT, "too slowly", { { .status = REDIRECT, .to = { 20 } } },
		     .delay_ns = 900 * NS_PER_MS);
}

static void what_was_read_before_a_failure_stays(void **state)
{
	assert_int_equal(ASK({ { .attribute = WIDE, .manner = IS_SILENT } }, 1 << 9), -ETIMEDOUT);
	assert_int_equal(counter("symbol_error").count, 12);
	assert_false(port_data(ports.all, COUNTER_TRANSMIT).known);
}

static void only_a_whole_reply_to_this_query_counts(void **state)
{
	assert_int_equal(ASK({ { .attribute = NARROW, .times = 1, .manner = REPEATS_LAST } }), 0);
	assert_int_equal(counter("symbol_error").count, 12);
	assert_fails(EBADMSG, "malformed", { { .manner = CUTS_SHORT } });
	assert_fails(EBADMSG, "malformed", { { .manner = MISTAKES_ATTRIBUTE } });
}

/* These take the place of libibumad's calls to the kernel. Its buffers and addresses stay real. */
int umad_open_port(const char *ca_name, int portnum)
{
	return dup(STDERR_FILENO);
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	return mgmt_class == 4 && mgmt_version == 1 && !method_mask ? 0 : -EINVAL;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	const ib_mad_addr_t *to = umad_get_mad_addr(umad);
	struct mad mad = { .length = length };

	memcpy(mad.bytes, umad_get_mad(umad), MAD_SIZE);
	return agent_hears(NULL,
			   &(struct mad_address){ be16toh(to->lid), be32toh(to->qpn),
						  be32toh(to->qkey), to->sl },
			   &mad, timeout_ms);
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	struct mad mad = {};
	int err = agent_speaks(NULL, &mad, timeout_ms);

	memcpy(umad_get_mad(umad), mad.bytes, MAD_SIZE);
	*length = (int)mad.length;
	return err;
}

static void command_follows_redirects_through_libibumad(void **state)
{
	char path[] = "/tmp/mad_test-XXXXXX", text[8192] = "";
	char *argv[] = { "ports", "--lid=9", "--port=7", "--textfile", path, NULL };
	FILE *file;

	close(mkstemp(path));
	agent = three_levels;
	assert_int_equal(ports_command(ARRAY_SIZE(argv) - 1, argv), 0);
	assert_three_levels_were_followed();
	file = fopen(path, "r");
	assert_true(fread(text, 1, sizeof(text) - 1, file) > 0);
	fclose(file);
	unlink(path);
	assert_contains(text, "mad_redirects_total{lid=\"9\",port=\"7\"} 3\n");
	assert_contains(text, "{lid=\"9\",port=\"7\",counter=\"symbol_error\"} 12\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plain_agent_gives_narrow_counters),
		cmocka_unit_test(each_counter_comes_from_the_widest_attribute_on_offer),
		cmocka_unit_test(agent_that_lacks_an_attribute_gives_narrow_counters),
		cmocka_unit_test(redirect_is_followed_and_remembered),
		cmocka_unit_test(three_levels_are_followed_with_defaults_only_while_unset),
		cmocka_unit_test(bad_redirects_fail_with_their_cause),
		cmocka_unit_test(busy_is_retried_but_not_for_ever),
		cmocka_unit_test(silence_is_retried_but_not_for_ever),
		cmocka_unit_test(slow_hops_share_one_deadline),
		cmocka_unit_test(what_was_read_before_a_failure_stays),
		cmocka_unit_test(only_a_whole_reply_to_this_query_counts),
		cmocka_unit_test(command_follows_redirects_through_libibumad),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
