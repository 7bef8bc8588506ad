// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Incidents and their verdicts. */
#include "model_rig.h"

#include <errno.h>
#include <stdlib.h>

static const struct cause access_error = { EVENT_wc_error, .breaks = true,
					   .status = RDMASCOPE_WC_REM_ACCESS_ERR };
static const struct cause disconnect = { EVENT_disconnect, .breaks = true, .err = ECONNRESET };
static const struct cause post_error = { EVENT_post_error, .breaks = true, .err = ENOMEM };
static const struct cause refusal = { EVENT_connect_error, .err = ECONNREFUSED };
static const struct cause sgerr = { EVENT_sgerr, .err = EIO };
static const struct cause failure = { EVENT_request_error, .err = EIO };

static void bounce(void)
{
	sample->gains.bounced_bytes += 4096;
	add_error((struct cause){ EVENT_alignment_violation, .value = 4096 });
}

static void bounce_for(int seconds)
{
	while (seconds--) {
		bounce();
		pass(NS_PER_S);
	}
}

static bool verdict_has(const char *words)
{
	return strstr(verdict_of(&snapshot, conn).text, words);
}

static void flushes_alone_are_no_trouble(void **state)
{
	sample->gains.flushed[RDMASCOPE_OPCODE_recv] = 128;
	gauges.state = CONN_idle;
	pass(NS_PER_S);
	assert_int_equal(severity_of(conn), SEVERITY_ok);
}

static void the_first_cause_stays_and_flushes_fold_behind_it(void **state)
{
	sample->gains.flushed[RDMASCOPE_OPCODE_recv] = 5;
	pass(NS_PER_S);
	add_error(access_error);
	add_error(refusal);
	sample->gains.flushed[RDMASCOPE_OPCODE_recv] += 120;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "peer refuses access");
	assert_verdict(SEVERITY_warning, "then 120 flushes, 1 more event");
	pass(QUIET_NS);
	assert_verdict(SEVERITY_ok, "recovered; peer refuses access");
}

static void trouble_after_recovery_has_its_own_cause(void **state)
{
	add_error(access_error);
	pass(NS_PER_S);
	pass(QUIET_NS);
	add_error(disconnect);
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "disconnected");
}

static void a_completion_just_after_the_disconnect_is_its_cause(void **state)
{
	add_error(disconnect);
	pass(NS_PER_MS);
	add_error((struct cause){ EVENT_wc_error, .status = RDMASCOPE_WC_REM_ACCESS_ERR });
	pass(NS_PER_MS);
	assert_verdict(SEVERITY_warning, "peer refuses access");
}

static void a_bounce_hides_no_failure(void **state)
{
	bounce();
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "bouncing buffers");
	add_error((struct cause){ EVENT_sgerr, .err = EREMOTEIO });
	pass(NS_PER_MS);
	assert_verdict(SEVERITY_warning, "peer-to-peer");
}

static void a_stall_begins_after_two_seconds_and_is_remembered(void **state)
{
	gauges = (struct gauges){
		.oldest_start_ns = now, .in_flight = 1, .credits = 16, .state = CONN_up
	};
	pass(STALL_NS);
	assert_int_equal(severity_of(conn), SEVERITY_ok);
	pass(NS_PER_S);
	assert_verdict(SEVERITY_critical, "stalled: a request has waited 3.00s");
	gauges.in_flight = 16;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_critical, "stalled, out of credits");
	gauges = (struct gauges){ .state = CONN_up };
	pass(QUIET_NS);
	assert_verdict(SEVERITY_ok, "was stalled for at least 4.00s");
}

static void a_connection_that_stays_down_is_not_recovered(void **state)
{
	add_error(disconnect);
	gauges = (struct gauges){ .state = CONN_down, .in_flight = 1 };
	pass(NS_PER_S);
	pass(10 * QUIET_NS);
	assert_verdict(SEVERITY_warning, "reconnecting; disconnected");
}

static void the_first_cause_keeps_its_time_through_each_retry(void **state)
{
	uint64_t broke_ns;

	gauges.oldest_start_ns = now;
	pass(4 * NS_PER_S);
	add_error(disconnect);
	broke_ns = now;
	gauges = (struct gauges){ .state = CONN_down };
	for (int retries = 0; retries < 60; retries++) {
		pass(10 * NS_PER_S);
		assert_verdict(SEVERITY_warning, "reconnecting; disconnected");
		now += 6 * NS_PER_S;
		add_error(refusal);
	}
	assert_int_equal(conn->diagnosis->failure.first.time_ns, broke_ns);
}

static void one_that_was_down_before_we_came_is_in_trouble(void **state)
{
	gauges.state = CONN_down;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "reconnecting, from");
	gauges.state = CONN_lost;
	pass(100 * NS_PER_S);
	assert_verdict(SEVERITY_warning, "down until its next request");
}

