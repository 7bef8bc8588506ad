/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A port as a line of a recording. It has what has changed since the ports @before. */
#pragma once

#include "tools/recording/format.h"

void port_line_write(struct json_object *record, const struct ports *before,
		     const struct port *port, bool with_state);
/* Adds the port to @ports, and takes its counters away from @before. */
void port_line_read(struct ports *ports, const struct ports *before, struct json_object *record,
		    struct redactor *redactor);
