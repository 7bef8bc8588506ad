/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Why a target refuses a host, which both ends report in the same words. */
#pragma once

#include "bpf/lib/kernel.bpf.h"

/* @status is that of NVMe's Connect command, as in include/linux/nvme.h. */
static __always_inline __u8 note_of_nvme_connect(__u16 status)
{
	switch (status & 0x7ff) {
	case 0x182: /* invalid parameters, which is nearly always the subsystem's name */
		return NOTE_no_such_target;
	case 0x184:
		return NOTE_host_not_allowed;
	case 0x191:
		return NOTE_bad_secret;
	case 0x370: /* the host's own, for a command that it has given up */
	case 0x371:
		return NOTE_timeout;
	default:
		return NOTE_login_refused;
	}
}

static __always_inline struct cause cause_of_nvme_connect(__u16 status)
{
	struct cause cause = cause_of_xid(EVENT_connect_error, EIO, 0);

	cause.note = note_of_nvme_connect(status);
	cause.err = cause.note == NOTE_timeout ? ETIMEDOUT : EIO;
	return cause;
}

/* Classes 0 and 1 are success and redirection. See section 11.13.5 of RFC 7143. */
static __always_inline struct cause cause_of_iscsi_login(__u8 class, __u8 detail)
{
	struct cause cause = cause_of_xid(EVENT_connect_error, class < 2 ? 0 : EACCES, 0);

	cause.note = NOTE_login_refused;
	if (class == 2 && detail == 1)
		cause.note = NOTE_bad_secret;
	else if (class == 2 && detail == 2)
		cause.note = NOTE_host_not_allowed;
	else if (class == 2 && (detail == 3 || detail == 4))
		cause.note = NOTE_no_such_target;
	return cause;
}
