// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Baselines and blame, over simulated loads. SEED chooses the noise. */
#include "model_rig.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tools/diagnosis/slowness.h"

#define DAY_S 86400
#define MOST_DRAWS 40
#define US 1e3
#define MS 1e6

/* A client that keeps @depth requests in flight, on a server that serves them in turn. */
struct traffic {
	double shares[RDMASCOPE_NR_OPS]; /* of the requests */
	double size, depth;
	double rate;   /* at most, each second */
	bool is_paced; /* then that rate is exact, and the depth follows from the latency */
	const char *target, *procedure; /* or NULL */
	double spread;			/* of a request's logarithm */
	double peer_factor, fabric_ns, lost_share, queue_ns, finish_ns; /* what is planted */
};

static const struct traffic plain = { .shares[RDMASCOPE_OP_write] = 1,
				      .size = 4096,
				      .depth = 1,
				      .rate = 200,
				      .spread = 0.5,
				      .peer_factor = 1 };
static struct traffic traffic;
static double drift;

static double normal(void)
{
	return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static void count_request(int op, double weight)
{
	double size = op_moves_data(op) ? traffic.size : 0;
	double trip_ns = 20 * US * exp(0.3 * normal()) + traffic.fabric_ns +
			 (drand48() < traffic.lost_share ? 500 * MS : 0);
	double service_ns = (op == RDMASCOPE_OP_read ? 200 * US : 900 * US) + size;
	double remote_ns = trip_ns + traffic.peer_factor * traffic.depth * service_ns *
					     exp(drift + traffic.spread * normal());
	double queue_ns = 10 * US + traffic.queue_ns, finish_ns = 10 * US + traffic.finish_ns;
	double duration_ns = queue_ns + remote_ns + finish_ns;
	struct counters *totals = &sample->gains;

	if (traffic.target)
		sampler_send_for(
			&sampler, sampled,
			(struct input){
				INPUT_usage, .op = op,
				.labels = &(
					struct labels){ .texts = { [LABEL_target] = traffic.target,
								   [LABEL_procedure] =
									   traffic.procedure } },
				.usage = { (uint64_t)weight, 0, (uint64_t)(weight * duration_ns),
					   (uint64_t)(weight * size) } });
	totals->latency[op][latency_bucket((uint64_t)duration_ns)] += (uint64_t)weight;
	totals->duration_ns[op] += (uint64_t)(weight * duration_ns);
	totals->busy_ns += (uint64_t)(weight * duration_ns / traffic.depth);
	totals->bytes[op] += (uint64_t)(weight * size);
	totals->stage_ns[RDMASCOPE_STAGE_queue] += (uint64_t)(weight * queue_ns);
	totals->stage_ns[RDMASCOPE_STAGE_remote] += (uint64_t)(weight * remote_ns);
	totals->stage_ns[RDMASCOPE_STAGE_finish] += (uint64_t)(weight * finish_ns);
	totals->round_trips[latency_bucket((uint64_t)trip_ns)] += (uint64_t)weight;
	totals->round_trip_ns += (uint64_t)(weight * trip_ns);
}

static int draw_op(void)
{
	double left = drand48();
	int op = 0;

	while (op < RDMASCOPE_NR_OPS - 1 && (left -= traffic.shares[op]) >= 0)
		op++;
	return op;
}

/* A draw stands for several requests of a busy load, which makes that noisier than it would be. */
static void run_second(void)
{
	int requests = (int)(traffic.is_paced ? traffic.rate
					      : traffic.rate * (0.5 + drand48()) + drand48());
	int draws = MIN(requests, MOST_DRAWS), weight = draws ? requests / draws : 0;

	drift = 0.9 * drift + 0.05 * normal();
	while (draws--)
		count_request(draw_op(), weight);
	if (traffic.is_paced) {
		sample->gains.busy_ns = MIN(sample->gains.busy_ns, NS_PER_S);
		gauges.in_flight =
			(uint32_t)((double)SUM(sample->gains.duration_ns) / NS_PER_S + drand48());
	}
	pass(NS_PER_S);
}

/* Returns after how many seconds the connection was in trouble; or 0, if it never was. */
static int seconds_to_trouble(int most)
{
	for (int second = 1; second <= most; second++) {
		run_second();
		if (is_trouble(severity_of(conn)))
			return second;
	}
	return 0;
}

static void stay_well(int seconds)
{
	if (seconds_to_trouble(seconds))
		fail_msg("at %g s: %s", (double)now / NS_PER_S, verdict_of(&snapshot, conn).text);
}

static void learn(void)
{
	const char *seed = getenv("SEED");

	srand48(seed ? strtol(seed, NULL, 10) : 1);
	sample->info.caps |= CAP(round_trip) | CAPS_STAGES;
	traffic = plain;
	drift = 0;
	stay_well(30);
}

static void assert_found(enum blame blame, const char *words)
{
	assert_in_range(seconds_to_trouble(15), 1, 15);
	assert_verdict(SEVERITY_warning, words);
	assert_int_equal(blame_of(conn), blame);
}

static void run_seconds(int seconds)
{
	while (seconds--)
		run_second();
}

static void a_steady_load_is_well_all_day_however_thin_and_noisy(void **state)
{
	const double rates[] = { 0.2, 2, 20, 2000 };

	learn();
	traffic.spread = 0.9;
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		traffic.rate = rates[i];
		stay_well(DAY_S);
	}
}

