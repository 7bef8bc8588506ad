// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* One connection, with a good read of 3 bytes for each NS. 1 ns of each is spent in the queue. */
#include "tests/aids/emitter.h"

int main(int argc, char **argv)
{
	static struct rdmascope_conn conn;

	if (argc < 2)
		return usage("durations NS...");
	open_named(&conn, "durations");
	for (int i = 1; i < argc; i++)
		RDMASCOPE_TRACE_REQUEST(&conn, .op = RDMASCOPE_OP_read, .bytes = 3,
					.stage_ns = { 1, 0, strtoull(argv[i], NULL, 10) - 1 });
	rdmascope_conn_close(&conn);
	return 0;
}
