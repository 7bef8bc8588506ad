// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/evidence.h"

#include "tools/base/units.h"
#include "tools/diagnosis/rules.h"

static struct text_buf figures_of(const struct diagnosis *diagnosis)
{
	struct human trip = human_duration(diagnosis->trip_ns);
	enum reason reason = diagnosis->reason;
	struct text_buf text = {};

	if (reason == REASON_peer_slow)
		APPEND(text, "the fabric answers in %s", trip.text);
	else if (reason == REASON_fabric_slow)
		APPEND(text, "round trips take %s, usually %s", trip.text,
		       human_duration(diagnosis->usual_trip_ns).text);
	else if (reason == REASON_fabric_loses && diagnosis->slowest_trip_ns)
		APPEND(text, "round trips up to %s",
		       human_duration(diagnosis->slowest_trip_ns).text);
	else if (reason == REASON_unacknowledged)
		APPEND(text, "a Send has waited %s for its acknowledgement", trip.text);
	else if (reason == REASON_acknowledged)
		APPEND(text, "its adapter has acknowledged what was sent");
	else if (reason == REASON_nothing_resent)
		APPEND(text, "the port sends nothing again");
	else if (diagnosis->share)
		APPEND(text, "%.0f%% of the time", 100 * diagnosis->share);
	return text;
}

void append_diagnosis(struct text_buf *line, const struct conn *conn,
		      const struct diagnosis *diagnosis)
{
	struct text_buf figures = figures_of(diagnosis);

	if (diagnosis->reason == REASON_undecided)
		return;
	if (*diagnosis->counter)
		APPEND(figures, "%s%s +%s on %s:%u", *figures.text ? "; " : "", diagnosis->counter,
		       human_count((double)diagnosis->counter_gain).text, conn->device, conn->port);
	APPEND(*line, "; %s", reason_rules[diagnosis->reason].words);
	if (*figures.text)
		APPEND(*line, " (%s)", figures.text);
}

void append_slowness(struct text_buf *line, const struct conn *conn)
{
	static const char *const plurals[RDMASCOPE_NR_OPS] = { [RDMASCOPE_OP_read] = "reads",
							       [RDMASCOPE_OP_write] = "writes",
							       [RDMASCOPE_OP_sync] = "syncs",
							       [RDMASCOPE_OP_other] =
								       "other requests" };
	const struct slow *slow = &conn->slow;

	APPEND(*line, ": %s %s %s, usually %s", plurals[slow->op],
	       conn->slowdowns[SLOWDOWN_latency].open ? "take" : "took",
	       human_duration(slow->latency_ns).text, human_duration(slow->usual_ns).text);
	append_diagnosis(line, conn, &slow->diagnosis);
}
