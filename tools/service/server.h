/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The service's socket. Each client gets an opening and then the input, in the lines of a
 * recording. The service never reads from a client, and never waits for one.
 */
#pragma once

#include "tools/model/snapshot.h"

#define SERVICE_SOCKET "/run/rdmascope/socket"
#define MAX_CLIENTS 64

/* While a client is reading, the service refreshes this often. */
#define CLIENT_INTERVAL_NS NS_PER_S

/*
 * Before any thread starts, since it changes the umask for a moment. @recording is the folder of
 * --record, or NULL. On failure it complains, and returns NULL.
 */
struct server *server_open(const struct snapshot *snapshot, const char *path,
			   const char *recording);
void server_close(struct server *server);

/* When this is readable, and at least each CLIENT_INTERVAL_NS, server_attend() is due. */
int server_fd(const struct server *server);
/* Returns true if clients are waiting for server_admit(). */
bool server_attend(struct server *server);
/* Between two refreshes. Its cost since @began_ns limits how often it will be due. */
void server_admit(struct server *server, uint64_t began_ns);

/* Is there a client that has read all that it was sent? */
bool server_has_reader(struct server *server);

/* After the snapshot has had it. */
void server_add(struct server *server, const struct input *input);
