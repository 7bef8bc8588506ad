// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/qp/describe.h"

void qp_describe(const struct qp_identity *identity, const struct endpoints *ends,
		 struct description *description)
{
	char *name = description->name;
	size_t size = sizeof(description->name);

	describe_endpoints(ends, description);
	description->is_of_process = identity->is_of_process;
	text_format(name, size, "%.*s", (int)sizeof(identity->owner), identity->owner);
	if (*description->device)
		text_append(name, size, "@%s", description->device);
	if (description->port)
		text_append(name, size, ":%u", description->port);
	if (*description->peer)
		text_append(name, size, "%s%s", ends->role == RDMASCOPE_SERVER ? "<-" : "->",
			    description->peer);
}
