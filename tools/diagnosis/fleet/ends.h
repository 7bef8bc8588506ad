/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Matches what the two ends of a connection recorded of one request or one trouble. */
#pragma once

#include "tools/diagnosis/fleet/topology.h"

typedef void request_pair_handler(const struct subject *client, const struct known_request *call,
				  const struct known_request *service, void *arg);

/* Calls @handle for each request that a client and its server both recorded. */
void ends_match_requests(const struct topology *topology, request_pair_handler *handle, void *arg);

/* The client's trouble that began nearest to the server's, @at_server; or NULL. */
struct subject_trouble *ends_nearest_trouble(const struct subject_trouble *at_server);

bool troubles_overlap(const struct subject_trouble *a, const struct subject_trouble *b,
		      uint64_t slack_ns);

/* Once the clocks agree. The two ends of a trouble get one blame, and each other's account. */
void ends_join(const struct topology *topology);
