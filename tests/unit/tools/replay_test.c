// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A replay says what the live run said. SEED chooses the traffic and its faults. */
#include "unit.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/model/incidents.h"
#include "tools/recording/marks.h"
#include "tools/recording/recorder.h"
#include "tools/views/metrics/metrics.h"
#include "tools/views/text/events.h"
#include "traffic.h"

#define REFRESHES 900
#define CHRISTMAS_NS (1798156800 * (int64_t)NS_PER_S)

/* So small that there are several segments. */
#define KEEP_BYTES (8 << 20)

static char folder[PATH_MAX];
static struct traffic traffic;
static struct said {
	uint64_t wall_ns;
	char *text;
} live[REFRESHES];

static struct draft draft;
static struct gap gaps[8];
static size_t nr_gaps;

static void start_draft(void)
{
	draft_open(&draft, &(struct page){ .width = PAGE_UNLIMITED });
}

static void on_event(const struct conn *conn, const struct event *event, void *snapshot)
{
	event_print_json(draft.page.out, snapshot, conn, event);
}

static void on_gap(const struct gap *gap, void *unused)
{
	assert_in_range(nr_gaps, 0, ARRAY_SIZE(gaps) - 1);
	gaps[nr_gaps++] = *gap;
}

/* The events since the last call, each verdict, and every metric. */
static char *all_that_is_said(struct snapshot *snapshot)
{
	char *text;

	for_each_conn(conn, snapshot)
		fprintf(draft.page.out, "%s %d\n", verdict_of(snapshot, conn).text, blame_of(conn));
	snapshot->shows_cgroup_series = true;
	metrics_write(draft.page.out, snapshot, SAMPLES_PROMETHEUS);
	text = draft_close(&draft);
	start_draft();
	return text;
}

static void record(int first, int count, uint64_t keep_bytes)
{

	traffic =
		(struct traffic){ .snapshot = { .listener = on_event,
						.listener_arg = &traffic.snapshot },
				  .nr_conns = 8,
				  .rate = 500,
				  .fault_odds = 0.01,
				  .wall_offset_ns = CHRISTMAS_NS + 2L * first * (int64_t)NS_PER_S };
	traffic_start(&traffic);
	traffic.recorder = recorder_start(&traffic.snapshot, folder, keep_bytes, traffic_read_host);
	assert_non_null(traffic.recorder);
	for (int i = first; i < first + count; i++) {
		traffic_refresh(&traffic, NS_PER_S);
		free(live[i].text);
		live[i] = (struct said){ snapshot_wall_ns(&traffic.snapshot,
							  traffic.snapshot.time_ns),
					 all_that_is_said(&traffic.snapshot) };
	}
	assert_true(recorder_stop(traffic.recorder));
	traffic_clear(&traffic);
}

static struct snapshot snapshot;
static struct player player;

static void open_player(void)
{
	snapshot = (struct snapshot){};
	if (!player_open(&player, folder, &snapshot, NULL))
		fail_msg("%s", player.error);
	player.on_event = on_event;
	player.on_gap = on_gap;
	player.arg = &snapshot;
}

static void assert_same_lines(const char *text, const char *expected)
{
	size_t line = 0;

	for (size_t i = 0; text[i] && text[i] == expected[i]; i++)
		line = text[i] == '\n' ? i + 1 : line;
	if (strcmp(text, expected) != 0)
		fail_msg("the replay says\n%.200s\nin place of\n%.200s", text + line,
			 expected + line);
}

/* Returns how many refreshes it has played, each of which was like the live one of its time. */
static int play_and_compare(int most)
{
	int played = 0;

	for (const struct said *said = live; played < most && player_next(&player); played++) {
		char *text = all_that_is_said(&snapshot);

		while (said < live + REFRESHES - 1 && said->wall_ns != player.now_ns)
			said++;
		assert_int_equal(said->wall_ns, player.now_ns);
		assert_same_lines(text, said->text);
		free(text);
	}
	return played;
}

static int count_saying(const char *words)
{
	int count = 0;

	for (int i = 0; i < REFRESHES; i++)
		count += live[i].text && strstr(live[i].text, words);
	return count;
}

static struct path segment_path(size_t index)
{
	return path_of("%s/%s", folder,
		       segment_name(&player.segments.all[index], SEGMENT_SUFFIX).text);
}

static void every_refresh_is_the_same(void **state)
{
	static const char *const verdicts[] = {
		"stalled: ",   "reconnecting; ", "requests fail",	    "slower than usual",
		"recovered; ", "closed; ",	 "\"event\":\"suppressed\""
	};

	record(0, REFRESHES, KEEP_BYTES);
	for (size_t i = 0; i < ARRAY_SIZE(verdicts) && !getenv("SEED"); i++)
		if (!count_saying(verdicts[i]))
			fail_msg("the traffic has no \"%s\"", verdicts[i]);
	open_player();
	assert_in_range(player.segments.count, 2, REFRESHES);
	assert_int_equal(play_and_compare(INT_MAX), REFRESHES);
	assert_int_equal(nr_gaps, 0);
}

