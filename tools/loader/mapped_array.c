// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/mapped_array.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

int mapped_array_open(struct mapped_array *array, const struct bpf_object *object, const char *name)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(object, name);
	void *start;

	*array = (struct mapped_array){};
	if (!map)
		return 0;
	start = mmap(NULL, (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map),
		     PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
	if (start == MAP_FAILED)
		return -errno;
	*array =
		(struct mapped_array){ start, bpf_map__max_entries(map), bpf_map__value_size(map) };
	return 0;
}

void mapped_array_close(struct mapped_array *array)
{
	if (array->start)
		munmap(array->start, array->count * array->element_size);
	*array = (struct mapped_array){};
}

void mapped_array_copy(const struct mapped_array *array, size_t index, void *to, size_t size)
{
	const __u64 *words = mapped_array_at(array, index);

	for (size_t i = 0; i < size / sizeof(*words); i++) {
		__u64 word = __atomic_load_n(&words[i], __ATOMIC_ACQUIRE);

		memcpy((char *)to + i * sizeof(word), &word, sizeof(word));
	}
}
