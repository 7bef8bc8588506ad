// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/random.h>

#include "tools/base/child.h"
#include "tools/base/memory.h"
#include "tools/recording/encoder.h"
#include "tools/recording/segments.h"
#include "tools/recording/writer.h"

/* Of text. To open a recording at some time, up to two are read: that one, and the last. */
#define SEGMENT_BYTES (4 << 20)

/* With a thousand connections, an opening costs as much as several refreshes. */
#define BODY_PER_OPENING 3

#define RETRY_NS NS_PER_S
#define HOST_GAP_NS (10 * NS_PER_S)
#define CLOCK_STEP_NS NS_PER_S

struct recorder {
	struct snapshot *snapshot; /* it writes only the notice */
	struct encoder encoder;
	struct writer *writer;
	const char *folder;
	void (*read_host)(struct host *host);
	char run[17];
	uint64_t nr_segments;

	struct chunk chunk;
	uint64_t segment_ns, opening_bytes, body_bytes; /* of the segment at hand */
	int64_t wall_offset_ns;
	uint64_t host_ns, marked_ns;
	size_t troubled;
};

static void report_trouble(const struct recorder *recorder, int err)
{
	struct snapshot *snapshot = recorder->snapshot;
	char text[sizeof(snapshot->notice)] = "";

	if (err)
		text_format(text, sizeof(text), "cannot record to %s: %s", recorder->folder,
			    err == -EWOULDBLOCK ? "another rdmascope records there"
			    : err == -EBUSY	? "its disk does not keep up"
						: strerror(-err));
	snapshot->recorder = err ? RECORDER_failing : RECORDER_up;
	text_sanitize(snapshot->notice, sizeof(snapshot->notice), text, sizeof(text));
}

static void open_chunk(struct recorder *recorder)
{
	recorder->chunk = (struct chunk){};
	recorder->encoder.out =
		must(open_memstream(&recorder->chunk.text, &recorder->chunk.length));
}

/* Returns its length. */
static size_t send_chunk(struct recorder *recorder)
{
	fclose(recorder->encoder.out);
	recorder->encoder.out = NULL;
	writer_add(recorder->writer, &recorder->chunk);
	return recorder->chunk.length;
}

/* The marks let a reader draw its timeline without reading every segment. */
static void mark_trouble(struct recorder *recorder, bool begins_segment)
{
	const struct snapshot *snapshot = recorder->snapshot;
	size_t troubled = 0, before = recorder->troubled;

	for_each_item(incident, snapshot->incidents)
		troubled += incident_is_news(incident, recorder->marked_ns);
	if (begins_segment) {
		troubled = before;
	} else {
		recorder->troubled = troubled;
		recorder->marked_ns = snapshot->time_ns;
	}
	if (begins_segment ? troubled : troubled != before)
		text_format(recorder->chunk.mark, sizeof(recorder->chunk.mark),
			    "{\"wall_ns\":%" PRIu64 ",\"troubled\":%zu,\"more\":%s}\n",
			    snapshot_wall_ns(snapshot, snapshot->time_ns), troubled,
			    troubled > before ? "true" : "false");
}

static void begin_segment(struct recorder *recorder)
{
	const struct snapshot *snapshot = recorder->snapshot;
	struct json_object *header = record_new(RECORD_segment);
	struct host host = {};

	json_put_text(header, "run", recorder->run);
	json_put_count(header, "index", recorder->nr_segments++);
	recorder->read_host(&host);
	open_chunk(recorder);
	recorder->chunk.begins_segment_ns = MAX(snapshot_wall_ns(snapshot, snapshot->time_ns), 1);
	encoder_put_opening(&recorder->encoder, header, &host);
	encoder_put_breakdowns(&recorder->encoder);
	encoder_put_cgroup_series(&recorder->encoder);
	record_print(recorder->encoder.out, record_new(RECORD_ready));
	mark_trouble(recorder, true);
	recorder->opening_bytes = send_chunk(recorder);
	recorder->body_bytes = 0;
	recorder->segment_ns = snapshot->time_ns;
	recorder->wall_offset_ns = snapshot->wall_offset_ns;
	host_clear(&host);
	open_chunk(recorder);
}

/* A new mount has options that the segment's opening did not. */
static void put_host_if_new(struct recorder *recorder)
{
	uint64_t now = recorder->snapshot->time_ns;
	struct host host = {};

	if (!recorder->encoder.has_new_paths ||
	    (recorder->host_ns && now < recorder->host_ns + HOST_GAP_NS))
		return;
	recorder->encoder.has_new_paths = false;
	recorder->host_ns = now;
	recorder->read_host(&host);
	encoder_put_host(&recorder->encoder, &host);
	host_clear(&host);
}

