// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/live.h"

#include "tools/commands/commands.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/recording/format.h"
#include "tools/recording/recorder.h"
#include "tools/sources/host_facts.h"

static const char *folder;
static uint64_t keep_bytes;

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

static bool on_input(const struct input *input, void *arg)
{
	struct live *live = arg;

	snapshot_diagnose(&live->snapshot, input);
	return !live->recorder || recorder_add(live->recorder, input);
}

static bool start_recorder(struct live *live)
{
	command_scope.settings.tracks_tenants = true;
	command_scope.settings.slower_ns = RECORDED_SLOW_NS;
	live->recorder = recorder_start(&live->snapshot, folder,
					keep_bytes ? keep_bytes : DEFAULT_KEEP_BYTES, read_host);
	live_report_trouble(live);
	return live->recorder;
}

bool live_open(struct live *live)
{
	if (record_is_wanted() && !start_recorder(live))
		return false;
	live->snapshot.error_interval_ns = command_scope.settings.error_interval_ns;
	live->monitor.has_listener = live->snapshot.listener;
	live->monitor.sampler =
		(struct sampler){ on_input, live, live->snapshot.keeps_closed_conns };
	monitor_open(&live->monitor, &command_scope);
	return true;
}

void live_report_trouble(struct live *live)
{
	if (!strcmp(live->last_notice, live->snapshot.notice))
		return;
	text_copy(live->last_notice, sizeof(live->last_notice), live->snapshot.notice);
	if (*live->last_notice)
		complain("%s", live->last_notice);
	else
		complain("%s is being recorded to again", folder);
}

bool live_close(struct live *live)
{
	bool is_whole = !live->recorder || recorder_stop(live->recorder);

	live->recorder = NULL;
	live_report_trouble(live);
	monitor_close(&live->monitor);
	snapshot_clear(&live->snapshot);
	return is_whole;
}
