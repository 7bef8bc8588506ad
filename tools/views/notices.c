// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/notices.h"

#include <inttypes.h>

#include "tools/model/names.h"

void notice_losses(const struct page *page, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot)
		for (int loss = 0; loss < NR_LOSSES; loss++)
			if (source->lost[loss])
				page_print(page, STYLE_warn, "%s lost %" PRIu64 " (%s): %s\n",
					   source->name, source->lost[loss], loss_names[loss],
					   loss_meanings[loss]);
}

static bool is_noteworthy(const struct source_status *source)
{
	return source->state != SOURCE_ABSENT && *source->reason;
}

void notice_sources(const struct page *page, const struct snapshot *snapshot)
{
	bool told[MAX_SOURCES] = {};

	for (size_t i = 0; i < snapshot->nr_sources; i++) {
		const struct source_status *source = &snapshot->sources[i];

		if (told[i] || !is_noteworthy(source))
			continue;
		for (size_t j = i; j < snapshot->nr_sources; j++) {
			if (strcmp(snapshot->sources[j].reason, source->reason) != 0)
				continue;
			page_print(page, STYLE_warn, "%s%s", j == i ? "" : ", ",
				   snapshot->sources[j].name);
			told[j] = true;
		}
		page_print(page, STYLE_warn, ": %s%s%s\n", source->reason,
			   *source->cure ? "; " : "", source->cure);
	}
}