static void recovery_needs_a_success_and_ends_the_advice(void **state)
{
	add_error(failure);
	gauges.failed_ops = 1 << RDMASCOPE_OP_write;
	pass(NS_PER_S);
	pass(100 * NS_PER_S);
	assert_verdict(SEVERITY_warning, "not seen to work since; requests fail: EIO");
	assert_contains(advice_of(conn), "server's log");
	gauges.failed_ops = 0;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_ok, "recovered; requests fail: EIO");
	assert_string_equal(advice_of(conn), "");
}

static void bounces_hold_no_old_failure_open(void **state)
{
	bounce_for(3);
	add_error(sgerr);
	bounce_for(9);
	assert_verdict(SEVERITY_warning, "bouncing buffers, from");
	assert_true(verdict_has("; recovered; mapping fails"));
	add_error(post_error);
	sample->gains.reconnects++;
	bounce_for(1);
	assert_verdict(SEVERITY_warning, "provider refuses a post: ENOMEM");
	assert_true(verdict_has("then 1 reconnect"));
	assert_false(verdict_has("mapping"));
}

static void nor_do_credit_waits(void **state)
{
	add_error(sgerr);
	for (int seconds = 0; seconds < 9; seconds++) {
		sample->gains.credit_waits++;
		pass(NS_PER_S);
	}
	assert_verdict(SEVERITY_warning, "out of credits");
	assert_contains(advice_of(conn), "Raise the peer's limit");
}

static void a_disconnect_is_news_after_failed_requests(void **state)
{
	add_error(failure);
	pass(NS_PER_S);
	add_error(failure);
	add_error(disconnect);
	sample->gains.flushed[RDMASCOPE_OPCODE_recv] = 7;
	gauges.state = CONN_down;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "reconnecting; disconnected: ECONNRESET");
	assert_true(verdict_has("then 7 flushes; before it, requests fail: EIO"));
}

static void an_incident_also_ends_between_two_distant_refreshes(void **state)
{
	add_error(sgerr);
	pass(NS_PER_S);
	now += 30 * NS_PER_S;
	add_error(failure);
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "requests fail");
	assert_false(verdict_has("more event"));
}

static void a_stall_between_two_samples_has_a_verdict(void **state)
{
	add_stall(now + 4 * NS_PER_S, 3 * NS_PER_S);
	pass(10 * NS_PER_S);
	assert_verdict(SEVERITY_ok, "recovered; was stalled for at least 3.00s");
}

static void a_stall_that_ended_in_failure_is_still_trouble(void **state)
{
	add_stall(now, 3 * NS_PER_S);
	gauges.failed_ops = 1 << RDMASCOPE_OP_read;
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "was stalled");
}

static unsigned int below(unsigned int limit)
{
	return (unsigned int)random() % limit;
}

/* Only what a source could tell: of an outage's events, the first alone breaks the connection. */
static void take_random_step(void)
{
	const struct cause breaking[] = { disconnect, access_error, post_error };
	const struct cause others[] = { sgerr, failure, refusal };
	enum conn_state next = below(NR_CONN_STATES);

	if (!below(4)) {
		if (state_is_down(next) && !state_is_down(gauges.state) && below(2))
			add_error(breaking[below(ARRAY_SIZE(breaking))]);
		sample->gains.reconnects += next == CONN_up && state_is_down(gauges.state);
		gauges.state = next;
	}
	if (!below(5))
		add_error(others[below(ARRAY_SIZE(others))]);
	if (!below(5))
		bounce();
	sample->gains.credit_waits += !below(5);
	sample->gains.suppressed[EVENT_request_error] += !below(20);
	gauges.failed_ops = !below(5);
	gauges.in_flight = below(3) ? 0 : below(20);
	gauges.oldest_start_ns = gauges.in_flight ? now - below(3000) * NS_PER_MS : 0;
}

static void no_conn_reads_recovered_while_it_is_down(void **state)
{
	const char *seed = getenv("SEED");
	unsigned int times_down = 0, times_recovered = 0;

	seed = seed ? seed : "1";
	print_message("SEED=%s\n", seed);
	srandom(strtoul(seed, NULL, 10));
	for (int step = 0; step < 100000; step++) {
		uint64_t cause_ns = conn_is_down(conn) ? conn->diagnosis->failure.first.time_ns : 0;

		take_random_step();
		pass((1 + below(12000)) * NS_PER_MS);
		times_recovered += verdict_has("recovered");
		if (!state_is_down(gauges.state))
			continue;
		times_down++;
		assert_false(verdict_has("recovered"));
		assert_true(is_trouble(severity_of(conn)));
		assert_true(!cause_ns || conn->diagnosis->failure.first.time_ns == cause_ns);
	}
	assert_true(times_down > 1000 && times_recovered > 1000);
}

