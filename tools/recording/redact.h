/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Replaces addresses and names, each always by the same word. */
#ifndef RECORDING_REDACT_H
#define RECORDING_REDACT_H

#include "tools/cli/base.h"

enum privacy {
	PRIVACY_none,
	PRIVACY_prose, /* our own words, among which addresses and paths may stand */
	PRIVACY_names, /* every word is somebody's */
};

struct redactor {
	struct alias *aliases;
	unsigned int nr_addresses, nr_names;
};

/* In place. With @redactor NULL it does nothing. */
void redact(struct redactor *redactor, enum privacy privacy, char *text, size_t size);
void redactor_clear(struct redactor *redactor);

#endif
