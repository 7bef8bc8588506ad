// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/qp_rows.h"

#include <sys/param.h>

#define ROLL_CALL_EVERY_NS NS_PER_S
#define ROLL_CALL_REST_FACTOR 100

void qp_describe(const struct qp_origin *origin, const struct endpoints *ends,
		 struct description *description)
{
	char *name = description->name;
	size_t size = sizeof(description->name);

	describe_endpoints(ends, description);
	description->is_of_process = origin->is_of_process;
	text_format(name, size, "%.*s", (int)sizeof(origin->owner), origin->owner);
	if (*description->device)
		text_append(name, size, "@%s", description->device);
	if (description->port)
		text_append(name, size, ":%u", description->port);
	if (*description->peer)
		text_append(name, size, "%s%s", ends->role == RDMASCOPE_SERVER ? "<-" : "->",
			    description->peer);
}

uint64_t qp_next_roll_call_ns(uint64_t start_ns)
{
	uint64_t now = now_ns();

	return now + MAX(ROLL_CALL_EVERY_NS, ROLL_CALL_REST_FACTOR * (now - start_ns));
}
