// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/options.h"

#include <errno.h>
#include <netinet/in.h>
#include <unistd.h>

#include "datapath/rpc/conn.h"
#include "datapath/rpc/server.h"
#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/cli/args.h"
#include "tools/load/buffer.h"

#define NFS_RDMA_PORT 20049
#define MAX_NAME 64
#define DEFAULT_DURATION_NS (10 * NS_PER_S)

enum { FABRIC_UNSET = -1, FABRIC_SOFT, FABRIC_VERBS };

const char *const load_op_names[] = { "null", "read", "write", "mix", NULL };
static const char *const fabric_names[] = { "soft", "verbs", NULL };

/* What has been typed, before it is known to make sense together. */
struct typed {
	struct load_options *options;
	int fabric, op;
	struct load_address addresses[MODE_NFS + 1];
};

/* Takes "HOST:" or "[HOST]:" off @text, and returns the rest or NULL. */
static const char *split_host(struct load_address *address, const char *text)
{
	bool bracketed = *text == '[';
	const char *host = text + bracketed;
	size_t length = strcspn(host, bracketed ? "]" : ":");
	const char *colon = host + length + (bracketed && host[length]);

	if (!length || length >= sizeof(address->host) || *colon != ':')
		return NULL;
	address->text = text;
	text_format(address->host, sizeof(address->host), "%.*s", (int)length, host);
	return colon + 1;
}

static int parse_host_port(const struct arg *arg, const char *text)
{
	struct load_address *address = arg->value;
	const char *rest = split_host(address, text);
	uint64_t port;
	const struct arg number = { .value = &port, .min = 1, .max = UINT16_MAX };

	if (!rest || rest[strspn(rest, "0123456789")] || arg_count.parse(&number, rest))
		return -EINVAL;
	address->port = port;
	return 0;
}

static int parse_export(const struct arg *arg, const char *text)
{
	struct load_address *address = arg->value;

	address->export = split_host(address, text);
	address->port = NFS_RDMA_PORT;
	return address->export && address->export[0] == '/' ? 0 : -EINVAL;
}

static int parse_name(const struct arg *arg, const char *text)
{
	return strlen(text) > MAX_NAME ? -EINVAL : arg_text.parse(arg, text);
}

static int parse_fault(const struct arg *arg, const char *text)
{
	int err = fault_schedule_add(arg->value, text);

	if (err == -E2BIG)
		usage_error("--fault may be given %d times; leave some out", FAULT_MAX_RULES);
	return err;
}

static const struct arg_type arg_host_port = { parse_host_port, NULL, "HOST:PORT, or [IPV6]:PORT" };
static const struct arg_type arg_export = { parse_export, NULL, "HOST:/EXPORT" };
static const struct arg_type arg_name = { parse_name, NULL, "a name of 1 to 64 bytes" };
static const struct arg_type arg_fault = { parse_fault, NULL,
					   "KIND:N, with N from 1 and KIND one of" };

static void describe_faults(const char *names[], char *text, size_t size)
{
	text_copy(text, size, "A fault strikes requests N, 2N, 3N and so on. Its KIND is one of:");
	for (int id = 0; id < NR_FAULTS; id++) {
		names[id] = fault_kinds[id].name;
		text_append(text, size, "\n  %-10s %s", names[id], fault_kinds[id].help);
	}
}

static void read_flags(struct typed *typed, int argc, char **argv)
{
	struct load_options *o = typed->options;
	const char *fault_names[NR_FAULTS + 1] = {};
	char epilogue[1024];
	const struct arg flags[] = {
		{ "fabric", "soft|verbs", &arg_keyword, &typed->fabric,
		  "soft needs no device; an address implies verbs", "soft",
		  .keywords = fabric_names },
		{ "listen", "HOST:PORT", &arg_host_port, &typed->addresses[MODE_LISTEN],
		  "serve there, until a signal or --duration", "192.0.2.1:20049" },
		{ "connect", "HOST:PORT", &arg_host_port, &typed->addresses[MODE_CONNECT],
		  "call an rdmascope-load that listens there", "192.0.2.1:20049" },
		{ "nfs", "HOST:/EXPORT", &arg_export, &typed->addresses[MODE_NFS],
		  "call an NFSv3 server, on a scratch file", "192.0.2.1:/srv" },
		{ "op", "OP", &arg_keyword, &typed->op,
		  "null, read, write or mix, which is reads and writes in turn (mix)", "read",
		  .keywords = load_op_names },
		{ "size", "BYTES", &arg_size, &o->size, "payload of a read or a write (64k)", "64k",
		  0, RPC_MAX_PAYLOAD },
		{ "depth", "N", &arg_count, &o->depth, "requests in flight on each connection (16)",
		  "16", 1, RPC_MAX_DEPTH },
		{ "conns", "N", &arg_count, &o->conns, "connections, spread over the cores (1)",
		  "4", 1, RPC_MAX_CONNS },
		{ "count", "N", &arg_count, &o->count, "stop after this many requests in all",
		  "100000", 1 },
		{ "duration", "S", &arg_duration, &o->duration_ns, "stop after this long (10)",
		  "500ms", 1 },
		{ "rate", "N", &arg_count, &o->rate, "requests per second in all (no limit)",
		  "1000", 1 },
		{ "name", "NAME", &arg_name, &o->name, "begins the name of each connection (load)",
		  "backup" },
		{ "fault", "KIND:N", &arg_fault, &o->faults,
		  "plant a fault in every Nth request; may be repeated", "p2p:10",
		  .keywords = fault_names },
		{},
	};
	const struct command_line line = {
		.name = "rdmascope-load",
		.summary = "Run RPC-over-RDMA traffic and verify every byte. With no address, run "
			   "both ends.",
		.epilogue = epilogue,
		.tables = { flags },
	};

	describe_faults(fault_names, epilogue, sizeof(epilogue));
	args_parse(&line, argc, argv);
}

