// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/kernel.h"

#include <arpa/inet.h>

#include "tools/sources/prerequisites.h"

/* Disks come and go without a word to us. */
#define FIND_TARGETS_EVERY_NS (2 * NS_PER_S)

static void call_roll(const struct source *source, const char *pattern)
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
	loaded = tracer_open(source, kernel->open_skeleton, hooks.types_path) &&
		 hooks_choose(&hooks, source, source->tracer->object) && tracer_start(source);
	hooks_close(&hooks);
	return loaded;
}

bool kernel_source_start(struct source *source)
{
	const struct kernel_source *kernel = source->type->kernel;

	/* Without its modules it has nothing to trace, and then nothing else that is missing
	 * matters. */
	if (!hooks_have_modules(source, kernel->modules) ||
	    !source_needs(source, NEEDS_PRIVILEGE) || !load(source, kernel))
		return false;
	if (kernel->roll_call)
		call_roll(source, kernel->roll_call);
	return true;
}

void kernel_source_refresh(struct source *source)
{
	struct tracer *tracer = source->tracer;
	uint64_t now = source->snapshot->time_ns;
	struct targets targets = {};

	if (source->type->kernel->find_targets && now >= tracer->find_targets_ns) {
		tracer->accounts.targets = &targets;
		tracer->find_targets_ns = now + FIND_TARGETS_EVERY_NS;
	}
	tracer_refresh(source);
	tracer->accounts.targets = NULL;
	targets_apply(&targets);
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
