// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/cli/times.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "tools/base/text.h"

#define LAST_SECOND 9000000000LL /* a few more would overflow */

/* Returns what follows @word, in any letter case; or NULL. */
static const char *after(const char *text, const char *word)
{
	return strncasecmp(text, word, strlen(word))
		       ? NULL
		       : text + strlen(word) + strspn(text + strlen(word), " ");
}

static bool is_all(const char *text, const char *word)
{
	return after(text, word) && !*after(text, word);
}

/* -2h, or 2h ago. A bare number could be either seconds or hours. */
static bool parse_ago(char *text, uint64_t *ns)
{
	char *ago = strcasestr(text, "ago");
	uint64_t span_ns;

	if (ago && is_all(ago, "ago"))
		*ago = '\0';
	else if (*text++ != '-')
		return false;
	if (!text[strspn(text, "0123456789. ")] ||
	    arg_duration.parse(&(struct arg){ .value = &span_ns }, text))
		return false;
	*ns = clock_ns(CLOCK_REALTIME) - span_ns;
	return span_ns < clock_ns(CLOCK_REALTIME);
}

static const char *parse_fraction(const char *text, uint64_t *ns)
{
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	for (uint64_t weight = NS_PER_S; isdigit((unsigned char)*++text);)
		*ns += (*text - '0') * (weight /= 10);
	return text;
}

/* These return what follows, or NULL. */
static const char *parse_clock(const char *text, struct tm *time, uint64_t *fraction_ns)
{
	static const char *const formats[] = { "%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S",
					       "%H:%M" };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm read = {};
		const char *rest = strptime(text, formats[i], &read);

		if (!rest)
			continue;
		time->tm_hour = read.tm_hour;
		time->tm_min = read.tm_min;
		time->tm_sec = read.tm_sec;
		return i == 3 ? parse_fraction(rest, fraction_ns) : rest;
	}
	return NULL;
}

/* As journalctl prints it, without a year. It is the latest such day, up to tomorrow. */
static const char *parse_month_and_day(const char *text, time_t now, struct tm *noon)
{
	const char *rest = strptime(text, "%b %d", noon);
	struct tm tomorrow;

	now += 24L * 3600;
	localtime_r(&now, &tomorrow);
	noon->tm_year = tomorrow.tm_year - (noon->tm_mon * 32 + noon->tm_mday >
					    tomorrow.tm_mon * 32 + tomorrow.tm_mday);
	return rest && (!*rest || *rest == ' ') ? rest : NULL;
}

static const char *parse_date(const char *text, struct tm *time)
{
	time_t day = (time_t)(clock_ns(CLOCK_REALTIME) / NS_PER_S);
	const char *rest = after(text, "today") ? after(text, "today") : after(text, "yesterday");
	struct tm noon = { .tm_hour = 12 };

	if (rest) {
		localtime_r(&day, &noon);
		noon.tm_mday -= after(text, "yesterday") != NULL;
		timegm(&noon);
	} else if (strspn(text, "0123456789") == 4) {
		rest = strptime(text, text[4] == '/' ? "%Y/%m/%d" : "%Y-%m-%d", &noon);
	} else {
		rest = parse_month_and_day(text, day, &noon);
	}
	if (!rest)
		return NULL;
	time->tm_mday = noon.tm_mday;
	timegm(&noon);
	if (noon.tm_mday != time->tm_mday)
		return NULL; /* the month has no such day */
	*time = (struct tm){ .tm_year = noon.tm_year,
			     .tm_mon = noon.tm_mon,
			     .tm_mday = noon.tm_mday };
	return rest + strspn(rest, " Tt_");
}

/* Returns -1 for an hour that the change to or from summer time skips or repeats. */
static time_t local_seconds(const struct tm *typed)
{
	time_t found = -1;

	for (int is_summer = 0; is_summer <= 1; is_summer++) {
		struct tm time = *typed;
		time_t seconds;

		time.tm_isdst = is_summer;
		seconds = mktime(&time);
		if (time.tm_isdst != is_summer || time.tm_hour != typed->tm_hour)
			continue;
		if (found >= 0)
			return -1;
		found = seconds;
	}
	return found;
}

static time_t seconds_in_zone(struct tm *time, const char *zone)
{
	struct tm offset = {};
	const char *rest;

	zone += strspn(zone, " ");
	if (!*zone)
		return local_seconds(time);
	rest = is_all(zone, "z") || is_all(zone, "utc") ? "" : strptime(zone, "%z", &offset);
	return rest && !*rest ? timegm(time) - offset.tm_gmtoff : -1;
}

