// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/commands/live.h"

#include "tools/commands/commands.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/recording/format.h"
#include "tools/recording/recorder.h"
#include "tools/recording/resume.h"
#include "tools/service/server.h"
#include "tools/sources/host_facts.h"

/* By then the sources have found each connection that is still there. */
#define RESUMING_NS (300 * NS_PER_S)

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
	  .help = "thin or remove the oldest beyond SIZE (256MiB)",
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

static void resume(struct live *live, const struct input *input)
{
	resume_with_input(live->previous_run, &live->snapshot, input);
	if (live->snapshot.time_ns < live->snapshot.counted_from_ns + RESUMING_NS)
		return;
	previous_run_free(live->previous_run);
	live->previous_run = NULL;
}

static bool on_input(const struct input *input, void *arg)
{
	struct live *live = arg;

	snapshot_diagnose(&live->snapshot, input);
	if (live->previous_run)
		resume(live, input);
	if (live->server)
		server_add(live->server, input);
	return !live->recorder || recorder_add(live->recorder, input);
}

/* Whoever reads the recording or the socket later may ask for any of this. */
static void trace_for_readers(struct live *live)
{
	command_scope.settings.tracks_tenants = true;
	command_scope.settings.slower_ns = RECORDED_SLOW_NS;
	live->snapshot.keeps_all_breakdowns = true;
}

static bool start_server(struct live *live)
{
	trace_for_readers(live);
	live->server = server_open(&live->snapshot, live->socket, folder);
	return live->server;
}

static bool start_recorder(struct live *live)
{
	struct host host = {};

	trace_for_readers(live);
	live->recorder = recorder_start(&live->snapshot, folder,
					keep_bytes ? keep_bytes : DEFAULT_KEEP_BYTES, read_host);
	live_report_trouble(live);
	if (live->recorder && live->resumes) {
		host_read_boot_id(&host, &command_scope);
		live->previous_run = previous_run_read(folder, host.boot_id, now_ns());
	}
	return live->recorder;
}

bool live_open(struct live *live)
{
	if (live->socket && !start_server(live))
		return false;
	if (record_is_wanted() && !start_recorder(live)) {
		server_close(live->server);
		return false;
	}
	live->snapshot.counted_from_ns = now_ns();
	live->snapshot.error_interval_ns = command_scope.settings.error_interval_ns;
	live->monitor.has_listener = live->snapshot.listener;
	live->monitor.sampler =
		(struct sampler){ on_input, live, live->snapshot.keeps_closed_conns };
	monitor_open(&live->monitor, &command_scope);
	resume_lost(live->previous_run, &live->monitor.sampler, &live->monitor.ports,
		    &command_scope);
	return true;
}

void live_refresh_for_clients(struct live *live, void (*refresh)(struct monitor *monitor))
{
	if (live->recorder)
		recorder_skip_refreshes(live->recorder, true);
	refresh(&live->monitor);
	if (live->recorder)
		recorder_skip_refreshes(live->recorder, false);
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

	server_close(live->server);
	previous_run_free(live->previous_run);
	live->recorder = NULL;
	live->server = NULL;
	live->previous_run = NULL;
	live_report_trouble(live);
	monitor_close(&live->monitor);
	snapshot_clear(&live->snapshot);
	return is_whole;
}
