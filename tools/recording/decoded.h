/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the files of the decoder share. */
#pragma once

#include "tools/recording/format.h"

struct decoder;

/* Both are found by the number that the recording has given them. */
struct decoded_conn {
	uint64_t number;
	struct conn_key key;
	struct conn_info info;
	struct conn_gauges gauges;
	UT_hash_handle hh;
};

struct decoded_labels {
	uint64_t number;
	struct labels *labels;
	UT_hash_handle hh;
};

/* Both return NULL for a number that has not been given. */
struct decoded_conn *decoder_find_conn(const struct decoder *decoder, uint64_t number);
struct decoded_labels *decoder_find_labels(const struct decoder *decoder, uint64_t number);

/* Passes @input on to the model. Returns its connection, or NULL. */
struct conn *decoder_send(const struct decoder *decoder, struct input input);
