// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/views/text/notices.h"

#include <inttypes.h>

#include "tools/base/text.h"
#include "tools/model/input/names.h"

static void notice_left_out(const struct page *page, const struct ports *ports)
{
	if (ports->left_out)
		page_print(
			page, STYLE_warn,
			"%zu ports or counters are left out: there is room for %d, with %d each\n",
			ports->left_out, MAX_PORTS, MAX_PORT_COUNTERS);
}

void notice_losses(const struct page *page, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot)
		for (int loss = 0; loss < NR_LOSSES; loss++)
			if (source->lost[loss])
				page_print(page, STYLE_warn, "%s lost %" PRIu64 " (%s): %s\n",
					   source->name, source->lost[loss], loss_names[loss],
					   loss_meanings[loss]);
	notice_left_out(page, &snapshot->ports);
}

static bool is_noteworthy(const struct source_status *source)
{
	return source->state != SOURCE_ABSENT && *source->reason;
}

void notice_warnings(const struct page *page, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot)
		if (*source->warning)
			page_print(page, STYLE_warn, "%s\n", source->warning);
}

/* A vendor's drivers bring one long hint for each source. */
static bool repeats_hint(const struct snapshot *snapshot, const struct source_status *source)
{
	for (const struct source_status *it = snapshot->sources; it < source; it++)
		if (is_noteworthy(it) && !strcmp(it->hint, source->hint))
			return true;
	return false;
}

void notice_sources(const struct page *page, const struct snapshot *snapshot)
{
	bool last_notice[MAX_SOURCES] = {};

	notice_warnings(page, snapshot);
	for (size_t i = 0; i < snapshot->nr_sources; i++) {
		const struct source_status *source = &snapshot->sources[i];

		if (last_notice[i] || !is_noteworthy(source))
			continue;
		for (size_t j = i; j < snapshot->nr_sources; j++) {
			if (strcmp(snapshot->sources[j].reason, source->reason) != 0)
				continue;
			page_print(page, STYLE_warn, "%s%s", j == i ? "" : ", ",
				   snapshot->sources[j].name);
			last_notice[j] = true;
		}
		if (source->state == SOURCE_UP && source->level != LEVEL_full)
			page_print(page, STYLE_warn, ", at level %s", level_names[source->level]);
		page_print(page, STYLE_warn, ": %s", source->reason);
		if (*source->hint && !repeats_hint(snapshot, source))
			page_print(page, STYLE_warn, "; %s", source->hint);
		page_print(page, STYLE_warn, "\n");
	}
}

void notice_missing_ports(const struct page *page, const struct ports *ports,
			  const struct scope *scope)
{
	if (!ports->count)
		page_print(page, STYLE_plain, "No RDMA devices %s.\n",
			   scope->excluded_devices.count ? "are left after --exclude-device"
			   : scope->devices.count	 ? "match --device"
							 : "were found");
	notice_left_out(page, ports);
}

void notice_outcome(const struct page *page, enum outcome outcome, const char *name,
		    const char *text, const char *hint)
{
	static const struct {
		const char *word;
		enum style style;
	} looks[] = {
		[OUTCOME_ok] = { "ok", STYLE_good },
		[OUTCOME_off] = { "off", STYLE_dim },
		[OUTCOME_failed] = { "FAILED", STYLE_bad },
		[OUTCOME_unknown] = { "?", STYLE_warn },
	};

	page_print(page, looks[outcome].style, "  %-6s", looks[outcome].word);
	page_print(page, STYLE_plain, " %-10s %s%s%s\n", name, text, *hint ? "; fix: " : "", hint);
}

void notice_each_source(const struct page *page, const struct snapshot *snapshot)
{
	for_each_source(source, snapshot) {
		char text[2 * sizeof(source->reason)];

		if (source->state != SOURCE_UP) {
			notice_outcome(
				page, source->state == SOURCE_ABSENT ? OUTCOME_off : OUTCOME_failed,
				source->name, source->reason, source->hint);
			continue;
		}
		text_format(text, sizeof(text), "%s, at level %s: %zu connection%s%s%s",
			    source->subject, level_names[source->level], source->nr_conns,
			    plural(source->nr_conns), *source->reason ? "; " : "", source->reason);
		notice_outcome(page, OUTCOME_ok, source->name, text, source->hint);
	}
}

void notice_devices(const struct page *page, const struct ports *ports)
{
	char text[512];
	size_t active = 0;

	if (!ports->count) {
		notice_outcome(page, OUTCOME_off, "ports", "no RDMA devices",
			       "load the adapter's driver, or add a software one with `rdma link`");
		return;
	}
	for_each_port(port, ports) {
		active += port->state == PORT_ACTIVE;
		text_format(text, sizeof(text), "[%s:%u] is not responding", port->device,
			    port->number);
		if (port->is_unresponsive)
			notice_outcome(page, OUTCOME_unknown, "ports", text, "");
	}
	text_format(text, sizeof(text), "%zu of %zu active; `rdmascope ports` shows them", active,
		    ports->count);
	notice_outcome(page, active ? OUTCOME_ok : OUTCOME_off, "ports", text, "");
}
