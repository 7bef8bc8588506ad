/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The encoder's part for usages, which make up most of its lines. */
#pragma once

#include "tools/recording/format.h"

struct usage_encoder {
	struct known_labels *labels;
	struct waiting_usage *waiting;
};

/* @conn is the number of the connection. Each of these may write a line for the labels. */
void usages_write(struct usage_encoder *usages, FILE *out, uint64_t conn,
		  const struct input *input);
/* From now until usages_write_deferred(), those with the same labels and op are added up. */
void usages_defer(struct usage_encoder *usages, FILE *out, uint64_t conn,
		  const struct input *input);
void usages_write_deferred(struct usage_encoder *usages, FILE *out);

void usages_clear(struct usage_encoder *usages);
