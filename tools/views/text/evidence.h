/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A diagnosis in words: whose fault it is, and the figures that show that. */
#ifndef VIEWS_TEXT_EVIDENCE_H
#define VIEWS_TEXT_EVIDENCE_H

#include "tools/model/conn.h"
#include "tools/views/text/table.h"

/* "; the peer is slow (the fabric answers in 400us)", or nothing if it is undecided. */
void append_diagnosis(struct cell *line, const struct conn *conn,
		      const struct diagnosis *diagnosis);

/* ": writes take 252ms, usually 12.0ms", and its diagnosis. */
void append_slowness(struct cell *line, const struct conn *conn);

#endif
