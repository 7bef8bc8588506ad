// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The metrics by procedure and by cgroup. */
#include "tools/views/metrics/breakdown_metrics.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/breakdowns.h"
#include "tools/model/names.h"

static void requests(struct samples *samples, const struct sums *sums)
{
	sample_count(samples, "", sums->requests);
}

static void seconds(struct samples *samples, const struct sums *sums)
{
	sample_seconds(samples, "", sums->duration_ns);
}

static void errors(struct samples *samples, const struct sums *sums)
{
	sample_count(samples, "", sums->errors);
}

static void bytes(struct samples *samples, const struct sums *sums)
{
	sample_count(samples, "", sums->read_bytes + sums->write_bytes);
}

struct share_metric {
	struct family family;
	void (*write)(struct samples *samples, const struct sums *sums);
	uint64_t needs;
	bool is_by_direction; /* and not by op */
};

static const struct share_metric procedure_metrics[] = {
	{ .family = { "procedure_requests_total", "counter", "Requests that ended, by procedure." },
	  .write = requests },
	{ .family = { "procedure_seconds_total", "counter", "Time that they took." },
	  .write = seconds,
	  .needs = KNOWS(durations) },
	{ .family = { "procedure_errors_total", "counter", "Those that failed." },
	  .write = errors,
	  .needs = KNOWS(failures) },
};

static const struct share_metric cgroup_metrics[] = {
	{ .family = { "cgroup_requests_total", "counter",
		      "Requests that ended, by who asked for them." },
	  .write = requests },
	{ .family = { "cgroup_request_seconds_total", "counter", "Time that they took." },
	  .write = seconds },
	{ .family = { "cgroup_payload_bytes_total", "counter", "Payload of those that succeeded." },
	  .write = bytes,
	  .is_by_direction = true },
};

/* To Prometheus a label that is missing is an empty one, so root's series need none. */
void label_push_user(struct samples *samples, uint32_t uid)
{
	char digits[DIGITS_SIZE];

	if (!uid)
		return;
	spell_digits(digits, uid);
	label_push(samples, "uid", digits);
}

void labels_push_row(struct samples *samples, const struct row *row)
{
	label_push(samples, "source", row->source->name);
	label_push(samples, "role", role_names[row->key.role]);
	label_push(samples, "conn", row->key.name);
	label_push_user(samples, row->key.uid);
}

static void write_procedures(struct samples *samples, const struct row *row,
			     const struct share_metric *metric)
{
	labels_push_row(samples, row);
	for_each_entry(entry, &row->shares[BY_procedure]) {
		size_t mark = label_push(samples, "procedure", entry->name);

		metric->write(samples, &entry->total);
		label_pop(samples, mark);
	}
	label_pop(samples, 0);
}

static void write_cgroup(struct samples *samples, const struct ledger_entry *entry,
			 const struct share_metric *metric)
{
	char *name = must(strdup(entry->name)), *op = name;

	label_push(samples, "source", strsep(&op, SERIES_JOINT));
	label_push(samples, "target", strsep(&op, SERIES_JOINT));
	label_push(samples, "cgroup", strsep(&op, SERIES_JOINT));
	label_push(samples, metric->is_by_direction ? "direction" : "op", op);
	if (!metric->is_by_direction || !strcmp(op, op_names[RDMASCOPE_OP_read]) ||
	    !strcmp(op, op_names[RDMASCOPE_OP_write]))
		metric->write(samples, &entry->total);
	label_pop(samples, 0);
	free(name);
}

void metrics_write_shares(struct samples *samples, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < ARRAY_SIZE(procedure_metrics); i++) {
		samples_family(samples, &procedure_metrics[i].family);
		for_each_row(row, snapshot)
			if (row->shares[BY_procedure].entries &&
			    row_knows(row, procedure_metrics[i].needs))
				write_procedures(samples, row, &procedure_metrics[i]);
	}
	for (size_t i = 0; snapshot->shows_cgroup_series && i < ARRAY_SIZE(cgroup_metrics); i++) {
		samples_family(samples, &cgroup_metrics[i].family);
		for_each_entry(entry, &snapshot->cgroup_series)
			write_cgroup(samples, entry, &cgroup_metrics[i]);
	}
}
