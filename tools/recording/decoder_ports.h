/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#ifndef RECORDING_DECODER_PORTS_H
#define RECORDING_DECODER_PORTS_H

#include "tools/recording/format.h"

/* Adds the port of @record to @ports. What was known of it is taken from @before. */
void tell_port(struct ports *ports, const struct ports *before, struct json_object *record,
	       struct redactor *redactor);

#endif
