// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/slots.h"

#include <bpf/btf.h>
#include <string.h>

#include "tools/model/counters.h"

#define for_each_lane(at, seats, seat) \
	for (size_t at = (seat); at < (seats)->lanes.count; at += NR_SEATS)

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

/* A skeleton cannot declare the seats, since only their source knows what they hold. */
int seats_open(struct seats *seats, const struct bpf_object *object, volatile struct health *health)
{
	const struct btf_var_secinfo *accounts = find_variable(object, "seats");
	const struct btf_var_secinfo *landmark = find_variable(object, "health");

	*seats = (struct seats){ .taken = &health->seats_taken };
	if (accounts && landmark)
		seats->accounts = (struct mapped_array){
			.start = (char *)health - landmark->offset + accounts->offset,
			.count = NR_SEATS,
			.element_size = accounts->size / NR_SEATS,
		};
	return mapped_array_open(&seats->lanes, object, "lanes_by_cpu");
}

void seats_close(struct seats *seats)
{
	mapped_array_close(&seats->lanes);
}

const volatile struct account *seat_peek(const struct seats *seats, size_t seat)
{
	const volatile struct account *account = mapped_array_at(&seats->accounts, seat);

	return account->serial ? account : NULL;
}

int seat_of(const struct seats *seats, uint64_t serial)
{
	for (size_t seat = 0; seat < seats->accounts.count; seat++)
		if (seat_peek(seats, seat) && seat_peek(seats, seat)->serial == serial)
			return (int)seat;
	return -1;
}

void seat_read(const struct seats *seats, size_t seat, struct account *account, size_t size)
{
	struct lane lane;

	mapped_array_copy(&seats->accounts, seat, account, size);
	for_each_lane(at, seats, seat) {
		mapped_array_copy(&seats->lanes, at, &lane, sizeof(lane));
		counters_add(&account->counters, &lane.counters);
	}
}

void seat_free(const struct seats *seats, size_t seat)
{
	for_each_lane(at, seats, seat)
		memset(mapped_array_at(&seats->lanes, at), 0, sizeof(struct lane));
	memset(mapped_array_at(&seats->accounts, seat), 0, seats->accounts.element_size);
	__atomic_fetch_and(seats->taken, ~(1ULL << seat), __ATOMIC_RELEASE);
}
