// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Opens many connections, of one request each, at up to 20,000 a second. They close at once, or
 * last until the exit, or are held until the program is killed. In NAME, a final # stands for each
 * one's number.
 */
#include <unistd.h>

#include "tests/aids/emitter.h"

#define BURST 1000
#define PAUSE_US 50000

static void connect_once(const char *pattern, long number, bool lasting)
{
	/* The tool knows a connection by its id alone, so all can use the same memory. */
	static struct rdmascope_conn conn;
	int stem = (int)strcspn(pattern, "#");
	char name[sizeof(conn.batch.identity.name)];

	snprintf(name, sizeof(name), "%.*s%ld", stem, pattern, number);
	open_named(&conn, strcmp(pattern + stem, "#") ? pattern : name);
	add_traffic(&conn);
	if (lasting)
		rdmascope_conn_flush(&conn);
	else
		rdmascope_conn_close(&conn);
}

static void hold(void)
{
	puts("held");
	fflush(stdout);
	pause();
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return usage("connections COUNT brief|lasting|held NAME");
	while (!strcmp(argv[2], "held") && !RDMASCOPE_BATCHING())
		usleep(PAUSE_US);
	for (long i = 1, count = strtol(argv[1], NULL, 10); i <= count; i++) {
		connect_once(argv[3], i, strcmp(argv[2], "brief") != 0);
		if (i % BURST == 0)
			usleep(PAUSE_US);
	}
	if (!strcmp(argv[2], "held"))
		hold();
	return 0;
}
