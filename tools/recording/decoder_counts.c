// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Decodes the lines that hold only counts without the JSON parser. scan.h says why. */
#include "tools/model/input/names.h"
#include "tools/recording/decoded.h"
#include "tools/recording/decoder.h"
#include "tools/recording/scan.h"

static bool scan_sample(struct decoder *decoder, struct decoded_conn *conn, const char *rest)
{
	struct sample sample = { conn->key, conn->info, conn->gauges };

	if (!scan_members(&rest, gains_fields, &sample) ||
	    !scan_members(&rest, gauge_fields, &sample.gauges) || !scan_text(&rest, "}\n"))
		return false;
	gauges_keep_given_up(&sample.gauges);
	conn->gauges = sample.gauges;
	decoder_send(decoder, (struct input){ INPUT_sample, &conn->key, &sample });
	return true;
}

static bool scan_usage(struct decoder *decoder, const struct decoded_conn *conn, const char *rest)
{
	struct input input = { INPUT_usage, &conn->key };
	const struct decoded_labels *entry;
	uint64_t id;
	int op;

	if (!scan_text(&rest, ",\"labels\":") || !scan_number(&rest, &id) ||
	    !scan_text(&rest, ",\"op\":"))
		return false;
	entry = decoder_find_labels(decoder, id);
	op = scan_word(&rest, op_names, RDMASCOPE_NR_OPS);
	if (!entry || op < 0 || !scan_members(&rest, usage_fields, &input.usage) ||
	    !scan_text(&rest, "}\n"))
		return false;
	input.labels = entry->labels;
	input.op = op;
	decoder_send(decoder, input);
	return true;
}

bool decoder_add_counts(struct decoder *decoder, const char *line)
{
	bool is_sample = scan_text(&line, "{\"type\":\"conn\",\"conn\":");
	struct decoded_conn *conn;
	uint64_t number;

	if ((!is_sample && !scan_text(&line, "{\"type\":\"share\",\"conn\":")) ||
	    !scan_number(&line, &number))
		return false;
	conn = decoder_find_conn(decoder, number);
	return conn &&
	       (is_sample ? scan_sample(decoder, conn, line) : scan_usage(decoder, conn, line));
}
