// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/rcu.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "tools/base/job.h"

/*
 * Programs run in an RCU read section, and an update of a map of maps returns only after a grace
 * period. membarrier() would be shorter, but it skips that with one CPU and fails with nohz_full.
 */
static void await_grace_period(struct job *job)
{
	const __u32 size = sizeof(__u32), key = 0;
	int inner = bpf_map_create(BPF_MAP_TYPE_ARRAY, "rcu_inner", size, size, 1, NULL);
	LIBBPF_OPTS(bpf_map_create_opts, options, .inner_map_fd = inner);
	int outer =
		bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, "rcu_outer", size, size, 1, &options);

	if (outer < 0 || bpf_map_update_elem(outer, &key, &inner, BPF_ANY))
		job->start_ns = 0; /* it has shown nothing */
	if (outer >= 0)
		close(outer);
	if (inner >= 0)
		close(inner);
}

bool rcu_has_passed_since(uint64_t time_ns)
{
	static struct job job = { .run = await_grace_period, .has_ended = true };
	static uint64_t passed_ns;

	if (time_ns < passed_ns)
		return true;
	if (!job_wait(&job, 0))
		return false;
	passed_ns = job.start_ns ? job.start_ns : passed_ns;
	if (time_ns >= passed_ns)
		job_start(&job);
	return time_ns < passed_ns;
}
