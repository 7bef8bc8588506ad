// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* rdmascope-load --listen. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/load/load.h"
#include "tools/load/pattern.h"

#define CREDITS 128
#define REFUSALS_INTERVAL_NS NS_PER_S

/* Clients are not authenticated, and what they make the server hold is pinned. */
static size_t max_memory(void)
{
	return (size_t)sysconf(_SC_PHYS_PAGES) / 4 * sysconf(_SC_PAGESIZE);
}

static void report_refusals(const struct rpc_server *server, struct rpc_server_totals *reported)
{
	struct rpc_server_totals totals = rpc_server_totals(server);
	uint64_t clients = totals.refused_clients - reported->refused_clients;
	uint64_t calls = totals.refused_calls - reported->refused_calls;

	if (clients || calls)
		complain("refused %" PRIu64 " connections and %" PRIu64
			 " calls: the limits are %d connections and %s of buffers; lower the "
			 "clients' --conns, --depth or --size",
			 clients, calls, RPC_MAX_CONNS, human_bytes((double)max_memory()).text);
	*reported = totals;
}

static const char *listen_hint(int err)
{
	if (err == -EADDRINUSE)
		return "stop what listens there, or choose another port";
	if (err == -EACCES)
		return "choose a port above 1023";
	return "give an address of one of this host's RDMA devices ('rdma link', 'ip address')";
}

static void serve_until_stopped(struct rpc_loop *loop, const struct load_options *options,
				const atomic_bool *interrupted)
{
	uint64_t started = now_ns();
	uint64_t end = options->duration_ns ? started + options->duration_ns : UINT64_MAX;
	uint64_t report_at = started;
	struct rpc_server_totals totals = {};

	printf("listening   on %s\n", options->address.text);
	fflush(stdout);
	while (loop->now < end && !atomic_load(interrupted)) {
		if (!rpc_loop_turn(loop))
			rpc_loop_wait(loop, end);
		if (loop->now >= report_at) {
			report_refusals(loop->server, &totals);
			report_at = loop->now + REFUSALS_INTERVAL_NS;
		}
	}
	report_refusals(loop->server, &totals);
	printf("accepted    %" PRIu64 "\n", totals.accepted);
	results_print_rates(totals.requests, totals.bytes, now_ns() - started);
	if (totals.failed)
		printf("failed      %" PRIu64 "\n", totals.failed);
}

static int serve_on(struct fabric *fabric, const struct load_options *options,
		    const atomic_bool *interrupted)
{
	size_t extent = pattern_extent(RPC_MAX_PAYLOAD);
	struct rpc_service service;
	char name[128];
	struct rpc_server_config config = {
		.name = name, .service = &service, .credits = CREDITS, .max_memory = max_memory()
	};
	struct rpc_server *server;
	struct rpc_loop loop;
	int err = load_address_resolve(&options->address, &config.address);

	if (err)
		return err;
	text_format(name, sizeof(name), "%s/%s", options->name, options->address.text);
	service = pattern_service(pattern_create(extent), extent);
	rpc_loop_init(&loop, fabric);
	err = service.data ? rpc_server_create(&loop, &config, &server) : -ENOMEM;
	if (err) {
		complain("cannot listen on %s: %s; %s", options->address.text, strerror(-err),
			 listen_hint(err));
	} else {
		serve_until_stopped(&loop, options, interrupted);
		rpc_server_destroy(server);
	}
	free(service.data);
	return err;
}

int load_serve(const struct load_options *options, const atomic_bool *interrupted)
{
	struct fabric *fabric;
	int err = load_open_fabric(options, &fabric);

	if (err)
		return EXIT_FAILURE;
	err = serve_on(fabric, options, interrupted);
	fabric_call(fabric, close);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
