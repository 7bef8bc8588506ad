// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/input/names.h"

#include <string.h>

#include "tools/base/text.h"

#define AS_NAME(name, ...) #name,
#define AS_TEXT(name, text) text,

const char *const role_names[] = { "client", "server" };
const char *const state_names[] = { [CONN_idle] = "idle",	  [CONN_up] = "up",
				    [CONN_lost] = "down",	  [CONN_down] = "down",
				    [CONN_given_up] = "given up", [CONN_broken] = "broken" };
const char *const level_names[] = { LEVELS(AS_NAME) };
const char *const label_names[] = { LABELS(AS_NAME) };
const char *const cap_names[] = { CAPS(AS_NAME) RDMASCOPE_STAGES(AS_NAME)
					  COUNTERS(AS_NAME, AS_NOTHING) PLAIN_GAUGES(AS_NAME) };
const char *const op_names[] = { RDMASCOPE_OPS(AS_NAME) };
const char *const opcode_names[] = { RDMASCOPE_OPCODES(AS_NAME) };
const char *const stage_names[] = { RDMASCOPE_STAGES(AS_NAME) };
const char *const stage_meanings[] = { RDMASCOPE_STAGES(AS_TEXT) };
const char *const event_names[] = { EVENTS(AS_NAME) };
const char *const event_value_names[] = { EVENTS(AS_TEXT) };
const char *const note_texts[] = { NOTES(AS_TEXT) };
const char *const loss_names[] = { LOSSES(AS_NAME) };
const char *const loss_meanings[] = { LOSSES(AS_TEXT) };

static struct human name_or_number(const char *name, unsigned int number)
{
	struct human human;

	if (name)
		text_copy(human.text, sizeof(human.text), name);
	else
		text_format(human.text, sizeof(human.text), "%u", number);
	return human;
}

struct human errno_name(unsigned int err)
{
	/* Those of include/linux/errno.h that an RPC or a block request can end with. */
	static const struct {
		unsigned int err;
		const char *name;
	} kernel_only[] = {
		{ 512, "ERESTARTSYS" },	 { 521, "EBADHANDLE" }, { 522, "ENOTSYNC" },
		{ 523, "EBADCOOKIE" },	 { 524, "ENOTSUPP" },	{ 525, "ETOOSMALL" },
		{ 526, "ESERVERFAULT" }, { 527, "EBADTYPE" },	{ 528, "EJUKEBOX" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kernel_only); i++)
		if (kernel_only[i].err == err)
			return name_or_number(kernel_only[i].name, err);
	return name_or_number(strerrorname_np((int)err), err);
}

struct human wc_status_name(unsigned int status)
{
	static const char *const names[] = { RDMASCOPE_WC_STATUSES(AS_NAME) };

	return name_or_number(status < RDMASCOPE_NR_WC_STATUSES ? names[status] : NULL, status);
}

/* Those of enum ib_event_type that are reported. */
struct human async_event_name(unsigned int type)
{
	static const char *const names[] = {
		"CQ_ERR",	 "QP_FATAL",	       "QP_REQ_ERR",
		"QP_ACCESS_ERR", [7] = "PATH_MIG_ERR", "DEVICE_FATAL"
	};

	return name_or_number(type < ARRAY_SIZE(names) ? names[type] : NULL, type);
}

/* By the numbers of enum ib_cm_rej_reason. */
const char *reject_meaning(unsigned int reason)
{
	static const char *const meanings[] = {
		[1] = "the peer has no queue pair to spare",
		[3] = "the peer is out of resources",
		[4] = "the peer timed out",
		[5] = "the peer does not support the request",
		[6] = "the peer does not know this connection",
		[8] = "nobody listens on that port",
		[9] = "the peer wants another transport type",
		[10] = "the peer still has an old connection",
		[12] = "the peer does not accept the GID",
		[13] = "the peer does not accept the LID",
		[14] = "the peer does not accept the service level",
		[24] = "the peer redirects to another port",
		[25] = "the peer redirects to another port",
		[26] = "the peer does not accept the MTU",
		[27] = "the peer cannot serve that many RDMA Reads at once",
		[28] = "the peer's application refused",
	};

	return reason < ARRAY_SIZE(meanings) ? meanings[reason] : NULL;
}

struct text_buf cause_code_text(const struct cause *cause)
{
	struct text_buf text = {};

	if (cause->kind == EVENT_wc_error)
		APPEND(text, " %s on %s", wc_status_name(cause->status).text,
		       opcode_names[cause->opcode]);
	if (cause->kind == EVENT_async_event)
		APPEND(text, " %s", async_event_name(cause->status).text);
	if (cause->err)
		APPEND(text, " %s", errno_name(cause->err).text);
	return text;
}

const char *cause_note_text(const struct cause *cause)
{
	return cause->kind == EVENT_connect_error && !cause->note ? reject_meaning(cause->value)
								  : note_texts[cause->note];
}