static double pick(const double *choices, size_t count)
{
	return choices[lrand48() % count];
}

#define PICK(...)                             \
	pick((const double[]){ __VA_ARGS__ }, \
	     sizeof((const double[]){ __VA_ARGS__ }) / sizeof(double))

static void change_the_mix(void)
{
	double reads = PICK(0, 0.3, 0.9), others = PICK(0, 0, 0.1);

	traffic.size = PICK(512, 4096, 65536, 1 << 20);
	traffic.depth = PICK(1, 2, 8, 64);
	traffic.rate = PICK(0, 1, 50, 5000);
	traffic.shares[RDMASCOPE_OP_read] = reads;
	traffic.shares[RDMASCOPE_OP_write] = 1 - reads - others;
}

static void no_change_of_sizes_ops_or_depth_is_a_slowdown(void **state)
{
	learn();
	for (uint64_t end = now + DAY_S * NS_PER_S; now < end;) {
		change_the_mix();
		stay_well((int)PICK(2, 10, 60, 600));
	}
}

static void nor_is_an_outlier_that_holds_up_all_in_flight(void **state)
{
	learn();
	for (int i = 0; i < 500; i++) {
		traffic.peer_factor = 1000;
		stay_well(1);
		traffic.peer_factor = 1;
		stay_well(10);
	}
	traffic.peer_factor = 3;
	assert_found(BLAME_peer, "slower than usual");
}

static void a_threefold_slowdown_is_found_after_any_change_of_mix(void **state)
{
	learn();
	for (int i = 0; i < 50; i++) {
		change_the_mix();
		traffic.rate = 500;
		stay_well(30);
		traffic.peer_factor = 3;
		assert_in_range(seconds_to_trouble(60), 1, 60);
		traffic.peer_factor = 1;
		run_seconds(15);
		assert_verdict(SEVERITY_ok, "recovered; slower than usual");
	}
}

static void an_hour_of_slowness_does_not_become_usual(void **state)
{
	learn();
	traffic.peer_factor = 20;
	assert_found(BLAME_peer, "slower than usual: writes take ");
	for (int second = 0; second < 3600; second++) {
		run_second();
		assert_verdict(SEVERITY_warning, "the peer is slow (the fabric answers in ");
		assert_in_range(conn->diagnosis->slow.evidence.trip_ns, 17 * US, 25 * US);
	}
	assert_in_range(conn->diagnosis->slow.usual_ns, 0.8 * MS, 1.5 * MS);
	assert_contains(advice_of(conn), "server");
}