static void compare_from_many_times(bool diagnoses_anew)
{
	uint64_t bytes = 0;
	struct stat about;

	record(0, REFRESHES, MIN_KEEP_BYTES);
	open_player();
	player.decoder.diagnoser = diagnoses_anew ? snapshot_diagnose : NULL;
	for (size_t i = 0; i < player.segments.count; i++) {
		assert_int_equal(stat(segment_path(i).text, &about), 0);
		bytes += about.st_size;
	}
	assert_in_range(bytes, MIN_KEEP_BYTES / 2, MIN_KEEP_BYTES);
	assert_in_range(player.segments.all[0].number, 2, REFRESHES);
	for (int i = REFRESHES - 30;
	     live[i].wall_ns > player.segments.all[0].start_ns + 2 * NS_PER_S; i -= 23) {
		player_seek(&player, live[i].wall_ns);
		assert_int_equal(play_and_compare(30), 30);
		assert_int_equal(player.now_ns, live[i + 29].wall_ns);
	}
}

static void so_it_is_from_any_time_on_and_within_the_size_to_keep(void **state)
{
	compare_from_many_times(false);
}

static void the_stored_input_gives_the_stored_incidents_again(void **state)
{
	compare_from_many_times(true);
}

static void overwrite(const char *path, long at)
{
	FILE *file = fopen(path, "r+");

	assert_non_null(file);
	fseek(file, at, SEEK_END);
	fputs("damage", file);
	fclose(file);
}

static void a_damaged_segment_costs_only_itself(void **state)
{
	record(0, 200, MIN_KEEP_BYTES);
	open_player();
	overwrite(segment_path(1).text, -5000);
	assert_in_range(play_and_compare(INT_MAX), 190, 199);
	assert_int_equal(nr_gaps, 1);
	assert_contains(gaps[0].why, "00000002");
	assert_contains(gaps[0].why, "damaged");
}

static void a_torn_tail_costs_the_last_refresh(void **state)
{
	struct stat about;

	record(0, 20, KEEP_BYTES);
	open_player();
	assert_int_equal(stat(segment_path(0).text, &about), 0);
	assert_int_equal(truncate(segment_path(0).text, about.st_size - 100), 0);
	assert_int_equal(play_and_compare(INT_MAX), 19);
	assert_int_equal(nr_gaps, 1);
	assert_contains(gaps[0].why, "torn");
}

static void runs_keep_their_order_when_the_clock_was_set_back(void **state)
{
	uint64_t first_ns;

	record(500, 10, KEEP_BYTES);
	record(0, 10, KEEP_BYTES);
	open_player();
	assert_int_equal(play_and_compare(10), 10);
	first_ns = player.now_ns;
	assert_int_equal(play_and_compare(INT_MAX), 10);
	assert_true(player.now_ns < first_ns);
	assert_int_equal(nr_gaps, 1);
	assert_string_equal(gaps[0].why, "rdmascope was not running");
}

static void the_marks_lead_to_trouble(void **state)
{
	int found = 0;

	record(0, 300, KEEP_BYTES);
	open_player();
	for (uint64_t time_ns = 0; (time_ns = marks_find(&player, time_ns, true)); found++) {
		bool has_trouble;

		player_seek(&player, time_ns);
		assert_true(player_next(&player));
		assert_int_equal(player.now_ns, time_ns);
		has_trouble = port_is_lost(snapshot.ports.all);
		for_each_conn(conn, &snapshot)
			has_trouble |= *verdict_of(&snapshot, conn).text != '\0';
		assert_true(has_trouble);
	}
	assert_in_range(found, 3, 300);
}

static int set_up(void **state)
{
	const char *seed = getenv("SEED");

	srand48(seed ? strtol(seed, NULL, 10) : 1);
	text_copy(folder, sizeof(folder), "/dev/shm/rdmascope-test-XXXXXX");
	nr_gaps = 0;
	start_draft();
	return !mkdtemp(folder);
}

static int tear_down(void **state)
{
	player_close(&player);
	free(draft_close(&draft));
	for (int i = 0; i < REFRESHES; i++)
		free(live[i].text);
	memset(live, 0, sizeof(live));
	return remove_tree(folder);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_refresh_is_the_same),
		TEST(so_it_is_from_any_time_on_and_within_the_size_to_keep),
		TEST(the_stored_input_gives_the_stored_incidents_again),
		TEST(a_damaged_segment_costs_only_itself),
		TEST(a_torn_tail_costs_the_last_refresh),
		TEST(runs_keep_their_order_when_the_clock_was_set_back),
		TEST(the_marks_lead_to_trouble),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
