// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/commands/commands.h"
#include "tools/model/input/names.h"
#include "tools/ports/mad.h"
#include "tools/views/metrics/metrics.h"
#include "tools/views/metrics/textfile.h"
#include "tools/views/text/notices.h"
#include "tools/views/text/ports.h"

/* Between the two readings that give a person the throughput. Metrics are totals, and need one. */
#define SAMPLE_NS (250 * NS_PER_MS)

#define NOT_GIVEN UINT64_MAX
/* 255 would select all ports, and give their sum. */
#define MAX_PORT_NUMBER 254

static uint64_t lid, number = NOT_GIVEN;
static const char *textfile;
static bool json;
static struct adapters adapters;

static const struct arg flags[] = {
	{ .name = "lid",
	  .meta = "LID",
	  .type = &arg_count,
	  .value = &lid,
	  .help = "ask the switch or adapter at this LID, by MAD",
	  .example = "0x12a",
	  .min = 1,
	  .max = MAX_UNICAST_LID },
	{ .name = "port",
	  .meta = "N",
	  .type = &arg_count,
	  .value = &number,
	  .help = "which of its ports (1)",
	  .example = "17",
	  .max = MAX_PORT_NUMBER },
	{ .name = "textfile",
	  .meta = "FILE",
	  .type = &arg_text,
	  .value = &textfile,
	  .help = "write Prometheus metrics instead; - is standard output",
	  .example = "ports.prom" },
	{ .name = "json", .value = &json, .help = "print the same metrics as JSON" },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope ports",
	.summary = "Shows the state, throughput and error counters of this host's RDMA ports.",
	.epilogue = "With --lid, --device chooses the adapter to ask through.\n"
		    "It only reads, and never resets a counter.",
	.tables = { flags, place_flags },
};

static bool is_for_a_person(void)
{
	return !json && !textfile;
}

static void read_local(struct ports *ports)
{
	struct page log = page_on(is_for_a_person() ? stdout : stderr);

	adapters_read(&adapters, ports, &command_scope,
		      is_for_a_person() ? PORTS_HEALTH : PORTS_EVERYTHING);
	if (is_for_a_person() && ports->count) {
		usleep(SAMPLE_NS / NS_PER_US);
		adapters_read(&adapters, ports, &command_scope, PORTS_HEALTH);
	}
	notice_missing_ports(&log, ports, &command_scope);
}

/* RoCE and iWARP have no LIDs. */
static const struct port *first_usable(const struct ports *ports)
{
	for_each_port(port, ports)
		if (port->state == PORT_ACTIVE && strcasecmp(port->link_layer, "Ethernet") != 0)
			return port;
	return NULL;
}

static bool open_link(struct umad_link *umad)
{
	bool is_chosen = scope_filters_devices(&command_scope);
	/* libibumad may know a device that sysfs does not, as under a simulator. */
	const char *device = command_scope.devices.count ? command_scope.devices.items[0] : NULL;
	struct ports local = {};
	const struct port *port;
	int err;

	adapters_read(&adapters, &local, &command_scope, is_chosen ? PORTS_STATE : PORTS_UNWANTED);
	port = first_usable(&local);
	if (port)
		err = umad_link_open(umad, port->device, (int)port->number);
	else if (is_chosen && (!device || !scope_wants_device(&command_scope, device)))
		err = -ENODEV;
	else
		err = umad_link_open(umad, device, 0);
	ports_clear(&local);
	if (err)
		complain("cannot send MADs through %s (%s); that needs an active InfiniBand port, "
			 "the "
			 "module ib_umad, and access to /dev/infiniband/umad*",
			 device ? device : "any device", errno_name(-err).text);
	return !err;
}

static void complain_of(const struct mad_client *client, int err)
{
	const struct port *port = client->port;
	char detour[48] = "";

	if (port->redirects)
		text_format(detour, sizeof(detour), ", asking LID %u", client->target.lid);
	complain("LID %u port %u%s: %s (%s)", port->lid, port->number, detour, client->failure,
		 errno_name(-err).text);
}

static bool read_remote(struct ports *ports)
{
	struct port *port = ports_add(ports, "", number == NOT_GIVEN ? 1 : number);
	struct mad_client client;
	struct umad_link umad;
	int err;

	port->lid = lid;
	if (!open_link(&umad))
		return false;
	mad_client_start(&client, &umad.link, port);
	err = mad_client_read(&client);
	/* An agent that was slow to answer leaves no time to ask again. */
	if (!err && is_for_a_person() && now_ns() + MAD_PATIENCE_NS / 2 < client.deadline_ns) {
		usleep(SAMPLE_NS / NS_PER_US);
		err = mad_client_read(&client);
	}
	umad_link_close(&umad);
	if (err)
		complain_of(&client, err);
	return !err;
}

/* Also after a failure, or an old textfile would go on showing a dead node's counters. */
static bool print_results(const struct snapshot *snapshot)
{
	const struct ports *ports = &snapshot->ports;
	int err = textfile ? textfile_write(textfile, snapshot) : 0;
	struct page page = page_on(stdout);

	if (json)
		metrics_write(stdout, snapshot, SAMPLES_JSON);
	if (is_for_a_person() && ports->count && (!lid || ports->all->nr_counters))
		ports_print(&page, ports);
	if (err)
		textfile_complain(textfile, err);
	return !err && stdout_is_whole();
}

int ports_command(int argc, char **argv)
{
	struct snapshot snapshot = {};
	bool ok = true;

	args_parse(&command_line, argc, argv);
	refuse_two_formats_on_stdout(json, textfile);
	if (number != NOT_GIVEN && !lid)
		usage_error("--port needs --lid; for example: --lid 3 --port %s", flags[1].example);
	if (lid)
		ok = read_remote(&snapshot.ports);
	else
		read_local(&snapshot.ports);
	ok &= print_results(&snapshot);
	adapters_clear(&adapters);
	snapshot_clear(&snapshot);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
