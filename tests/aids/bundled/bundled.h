/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

/* Of the library. The second stands for mlx5dv_open_device(). */
struct ibv_device *bundled_device(void);
struct ibv_context *direct_open(void);

/* Of the extension that uses it. The last two end in a jump, and so hide who has called. */
int use(void);
struct ibv_context *open_last(void);
struct ibv_cq *create_last(struct ibv_context *context);
