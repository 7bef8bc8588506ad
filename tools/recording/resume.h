/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lets a service go on where its previous run ended, from that run's recording. */
#pragma once

#include "tools/model/input/sampler.h"
#include "tools/model/input/scope.h"
#include "tools/model/snapshot.h"

/* NULL unless @folder ends with a run since this boot, and can be read in time. */
struct previous_run *previous_run_read(const char *folder, const char *boot_id, uint64_t now);
void previous_run_free(struct previous_run *run);

/* As it was at the end; or NULL if its incidents are too old to go on. */
const struct snapshot *previous_run_snapshot(const struct previous_run *run);

/* After @snapshot has had @input. Each connection and port goes on when it first appears. */
void resume_with_input(struct previous_run *run, struct snapshot *snapshot,
		       const struct input *input);

/* No source can find again the connections that were given up, or the ports that have gone. */
void resume_lost(const struct previous_run *run, struct sampler *sampler, struct ports *ports,
		 const struct scope *scope);
