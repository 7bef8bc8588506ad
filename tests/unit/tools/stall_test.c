// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Who is blamed for a stall. */
#include "model_rig.h"

static void stall_for(int seconds, struct port *port, uint64_t resent)
{
	sample->info.caps |= CAP(round_trip);
	gauges.in_flight = 1;
	gauges.oldest_start_ns = gauges.oldest_start_ns ? gauges.oldest_start_ns : now;
	while (seconds--) {
		if (port)
			raise_counter(port, resends(), resent);
		gauges.read_ns = now + NS_PER_S;
		pass(NS_PER_S);
	}
}

static void a_send_that_is_not_acknowledged_does_not_tell_the_fabric_from_a_dead_peer(void **state)
{
	gauges.unacked_ns = now;
	stall_for(3, NULL, 0);
	assert_verdict(SEVERITY_critical,
		       "either the fabric or the peer's host has failed (a Send has waited 3.00s");
	assert_int_equal(blame_of(conn), BLAME_nobody);
	assert_contains(advice_of(conn), "from another host");
}

static void a_stall_after_a_pause_is_the_peers_if_its_send_is_acknowledged(void **state)
{
	gauges.acked_ns = now;
	stall_for(3, NULL, 0);
	assert_verdict(SEVERITY_critical, "the peer does not reply");
	assert_int_equal(blame_of(conn), BLAME_peer);
	gauges = (struct gauges){ .state = CONN_up };
	pass(NS_PER_S);
	assert_int_equal(blame_of(conn), BLAME_nobody);
}

static void a_send_that_was_not_signalled_decides_nothing(void **state)
{
	gauges.acked_ns = now;
	gauges.has_silent_send = true;
	stall_for(30, NULL, 0);
	assert_int_equal(blame_of(conn), BLAME_nobody);
}

static void unless_its_port_resends_or_long_does_not(void **state)
{
	struct port *port = add_port();

	gauges.has_silent_send = true;
	stall_for(5, port, 0);
	assert_int_equal(blame_of(conn), BLAME_nobody);
	stall_for(10, port, 0);
	assert_int_equal(blame_of(conn), BLAME_peer);
	stall_for(2, port, 1);
	assert_verdict(SEVERITY_critical, "has failed (packet_seq_err +2 on hca0:1)");
	assert_int_equal(blame_of(conn), BLAME_nobody);
}

static void a_counter_that_has_stopped_hides_no_new_resends(void **state)
{
	struct port *port = add_port();

	for (int second = 0; second < 5; second++) {
		raise_counter(port, timeouts(), second < 3 ? 50 : 0);
		raise_counter(port, resends(), 0);
		pass(NS_PER_S);
	}
	gauges.acked_ns = now;
	stall_for(4, port, 1);
	assert_int_equal(blame_of(conn), BLAME_fabric);
	assert_verdict(SEVERITY_critical, "packet_seq_err +4");
}

static void resends_that_the_servers_port_made_before_the_stall_are_no_evidence(void **state)
{
	struct port *port = ports_add(&snapshot.ports, "hca1", 1);
	struct sampled_conn *server = sampler_conn(&sampler, sampled->source,
						   &(struct description){ .name = "server",
									  .role = RDMASCOPE_SERVER,
									  .local = "192.0.2.1" });

	text_copy(sample->info.peer, sizeof(sample->info.peer), "192.0.2.1");
	sample->info.caps |= CAP(round_trip);
	for (int second = 0; second < 20; second++) {
		if (second == 10)
			gauges = (struct gauges){ .state = CONN_up,
						  .in_flight = 1,
						  .oldest_start_ns = now,
						  .acked_ns = now };
		raise_counter(port, resends(), 2);
		sampler_begin(&sampler, gauges.read_ns = now += NS_PER_S, 0);
		sampled_add_gauges(sampled, &gauges, now);
		sampled_add_gauges(server, &(struct gauges){ .state = CONN_up }, now);
		sampler_end(&sampler);
	}
	assert_int_equal(blame_of(conn), BLAME_peer);
}

static void
under_load_it_is_the_peers_only_once_something_has_crossed_the_fabric_since(void **state)
{
	for (int second = 0; second < 30; second++) {
		sample->gains.latency[RDMASCOPE_OP_write][latency_bucket(NS_PER_MS)] += 200;
		pass(NS_PER_S);
	}
	gauges.acked_ns = now;
	stall_for(9, NULL, 0);
	assert_verdict(SEVERITY_critical, "either the peer hangs or the fabric has since failed");
	assert_int_equal(blame_of(conn), BLAME_nobody);
	gauges.acked_ns = now;
	stall_for(1, NULL, 0);
	assert_int_equal(blame_of(conn), BLAME_peer);
}

/* The port counts @gaps in the interval of the reconnect, and nothing afterwards. */
static void reconnect_and_stall(struct port *port, uint64_t gaps)
{
	add_error((struct cause){ EVENT_disconnect, .breaks = true, .note = NOTE_no_cause });
	sample->gains.reconnects++;
	gauges.oldest_start_ns = 0;
	stall_for(1, port, gaps);
	stall_for(2, port, 0);
}

static void a_gap_at_each_reconnect_shows_that_the_data_does_not_get_through(void **state)
{
	struct port *port = add_port();

	stall_for(3, port, 0);
	reconnect_and_stall(port, 1);
	assert_int_not_equal(blame_of(conn), BLAME_fabric);
	reconnect_and_stall(port, 1);
	assert_verdict(SEVERITY_critical, "the data does not get through");
	assert_int_equal(blame_of(conn), BLAME_fabric);
}

static void reconnects_without_a_gap_do_not(void **state)
{
	struct port *port = add_port();

	stall_for(3, port, 0);
	for (int i = 0; i < 3; i++)
		reconnect_and_stall(port, 0);
	assert_int_not_equal(blame_of(conn), BLAME_fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_send_that_is_not_acknowledged_does_not_tell_the_fabric_from_a_dead_peer),
		TEST(a_stall_after_a_pause_is_the_peers_if_its_send_is_acknowledged),
		TEST(a_send_that_was_not_signalled_decides_nothing),
		TEST(unless_its_port_resends_or_long_does_not),
		TEST(a_counter_that_has_stopped_hides_no_new_resends),
		TEST(resends_that_the_servers_port_made_before_the_stall_are_no_evidence),
		TEST(under_load_it_is_the_peers_only_once_something_has_crossed_the_fabric_since),
		TEST(a_gap_at_each_reconnect_shows_that_the_data_does_not_get_through),
		TEST(reconnects_without_a_gap_do_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
