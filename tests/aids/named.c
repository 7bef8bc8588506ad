// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * One connection, which fails a request on each tick. TEXT is its name, and also its addresses, its
 * device, its target and the process's name. A field that TEXT fills is left without a NUL.
 */
#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/aids/emitter.h"

#define FILL(field, text) memcpy(field, text, strnlen(text, sizeof(field)))

int main(int argc, char **argv)
{
	static struct rdmascope_identity identity = { .port = 1 };
	static struct rdmascope_conn conn;

	if (argc != 3)
		return usage("named TEXT TICKS");
	prctl(PR_SET_NAME, argv[1]);
	FILL(identity.name, argv[1]);
	FILL(identity.local, argv[1]);
	FILL(identity.peer, argv[1]);
	FILL(identity.target, argv[1]);
	FILL(identity.device, argv[1]);
	rdmascope_conn_open(&conn, &identity, one_in_flight, NULL);
	rdmascope_conn_set_up(&conn, true);
	puts("open");
	fflush(stdout);
	for (long ticks = strtol(argv[2], NULL, 10); ticks > 0; ticks--) {
		RDMASCOPE_TRACE_REQUEST(&conn, .status = EIO, .stage_ns = { 3600000000000 });
		usleep(RDMASCOPE_TICK_MS * 1000);
	}
	rdmascope_conn_close(&conn);
	return 0;
}