static void what_ends_by_going_idle_has_not_recovered(void **state)
{
	learn();
	traffic.peer_factor = 20;
	assert_found(BLAME_peer, "slower than usual");
	traffic.rate = 0;
	run_seconds(20);
	assert_verdict(SEVERITY_ok, "idle since; slower than usual: writes took");
	assert_int_equal(blame_of(conn), BLAME_nobody);
}

static void a_delay_is_the_fabrics(void **state)
{
	learn();
	traffic.fabric_ns = 60 * MS;
	assert_found(BLAME_fabric, "the fabric is slow (round trips take 60.0ms, usually ");
	assert_in_range(conn->diagnosis->slow.evidence.usual_trip_ns, 17 * US, 25 * US);
}

static void a_delay_that_begins_within_an_interval_is_no_loss(void **state)
{
	learn();
	count_request(RDMASCOPE_OP_write, 200);
	traffic.fabric_ns = 60 * MS;
	traffic.rate = 16;
	assert_found(BLAME_fabric, "the fabric is slow");
}

static void nor_is_one_that_follows_a_slow_peer(void **state)
{
	learn();
	traffic.peer_factor = 20;
	traffic.rate = 50;
	run_seconds(60);
	traffic.peer_factor = 1;
	traffic.fabric_ns = 60 * MS;
	traffic.rate = 16;
	run_seconds(15);
	assert_verdict(SEVERITY_warning, "the fabric is slow");
}

static void a_loss_that_leaves_the_median_alone_is_the_fabrics(void **state)
{
	learn();
	traffic.lost_share = 0.1;
	assert_found(BLAME_fabric, "the fabric loses packets (round trips up to 524ms)");
}

static void time_before_the_send_is_the_hosts(void **state)
{
	learn();
	traffic.queue_ns = 20 * MS;
	assert_found(BLAME_host, "requests wait in this host to be sent (9");
}

static void so_is_time_after_the_reply(void **state)
{
	learn();
	traffic.finish_ns = 20 * MS;
	assert_found(BLAME_host, "replies wait in this host");
}

static void but_not_a_queue_that_grows_with_the_peers_time(void **state)
{
	learn();
	traffic.peer_factor = 10;
	traffic.queue_ns = 30 * MS;
	assert_found(BLAME_peer, "the peer is slow");
}

static void without_round_trips_nobody_is_blamed(void **state)
{
	learn();
	traffic.peer_factor = 20;
	for (int second = 0; second < 15; second++) {
		count_request(RDMASCOPE_OP_write, 50);
		memset(sample->gains.round_trips, 0, sizeof(sample->gains.round_trips));
		pass(NS_PER_S);
	}
	assert_verdict(SEVERITY_warning, "slower than usual");
	assert_int_equal(blame_of(conn), BLAME_nobody);
}

static void run_beside(struct counter_type type, uint64_t gain, double fabric_ns)
{
	struct port *port = add_port();

	learn();
	traffic.peer_factor = fabric_ns ? 1 : 20;
	traffic.fabric_ns = fabric_ns;
	for (int second = 0; second <= 10; second++) {
		raise_counter(port, type, gain);
		run_second();
	}
}

static void a_port_that_resends_is_evidence(void **state)
{
	run_beside(resends(), 4, 0);
	assert_verdict(SEVERITY_warning, "packet_seq_err +40 on hca0:1)");
	assert_int_equal(blame_of(conn), BLAME_fabric);
}

static void the_counter_that_is_named_has_risen_in_the_slowdown(void **state)
{
	struct port *port = add_port();

	learn();
	for (int second = 0; second < 12; second++) {
		raise_counter(port, timeouts(), second == 1 ? 500 : 0);
		raise_counter(port, resends(), second > 3 ? 4 : 0);
		traffic.peer_factor = second > 3 ? 20 : 1;
		run_second();
	}
	assert_verdict(SEVERITY_warning, "packet_seq_err +32");
}

