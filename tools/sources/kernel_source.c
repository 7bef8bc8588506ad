// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/kernel_source.h"

#include <arpa/inet.h>

#include "tools/loader/prerequisites.h"

/* Disks come and go without a word to us. */
#define FIND_TARGETS_EVERY_NS (2 * NS_PER_S)

static void read_discovery_files(const struct source *source, const char *pattern)
{
	char answer[8];
	glob_t found;

	for (char **path =
		     paths_matching(path_of("%s/%s", source->scope->sysfs, pattern).text, &found);
	     *path; path++)
		file_read_line(*path, answer, sizeof(answer));
	globfree(&found);
}

static bool load(struct source *source, const struct kernel_source *kernel)
{
	struct hooks hooks;
	bool loaded;

	hooks_open(&hooks, source->scope->sysfs, kernel->modules);
	loaded = source_open_tracer(source, kernel->open_skeleton, kernel->describe,
				    hooks.types_path) &&
		 hooks_choose(&hooks, source->status, source->tracer->object) &&
		 tracer_start(source->tracer);
	hooks_close(&hooks);
	return loaded;
}

bool kernel_source_start(struct source *source)
{
	const struct kernel_source *kernel = source->type->details;

	/* Without its modules it has nothing to trace, and then nothing else that is missing
	 * matters. */
	if (!hooks_have_modules(source->status, source->scope->sysfs, kernel->modules) ||
	    !source_needs(source->status, NEEDS_PRIVILEGE) || !load(source, kernel))
		return false;
	if (kernel->discovery_files)
		read_discovery_files(source, kernel->discovery_files);
	return true;
}

struct target_search {
	struct account_visitor visitor;
	const struct source *source;
	struct targets targets;
};

static void find_targets(struct account_visitor *visitor, const void *own, struct row *row)
{
	struct target_search *search = container_of(visitor, struct target_search, visitor);
	const struct kernel_source *kernel = search->source->type->details;

	kernel->find_targets(search->source->scope->sysfs, own, row, &search->targets);
}

void kernel_source_refresh(struct source *source)
{
	struct target_search search = { .visitor.visit = find_targets, .source = source };
	const struct kernel_source *kernel = source->type->details;
	uint64_t now = source->snapshot->time_ns;
	bool is_due = kernel->find_targets && now >= source->next_search_ns;

	if (is_due)
		source->next_search_ns = now + FIND_TARGETS_EVERY_NS;
	tracer_refresh(source->tracer, is_due ? &search.visitor : NULL);
	targets_apply(&search.targets);
}

void describe_endpoints(const struct endpoints *ends, struct description *description)
{
	text_copy(description->local, sizeof(description->local),
		  address_text(&ends->local, 0).text);
	text_copy(description->peer, sizeof(description->peer), address_text(&ends->peer, 0).text);
	text_copy(description->device, sizeof(description->device), ends->device.text);
	description->port = ends->port;
	description->role = ends->role;
}

struct address_text address_text(const struct address *address, unsigned int usual_port)
{
	/* A GID is written as an IPv6 address is, and lies where that does; a P_Key is no port. */
	unsigned int port = address->family == AF_IB ? 0 : ntohs(address->port);
	bool is_short = address->family == AF_INET;
	struct address_text text = {};
	char host[INET6_ADDRSTRLEN];

	if (!is_short && address->family != AF_INET6 && address->family != AF_IB)
		return text;
	inet_ntop(is_short ? AF_INET : AF_INET6, &address->rest[!is_short], host, sizeof(host));
	if (!port || port == usual_port)
		text_copy(text.text, sizeof(text.text), host);
	else
		text_format(text.text, sizeof(text.text), is_short ? "%s:%u" : "[%s]:%u", host,
			    port);
	return text;
}