static void work_for(int seconds)
{
	while (seconds--) {
		sample->gains.latency[RDMASCOPE_OP_write][0] += 100;
		pass(NS_PER_S);
	}
}

static void fail_request(struct cause cause)
{
	error_list_add(&sample->errors, ERROR_COUNT_KEY(EVENT_request_error, 0, cause.err), 1);
	add_error(cause);
}

static void an_outage_is_critical_only_while_an_application_waits(void **state)
{
	const struct labels lease = { .texts[LABEL_procedure] = "SEQUENCE" };

	paths_add(&sampled->paths, (struct path_to){ .target = "/mnt" });
	add_error(disconnect);
	gauges = (struct gauges){ .state = CONN_down, .in_flight = 1, .oldest_start_ns = now };
	sampled_name_stall(sampled, &lease);
	pass(3 * NS_PER_S);
	assert_verdict(SEVERITY_warning, "reconnecting");
	gauges.in_flight = 2;
	sampled_name_stall(sampled, &lease);
	pass(NS_PER_S);
	assert_verdict(SEVERITY_critical, "reconnecting");
}

static void a_failed_request_is_critical_and_a_failed_attempt_of_the_kernel_is_not(void **state)
{
	add_error(sgerr);
	pass(NS_PER_S);
	assert_verdict(SEVERITY_warning, "mapping fails");
	assert_int_equal(blame_of(conn), BLAME_host);
	fail_request(failure);
	pass(NS_PER_S);
	assert_int_equal(severity_of(conn), SEVERITY_critical);
}

static void one_deleted_file_is_no_trouble(void **state)
{
	fail_request((struct cause){ EVENT_request_error, .err = ESTALE, .note = NOTE_one_file });
	work_for(2);
	assert_null(conn->incident);
}

static void an_answer_of_the_server_after_an_outage_is_another_incident(void **state)
{
	add_error(disconnect);
	gauges.state = CONN_down;
	pass(3 * NS_PER_S);
	gauges.state = CONN_up;
	fail_request((struct cause){ EVENT_request_error, .err = ESTALE });
	pass(NS_PER_S);
	assert_verdict(SEVERITY_critical, "server no longer knows the files: ESTALE");
	assert_false(verdict_has("disconnected"));
	assert_int_equal(conn->incident->start_ns, now - NS_PER_S);
}

static void so_is_a_stall_after_a_mapping_failure(void **state)
{
	add_error(sgerr);
	work_for(1);
	gauges.oldest_start_ns = now;
	pass(3 * NS_PER_S);
	assert_verdict(SEVERITY_critical, "stalled");
	assert_false(verdict_has("mapping"));
}

static void a_slowdown_that_closes_says_nothing_of_an_older_stall(void **state)
{
	add_stall(now, 3 * NS_PER_S);
	work_for(20);
	bounce_for(3);
	work_for(9);
	assert_verdict(SEVERITY_ok, "recovered; bouncing buffers");
	assert_false(verdict_has("stalled"));
	assert_int_equal(conn->incident->end_ns - conn->incident->start_ns, 2 * NS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(flushes_alone_are_no_trouble),
		TEST(the_first_cause_stays_and_flushes_fold_behind_it),
		TEST(trouble_after_recovery_has_its_own_cause),
		TEST(a_completion_just_after_the_disconnect_is_its_cause),
		TEST(a_bounce_hides_no_failure),
		TEST(a_stall_begins_after_two_seconds_and_is_remembered),
		TEST(a_connection_that_stays_down_is_not_recovered),
		TEST(the_first_cause_keeps_its_time_through_each_retry),
		TEST(one_that_was_down_before_we_came_is_in_trouble),
		TEST(recovery_needs_a_success_and_ends_the_advice),
		TEST(bounces_hold_no_old_failure_open),
		TEST(nor_do_credit_waits),
		TEST(a_disconnect_is_news_after_failed_requests),
		TEST(an_incident_also_ends_between_two_distant_refreshes),
		TEST(a_stall_between_two_samples_has_a_verdict),
		TEST(a_stall_that_ended_in_failure_is_still_trouble),
		TEST(no_conn_reads_recovered_while_it_is_down),
		TEST(an_outage_is_critical_only_while_an_application_waits),
		TEST(a_failed_request_is_critical_and_a_failed_attempt_of_the_kernel_is_not),
		TEST(one_deleted_file_is_no_trouble),
		TEST(an_answer_of_the_server_after_an_outage_is_another_incident),
		TEST(so_is_a_stall_after_a_mapping_failure),
		TEST(a_slowdown_that_closes_says_nothing_of_an_older_stall),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
