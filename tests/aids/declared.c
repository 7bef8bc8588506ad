// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A connection that tells of its completions and requests, and declares no more than that. */
#include "tests/aids/emitter.h"

int main(void)
{
	static struct rdmascope_conn conn;

	open_named(&conn, "declared");
	rdmascope_conn_declare(&conn, RDMASCOPE_TELLS(requests) | RDMASCOPE_TELLS(completions));
	rdmascope_conn_set_up(&conn, true);
	add_traffic(&conn);
	rdmascope_conn_close(&conn);
	return 0;
}
