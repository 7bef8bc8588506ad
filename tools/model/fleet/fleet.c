// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/fleet/fleet.h"

#include "tools/base/memory.h"

#define AS_NAME(name) #name,
const char *const suspect_kind_names[NR_SUSPECT_KINDS] = { SUSPECT_KINDS(AS_NAME) };

struct history *fleet_add_host(struct fleet *fleet)
{
	return *array_append(fleet->hosts, fleet->nr_hosts) =
		       must(calloc(1, sizeof(struct history)));
}

void fleet_clear(struct fleet *fleet)
{
	for_each_fleet_incident(incident, fleet) {
		for (size_t i = 0; i < incident->nr_victims; i++)
			free(incident->victims[i]);
		free(incident->victims);
		free(incident->members);
		free(incident->suspect);
		free(incident->summary);
	}
	for_each_host(history, fleet) {
		history_clear(history);
		free(history);
	}
	free(fleet->incidents);
	free(fleet->hosts);
	*fleet = (struct fleet){};
}
