// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The metrics of ports. Their names and labels are a promise, like those of connections. */
#include "tools/views/metrics/metrics.h"

#include "tools/base/text.h"

static void info(struct samples *samples, const struct port *port)
{
	if (port_is_remote(port))
		return;
	label_push(samples, "netdev", port->netdev);
	sample_by(samples, "pci", port->pci, 1);
}

static void lost(struct samples *samples, const struct port *port)
{
	if (port->history.was_up && !port_is_remote(port) && !port->is_unresponsive)
		sample_count(samples, "", port_is_lost(port));
}

static void without_subnet_manager(struct samples *samples, const struct port *port)
{
	if (port_lacks_subnet_manager(port))
		sample_count(samples, "", 1);
}

static void responding(struct samples *samples, const struct port *port)
{
	if (!port_is_remote(port) && !port->history.has_vanished)
		sample_count(samples, "", !port->is_unresponsive);
}

static void up(struct samples *samples, const struct port *port)
{
	if (port->state != PORT_UNKNOWN || port->history.has_vanished)
		sample_count(samples, "", port->state == PORT_ACTIVE);
}

static void rate(struct samples *samples, const struct port *port)
{
	if (port->rate)
		sample_count(samples, "", port->rate);
}

static void bytes_of(struct samples *samples, struct port_data data)
{
	if (data.known)
		sample_count(samples, "", data.bytes);
}

static void transmitted(struct samples *samples, const struct port *port)
{
	bytes_of(samples, port_data(port, COUNTER_TRANSMIT));
}

static void received(struct samples *samples, const struct port *port)
{
	bytes_of(samples, port_data(port, COUNTER_RECEIVE));
}

static void counts_of(struct samples *samples, const struct port *port, enum counter_kind kind)
{
	for_each_counter(counter, port)
		if (counter->known && counter->kind == kind &&
		    counter->symptom < SYMPTOM_pause_frames)
			sample_by(samples, "counter", counter->name, counter->count);
}

static void errors(struct samples *samples, const struct port *port)
{
	counts_of(samples, port, COUNTER_ERROR);
}

static void events(struct samples *samples, const struct port *port)
{
	counts_of(samples, port, COUNTER_EVENT);
	counts_of(samples, port, COUNTER_TRAFFIC);
}

static void retransmits(struct samples *samples, const struct port *port)
{
	for_each_counter(counter, port)
		if (counter->known && counter->symptom == SYMPTOM_resend)
			sample_by(samples, "counter", counter->name, counter->count);
}

static void pauses_of(struct samples *samples, const struct port *port,
		      enum counter_symptom symptom)
{
	static const char *const priorities[WHOLE_LINK + 1] = { "0", "1", "2", "3",  "4",
								"5", "6", "7", "all" };

	for_each_counter(counter, port) {
		size_t mark;

		if (!counter->known || counter->symptom != symptom)
			continue;
		mark = label_push(samples, "direction", counter->is_sent ? "transmit" : "receive");
		label_push(samples, "priority", priorities[counter->priority]);
		if (symptom == SYMPTOM_pause_time)
			sample_seconds(samples, "", counter->count * NS_PER_US);
		else
			sample_count(samples, "", counter->count);
		label_pop(samples, mark);
	}
}

static void pause_frames(struct samples *samples, const struct port *port)
{
	pauses_of(samples, port, SYMPTOM_pause_frames);
}

static void pause_time(struct samples *samples, const struct port *port)
{
	pauses_of(samples, port, SYMPTOM_pause_time);
}

static void saturated(struct samples *samples, const struct port *port)
{
	for_each_counter(counter, port)
		if (counter->known && counter->saturated)
			sample_by(samples, "counter", counter->name, 1);
}

/* A node that has never answered might redirect, for all we know. */
static void redirects(struct samples *samples, const struct port *port)
{
	if (port_is_remote(port) && (port->redirects || port->nr_counters))
		sample_count(samples, "", port->redirects);
}

static const struct port_metric {
	struct family family;
	void (*write)(struct samples *samples, const struct port *port);
} port_metrics[] = {
	{ .family = { "port_info", "gauge", "A port's netdev and PCI address. Always 1." },
	  .write = info },
	{ .family = { "port_lost", "gauge",
		      "Of a port that has been up: whether it is down or gone." },
	  .write = lost },
	{ .family = { "port_without_subnet_manager", "gauge",
		      "1, and there only while it has a link but no subnet manager." },
	  .write = without_subnet_manager },
	{ .family = { "port_responding", "gauge", "Whether the port's adapter answers our reads." },
	  .write = responding },
	{ .family = { "port_up", "gauge", "Whether the port is active." }, .write = up },
	{ .family = { "port_rate_bytes_per_second", "gauge", "The link's rate in each direction." },
	  .write = rate },
	{ .family = { "port_transmit_bytes_total", "counter", "Data that the port has sent." },
	  .write = transmitted },
	{ .family = { "port_receive_bytes_total", "counter", "Data that the port has received." },
	  .write = received },
	{ .family = { "port_errors_total", "counter", "The port's error counters." },
	  .write = errors },
	{ .family = { "port_events_total", "counter",
		      "The port's waits, congestion, packets and the like." },
	  .write = events },
	{ .family = { "port_retransmits_total", "counter",
		      "Those of its errors that mean a packet lost or sent again." },
	  .write = retransmits },
	{ .family = { "port_pause_frames_total", "counter", "Pause frames of the port's netdev." },
	  .write = pause_frames },
	{ .family = { "port_pause_seconds_total", "counter",
		      "Time for which those stopped traffic." },
	  .write = pause_time },
	{ .family = { "port_counter_saturated", "gauge",
		      "A counter that is stuck at its maximum. Always 1." },
	  .write = saturated },
	{ .family = { "mad_redirects_total", "counter",
		      "Redirects followed to reach a remote port's agent." },
	  .write = redirects },
};

static void push_number(struct samples *samples, const char *name, uint32_t number)
{
	char text[16];

	text_format(text, sizeof(text), "%u", number);
	label_push(samples, name, text);
}

void metrics_write_ports(struct samples *samples, const struct ports *ports)
{
	for (size_t i = 0; i < ARRAY_SIZE(port_metrics); i++) {
		samples_family(samples, &port_metrics[i].family);
		for_each_port(port, ports) {
			if (port_is_remote(port))
				push_number(samples, "lid", port->lid);
			else
				label_push(samples, "device", port->device);
			push_number(samples, "port", port->number);
			port_metrics[i].write(samples, port);
			label_pop(samples, 0);
		}
	}
}
