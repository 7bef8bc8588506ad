// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A recording that outgrows its size gives up detail that is over a day old, and no count. */
#include "unit.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"
#include "tools/recording/player.h"
#include "tools/recording/recorder.h"
#include "traffic.h"

#define INTERVAL_S 15
#define A_DAY (86400 / INTERVAL_S) /* in refreshes, as is the next */
#define AROUND_INCIDENT (300 / INTERVAL_S - 1)
#define MOST_REFRESHES (3 * A_DAY)
#define CHRISTMAS_NS (1798156800 * (int64_t)NS_PER_S)

static char folder[PATH_MAX];
static struct traffic traffic;
static struct snapshot snapshot;
static struct player player;
static struct moment_of_run {
	uint64_t wall_ns, digest;
	bool has_incident, is_played;
} live[MOST_REFRESHES];

static uint64_t digest_add(uint64_t digest, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		digest = (digest ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return digest;
}

/* Of every total of the connections and their tenants, and of the gauges. */
static uint64_t digest_of(const struct snapshot *of)
{
	uint64_t digest = 0;

	for_each_conn(conn, of) {
		digest += digest_add(conn->gauges.oldest_age_ns + conn->gauges.state, &conn->totals,
				     sizeof(conn->totals));
		for_each_entry(entry, &conn->breakdowns[BY_cgroup])
			digest += digest_add(0, &entry->total, sizeof(entry->total));
	}
	return digest;
}

static bool has_open_incident(const struct snapshot *of)
{
	for_each_item(incident, of->incidents)
		if (!incident->closed_ns)
			return true;
	return false;
}

static void record(uint64_t keep_bytes)
{
	srand48(1);
	traffic = (struct traffic){
		.nr_conns = 2, .rate = 500, .fault_odds = 5e-4, .wall_offset_ns = CHRISTMAS_NS
	};
	traffic_start(&traffic);
	traffic.recorder = recorder_start(&traffic.snapshot, folder, keep_bytes, traffic_read_host);
	assert_non_null(traffic.recorder);
	for (int i = 0; i < MOST_REFRESHES; i++) {
		const struct snapshot *now = &traffic.snapshot;

		traffic_refresh(&traffic, INTERVAL_S * NS_PER_S);
		if ((i + 1) % (A_DAY / 4) == 0)
			traffic_await_recorder(&traffic);
		live[i] = (struct moment_of_run){ snapshot_wall_ns(now, now->time_ns),
						  digest_of(now), has_open_incident(now) };
	}
	assert_true(recorder_stop(traffic.recorder));
	traffic_clear(&traffic);
}

static void on_gap(const struct gap *gap, void *unused)
{
	fail_msg("%s", gap->why);
}

/* Returns how many refreshes there are, each of which has the totals of its time. */
static int play(void)
{
	struct moment_of_run *moment = live;
	int count = 0;

	assert_true(player_open(&player, folder, &snapshot, NULL));
	player.on_gap = on_gap;
	for (; player_next(&player); count++) {
		while (moment < live + MOST_REFRESHES - 1 && moment->wall_ns != player.now_ns)
			moment++;
		assert_int_equal(moment->wall_ns, player.now_ns);
		assert_int_equal(digest_of(&snapshot), moment->digest);
		assert_int_equal(has_open_incident(&snapshot), moment->has_incident);
		moment->is_played = true;
	}
	return count;
}

static uint64_t recorded_bytes(void)
{
	uint64_t bytes = 0;
	struct stat about;

	for (size_t i = 0; i < player.segments.count; i++) {
		assert_int_equal(fstatat(player.folder,
					 segment_name(&player.segments.all[i], SEGMENT_SUFFIX).text,
					 &about, 0),
				 0);
		bytes += about.st_size;
	}
	return bytes;
}

static void assert_played(int first, int last)
{
	for (int i = first < 0 ? 0 : first; i <= last && i < MOST_REFRESHES; i++)
		if (!live[i].is_played)
			fail_msg("refresh %d is missing", i);
}

static void nothing_is_thinned_while_there_is_room(void **state)
{
	record(DEFAULT_KEEP_BYTES);
	assert_int_equal(play(), MOST_REFRESHES);
}

static void quiet_time_is_thinned_before_any_is_removed(void **state)
{
	const uint64_t keep_bytes = 6 << 20;
	int nr_old_incidents = 0;

	record(keep_bytes);
	assert_in_range(play(), A_DAY + A_DAY / 2, 2 * A_DAY);
	assert_int_equal(player.segments.all[0].number, 1);
	assert_in_range(recorded_bytes(), keep_bytes / 10 * 9, keep_bytes);
	assert_played(2 * A_DAY, MOST_REFRESHES);
	for (int i = 1; i < MOST_REFRESHES; i++) {
		if (live[i].has_incident)
			assert_played(i - AROUND_INCIDENT, i + AROUND_INCIDENT);
		nr_old_incidents += i < A_DAY && live[i].has_incident && !live[i - 1].has_incident;
	}
	assert_in_range(nr_old_incidents, 2, 100);
}

static void the_last_day_is_never_thinned(void **state)
{
	int count;

	record(2 << 20);
	count = play();
	assert_in_range(count, A_DAY / 4, A_DAY);
	assert_played(MOST_REFRESHES - count, MOST_REFRESHES);
}

/* A folder in the place of the new file makes each attempt fail before the old one is touched. */
static void a_segment_that_cannot_be_replaced_stays_whole(void **state)
{
	int count;

	assert_int_equal(mkdir(path_of("%s/" THINNING_NAME, folder).text, S_IRWXU), 0);
	record(6 << 20);
	count = play();
	assert_in_range(count, A_DAY, MOST_REFRESHES - 1);
	assert_played(MOST_REFRESHES - count, MOST_REFRESHES);
}

static int set_up(void **state)
{
	text_copy(folder, sizeof(folder), "/dev/shm/rdmascope-test-XXXXXX");
	snapshot = (struct snapshot){};
	return !mkdtemp(folder);
}

static int tear_down(void **state)
{
	player_close(&player);
	return remove_tree(folder);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(nothing_is_thinned_while_there_is_room),
		TEST(quiet_time_is_thinned_before_any_is_removed),
		TEST(the_last_day_is_never_thinned),
		TEST(a_segment_that_cannot_be_replaced_stays_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
