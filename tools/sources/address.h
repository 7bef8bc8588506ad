/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Socket addresses, as the names of connections spell them. */
#pragma once

#include "bpf/abi/endpoints.h"

struct address_text {
	char text[56];
};

/* "192.0.2.1:20049", "[2001:db8::1]:20049". A port of 0 or @usual_port is left out. */
struct address_text address_text(const struct address *address, unsigned int usual_port);

/* A zone, as in fe80::1%eth0, is dropped. If @host is no address, the result's text is empty. */
struct address address_parse(const char *host, unsigned int port);