/* The recording must have room for several segments, since only a whole one can be removed. */
static uint64_t full_body_bytes(const struct recorder *recorder)
{
	uint64_t worthwhile = MAX(SEGMENT_BYTES, BODY_PER_OPENING * recorder->opening_bytes);

	return MAX(MIN(worthwhile, writer_limit_bytes(recorder->writer) / 4),
		   recorder->opening_bytes);
}

/* After the clock has been set, too, since a segment is found by the time in its name. */
static bool segment_is_over(const struct recorder *recorder)
{
	const struct snapshot *snapshot = recorder->snapshot;

	return recorder->body_bytes >= full_body_bytes(recorder) ||
	       snapshot->time_ns >= recorder->segment_ns + MAX_SEGMENT_NS ||
	       llabs(snapshot->wall_offset_ns - recorder->wall_offset_ns) > (int64_t)CLOCK_STEP_NS;
}

static void end_refresh(struct recorder *recorder)
{
	bool is_over = segment_is_over(recorder);

	put_host_if_new(recorder);
	mark_trouble(recorder, false);
	if (is_over)
		encoder_end_segment(&recorder->encoder, RECORD_next);
	recorder->body_bytes += send_chunk(recorder);
	if (is_over)
		begin_segment(recorder);
	else
		open_chunk(recorder);
}

/* What follows a chunk that was dropped would mean nothing, so only a new segment can go on. */
static void store_refresh(struct recorder *recorder)
{
	bool is_idle = recorder_is_idle(recorder);
	int err = writer_error(recorder->writer);

	report_trouble(recorder, !err && writer_hangs(recorder->writer) ? -EBUSY : err);
	end_refresh(recorder);
	if (!err || !is_idle || recorder->snapshot->time_ns < recorder->segment_ns + RETRY_NS)
		return;
	send_chunk(recorder);
	begin_segment(recorder);
}

bool recorder_add(struct recorder *recorder, const struct input *input)
{
	if (!recorder->nr_segments)
		begin_segment(recorder);
	if (!encoder_add(&recorder->encoder, input))
		return false;
	if (input->kind == INPUT_end && !recorder->encoder.is_skipping)
		store_refresh(recorder);
	return true;
}

void recorder_skip_refreshes(struct recorder *recorder, bool skips)
{
	recorder->encoder.is_skipping = skips;
}

bool recorder_is_idle(const struct recorder *recorder)
{
	return writer_is_idle(recorder->writer);
}

static bool will_never_do(int err)
{
	return err == -EWOULDBLOCK || err == -ENOTDIR || err == -ENOENT || err == -EACCES ||
	       err == -EPERM || err == -ELOOP || err == -ENAMETOOLONG;
}

static struct writer *start_writer(const char *folder, uint64_t keep_bytes, int *err)
{
	uint64_t start_ns = now_ns();
	struct writer *writer = writer_start(folder, keep_bytes, err);

	while (*err == -EWOULDBLOCK && await_orphaned_child(start_ns)) {
		writer_stop(writer);
		writer = writer_start(folder, keep_bytes, err);
	}
	return writer;
}

struct recorder *recorder_start(struct snapshot *snapshot, const char *folder, uint64_t keep_bytes,
				void (*read_host)(struct host *host))
{
	struct recorder *recorder = must(calloc(1, sizeof(*recorder)));
	uint64_t run;
	int err;

	recorder->encoder.snapshot = recorder->snapshot = snapshot;
	recorder->encoder.has_budgets = recorder->encoder.has_diagnosis = true;
	recorder->folder = folder;
	recorder->read_host = read_host;
	recorder->writer = start_writer(folder, keep_bytes, &err);
	report_trouble(recorder, err);
	if (will_never_do(err)) {
		writer_stop(recorder->writer);
		free(recorder);
		return NULL;
	}
	if (getrandom(&run, sizeof(run), GRND_NONBLOCK) < 0)
		run = clock_ns(CLOCK_REALTIME);
	text_format(recorder->run, sizeof(recorder->run), "%016" PRIx64, run);
	snapshot->keeps_all_breakdowns = snapshot->keeps_cgroup_series = true;
	return recorder;
}

bool recorder_stop(struct recorder *recorder)
{
	int err;

	if (recorder->encoder.out) {
		encoder_end_segment(&recorder->encoder, RECORD_end);
		send_chunk(recorder);
	}
	err = writer_stop(recorder->writer);
	report_trouble(recorder, err);
	encoder_clear(&recorder->encoder);
	free(recorder);
	return !err;
}
