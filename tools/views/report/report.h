/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What `report` says of a fleet that has been joined. */
#pragma once

#include "tools/model/conn.h"
#include "tools/model/fleet/fleet.h"
#include "tools/views/report/document.h"

void report_write(struct document *document, const struct fleet *fleet);

/* The earlier of the two is "before". */
void report_write_comparison(struct document *document, const struct fleet *one,
			     const struct fleet *other);

void report_print_json(FILE *out, const struct fleet *fleet);

/* Its parts. If the rows @are_links, the incidents' details must follow. */
void report_write_period(struct document *document, const struct fleet *fleet, const char *label);
void report_write_incident_table(struct document *document, const struct fleet *fleet,
				 bool are_links);
void report_write_incidents(struct document *document, const struct fleet *fleet);
/* What a reader must know before believing that nothing else happened. */
void report_write_coverage(struct document *document, const struct fleet *fleet);

/* The tenants of all hosts, the busiest first. For breakdown_clear(). */
struct breakdown report_sum_tenants(const struct fleet *fleet, enum dimension by);
