/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the service's socket into a snapshot. What comes from there may hold anything. */
#pragma once

#include <errno.h>
#include <limits.h>

#include "tools/recording/decoder.h"

struct service_client {
	struct decoder decoder;
	int fd;			  /* -1 while it is not connected */
	char recording[PATH_MAX]; /* the service's folder, or empty */
	struct text_buf why;	  /* it is not connected */
	enum { AWAITING_HEADER, AWAITING_READY, AWAITING_INPUT } at;
	struct json_tokener *tokener;
	char *buffer;
	size_t start, end; /* of what has been read and not yet decoded */
};

enum client_news {
	CLIENT_nothing, /* until its descriptor is readable again */
	CLIENT_opened,
	CLIENT_refreshed,
	CLIENT_disconnected,
};

void client_open(struct service_client *client, struct snapshot *snapshot);
void client_close(struct service_client *client);

/* These never block. The first returns 0 or a negative errno. */
int client_connect(struct service_client *client, const char *path);
enum client_news client_read(struct service_client *client);

static inline bool service_is_absent(int err)
{
	return err == -ENOENT || err == -ECONNREFUSED;
}

/* The snapshot stays as it is. */
void client_disconnect(struct service_client *client, const char *why);
