/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is left of a name in a narrow column. */
#pragma once

#include "tools/base/text.h"

/* Keeps the peer's address, and the end of an NQN or IQN: "192.0.2.1/~:lab". */
void shorten_conn_name(struct text_buf *name, const char *ellipsis);

/* Keeps the first of a list of targets, without "/dev/", or else its last folders: "~/db +2". */
void shorten_targets(struct text_buf *targets, const char *ellipsis);
