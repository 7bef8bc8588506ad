// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The journal, and times as people type them. */
#include "model_rig.h"

#include <errno.h>
#include <stdlib.h>

#include "tools/cli/times.h"
#include "tools/views/text/journal.h"

#define HOUR_NS (3600 * NS_PER_S)
#define CHRISTMAS_NS (1798156800 * NS_PER_S)

static struct draft draft;

static const struct page *new_page(void)
{
	return draft_open(&draft, &(struct page){ .width = PAGE_UNLIMITED });
}

static int count_of(const char *text, const char *words)
{
	int count = 0;

	while ((text = strstr(text, words)) && ++text)
		count++;
	return count;
}

static void pass_with(struct journal *journal, int seconds)
{
	while (seconds--) {
		pass(NS_PER_S);
		journal_update(journal, &snapshot);
	}
}

static void the_journal_tells_each_turn_once(void **state)
{
	struct journal journal = { .page = *new_page() };

	gauges.oldest_start_ns = now;
	pass_with(&journal, 20);
	add_error((struct cause){
		.kind = EVENT_disconnect, .err = ETIMEDOUT, .note = NOTE_timeout, .breaks = true });
	gauges = (struct gauges){ .state = CONN_down };
	pass_with(&journal, 20);
	gauges.state = CONN_up;
	pass_with(&journal, 20);
	journal_close(&journal);
	assert_contains(draft_close(&draft),
			"opened: a xprtrdma client: stalled: a request has waited 3.00s");
	assert_contains(draft.text,
			"\nchanged: a xprtrdma client: reconnecting; gave up waiting: ETIMEDOUT");
	assert_contains(draft.text,
			"\nclosed after 40.0s: a xprtrdma client: recovered; gave up waiting");
	assert_int_equal(count_of(draft.text, "\n"), 4);
	free(draft.text);
}

static void and_also_what_came_and_went_between_two_refreshes(void **state)
{
	struct journal journal = { .page = *new_page() };

	pass_with(&journal, 1);
	add_stall(now + 4 * NS_PER_S, 3 * NS_PER_S);
	pass(60 * NS_PER_S);
	journal_update(&journal, &snapshot);
	pass_with(&journal, 5);
	journal_close(&journal);
	assert_int_equal(count_of(draft_close(&draft), "was stalled for at least 3.00s"), 2);
	free(draft.text);
}

static void a_flood_of_incidents_is_cut_short_and_counted(void **state)
{
	struct journal journal = { .page = *new_page() };

	for (int i = 0; i < 1000; i++) {
		struct text_buf name = {};

		APPEND(name, "c%d", i);
		sampler_send_for(&sampler, add_conn(0, name.text),
				 (struct input){ INPUT_trouble, .trouble = TROUBLE_outage });
	}
	pass_with(&journal, 10);
	journal_close(&journal);
	assert_int_equal(count_of(draft_close(&draft), "opened: "), JOURNAL_BURST);
	assert_int_equal(count_of(draft.text, "closed after"), JOURNAL_BURST);
	assert_contains(draft.text, "1940 more lines");
	free(draft.text);
}

static struct typed_time parsed(const char *text)
{
	struct typed_time time = {};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
	tzset();
	arg_time.parse(&(struct arg){ .value = &time }, text);
	return time;
}

/* In a recording from 22:00 on the 24th to 08:00, an hour east of UTC. A refusal gives 0. */
static struct period typed_period(const char *from_text, const char *to_text)
{
	struct typed_time from = parsed(from_text), to = parsed(to_text);

	return typed_period_within(&from, &to, CHRISTMAS_NS - 3 * HOUR_NS,
				   CHRISTMAS_NS + 7 * HOUR_NS);
}

static uint64_t typed(const char *text)
{
	return typed_period(text, "").from_ns;
}

static void three_in_the_morning_is_the_same_however_it_is_typed(void **state)
{
	static const char *const good[] = { "03:00",
					    "3:00",
					    " 03:00:00 ",
					    "3am",
					    "3:00 AM",
					    "2026-12-25 03:00",
					    "2026/12/25 3:00",
					    "2026-12-25T03:00:00",
					    "2026-12-25T02:00:00Z",
					    "2026-12-25t02:00:00.000z",
					    "2026-12-25 02:00 UTC",
					    "2026-12-24T21:00:00-05:00",
					    "2026-12-25 03:00:00 +0100",
					    "@1798164000" };
	static const char *const bad[] = { "",
					   "3",
					   "-2",
					   "24:00",
					   "03:60",
					   "03.00",
					   "12/25/2026",
					   "25.12.2026 03:00",
					   "2026-02-30",
					   "2026-13-01",
					   "03:00 tomorrow",
					   "2026-10-25 02:30",
					   "2026-03-29 02:30",
					   "-900000h",
					   "9999-01-01" };

	for (size_t i = 0; i < ARRAY_SIZE(good); i++)
		if (typed(good[i]) != CHRISTMAS_NS + 2 * HOUR_NS)
			fail_msg("%s is %s", good[i], date_text(typed(good[i])).text);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		if (typed(bad[i]))
			fail_msg("%s is %s", bad[i], date_text(typed(bad[i])).text);
}

