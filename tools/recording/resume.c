// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/resume.h"

#include "tools/base/job.h"
#include "tools/base/memory.h"
#include "tools/diagnosis/diagnosis.h"
#include "tools/model/incidents.h"
#include "tools/recording/player.h"

/* A segment is read in a fraction of a second, unless its disk hangs. */
#define PATIENCE_NS (20 * NS_PER_S)

struct previous_run {
	struct job job;
	char *folder;
	struct snapshot snapshot;
	struct player player;
	bool is_recent, has_resumed_ports;
};

/* The opening has the state of the diagnosis, and the input that follows brings it up to date. */
static void read_last_segment(struct job *job)
{
	struct previous_run *run = container_of(job, struct previous_run, job);
	struct player *player = &run->player;

	if (!player_open(player, run->folder, &run->snapshot, NULL))
		return;
	player->decoder.resumes = true;
	player->next_segment = player->segments.count - 1;
	while (player_next(player))
		continue;
}

static void free_run(struct job *job)
{
	struct previous_run *run = container_of(job, struct previous_run, job);

	player_close(&run->player);
	free(run->folder);
	free(run);
}

void previous_run_free(struct previous_run *run)
{
	if (run)
		job_release(&run->job);
}

/* After a reboot the connections are new ones, and a disk's name may be another disk's. */
struct previous_run *previous_run_read(const char *folder, const char *boot_id, uint64_t now)
{
	struct previous_run *run = must(calloc(1, sizeof(*run)));

	run->job = (struct job){ read_last_segment, free_run };
	run->folder = must(strdup(folder));
	job_start(&run->job);
	if (job_wait(&run->job, run->job.start_ns + PATIENCE_NS) && *boot_id &&
	    !strcmp(run->player.decoder.host.boot_id, boot_id) && run->snapshot.time_ns <= now) {
		run->is_recent = now < run->snapshot.time_ns + LONG_GAP_NS;
		return run;
	}
	previous_run_free(run);
	return NULL;
}

const struct snapshot *previous_run_snapshot(const struct previous_run *run)
{
	return run && run->is_recent ? &run->snapshot : NULL;
}

/* Another release may list its sources in another order. */
static struct conn *find_earlier(const struct previous_run *run, const struct conn *conn)
{
	struct conn_key key = conn->key;

	for_each_source(source, &run->snapshot) {
		key.source = source - run->snapshot.sources;
		if (!strcmp(source->name, conn->source->name))
			return snapshot_find_conn(&run->snapshot, &key);
	}
	return NULL;
}

static void resume_conn(struct previous_run *run, struct snapshot *snapshot, struct conn *conn)
{
	struct conn *earlier = conn ? find_earlier(run, conn) : NULL;

	if (!earlier || !earlier->diagnosis)
		return;
	diagnosis_resume(snapshot, conn, earlier, snapshot->time_ns - run->snapshot.time_ns);
	free(earlier->diagnosis);
	earlier->diagnosis = NULL;
}

static void resume_ports(struct previous_run *run, struct snapshot *snapshot)
{
	if (previous_run_snapshot(run) && !run->has_resumed_ports)
		for_each_item(incident, run->snapshot.incidents)
			if (incident->key.source == SOURCE_OF_PORTS)
				incident_set(snapshot, incident);
	run->has_resumed_ports = true;
}

void resume_with_input(struct previous_run *run, struct snapshot *snapshot,
		       const struct input *input)
{
	if (input->kind == INPUT_sample)
		resume_conn(run, snapshot, snapshot_find_conn(snapshot, input->key));
	else if (input->kind == INPUT_ports)
		resume_ports(run, snapshot);
	else if (input->kind == INPUT_begin && !snapshot->previous_ns)
		snapshot->previous_ns = run->snapshot.time_ns;
}

static void list_given_up(struct sampler *sampler, const struct conn *earlier)
{
	struct source_status *source = sampler_source(sampler, earlier->source->name);
	struct description description = { .role = earlier->key.role, .uid = earlier->key.uid };
	struct sampled_conn *conn;

	text_copy(description.name, sizeof(description.name), earlier->key.name);
	conn = source && source->state == SOURCE_UP ? sampler_conn(sampler, source, &description)
						    : NULL;
	if (!conn)
		return;
	conn->sample.info = earlier->info;
	conn->gauges.was_given_up = true;
	paths_copy(&conn->paths, &earlier->paths);
}

static void list_port(struct ports *ports, const struct port *earlier)
{
	struct port *port = ports_add(ports, earlier->device, earlier->number);

	if (!port)
		return;
	*port = *earlier;
	port->counters = NULL;
	port->nr_counters = 0;
}

void resume_lost(const struct previous_run *run, struct sampler *sampler, struct ports *ports,
		 const struct scope *scope)
{
	if (!previous_run_snapshot(run))
		return;
	for_each_conn(conn, &run->snapshot)
		if (conn->gauges.was_given_up && conn->diagnosis &&
		    scope_wants_device(scope, conn->info.device))
			list_given_up(sampler, conn);
	for_each_port(port, &run->snapshot.ports)
		if (scope_wants_device(scope, port->device))
			list_port(ports, port);
}
