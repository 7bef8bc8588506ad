// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: record_day DIR CONNECTIONS REQUESTS_A_SECOND HOURS
 * Records made-up traffic with a few faults, from midnight UTC on 2026-12-25, at export's interval.
 * With KEEP=default the recording has the default size, and otherwise no limit.
 */
#include <err.h>
#include <stdlib.h>

#include "tests/unit/tools/traffic.h"
#include "tools/recording/recorder.h"

#define INTERVAL_S 5

int main(int argc, char **argv)
{
	static struct traffic traffic = { .wall_offset_ns =
						  (1798156800 - 100) * (int64_t)NS_PER_S };

	if (argc != 5)
		errx(EXIT_USAGE, "usage: record_day DIR CONNECTIONS REQUESTS_A_SECOND HOURS");
	traffic.nr_conns = (int)(strtoul(argv[2], NULL, 10) % (MAX_TRAFFIC_CONNS + 1));
	traffic.rate = strtod(argv[3], NULL);
	traffic.fault_odds = traffic.rate ? 2e-5 : 0;
	traffic_start(&traffic);
	traffic.recorder =
		recorder_start(&traffic.snapshot, argv[1],
			       getenv("KEEP") ? DEFAULT_KEEP_BYTES : INT64_MAX, traffic_read_host);
	for (long left = strtol(argv[4], NULL, 10) * 3600 / INTERVAL_S;
	     left > 0 && !*traffic.snapshot.notice; left--) {
		traffic_refresh(&traffic, INTERVAL_S * NS_PER_S);
		if (left % 64 == 1)
			traffic_await_recorder(&traffic);
	}
	if (*traffic.snapshot.notice || !recorder_stop(traffic.recorder))
		errx(EXIT_FAILURE, "%s", traffic.snapshot.notice);
	return EXIT_SUCCESS;
}