static bool parse_calendar(const char *text, struct typed_time *typed)
{
	struct tm time = {};
	const char *clock = parse_date(text, &time);
	const char *rest =
		clock && !*clock ? clock : parse_clock(clock ? clock : text, &time, &typed->ns);
	time_t seconds = rest && clock ? seconds_in_zone(&time, rest) : -1;

	if (rest && !clock && !*rest) {
		typed->kind = TIME_OF_ANY_DAY;
		seconds = (time.tm_hour * 60L + time.tm_min) * 60 + time.tm_sec;
	}
	typed->ns += (uint64_t)seconds * NS_PER_S;
	return seconds >= 0 && seconds < LAST_SECOND;
}

static int parse_time(const struct arg *arg, const char *given)
{
	struct typed_time typed = { .kind = TIME_EXACT };
	bool is_good = true;
	char text[64];

	given += strspn(given, " ");
	text_copy(text, sizeof(text), given);
	for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
		text[--end] = '\0';
	if (is_all(text, "now"))
		typed.ns = clock_ns(CLOCK_REALTIME);
	else if (*text == '@')
		is_good = !arg_duration.parse(&(struct arg){ .value = &typed.ns }, text + 1);
	else
		is_good = *text == '-' || strcasestr(text, "ago") ? parse_ago(text, &typed.ns)
								  : parse_calendar(text, &typed);
	if (!is_good || strlen(given) >= sizeof(text))
		return -EINVAL;
	*(struct typed_time *)arg->value = typed;
	return 0;
}

const struct arg_type arg_time = { parse_time, NULL,
				   "a time such as 03:00, '2026-12-25 03:00', -2h or RFC 3339, "
				   "with its offset if summer time skips or repeats it" };

static uint64_t on_day_of(uint64_t some_ns, int days_later, uint64_t since_midnight_ns)
{
	time_t seconds = (time_t)(some_ns / NS_PER_S);
	int of_day = (int)(since_midnight_ns / NS_PER_S);
	struct tm time;

	localtime_r(&seconds, &time);
	time.tm_mday += days_later;
	time.tm_hour = of_day / 3600;
	time.tm_min = of_day / 60 % 60;
	time.tm_sec = of_day % 60;
	time.tm_isdst = -1;
	return (uint64_t)mktime(&time) * NS_PER_S + since_midnight_ns % NS_PER_S;
}

/*
 * A time of day is taken on the last day on which it falls between the two, or else on the nearest;
 * but after @after_ns, unless that is 0, on the first.
 */
static uint64_t time_within(const struct typed_time *time, uint64_t first_ns, uint64_t last_ns,
			    uint64_t after_ns)
{
	uint64_t pivot_ns = after_ns ? after_ns : last_ns, earlier_ns, later_ns;
	int days;

	if (time->kind != TIME_OF_ANY_DAY)
		return time->ns;
	days = on_day_of(pivot_ns, 0, time->ns) > pivot_ns ? -1 : 0;
	earlier_ns = on_day_of(pivot_ns, days, time->ns);
	later_ns = on_day_of(pivot_ns, days + 1, time->ns);
	if (after_ns)
		return later_ns;
	return earlier_ns >= first_ns || first_ns - earlier_ns < later_ns - last_ns ? earlier_ns
										    : later_ns;
}

struct period typed_period_within(const struct typed_time *from, const struct typed_time *to,
				  uint64_t first_ns, uint64_t last_ns)
{
	struct period period = { .to_ns = UINT64_MAX };

	if (from->kind == TIME_OF_ANY_DAY && to->kind == TIME_OF_ANY_DAY && to->ns < from->ns) {
		/* It is the last night that has ended, unless the recording has none of that. */
		period.to_ns = time_within(to, 0, last_ns, 0);
		if (period.to_ns < first_ns)
			period.to_ns = on_day_of(period.to_ns, 1, to->ns);
		period.from_ns = on_day_of(period.to_ns, -1, from->ns);
		return period;
	}
	if (from->kind)
		period.from_ns = time_within(from, first_ns, last_ns, 0);
	if (to->kind)
		period.to_ns = time_within(to, first_ns, last_ns, period.from_ns);
	return period;
}

struct date_text date_text(uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_S);
	struct date_text date;
	struct tm local;

	strftime(date.text, sizeof(date.text), "%F %T", localtime_r(&seconds, &local));
	return date;
}

struct clock_text clock_text(uint64_t wall_ns, bool with_ms)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct clock_text clock;
	struct tm local;

	strftime(clock.text, sizeof(clock.text), "%T", localtime_r(&seconds, &local));
	if (with_ms)
		text_append(clock.text, sizeof(clock.text), ".%03u",
			    (unsigned int)(wall_ns % NS_PER_S / NS_PER_MS));
	return clock;
}
