// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The metrics by procedure and by cgroup. */
#include "tools/views/metrics/metrics.h"

#include "tools/base/memory.h"
#include "tools/base/units.h"
#include "tools/model/breakdowns.h"
#include "tools/model/input/names.h"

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

struct breakdown_metric {
	struct family family;
	void (*write)(struct samples *samples, const struct sums *sums);
	uint64_t needs;
	bool is_by_direction; /* and not by op */
};

static const struct breakdown_metric procedure_metrics[] = {
	{ .family = { "procedure_requests_total", "counter", "Requests that ended, by procedure." },
	  .write = requests },
	{ .family = { "procedure_seconds_total", "counter", "Time that they took." },
	  .write = seconds,
	  .needs = CAP(durations) },
	{ .family = { "procedure_errors_total", "counter", "Those that failed." },
	  .write = errors,
	  .needs = CAP(failures) },
};

static const struct breakdown_metric cgroup_metrics[] = {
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
	format_digits(digits, uid);
	label_push(samples, "uid", digits);
}

void labels_push_conn(struct samples *samples, const struct conn *conn)
{
	label_push(samples, "source", conn->source->name);
	label_push(samples, "role", role_names[conn->key.role]);
	label_push(samples, "conn", conn->key.name);
	label_push_user(samples, conn->key.uid);
}

static void write_procedures(struct samples *samples, const struct conn *conn,
			     const struct breakdown_metric *metric)
{
	labels_push_conn(samples, conn);
	for_each_entry(entry, &conn->breakdowns[BY_procedure]) {
		size_t mark = label_push(samples, "procedure", entry->name);

		metric->write(samples, &entry->total);
		label_pop(samples, mark);
	}
	label_pop(samples, 0);
}

/* Prometheus gives the names `namespace` and `pod` to the pod that it scrapes. */
static void labels_push_pod(struct samples *samples, const char *pod)
{
	char *namespace = must(strdup(pod)), *name = namespace;

	label_push(samples, "pod_namespace", strsep(&name, "/"));
	label_push(samples, "pod_name", name ? name : "");
	free(namespace);
}

static void write_cgroup(struct samples *samples, const struct breakdown_entry *entry,
			 const struct breakdown_metric *metric)
{
	char *name = must(strdup(entry->name)), *op = name;

	label_push(samples, "source", strsep(&op, SERIES_SEPARATOR));
	label_push(samples, "target", strsep(&op, SERIES_SEPARATOR));
	label_push(samples, "cgroup", strsep(&op, SERIES_SEPARATOR));
	if (entry->pod)
		labels_push_pod(samples, entry->pod);
	label_push(samples, metric->is_by_direction ? "direction" : "op", op);
	if (!metric->is_by_direction || !strcmp(op, op_names[RDMASCOPE_OP_read]) ||
	    !strcmp(op, op_names[RDMASCOPE_OP_write]))
		metric->write(samples, &entry->total);
	label_pop(samples, 0);
	free(name);
}

void metrics_write_breakdowns(struct samples *samples, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < ARRAY_SIZE(procedure_metrics); i++) {
		samples_family(samples, &procedure_metrics[i].family);
		for_each_conn(conn, snapshot)
			if (conn->breakdowns[BY_procedure].entries &&
			    conn_has_caps(conn, procedure_metrics[i].needs))
				write_procedures(samples, conn, &procedure_metrics[i]);
	}
	for (size_t i = 0; snapshot->shows_cgroup_series && i < ARRAY_SIZE(cgroup_metrics); i++) {
		samples_family(samples, &cgroup_metrics[i].family);
		for_each_entry(entry, &snapshot->cgroup_series)
			write_cgroup(samples, entry, &cgroup_metrics[i]);
	}
}