static void a_port_is_no_evidence_if_it_resends_once_among_few_requests(void **state)
{
	struct port *port = add_port();

	learn();
	traffic.peer_factor = 100;
	traffic.rate = 5;
	for (int second = 0; second < 30; second++) {
		raise_counter(port, resends(), second == 20 ? 2 : 0);
		run_second();
		assert_int_not_equal(blame_of(conn), BLAME_fabric);
	}
	assert_int_equal(blame_of(conn), BLAME_peer);
}

static void a_port_that_is_paused_is_evidence(void **state)
{
	run_beside(netdev_counter_type("rx_prio3_pause_duration"), 400000, 20 * MS);
	assert_verdict(SEVERITY_warning, "flow control pauses the port (");
	assert_int_equal(blame_of(conn), BLAME_fabric);
}

static void but_not_one_with_a_few_pauses(void **state)
{
	run_beside(netdev_counter_type("rx_priority_3_xoff.nic"), 5, 0);
	assert_int_equal(blame_of(conn), BLAME_peer);
}

static void a_server_whose_calls_wait_lacks_threads(void **state)
{
	learn();
	for (int second = 0; second < 2; second++) {
		sample->gains.thread_wait_ns += 7 * NS_PER_S;
		run_second();
	}
	assert_verdict(SEVERITY_warning, "calls wait for a free thread");
	assert_int_equal(blame_of(conn), BLAME_host);
}

static void pauses_that_this_host_sends_are_no_evidence(void **state)
{
	run_beside(netdev_counter_type("tx_prio0_pause_duration"), 400000, 20 * MS);
	assert_verdict(SEVERITY_warning, "the fabric is slow");
}

static void nor_are_pauses_that_leave_the_round_trips_alone(void **state)
{
	run_beside(netdev_counter_type("rx_prio0_pause_duration"), 400000, 0);
	assert_int_equal(blame_of(conn), BLAME_peer);
}

static void an_export_that_was_always_slower_is_well(void **state)
{
	learn();
	traffic.target = "/fast";
	stay_well(30);
	traffic.target = "/slow";
	traffic.peer_factor = 40;
	stay_well(60);
	traffic.peer_factor = 200;
	assert_found(BLAME_peer, "slower than usual");
}

static void a_procedure_without_data_can_be_slow(void **state)
{
	learn();
	traffic = (struct traffic){
		.target = "/mnt", .procedure = "GETATTR", .depth = 1, .rate = 200, .peer_factor = 1
	};
	stay_well(30);
	traffic.peer_factor = 10;
	assert_found(BLAME_peer, "GETATTR requests take");
}

static void so_can_a_load_that_does_not_wait(void **state)
{
	learn();
	traffic.is_paced = true;
	traffic.rate = 4000;
	gauges.credits = 128;
	stay_well(60);
	traffic.peer_factor = 5;
	assert_found(BLAME_peer, "slower than usual");
}

static void even_one_so_thin_that_its_rate_cannot_be_counted_evenly(void **state)
{
	learn();
	traffic.is_paced = true;
	traffic.peer_factor = 150;
	traffic.spread = 0.1;
	gauges.credits = 128;
	slowness_forget(conn);
	for (int second = 0; second < 60; second++) {
		traffic.rate = 16 + second % 2;
		stay_well(1);
	}
	traffic.peer_factor *= 5;
	assert_found(BLAME_peer, "slower than usual");
}

static void or_one_whose_intervals_end_a_little_late(void **state)
{
	learn();
	traffic.is_paced = true;
	gauges.credits = 128;
	slowness_forget(conn);
	for (int second = 0; second < 60; second++) {
		traffic.rate = second % 2 ? 4160 : 3840;
		stay_well(1);
	}
	traffic.rate = 4000;
	traffic.peer_factor = 5;
	assert_found(BLAME_peer, "slower than usual");
}

