// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A program with 64 sites of the batch probe, each of which would cost the tool descriptors. */
#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "tests/aids/emitter.h"

#define EIGHT(code) code code code code code code code code

int main(void)
{
	static struct rdmascope_conn conn;

	open_named(&conn, "many");
	EIGHT(EIGHT(STAP_PROBE2(rdmascope, batch, 0, 0);))
	return 0;
}
