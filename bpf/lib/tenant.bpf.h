/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the process and cgroup of a task. A cgroup may be gone by the time that the tool reads its
 * id, or that its pages are written back, so its path is copied at its first request.
 *
 * Nothing here runs unless settings.tracks_tenants is set. Without it, the maps named tenant_...
 * take no room.
 */
#pragma once

#include "bpf/lib/conn_stats.bpf.h"
#include "bpf/lib/core_read.bpf.h"
#include "bpf/lib/walk.bpf.h"
#include "vmlinux/task.h"

#define MAX_PATH_NAMES 32

/* @name is an address in the kernel. Returns false if it does not fit, or cannot be read. */
__noinline int reverse_path_add(struct reverse_path *path, __u64 name)
{
	__u64 at = path ? path->length : PATH_ROOM;
	long size;

	barrier_var(at);
	if (!path || at >= PATH_ROOM)
		return false;
	size = bpf_probe_read_kernel_str(path->text + at, PATH_NAME_SIZE, (void *)name);
	if (size > 0)
		path->length = at + size;
	return size > 0;
}

#define MAX_ANCESTORS 64

/* By id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4 * CGROUPS_KEPT);
	__type(key, __u64);
	__type(value, struct cgroup_name);
} tenant_cgroups SEC(".maps");

__u32 ancestor_pid; /* the tool's, if it follows its descendants */

/* Run by the tool, which cannot otherwise learn its pid in the host's namespace. */
SEC("raw_tp")
int follow_caller(void *ctx)
{
	ancestor_pid = bpf_get_current_pid_tgid() >> 32;
	return 0;
}

__noinline int descends_from_tool(__u64 address)
{
	const struct task_struct *task = (void *)address;

	if (!ancestor_pid)
		return false;
	for (int i = 0; may_walk_on(MAX_ANCESTORS - i); i++) {
		__u32 pid;

		task = BPF_CORE_READ(task, real_parent);
		pid = BPF_CORE_READ(task, tgid);
		if (pid == ancestor_pid || !pid)
			return pid != 0;
	}
	return false;
}

static __always_inline const struct kernfs_node *folder_above(const struct kernfs_node *node)
{
	if (bpf_core_field_exists(node->__parent))
		return BPF_CORE_READ(node, __parent);
	return BPF_CORE_READ(node, parent);
}

__noinline int read_cgroup_path(struct reverse_path *path, __u64 address)
{
	const struct kernfs_node *node = (void *)address, *above = folder_above(node);

	if (!path)
		return 0;
	for (int i = 0; i < MAX_PATH_NAMES && above; i++) {
		if (!reverse_path_add(path, (__u64)BPF_CORE_READ(node, name)))
			break;
		node = above;
		above = folder_above(node);
	}
	path->state = above ? PATH_cut : PATH_whole;
	return 0;
}

/* Returns false if there is no room for its name. */
__noinline int name_cgroup(__u64 folder, __u64 id)
{
	static const struct cgroup_name empty;
	struct cgroup_name *name = bpf_map_lookup_elem(&tenant_cgroups, &id);

	if (!name && id && !bpf_map_update_elem(&tenant_cgroups, &id, &empty, BPF_NOEXIST)) {
		__sync_fetch_and_add(&health.cgroups_named, 1);
		name = bpf_map_lookup_elem(&tenant_cgroups, &id);
		if (name)
			read_cgroup_path(&name->path, folder);
	}
	if (name && name->used != health.cgroups_named)
		name->used = health.cgroups_named;
	return name != NULL;
}

#define NOTED_BITS 8

/* Returns its id. Until another cgroup is named, one that has been noted needs no look-up. */
static __always_inline __u64 remember_cgroup(const struct cgroup *cgroup, enum typing typing)
{
	static __u64 noted[1 << NOTED_BITS];
	const struct kernfs_node *folder = PEEK(typing, cgroup, kn);
	__u64 id = PEEK(typing, folder, id), note = id ^ health.cgroups_named << 32;
	__u64 *place = &noted[scatter(id, NOTED_BITS)];

	if (unlikely(*place != note) && name_cgroup(address_of(folder), id))
		*place = note;
	return id;
}

static long forget_cgroup(void *map, const __u64 *id, const struct cgroup_name *name, void *unused)
{
	if (name->used && name->used + CGROUPS_KEPT < health.cgroups_named)
		bpf_map_delete_elem(&tenant_cgroups, id);
	return 0;
}

SEC("raw_tp")
int forget_cgroups(void *ctx)
{
	bpf_for_each_map_elem(&tenant_cgroups, forget_cgroup, NULL, 0);
	return 0;
}

struct comm_words {
	__u64 first, second;
};

/* A thread goes by the name of its process. */
static __always_inline void read_tenant(struct tenant *tenant, const struct task_struct *task,
					enum typing typing)
{
	const struct task_struct *leader;
	const struct css_set *cgroups;
	const struct cred *cred;

	if (PEEK(typing, task, flags) & PF_KTHREAD) {
		tenant->kind = TENANT_kernel;
		return;
	}
	tenant->kind = TENANT_process;
	tenant->pid = PEEK(typing, task, tgid);
	tenant->is_followed = ancestor_pid && descends_from_tool(address_of(task));
	cred = PEEK(typing, task, real_cred);
	tenant->uid = PEEK(typing, cred, uid.val);
	leader = PEEK(typing, task, group_leader);
	if (typing == TYPED)
		*(struct comm_words *)tenant->comm = *(const struct comm_words *)leader->comm;
	else
		BPF_CORE_READ_INTO(&tenant->comm, leader, comm);
	if (!bpf_core_field_exists(task->cgroups))
		return;
	cgroups = PEEK(typing, task, cgroups);
	tenant->cgroup = remember_cgroup(PEEK(typing, cgroups, dfl_cgrp), typing);
}

/* @tenant is empty. */
#define tenant_of_current(tenant) read_tenant(tenant, bpf_get_current_task_btf(), TYPED)

/* @address may be 0. */
__noinline int tenant_of_task(struct tenant *tenant, __u64 address)
{
	if (!tenant || !settings.tracks_tenants)
		return 0;
	*tenant = (struct tenant){};
	if (address)
		read_tenant(tenant, (void *)address, UNTYPED);
	return 0;
}
