// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/load/faults.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "tools/cli/args.h"

const struct fault_kind fault_kinds[NR_FAULTS] = {
	[FAULT_P2P] = { "p2p", "the buffer is in unreachable peer-to-peer memory; fails",
			.status = -EREMOTEIO, .needs_payload = true, .forces_chunk = true },
	[FAULT_DMA] = { "dma", "DMA mapping runs out of memory; fails", FABRIC_FAULT_MAP,
			.status = -EIO, .needs_payload = true, .forces_chunk = true },
	[FAULT_SHORT_MAP] = { "short-map", "a region takes too few entries; fails",
			      FABRIC_FAULT_SHORT_MAP, .status = -EIO, .needs_payload = true,
			      .forces_chunk = true },
	[FAULT_UNALIGNED] = { "unaligned", "the scatter list has a gap; is bounced",
			      .needs_payload = true, .forces_chunk = true },
	[FAULT_POST] = { "post", "the provider refuses the Send; is resent", FABRIC_FAULT_POST,
			 .reconnects = true },
	[FAULT_RKEY] = { "rkey", "a wrong key is advertised; is resent", FABRIC_FAULT_KEY,
			 .forces_chunk = true, .reconnects = true },
	[FAULT_STALL] = { "stall", "the server holds the reply for 5 s" },
};

static enum fault_id find_kind(const char *name, size_t length)
{
	enum fault_id id = 0;

	while (id < NR_FAULTS && (strlen(fault_kinds[id].name) != length ||
				  strncasecmp(fault_kinds[id].name, name, length) != 0))
		id++;
	return id;
}

int fault_schedule_add(struct fault_schedule *schedule, const char *text)
{
	size_t length = strcspn(text, ":");
	struct fault_rule rule = { .id = find_kind(text, length) };
	const struct arg period = { .value = &rule.period, .min = 1 };

	if (rule.id == NR_FAULTS || !text[length] || arg_count.parse(&period, text + length + 1))
		return -EINVAL;
	if (schedule->nr_rules == FAULT_MAX_RULES)
		return -E2BIG;
	schedule->rules[schedule->nr_rules++] = rule;
	return 0;
}

enum fault_id fault_schedule_strike(const struct fault_schedule *schedule, uint64_t number)
{
	enum fault_id id = NR_FAULTS;

	for (unsigned int i = 0; i < schedule->nr_rules; i++)
		if (schedule->rules[i].id < id && number % schedule->rules[i].period == 0)
			id = schedule->rules[i].id;
	return id;
}

bool fault_schedule_has(const struct fault_schedule *schedule, enum fault_id id)
{
	for (unsigned int i = 0; i < schedule->nr_rules; i++)
		if (schedule->rules[i].id == id)
			return true;
	return false;
}
