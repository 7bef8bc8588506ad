// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/ports/lookup.h"

#include <pthread.h>
#include <string.h>

#include "tools/base/memory.h"
#include "tools/ports/drivers.h"

#define DIGITS "0123456789"

/* Sorted by name, as every file of every port is looked up at each refresh. It is never freed. */
static struct counter_type *types;
static size_t nr_types;

static int compare_names(const void *item_a, const void *item_b)
{
	const struct counter_type *a = item_a, *b = item_b;

	return strcmp(a->name, b->name);
}

static void index_add(const char *const *names, enum counter_kind kind)
{
	bool is_data = kind == COUNTER_TRANSMIT || kind == COUNTER_RECEIVE;
	size_t count = 0;

	while (names[count])
		count++;
	types = must(reallocarray(types, nr_types + count, sizeof(*types)));
	for (size_t i = 0; i < count; i++)
		types[nr_types++] = (struct counter_type){
			.name = names[i],
			.kind = kind,
			.scale = is_data ? 1 : 0,
			.is_part = is_data && count > 1,
		};
}

/* Drivers that share a name agree on its meaning, so it does not matter whose entry is found. */
static void index_build(void)
{
	for (const struct port_driver *driver = port_drivers; driver->name; driver++)
		for (enum counter_kind kind = 0; kind <= NOT_A_COUNTER; kind++)
			if (driver->counters[kind])
				index_add(driver->counters[kind], kind);
	qsort(must(types), nr_types, sizeof(*types), compare_names);
}

static const struct counter_type *index_find(const char *name)
{
	const struct counter_type key = { .name = name };

	return bsearch(&key, types, nr_types, sizeof(*types), compare_names);
}

/* hfi1 has a counter for each lane or context: "XmitDscdVl15,32" is under "XmitDscdVl#,32". */
static const struct counter_type *index_find_numbered(const char *name)
{
	const char *number = strpbrk(name, DIGITS);
	char pattern[64];

	if (!number)
		return NULL;
	text_format(pattern, sizeof(pattern), "%.*s#%s", (int)(number - name), name,
		    number + strspn(number, DIGITS));
	return index_find(pattern);
}

const struct counter_type *driver_counter_find(const char *name)
{
	static pthread_once_t built = PTHREAD_ONCE_INIT;
	const struct counter_type *type;

	pthread_once(&built, index_build);
	type = index_find(name);
	return type ? type : index_find_numbered(name);
}
