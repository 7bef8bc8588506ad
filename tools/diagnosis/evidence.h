/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A diagnosis in words: whose fault it is, and the figures that show that. */
#ifndef DIAGNOSIS_EVIDENCE_H
#define DIAGNOSIS_EVIDENCE_H

#include "tools/base/text.h"
#include "tools/model/conn.h"

/* "; the peer is slow (the fabric answers in 400us)", or nothing if it is undecided. */
void append_diagnosis(struct text_buf *line, const struct conn *conn,
		      const struct diagnosis *diagnosis);

/* ": writes take 252ms, usually 12.0ms", and its diagnosis. */
void append_slowness(struct text_buf *line, const struct conn *conn);

#endif
