/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names that labels and events use. Scripts depend on them. */
#pragma once

#include "tools/base/text.h"
#include "tools/base/units.h"
#include "tools/model/input/caps.h"
#include "tools/model/input/input.h"
#include "tools/model/input/labels.h"

extern const char *const role_names[RDMASCOPE_NR_ROLES];
extern const char *const state_names[NR_CONN_STATES]; /* NULL for unknown */
extern const char *const level_names[NR_LEVELS];
extern const char *const label_names[NR_LABELS];
extern const char *const cap_names[NR_CAPS];
extern const char *const op_names[RDMASCOPE_NR_OPS];
extern const char *const opcode_names[RDMASCOPE_NR_OPCODES];
extern const char *const stage_names[RDMASCOPE_NR_STAGES];
extern const char *const stage_meanings[RDMASCOPE_NR_STAGES];
extern const char *const event_names[NR_EVENT_KINDS];
extern const char *const event_value_names[NR_EVENT_KINDS];
extern const char *const note_texts[NR_NOTES];
extern const char *const loss_names[NR_LOSSES];
extern const char *const loss_meanings[NR_LOSSES];

/* One without a name is given as its number. */
struct human errno_name(unsigned int err);
struct human wc_status_name(unsigned int status);
struct human async_event_name(unsigned int type);

/* NULL for a reason that is seldom met. */
const char *reject_meaning(unsigned int reason);

/* " EREMOTEIO", " REM_ACCESS_ERR on write", or nothing */
struct text_buf cause_code_text(const struct cause *cause);

/* NULL if there is nothing to add. */
const char *cause_note_text(const struct cause *cause);
