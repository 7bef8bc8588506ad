/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names that labels and events use. Scripts depend on them. */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "bpf/account.h"
#include "tools/cli/units.h"

/* enum ib_wc_status, in order. User space and the kernel agree on it. */
/* clang-format off */
#define WC_STATUSES(X) \
	X(SUCCESS) X(LOC_LEN_ERR) X(LOC_QP_OP_ERR) X(LOC_EEC_OP_ERR) X(LOC_PROT_ERR) \
	X(WR_FLUSH_ERR) X(MW_BIND_ERR) X(BAD_RESP_ERR) X(LOC_ACCESS_ERR) X(REM_INV_REQ_ERR) \
	X(REM_ACCESS_ERR) X(REM_OP_ERR) X(RETRY_EXC_ERR) X(RNR_RETRY_EXC_ERR) X(LOC_RDD_VIOL_ERR) \
	X(REM_INV_RD_REQ_ERR) X(REM_ABORT_ERR) X(INV_EECN_ERR) X(INV_EEC_STATE_ERR) X(FATAL_ERR) \
	X(RESP_TIMEOUT_ERR) X(GENERAL_ERR)
/* clang-format on */

#define AS_WC_STATUS(name) WC_##name,
enum wc_status { WC_STATUSES(AS_WC_STATUS) NR_WC_STATUSES };

extern const char *const role_names[RDMASCOPE_NR_ROLES];
extern const char *const state_names[NR_CONN_STATES]; /* NULL for unknown */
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

#endif
