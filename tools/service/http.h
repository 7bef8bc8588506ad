/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Serves the metrics over HTTP, from a child process that has no privileges. */
#pragma once

#include "tools/base/child.h"
#include "tools/cli/args.h"

#define HTTP_SERVER_NAME "rdmascope-http"

extern const struct arg_type arg_listen_address; /* const char *: ADDRESS:PORT */

struct http {
	int listener;
	struct child child;
};

/* On failure it complains, and returns false. */
bool http_open(struct http *http, const char *address);
void http_close(struct http *http);

/* From now on it serves what the file @fd holds, which must not change. This never blocks. */
void http_publish(struct http *http, int fd);

_Noreturn void http_server_main(void);
