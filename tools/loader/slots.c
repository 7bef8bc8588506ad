// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/slots.h"

#include <bpf/btf.h>
#include <string.h>

#include "bpf/abi/names.h"
#include "tools/model/input/counters.h"

#define for_each_percpu(at, slots, slot) \
	for (size_t at = (slot); at < (slots)->percpu_array.count; at += NR_SLOTS)

static const struct btf_var_secinfo *find_variable(const struct bpf_object *object,
						   const char *name)
{
	const struct btf *btf = bpf_object__btf(object);
	const struct btf_type *section =
		btf__type_by_id(btf, btf__find_by_name_kind(btf, ".bss", BTF_KIND_DATASEC));

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];

		if (!strcmp(btf__name_by_offset(btf,
						btf__type_by_id(btf, variable->type)->name_off),
			    name))
			return variable;
	}
	return NULL;
}

/* A skeleton cannot declare the slots, since only their source knows what they hold. */
int slots_open(struct slots *slots, const struct bpf_object *object, volatile struct health *health)
{
	const struct btf_var_secinfo *variable = find_variable(object, VARIABLE_SLOTS);
	const struct btf_var_secinfo *landmark = find_variable(object, VARIABLE_HEALTH);

	*slots = (struct slots){ .taken = &health->slots_taken };
	if (variable && landmark)
		slots->array = (struct mapped_array){
			.start = (char *)health - landmark->offset + variable->offset,
			.count = NR_SLOTS,
			.element_size = variable->size / NR_SLOTS,
		};
	return mapped_array_open(&slots->percpu_array, object, MAP_COUNTERS_BY_CPU);
}

void slots_close(struct slots *slots)
{
	mapped_array_close(&slots->percpu_array);
}

const volatile struct conn_stats *slot_peek(const struct slots *slots, size_t slot)
{
	const volatile struct conn_stats *stats = mapped_array_at(&slots->array, slot);

	return stats->serial ? stats : NULL;
}

int slot_of(const struct slots *slots, uint64_t serial)
{
	for (size_t slot = 0; slot < slots->array.count; slot++)
		if (slot_peek(slots, slot) && slot_peek(slots, slot)->serial == serial)
			return (int)slot;
	return -1;
}

void slot_read(const struct slots *slots, size_t slot, struct conn_stats *stats, size_t size)
{
	struct percpu_counters percpu;

	mapped_array_copy(&slots->array, slot, stats, size);
	for_each_percpu(at, slots, slot) {
		mapped_array_copy(&slots->percpu_array, at, &percpu, sizeof(percpu));
		counters_add(&stats->counters, &percpu.counters);
	}
}

void slot_free(const struct slots *slots, size_t slot)
{
	for_each_percpu(at, slots, slot)
		memset(mapped_array_at(&slots->percpu_array, at), 0,
		       sizeof(struct percpu_counters));
	memset(mapped_array_at(&slots->array, slot), 0, slots->array.element_size);
	__atomic_fetch_and(slots->taken, ~(1ULL << slot), __ATOMIC_RELEASE);
}
