// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A segment, through the player and into every view. An input that begins with "{" is its text,
 * since few mutations of a compressed file would get past the checksum. Any other is the file
 * itself.
 */
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "fuzz.h"
#include "tools/base/files.h"
#include "tools/diagnosis/fleet/join.h"
#include "tools/recording/marks.h"
#include "tools/views/report/gather.h"
#include "tools/views/report/report.h"
#include "tools/views/text/events.h"
#include "views.h"

static char folder[] = "/dev/shm/rdmascope-fuzz-XXXXXX";

static struct path file_of(const char *suffix)
{
	return path_of("%s/%s", folder,
		       segment_name(&(struct segment){ .number = 1 }, suffix).text);
}

static void remove_folder(void)
{
	unlink(file_of(SEGMENT_SUFFIX).text);
	unlink(file_of(MARKS_SUFFIX).text);
	rmdir(folder);
}

static void write_file(const char *suffix, const void *bytes, size_t size)
{
	int fd = open(file_of(suffix).text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert(fd >= 0 && write(fd, bytes, size) == (ssize_t)size);
	close(fd);
}

static void write_recording(const uint8_t *data, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	char *packed = malloc(room);

	if (size && *data == '{')
		write_file(SEGMENT_SUFFIX, packed, ZSTD_compress(packed, room, data, size, 1));
	else
		write_file(SEGMENT_SUFFIX, data, size);
	write_file(MARKS_SUFFIX, data, size);
	free(packed);
}

static struct draft draft;

static void take_event(const struct conn *conn, const struct event *event, void *arg)
{
	const struct gatherer *gatherer = arg;

	event_print(&draft.page, gatherer->snapshot, conn, event);
	event_print_json(draft.page.out, gatherer->snapshot, conn, event);
	gather_event(conn, event, arg);
}

static void play_host(struct player *player, struct snapshot *snapshot, struct fleet *fleet)
{
	struct gatherer gatherer = { fleet_add_host(fleet), snapshot, MAX_HOST_INCIDENTS };
	struct timeline timeline = { .last_ns = UINT64_MAX / 2 };
	struct top top = { .live = snapshot, .feed = FEED_OF_recording, .timeline = &timeline };

	marks_draw(player, &timeline);
	player->on_event = take_event;
	player->on_start = gather_start;
	player->on_gap = gather_gap;
	player->arg = &gatherer;
	player_seek(player, 0);
	snapshot->shows_cgroup_series = true;
	while (player_next(player)) {
		gather_refresh(&gatherer);
		if (fleet->nr_hosts == 1)
			show_in_every_view(&top, &draft.page);
	}
	gather_finish(&gatherer);
	top_clear(&top);
}

/* As two hosts, the second with a clock that is ahead. */
static void play(struct player *player, struct snapshot *snapshot)
{
	struct document text = { &document_as_text, &draft.page };
	struct document html = { &document_as_html, &draft.page };
	struct fleet fleet = {};

	play_host(player, snapshot, &fleet);
	play_host(player, snapshot, &fleet);
	history_shift(fleet.hosts[1], 0, 20 * NS_PER_S);
	fleet_join(&fleet);
	report_write(&text, &fleet);
	report_write(&html, &fleet);
	report_write_comparison(&text, &fleet, &fleet);
	report_print_json(draft.page.out, &fleet);
	fleet_clear(&fleet);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct snapshot snapshot;
	struct redactor redactor = {};
	struct player player;

	if (strstr(folder, "XXXXXX")) {
		assert(mkdtemp(folder) && setlocale(LC_CTYPE, "C.UTF-8"));
		atexit(remove_folder);
	}
	write_recording(data, size);
	snapshot = (struct snapshot){};
	draft_open(&draft, &(struct page){ .width = 80, .unicode = true });
	if (player_open(&player, folder, &snapshot, size % 2 ? &redactor : NULL))
		play(&player, &snapshot);
	player_close(&player);
	redactor_clear(&redactor);
	assert_is_text(&draft);
	return 0;
}
