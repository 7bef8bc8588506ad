// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/topology.h"

#include <sys/param.h>

#include "tools/base/memory.h"

/* Two ends see one cause within this, and each may see it as late as its next refresh. */
#define LEAST_SLACK_NS (3 * NS_PER_S)
#define MOST_INTERVAL_NS (60 * NS_PER_S)

/* What is known of an IP address, or of the name of a subsystem. */
struct address {
	struct history *history; /* that has it; or NULL */
	const char *device;	 /* of that host; or NULL */
	uint32_t port;
	struct component *server;
	UT_hash_handle hh;
	char text[];
};

/* Without its port: 192.0.2.1:20049 and [2001:db8::1]:4420 have one, and 2001:db8::1 has none. */
static struct text_buf bare_address(const char *address)
{
	const char *colon = strchr(address, ':');
	struct text_buf bare = {};

	if (*address == '[')
		APPEND(bare, "%.*s", (int)strcspn(address + 1, "]"), address + 1);
	else if (colon && !strchr(colon + 1, ':'))
		APPEND(bare, "%.*s", (int)(colon - address), address);
	else
		APPEND(bare, "%s", address);
	return bare;
}

static struct address *address_of(struct topology *topology, const char *text)
{
	size_t length = strlen(text);
	struct address *address;

	HASH_FIND(hh, topology->addresses, text, length, address);
	if (address)
		return address;
	address = must(calloc(1, sizeof(*address) + length + 1));
	memcpy(address->text, text, length);
	HASH_ADD_KEYPTR(hh, topology->addresses, address->text, length, address);
	return address;
}

/* Two of one kind and name are told apart by their @owner, which may be NULL. */
static struct component *component_of(struct topology *topology, enum suspect_kind kind,
				      const void *owner, const char *name)
{
	char key[sizeof(struct text_buf) + 32];
	struct component *component;

	text_format(key, sizeof(key), "%d %p %s", kind, owner, name);
	HASH_FIND_STR(topology->components, key, component);
	if (component)
		return component;
	component = must(calloc(1, sizeof(*component) + strlen(key) + 1));
	component->kind = kind;
	component->name = must(strdup(name));
	memcpy(component->key, key, strlen(key));
	HASH_ADD_STR(topology->components, key, component);
	return component;
}

static struct component *host_as(struct topology *topology, enum suspect_kind kind,
				 struct history *history)
{
	struct component *host = component_of(topology, kind, history, history->host.name);

	host->history = history;
	return host;
}

/* The host as one user's connections see it. Their trouble must not absorb anybody else's. */
static struct component *user_of(struct topology *topology, const struct component *host,
				 uint32_t uid)
{
	struct text_buf name = {};

	APPEND(name, "%s (uid %u)", host->name, uid);
	return component_of(topology, host->kind, host, name.text);
}

/* NULL if the device is not known. */
static struct component *port_of(struct topology *topology, struct history *history,
				 const char *device, uint32_t number)
{
	struct text_buf name = {};
	struct component *port;

	if (!*device)
		return NULL;
	APPEND(name, "%s [%s:%u]", history->host.name, device, number);
	port = component_of(topology, SUSPECT_port, history, name.text);
	port->history = history;
	return port;
}

/* An unprivileged user can claim any address. A peer within the process has a word for one. */
static bool has_trusted_peer(const struct conn_history *conn)
{
	return !conn->uid && strpbrk(conn->peer, "0123456789");
}

/* Where a source cannot see the local address, the options of an NFSv4 mount have it. */
static void learn_mount_addresses(struct topology *topology, struct history *history)
{
	for (size_t i = 0; i < history->host.count; i++) {
		const char *option = strstr(history->host.facts[i].value, ",clientaddr=");
		struct text_buf text = {};

		if (!option || strcmp(history->host.facts[i].name, "options") != 0)
			continue;
		option = strchr(option, '=') + 1;
		APPEND(text, "%.*s", (int)strcspn(option, ","), option);
		if (!address_of(topology, text.text)->history)
			address_of(topology, text.text)->history = history;
	}
}

static void learn_addresses(struct topology *topology, struct history *history)
{
	for_each_item(conn, history->conns) {
		struct address *address;

		if (conn->uid || !*conn->local)
			continue;
		address = address_of(topology, bare_address(conn->local).text);
		if (address->device && *address->device)
			continue;
		address->history = history;
		address->device = conn->device;
		address->port = conn->port;
	}
	learn_mount_addresses(topology, history);
}