static void choose_mode(const struct typed *typed)
{
	struct load_options *options = typed->options;

	for (enum load_mode mode = MODE_LISTEN; mode <= MODE_NFS; mode++) {
		if (!typed->addresses[mode].text)
			continue;
		if (options->mode != MODE_SOFT)
			usage_error(
				"--listen, --connect and --nfs exclude each other; give only one");
		options->mode = mode;
		options->address = typed->addresses[mode];
	}
	if (typed->fabric == FABRIC_SOFT && options->mode != MODE_SOFT)
		usage_error("--fabric soft runs both ends in one process; drop it, or the address");
	options->verbs = typed->fabric == FABRIC_VERBS || options->mode != MODE_SOFT;
}

static void check_faults(const struct load_options *options)
{
	for (unsigned int i = 0; i < options->faults.nr_rules; i++) {
		const struct fault_kind *kind = &fault_kinds[options->faults.rules[i].id];

		if (kind->needs_payload && options->size < 2)
			usage_error("--fault %s needs a payload; use --op read, write or mix, with "
				    "--size 2 or more",
				    kind->name);
	}
	if (fault_schedule_has(&options->faults, FAULT_STALL) && !load_workload(options)->can_hold)
		usage_error("--fault stall needs an rdmascope-load as the server; use --connect, "
			    "not --nfs");
}

/* An estimate: the payload, and the inline buffers and bookkeeping, of each end that is ours. */
static void check_memory(const struct load_options *options)
{
	double request = (double)buffer_stride(options->size) + 2 * RPC_BUFFER_SIZE + 1024;
	double end = request * (double)options->depth + RPC_SIGNAL_BATCH * RPC_BUFFER_SIZE / 2.0 +
		     sizeof(struct rpc_conn);
	double needed = end * (double)options->conns * (options->mode == MODE_SOFT ? 2 : 1);
	double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 2;

	if (needed > limit)
		usage_error("this load needs %s of memory, and the limit is %s, half of this "
			    "host's; lower --conns, --depth or --size",
			    human_bytes(needed).text, human_bytes(limit).text);
}

void load_options_parse(struct load_options *options, int argc, char **argv)
{
	struct typed typed = { .options = options, .fabric = FABRIC_UNSET, .op = LOAD_MIX };

	*options =
		(struct load_options){ .size = 64 << 10, .depth = 16, .conns = 1, .name = "load" };
	read_flags(&typed, argc, argv);
	choose_mode(&typed);
	options->op = typed.op;
	if (options->op == LOAD_NULL)
		options->size = 0;
	if (options->count && options->duration_ns)
		usage_error("--count and --duration exclude each other; give only one");
	if (options->mode == MODE_LISTEN) {
		if (options->count || options->rate || options->faults.nr_rules)
			usage_error("--count, --rate and --fault are for a client; give them with "
				    "--connect, not --listen");
		return;
	}
	if (!options->count && !options->duration_ns)
		options->duration_ns = DEFAULT_DURATION_NS;
	check_faults(options);
	check_memory(options);
}

int load_address_resolve(const struct load_address *address, struct sockaddr_storage *resolved)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *found;
	char port[8];
	int err;

	text_format(port, sizeof(port), "%u", address->port);
	err = getaddrinfo(address->host, port, &hints, &found);
	if (err) {
		complain("cannot resolve '%s': %s; check the name, or give an IP address",
			 address->host, gai_strerror(err));
		return -ENXIO;
	}
	memcpy(resolved, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return 0;
}
