// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/diagnosis/fleet/tenants.h"

#include <sys/param.h>

#include "tools/base/memory.h"

#define MOST_EXAMINED_NS (60 * NS_PER_S)

/* A component that slows down by itself does less work than before, and not more. */
#define LEAST_GROWTH 1.5
#define LEAST_SHARE 0.5
#define LEAST_OWN_GROWTH 4

/* A job has the same name on each of its hosts. */
struct tenant_load {
	const char *name;
	const struct history *history; /* NULL if it has several */
	double before, during;	       /* work a second */
	UT_hash_handle hh;
};

static struct tenant_load *tenant_of(struct tenant_load **tenants, const char *name,
				     const struct history *history)
{
	struct tenant_load *tenant;

	HASH_FIND_STR(*tenants, name, tenant);
	if (tenant)
		return tenant;
	tenant = copy_of(&(struct tenant_load){ name, history }, sizeof(*tenant));
	HASH_ADD_KEYPTR(hh, *tenants, name, strlen(name), tenant);
	return tenant;
}

/* Adds the work a second of each refresh's busiest tenant. Returns that of the whole connection. */
static double add_subject(struct tenant_load **tenants, const struct subject *subject,
			  uint64_t from_ns, uint64_t to_ns, bool is_before)
{
	const struct series *series = &subject->conn->series;
	struct workload all = series_sum(series, from_ns, to_ns);
	double seconds = is_before ? all.seconds : (double)(to_ns - from_ns) / NS_PER_S;

	if (seconds <= 0)
		return 0;
	for_each_point(point, series, from_ns, to_ns) {
		double rate = point->tenant_work * point_share(point, from_ns, to_ns) / seconds;
		struct tenant_load *tenant;

		if (!point->tenant || rate <= 0)
			continue;
		tenant = tenant_of(tenants, point->tenant, subject->history);
		*(is_before ? &tenant->before : &tenant->during) += rate;
		if (!is_before && tenant->history != subject->history)
			tenant->history = NULL;
	}
	return workload_work(&all) / seconds;
}

static double add_subjects(struct tenant_load **tenants, const struct component *component,
			   uint64_t from_ns, uint64_t to_ns, bool is_before)
{
	double rate = 0;

	for_each_dependent(dependent, component)
		if (dependent->subject->conn && !dependent->subject->is_duplicate)
			rate += add_subject(tenants, dependent->subject, from_ns, to_ns, is_before);
	return rate;
}

static struct greedy_tenant *describe(const struct tenant_load *tenant, double before,
				      double during)
{
	struct greedy_tenant greedy = { .share = tenant->during / during,
					.growth = during / before };

	APPEND(greedy.name, "%s", tenant->name);
	if (tenant->history)
		APPEND(greedy.name, " on %s", tenant->history->host.name);
	return copy_of(&greedy, sizeof(greedy));
}

struct greedy_tenant *find_greedy_tenant(const struct component *component,
					 const struct window *window)
{
	struct period usual = usual_period(window);
	struct greedy_tenant *greedy = NULL;
	struct tenant_load *tenants = NULL;
	double during =
		add_subjects(&tenants, component, window->start_ns,
			     MIN(window->end_ns, window->start_ns + MOST_EXAMINED_NS), false);
	double before = add_subjects(&tenants, component, usual.from_ns, usual.to_ns, true);

	for_each_item(tenant, tenants)
		if (!greedy && before > 0 && during >= LEAST_GROWTH * before &&
		    tenant->during > LEAST_SHARE * during &&
		    tenant->during > LEAST_OWN_GROWTH * tenant->before)
			greedy = describe(tenant, before, during);
	hash_clear(tenants, free);
	return greedy;
}