/* A disk's connection ends with the name of its subsystem or its iSCSI target. Else NULL. */
static const char *subsystem_of(const struct conn_history *conn)
{
	const char *slash = strrchr(conn->name, '/');

	return slash && conn->nr_targets && !conn->targets->is_mount ? slash + 1 : NULL;
}

/* Two addresses with the same subsystem behind them are ports of one server. */
static struct component *unrecorded_server(struct topology *topology, struct address *address,
					   const struct conn_history *conn)
{
	struct address *subsystem =
		subsystem_of(conn) ? address_of(topology, subsystem_of(conn)) : address;

	if (!address->server)
		address->server =
			subsystem->server
				?: component_of(topology, SUSPECT_server, NULL, address->text);
	subsystem->server = subsystem->server ?: address->server;
	return address->server;
}

/* Sets the host and the port at @far, which is END_client or END_server. */
static void find_far_end(struct topology *topology, struct subject *subject, enum end far)
{
	enum suspect_kind kind = far == END_server ? SUSPECT_server : SUSPECT_client;
	struct component **host = &subject->ends[far],
			 **port = &subject->ends[far + END_client_port];
	const struct conn_history *conn = subject->conn;
	struct text_buf name = bare_address(conn->peer);
	struct address *address = has_trusted_peer(conn) ? address_of(topology, name.text) : NULL;

	if (!address) {
		if (!*name.text)
			APPEND(name, "the peer of %s", conn->name);
		*host = component_of(topology, kind, conn, name.text);
	} else if (address->history) {
		*host = host_as(topology, kind, address->history);
		*port = port_of(topology, address->history, address->device ?: "", address->port);
		subject->is_duplicate = far == END_client;
	} else if (far == END_server) {
		*host = unrecorded_server(topology, address, conn);
		*port = component_of(topology, SUSPECT_port, NULL, name.text);
	} else {
		*host = component_of(topology, kind, NULL, name.text);
	}
}

/* Clients know an export by its path. What they call one of several disks is their own affair. */
static struct text_buf target_name(const struct subject *subject,
				   const struct target_history *target)
{
	const struct host *host = &subject->history->host;
	struct text_buf name = {};

	for (size_t i = 0; target->is_mount && i < host->count; i++) {
		const struct host_fact *fact = &host->facts[i];
		const char *path = strstr(fact->value, ":/");

		if (path && !strcmp(fact->name, "export") && !strcmp(fact->subject, target->target))
			text_format(name.text, sizeof(name.text), "%s%s",
				    subject->ends[END_server]->name, path);
	}
	if (!*name.text && subject->conn->nr_targets == 1 && subsystem_of(subject->conn))
		APPEND(name, "%s", subsystem_of(subject->conn));
	if (!*name.text)
		APPEND(name, "%s of %s", target->target, host->name);
	return name;
}

static void add_dependent(struct component *component, struct subject *subject,
			  const struct target_history *target)
{
	size_t count = component ? component->nr_dependents : 0;

	if (component && (!count || component->dependents[count - 1].subject != subject))
		*array_append(component->dependents, component->nr_dependents) =
			(struct dependent){ subject, target };
}

static void find_targets(struct topology *topology, struct subject *subject)
{
	const struct conn_history *conn = subject->conn;

	subject->targets = must(calloc(conn->nr_targets + 1, sizeof(struct component *)));
	for (size_t i = 0; conn->role == RDMASCOPE_CLIENT && i < conn->nr_targets; i++) {
		subject->targets[i] =
			component_of(topology, SUSPECT_target, subject->ends[END_server],
				     target_name(subject, &conn->targets[i]).text);
		add_dependent(subject->targets[i], subject, &conn->targets[i]);
	}
}

/* @key is a connection's history, or a port. */
static struct subject *find_subject(const struct topology *topology, const void *key)
{
	struct subject *subject;

	HASH_FIND_PTR(topology->subjects, &key, subject);
	return subject;
}

struct subject *topology_subject_of(const struct topology *topology,
				    const struct conn_history *conn)
{
	return find_subject(topology, conn);
}

static struct subject *add_subject(struct topology *topology, struct history *history,
				   const void *key)
{
	struct subject *subject = must(calloc(1, sizeof(*subject)));

	subject->history = history;
	subject->key = key;
	HASH_ADD_PTR(topology->subjects, key, subject);
	return subject;
}

