// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: record DIR CLIENTS SERVERS MOUNTS SECONDS [KIND:SUBJECT:START:SECONDS]...
 * Records a simulated fleet at export's interval, in a folder for each host. Each client has MOUNTS
 * connections. world.h lists the kinds of fault, whose subjects count from 0.
 *   PART=1/2   only every second host, beginning with the second
 *   CLIENTS_ONLY=1
 *   DAY=1      so many days after 2026-12-25
 */
#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"
#include "tools/base/files.h"
#include "tools/recording/recorder.h"

#define MOST_UNWRITTEN 200

static struct world world = { .interval = 5 };
static struct simulated_host host;

static atomic_long nr_written;

/* In place of libc's. The recorder calls it for each refresh, and a test needs no such care. */
int fdatasync(int fildes)
{
	nr_written++;
	return 0;
}

/* The recorder never waits for its disk, and we are faster than any host. */
static void wait_for_writer(long nr_refreshes)
{
	for (int ms = 0; nr_written + MOST_UNWRITTEN < nr_refreshes && ms < 10000; ms++)
		usleep(1000);
}

static int number_in(const char *text)
{
	return text ? (int)strtol(text, NULL, 10) : 0;
}

static struct fault parse_fault(char *text)
{
	const char *name = strsep(&text, ":");
	struct fault fault = { .subject = number_in(strsep(&text, ":")) };

	while (fault.kind < NR_FAULT_KINDS && strcmp(name, fault_names[fault.kind]) != 0)
		fault.kind++;
	fault.start = number_in(strsep(&text, ":"));
	fault.end = fault.start + number_in(text);
	if (fault.kind == NR_FAULT_KINDS || !text)
		errx(EXIT_USAGE, "a fault is KIND:SUBJECT:START:SECONDS");
	return fault;
}

static void read_host(struct host *facts)
{
	host_describe(&world, host.machine, facts);
}

/* Returns when the next run begins. */
static double record_run(const char *folder, const struct machine *machine, double time)
{
	const struct fault *pause = NULL;

	host_start(&host, &world, machine, time);
	host.recorder = recorder_start(&host.snapshot, path_of("%s/%s", folder, machine->name).text,
				       INT64_MAX, read_host);
	for (long count = nr_written; host.time < world.seconds && !*host.snapshot.notice &&
				      !(pause = host_next_pause(&host));
	     count++) {
		wait_for_writer(count);
		host_refresh(&host);
	}
	if (*host.snapshot.notice || !recorder_stop(host.recorder))
		errx(EXIT_FAILURE, "%s", host.snapshot.notice);
	host_stop(&host);
	return pause ? pause->end : world.seconds;
}

static void record_machines(const char *folder, struct machine *machines, int count)
{
	const char *part = getenv("PART") ?: "0/1";

	for (int i = number_in(part); machines && i < count;
	     i += number_in(strchr(part, '/') + 1)) {
		double time = 0;

		machines[i].lead = 86400.0 * number_in(getenv("DAY"));
		while (time < world.seconds)
			time = record_run(folder, &machines[i], time);
	}
}

int main(int argc, char **argv)
{
	if (argc < 6)
		errx(EXIT_USAGE, "usage: record DIR CLIENTS SERVERS MOUNTS SECONDS [FAULT]...");
	world.nr_clients = number_in(argv[2]);
	world.nr_servers = number_in(argv[3]);
	world.seconds = number_in(argv[5]);
	world_build(&world, number_in(argv[4]));
	for (int i = 6; i < argc; i++)
		world_add_fault(&world, parse_fault(argv[i]));
	mkdir(argv[1], 0755);
	record_machines(argv[1], world.clients, world.nr_clients);
	if (!getenv("CLIENTS_ONLY"))
		record_machines(argv[1], world.servers, world.nr_servers);
	world_clear(&world);
	return EXIT_SUCCESS;
}