/* Resends hold the one request in flight for a second at a time, between seconds that are well. */
static void a_slowdown_is_not_hidden_by_the_few_requests_that_it_lets_through(void **state)
{
	learn();
	traffic.is_paced = true;
	traffic.spread = 0.1;
	slowness_forget(conn);
	for (int second = 0; second < 45; second++) {
		bool is_held = second >= 30 && second % 4 != 3;

		traffic.peer_factor = is_held ? 1000 : 80;
		traffic.rate = is_held ? 1 : 12;
		run_second();
	}
	assert_verdict(SEVERITY_warning, "slower than usual");
}

static void one_fast_request_reopens_no_slowdown(void **state)
{
	what_ends_by_going_idle_has_not_recovered(state);
	traffic.peer_factor = 1;
	count_request(RDMASCOPE_OP_write, 1);
	stay_well(10);
}

static void a_host_that_goes_idle_may_take_its_time_to_wake(void **state)
{
	learn();
	traffic.peer_factor = 0.01;
	traffic.rate = 15000;
	traffic.size = 512;
	stay_well(60);
	traffic.rate = 50;
	traffic.fabric_ns = 150 * US;
	stay_well(3600);
}

static void a_latency_that_creeps_up_over_hours_does_not_become_usual(void **state)
{
	learn();
	stay_well(DAY_S);
	for (int minute = 0; minute < 240 && !seconds_to_trouble(60); minute++)
		traffic.peer_factor *= 1.01;
	assert_verdict(SEVERITY_warning, "slower than usual");
	assert_true(traffic.peer_factor < 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_steady_load_is_well_all_day_however_thin_and_noisy),
		TEST(no_change_of_sizes_ops_or_depth_is_a_slowdown),
		TEST(nor_is_an_outlier_that_holds_up_all_in_flight),
		TEST(a_threefold_slowdown_is_found_after_any_change_of_mix),
		TEST(an_hour_of_slowness_does_not_become_usual),
		TEST(what_ends_by_going_idle_has_not_recovered),
		TEST(a_delay_is_the_fabrics),
		TEST(a_delay_that_begins_within_an_interval_is_no_loss),
		TEST(nor_is_one_that_follows_a_slow_peer),
		TEST(a_loss_that_leaves_the_median_alone_is_the_fabrics),
		TEST(time_before_the_send_is_the_hosts),
		TEST(so_is_time_after_the_reply),
		TEST(but_not_a_queue_that_grows_with_the_peers_time),
		TEST(without_round_trips_nobody_is_blamed),
		TEST(a_port_that_resends_is_evidence),
		TEST(the_counter_that_is_named_has_risen_in_the_slowdown),
		TEST(a_port_is_no_evidence_if_it_resends_once_among_few_requests),
		TEST(a_port_that_is_paused_is_evidence),
		TEST(but_not_one_with_a_few_pauses),
		TEST(a_server_whose_calls_wait_lacks_threads),
		TEST(pauses_that_this_host_sends_are_no_evidence),
		TEST(nor_are_pauses_that_leave_the_round_trips_alone),
		TEST(an_export_that_was_always_slower_is_well),
		TEST(a_procedure_without_data_can_be_slow),
		TEST(so_can_a_load_that_does_not_wait),
		TEST(even_one_so_thin_that_its_rate_cannot_be_counted_evenly),
		TEST(or_one_whose_intervals_end_a_little_late),
		TEST(a_slowdown_is_not_hidden_by_the_few_requests_that_it_lets_through),
		TEST(one_fast_request_reopens_no_slowdown),
		TEST(a_host_that_goes_idle_may_take_its_time_to_wake),
		TEST(a_latency_that_creeps_up_over_hours_does_not_become_usual),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