static void a_time_of_day_falls_within_the_recording_or_near_it(void **state)
{
	uint64_t two_hours_ago = clock_ns(CLOCK_REALTIME) - 2 * HOUR_NS;

	assert_string_equal(date_text(typed("23:00")).text, "2026-12-24 23:00:00");
	assert_string_equal(date_text(typed("09:00")).text, "2026-12-25 09:00:00");
	assert_string_equal(date_text(typed("20:00")).text, "2026-12-24 20:00:00");
	assert_string_equal(date_text(typed_period("01:00", "20:00").to_ns).text,
			    "2026-12-25 20:00:00");
	assert_string_equal(date_text(typed("2026-12-25")).text, "2026-12-25 00:00:00");
	assert_in_range(typed("-2h"), two_hours_ago, two_hours_ago + 60 * NS_PER_S);
	assert_in_range(typed("120 min ago"), two_hours_ago, two_hours_ago + 60 * NS_PER_S);
}

static void a_period_may_cross_midnight(void **state)
{
	struct typed_time from = parsed("22:00"), to = parsed("10:08");
	/* Each recording lasts for an hour: late in the evening, in the morning, and after that. */
	const uint64_t starts_ns[] = { CHRISTMAS_NS - 2 * HOUR_NS, CHRISTMAS_NS + 5 * HOUR_NS,
				       CHRISTMAS_NS + 9 * HOUR_NS };

	for (size_t i = 0; i < ARRAY_SIZE(starts_ns); i++) {
		struct period period =
			typed_period_within(&from, &to, starts_ns[i], starts_ns[i] + HOUR_NS);

		assert_string_equal(date_text(period.from_ns).text, "2026-12-24 22:00:00");
		assert_string_equal(date_text(period.to_ns).text, "2026-12-25 10:08:00");
	}
}

static void a_time_may_be_typed_as_journalctl_prints_and_takes_it(void **state)
{
	uint64_t ago_ns = clock_ns(CLOCK_REALTIME) - 3 * HOUR_NS / 2;

	assert_contains(date_text(typed("Dec 26 10:08:40")).text, "-12-26 10:08:40");
	assert_contains(date_text(typed("feb  3 9:00")).text, "-02-03 09:00:00");
	assert_in_range(typed("Jul 01 00:00"), ago_ns - 366 * 24 * HOUR_NS, ago_ns + 26 * HOUR_NS);
	assert_int_equal(typed("Feb 30 10:00"), 0);
	assert_in_range(typed("-1h30m"), ago_ns, ago_ns + 60 * NS_PER_S);
	assert_in_range(typed("1h 30min ago"), ago_ns, ago_ns + 60 * NS_PER_S);
	assert_int_equal(typed("-1h30"), 0);
}

static void the_journal_closes_one_fault_before_it_opens_the_next(void **state)
{
	struct journal journal = { .page = *new_page() };

	add_error((struct cause){ EVENT_sgerr, .err = EIO });
	pass_with(&journal, 2);
	gauges.oldest_start_ns = now;
	pass_with(&journal, 3);
	journal_close(&journal);
	assert_contains(
		draft_close(&draft),
		"\nclosed after 1.00s: a xprtrdma client: another fault follows; mapping fails");
	assert_contains(draft.text, "\nopened: a xprtrdma client: stalled");
	free(draft.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_journal_tells_each_turn_once),
		TEST(and_also_what_came_and_went_between_two_refreshes),
		TEST(a_flood_of_incidents_is_cut_short_and_counted),
		cmocka_unit_test(three_in_the_morning_is_the_same_however_it_is_typed),
		cmocka_unit_test(a_time_of_day_falls_within_the_recording_or_near_it),
		cmocka_unit_test(a_period_may_cross_midnight),
		cmocka_unit_test(a_time_may_be_typed_as_journalctl_prints_and_takes_it),
		TEST(the_journal_closes_one_fault_before_it_opens_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
