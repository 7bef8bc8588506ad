/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Every name by which the tool finds something in a BPF object. A test checks that the objects
 * define each, and the loader aborts if an object lacks one that it needs.
 */
#pragma once

/* Every object has these. */
#define MAP_STATS_OVERFLOW "stats_overflow"
#define MAP_BREAKDOWN "breakdown"
#define MAP_EVENTS "events"
#define MAP_TENANT_CGROUPS "tenant_cgroups"
#define VARIABLE_HEALTH "health"
#define PROGRAM_FOLLOW_CALLER "follow_caller"
#define PROGRAM_FORGET_CGROUPS "forget_cgroups"

/* Every object that traces the kernel has these. */
#define VARIABLE_SLOTS "slots"
#define MAP_COUNTERS_BY_CPU "counters_by_cpu"
#define MAP_BREAKDOWN_BY_CPU "breakdown_by_cpu"
#define PROGRAM_SAMPLE_STATE "sample_state"

/* xprtrdma */
#define MAP_TENANT_FILES "tenant_files"
#define MAP_NFS_USES "uses"
#define PROGRAM_FIND_MOUNTS "find_mounts"

/* The block sources */
#define MAP_KNOWN_DISKS "known_disks"
#define MAP_TENANT_LAYERS "tenant_layers"
#define PROGRAM_SET_MULTIPATH "set_multipath"
#define PROGRAM_IS_DISK_OPEN "is_disk_open"

/* The block sources at level `outer` */
#define PROGRAM_SET_CONNECTION "set_connection"
#define PROGRAM_SET_DISK "set_disk"
#define PROGRAM_REMOVE_CONNECTION "remove_connection"

/* qp */
#define MAP_QPS "qps"
#define MAP_QP_CLAIMS "common_claims"
#define PROGRAM_WALK_QPS "walk_qps"
#define MAP_TRAFFIC "common_traffic"
#define MAP_TRAFFIC_NEWS "common_traffic_news"
#define PROGRAM_DRIVER_POST "shared_posting"

/* Every source at level `outer`, but `qp` */
#define PROGRAM_COLLECT_TRAFFIC "collect_traffic"

/* Programs: see bpf/lib/kernel.bpf.h and backup.bpf.h. */
#define PREFIX_SAMPLE "sample_"
#define PREFIX_SWEEP "sweep_"
#define PREFIX_SHARED "shared_"
#define PREFIX_BACKUP "backup_"
/* Such a program is attached only once the tool finds a need for it. */
#define PREFIX_DEFERRED "shared_deferred_"

/* One instance of such a map is given to all objects. */
#define PREFIX_COMMON "common_"
/* Such a map has one entry unless tenants are tracked. This may follow the above. */
#define PREFIX_TENANT "tenant_"
/* The size of such a map is multiplied by the number of CPUs, or of groups of CPUs. */
#define SUFFIX_BY_CPU "_by_cpu"
/* Such a map is the array of an in-flight map, and has 2^settings.bucket_bits elements. */
#define SUFFIX_BUCKETS "_buckets"