static void add_conn(struct topology *topology, struct conn_history *conn)
{
	struct subject *subject = add_subject(topology, conn->history, conn);
	bool is_client = conn->role == RDMASCOPE_CLIENT;
	enum suspect_kind kind = is_client ? SUSPECT_client : SUSPECT_server;
	enum end near = is_client ? END_client : END_server;

	subject->conn = conn;
	subject->ends[near] = host_as(topology, kind, conn->history);
	if (conn->uid)
		subject->ends[near] = user_of(topology, subject->ends[near], conn->uid);
	else
		subject->ends[near + END_client_port] =
			port_of(topology, conn->history, conn->device, conn->port);
	find_far_end(topology, subject, is_client ? END_server : END_client);
	subject->is_evidence = !subject->is_duplicate && has_trusted_peer(conn);
	for (int end = 0; end < NR_ENDS; end++)
		add_dependent(subject->ends[end], subject, NULL);
	find_targets(topology, subject);
}

static struct subject *subject_of_port(struct topology *topology,
				       const struct host_incident *incident)
{
	struct component *port =
		port_of(topology, incident->history, *incident->device ? incident->device : "?",
			incident->port);
	struct subject *subject = find_subject(topology, port);

	if (subject)
		return subject;
	subject = add_subject(topology, incident->history, port);
	subject->ends[END_client_port] = port;
	add_dependent(port, subject, NULL);
	return subject;
}

static enum blame blame_from_client(const struct host_incident *incident)
{
	if (!incident->conn)
		return BLAME_fabric;
	if (incident->conn->role == RDMASCOPE_CLIENT)
		return incident->blame;
	if (incident->blame == BLAME_peer)
		return BLAME_host;
	/* The requests have reached the server, and wait there. */
	if (!incident->blame && !incident->is_unreachable &&
	    (incident->harm == HARM_stall || incident->harm == HARM_slowdown))
		return BLAME_peer;
	return incident->blame == BLAME_host ? BLAME_peer : incident->blame;
}

static void add_trouble(struct topology *topology, struct host_incident *incident)
{
	struct subject *subject = incident->conn ? find_subject(topology, incident->conn)
						 : subject_of_port(topology, incident);

	*array_append(subject->troubles, subject->nr_troubles) =
		(struct subject_trouble){ incident, subject, blame_from_client(incident) };
}

static int compare_troubles(const void *a, const void *b)
{
	return COMPARE(start_of(a), start_of(b));
}

void topology_build(struct topology *topology, struct fleet *fleet)
{
	*topology = (struct topology){ .fleet = fleet };
	for_each_host(history, fleet) {
		learn_addresses(topology, history);
		topology->slack_ns =
			MAX(topology->slack_ns, MIN(history->interval_ns, MOST_INTERVAL_NS));
	}
	topology->slack_ns += LEAST_SLACK_NS;
	for_each_host(history, fleet) {
		for_each_item(conn, history->conns)
			add_conn(topology, conn);
		for (size_t i = 0; i < history->nr_incidents; i++)
			add_trouble(topology, history->incidents[i]);
	}
	for_each_item(subject, topology->subjects)
		if (subject->troubles)
			qsort(subject->troubles, subject->nr_troubles, sizeof(*subject->troubles),
			      compare_troubles);
}

struct subject_trouble *subject_find_trouble(const struct subject *subject, uint64_t time_ns)
{
	size_t low = 0, high = subject->nr_troubles;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (end_of(&subject->troubles[middle]) >= time_ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low < subject->nr_troubles ? &subject->troubles[low] : NULL;
}

bool are_two_ends(const struct subject *subject, const struct subject *at_server)
{
	return at_server->is_duplicate && subject->conn &&
	       subject->conn->role == RDMASCOPE_CLIENT &&
	       subject->ends[END_client] == at_server->ends[END_client] &&
	       !strcmp(subject->conn->peer, at_server->conn->local);
}

static void free_component(struct component *component)
{
	free(component->dependents);
	free(component->name);
	free(component);
}

static void free_subject(struct subject *subject)
{
	free(subject->troubles);
	free(subject->targets);
	free(subject);
}

void topology_clear(struct topology *topology)
{
	hash_clear(topology->components, free_component);
	hash_clear(topology->subjects, free_subject);
	hash_clear(topology->addresses, free);
}
