// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/host.h"

#include <string.h>

#include "tools/base/memory.h"

void host_add(struct host *host, const char *subject, const char *name, const char *value)
{
	struct host_fact fact = {};

	text_sanitize(fact.subject, sizeof(fact.subject), subject, SIZE_MAX);
	text_sanitize(fact.name, sizeof(fact.name), name, SIZE_MAX);
	text_sanitize(fact.value, sizeof(fact.value), value, SIZE_MAX);
	if (!*fact.value || host->count == MAX_HOST_FACTS)
		return;
	for (size_t i = 0; i < host->count; i++)
		if (!memcmp(&host->facts[i], &fact, sizeof(fact)))
			return;
	*array_append(host->facts, host->count) = fact;
}

void host_clear(struct host *host)
{
	free(host->facts);
	*host = (struct host){};
}
