// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model_rig.h"

#include "tools/diagnosis/diagnosis.h"

struct sampler sampler;
struct sampled_conn *sampled;
struct sample *sample;
struct snapshot snapshot;
struct conn *conn;
struct gauges gauges;
uint64_t now;

bool diagnose(const struct input *input, void *arg)
{
	snapshot_diagnose(arg, input);
	return true;
}

void pass(uint64_t ns)
{
	sampler_begin(&sampler, now += ns, 0);
	sampled_add_gauges(sampled, &gauges, now);
	sampler_end(&sampler);
	conn = model_of(sampled);
}

struct sampled_conn *add_conn(int source, const char *name)
{
	struct description description = {};

	text_copy(description.name, sizeof(description.name), name);
	return sampler_conn(&sampler, &sampler.sources[source], &description);
}

struct conn *model_of(const struct sampled_conn *of)
{
	return snapshot_find_conn(&snapshot, &of->sample.key);
}

int rig_set_up(void **state)
{
	snapshot = (struct snapshot){ .error_interval_ns = 5 * NS_PER_S };
	sampler = (struct sampler){ diagnose, &snapshot, .nr_sources = 2,
				    .sources = { { .name = "xprtrdma", .caps = { CAPS_BASICS } },
						 { .name = "nvme" } } };
	gauges = (struct gauges){ .credits = 16, .state = CONN_up };
	now = 0;
	sampled = add_conn(0, "a");
	sampled->holders = 1;
	sample = &sampled->sample;
	pass(100 * NS_PER_S);
	return 0;
}

int rig_tear_down(void **state)
{
	sampler_clear(&sampler);
	snapshot_clear(&snapshot);
	return 0;
}

void add_error(struct cause cause)
{
	sample->gains.reported[cause.kind]++;
	sampler_send_for(&sampler, sampled,
			 (struct input){ INPUT_event, .event = &(struct raw_event){
							      .time_ns = now, .cause = cause } });
}

void add_stall(uint64_t ended_ns, uint64_t longest_ns)
{
	sampler_send_for(&sampler, sampled,
			 (struct input){ INPUT_trouble, .trouble = TROUBLE_stall,
					 .stall = { ended_ns, longest_ns } });
}

void assert_verdict(enum severity severity, const char *words)
{
	assert_contains(verdict_of(&snapshot, conn).text, words);
	assert_int_equal(severity_of(conn), severity);
}

struct port *add_port(void)
{
	text_copy(sample->info.device, sizeof(sample->info.device), "hca0");
	sample->info.port = 1;
	return ports_add(&snapshot.ports, "hca0", 1);
}

void raise_counter(struct port *port, struct counter_type type, uint64_t by)
{
	struct port_counter *counter = port_counter(port, &type, 0);

	port->read_ns = now + NS_PER_S;
	port_update(port, counter, counter->count + by, 0);
}

struct counter_type resends(void)
{
	return (struct counter_type){ .name = "packet_seq_err",
				      .symptom = counter_symptom_of("packet_seq_err") };
}

struct counter_type timeouts(void)
{
	return (struct counter_type){ .name = "local_ack_timeout_err",
				      .symptom = counter_symptom_of("local_ack_timeout_err") };
}
