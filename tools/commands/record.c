// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/record.h"

#include "tools/base/text.h"
#include "tools/commands/commands.h"
#include "tools/recording/format.h"
#include "tools/recording/recorder.h"
#include "tools/sources/host_facts.h"

static const char *folder;
static uint64_t keep_bytes;
static struct recorder *recorder;
static char last_notice[sizeof(((struct snapshot *)0)->notice)];

const struct arg record_flags[] = {
	{ .name = "record",
	  .meta = "DIR",
	  .type = &arg_text,
	  .value = &folder,
	  .help = "record everything in DIR, for --replay and `report`",
	  .example = "/var/lib/rdmascope" },
	{ .name = "keep",
	  .meta = "SIZE",
	  .type = &arg_size,
	  .value = &keep_bytes,
	  .help = "remove the oldest of that beyond SIZE (256MiB)",
	  .example = "1GiB",
	  .min = MIN_KEEP_BYTES },
	{},
};

bool record_is_wanted(void)
{
	if (keep_bytes && !folder)
		usage_error("--keep bounds a recording; add --record DIR");
	return folder;
}

static void read_host(struct host *host)
{
	host_read(host, &command_scope);
}

bool record_start(struct snapshot *snapshot)
{
	if (!record_is_wanted())
		return true;
	command_scope.settings.tracks_tenants = true;
	command_scope.settings.slower_ns = RECORDED_SLOW_NS;
	recorder = recorder_start(snapshot, folder, keep_bytes ? keep_bytes : DEFAULT_KEEP_BYTES,
				  read_host);
	record_report_trouble(snapshot);
	return recorder;
}

void record_report_trouble(const struct snapshot *snapshot)
{
	if (!folder || !strcmp(last_notice, snapshot->notice))
		return;
	text_copy(last_notice, sizeof(last_notice), snapshot->notice);
	if (*last_notice)
		complain("%s", last_notice);
	else
		complain("%s is being recorded to again", folder);
}

bool record_stop(const struct snapshot *snapshot)
{
	bool is_whole = !recorder || recorder_stop(recorder);

	record_report_trouble(snapshot);
	return is_whole;
}
