/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that an exchange of MADs needs of the world: a way to send and receive, and a clock. */
#pragma once

#include "tools/ports/mad_packet.h"

struct mad_link {
	/* These two return 0 or a negative errno. A reply is of use only within @timeout_ms. */
	int (*send)(struct mad_link *link, const struct mad_address *to, const struct mad *mad,
		    int timeout_ms);
	int (*receive)(struct mad_link *link, struct mad *mad, int timeout_ms);
	uint64_t (*now)(struct mad_link *link);
	void (*pause)(struct mad_link *link, uint64_t ns);
};

/* The one over libibumad. */
struct umad_link {
	struct mad_link link;
	int fd, agent;
};

/* With NULL and 0, libibumad chooses an active port. Returns 0 or a negative errno. */
int umad_link_open(struct umad_link *umad, const char *device, int port);
void umad_link_close(struct umad_link *umad);
