// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/kernel.h"

#include <arpa/inet.h>

#include "tools/cli/text.h"
#include "tools/sources/prerequisites.h"

bool kernel_source_start(struct source *source, const struct kernel_module *modules,
			 int (*open_skeleton)(struct skeleton *skeleton))
{
	return source_needs(source, NEEDS_BTF) && hooks_have_modules(source, modules) &&
	       source_needs(source, NEEDS_PRIVILEGE) && tracer_open(source, open_skeleton) &&
	       hooks_choose(source, modules, source->tracer->object) && tracer_start(source);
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
