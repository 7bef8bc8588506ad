/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of Kubernetes' pods, without its API. */
#pragma once

/*
 * NAMESPACE/NAME of the pod that has the cgroup @path, or NULL. It is text from outside, and lasts
 * until the next call.
 */
const char *pod_of_cgroup(const char *path);
