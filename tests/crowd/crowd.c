// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * usage: crowd [SETTING=NUMBER]... Has several CPUs count for the same connections at once, faster
 * than any guest could, with the code of the kernel's sources. It reads them with the tool's own
 * loader, and prints a textfile, after a comment with the CPU time that a read took.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/crowd/crowd.h"
#include "tools/sources/kernel_source.h"
#include "tools/views/metrics/textfile.h"

#include "tests/crowd/crowd.skel.h"

#define MAX_THREADS 256

#define SETTINGS(X)                                                                           \
	X(threads, 1, "that read")                                                            \
	X(idle, 0, "connections that are opened first, and so take the slots")                \
	X(busy, 1, "connections")                                                             \
	X(bursts, 1, "of reads that a thread has in flight, on one connection after another") \
	X(rounds, 1, "times that it does so")                                                 \
	X(lives, 1, "times that the connections are opened, used and closed")                 \
	X(pause_ms, 1, "between two refreshes")
#include "tests/aids/settings.h"
#include "tools/model/update.h"

static struct scope scope = { .sysfs = "/sys", .settings.slower_ns = UINT64_MAX };
static struct snapshot snapshot;

static bool update_model(const struct input *input, void *arg)
{
	snapshot_update(&snapshot, input);
	return true;
}

static struct sampler sampler = { update_model, .nr_sources = 1,
				  .sources = { { .name = "crowd" } } };
static struct source source = { .scope = &scope, .sampler = &sampler, .status = sampler.sources };
static atomic_long threads_done;
static _Atomic uint64_t cpu_ns, reads;

DEFINE_OPEN_SKELETON(crowd)

static void describe(const void *priv, struct description *description)
{
	const struct crowd_priv *stats = priv;

	text_format(description->name, sizeof(description->name), "c%u", stats->identity.number);
}

static const struct source_type crowd_source = {
	.levels[0] = { KERNEL_LEVEL, .caps[RDMASCOPE_CLIENT] = CAPS_BASICS | CAP(round_trip),
		       .open_skeleton = open_crowd, .describe = describe },
};

static void refresh(void)
{
	usleep(settings.pause_ms * 1000);
	sampler_begin(&sampler, now_ns(), 0);
	kernel_source_refresh(&source);
	sampler_end(&sampler);
}

static void run_bursts(const struct bpf_program *program, long connection, uint64_t first)
{
	for (long burst = 0; burst < settings.bursts; burst++)
		if (tracer_run(program, connection, first + burst * CROWD_BURST * CROWD_SPACING))
			errx(EXIT_FAILURE, "cannot run %s", bpf_program__name(program));
}

static void *read_all(void *unused)
{
	const struct crowd_bpf *crowd = source.tracer->skeleton.self;
	uint64_t first = (uint64_t)gettid() << 32; /* no two threads have the same Sends */

	for (long round = 0; round < settings.rounds; round++) {
		for (long connection = settings.idle; connection < settings.idle + settings.busy;
		     connection++) {
			run_bursts(crowd->progs.post_burst, connection, first);
			run_bursts(crowd->progs.end_burst, connection, first);
		}
	}
	cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	reads += settings.rounds * settings.busy * settings.bursts * CROWD_BURST;
	threads_done++;
	return NULL;
}

static void call_for_each_connection(const char *program)
{
	for (long connection = 0; connection < settings.idle + settings.busy; connection++)
		tracer_call(source.tracer, program, connection, 0);
}

static void live_once(void)
{
	static pthread_t readers[MAX_THREADS];

	call_for_each_connection("open_connection");
	threads_done = 0;
	for (long i = 0; i < settings.threads; i++)
		if (pthread_create(&readers[i], NULL, read_all, NULL))
			errx(EXIT_FAILURE, "cannot start a thread");
	while (threads_done < settings.threads)
		refresh();
	for (long i = 0; i < settings.threads; i++)
		pthread_join(readers[i], NULL);
	printf("# slots: %d\n", __builtin_popcountll(source.tracer->skeleton.health->slots_taken));
	call_for_each_connection("close_connection");
	do
		refresh();
	while (source.tracer->reader.prevs);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (!take_setting(argv[i]) || settings.threads > MAX_THREADS) {
			list_settings();
			return EXIT_FAILURE;
		}
	}
	source.type = &crowd_source;
	if (!source_start(&source) || !source.tracer || *source.status->reason)
		errx(EXIT_FAILURE, "%s", source.status->reason);
	printf("# groups of CPUs: %u\n", source.tracer->skeleton.settings->nr_cpu_groups);
	for (long life = 0; life < settings.lives; life++)
		live_once();
	printf("# ns a read: %.1f\n", (double)cpu_ns / (double)reads);
	return textfile_write("-", &snapshot) ? EXIT_FAILURE : EXIT_SUCCESS;
}
