/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is wrong, in plain words, and what to do about it. */
#pragma once

#include "tools/diagnosis/rules.h"

/* Fills in the texts of @incident, which has its severity. */
void verdict_write(struct incident *incident, const struct conn *conn);
void verdict_write_for_port(struct incident *incident, const struct port *port);
