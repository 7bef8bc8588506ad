/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A BPF array in the tool's own memory, which programs write while we read. */
#pragma once

#include <bpf/libbpf.h>

struct mapped_array {
	char *start;
	size_t count, element_size;
};

/* If the object has no map of that name, the array is empty. Returns 0, or a negative errno. */
int mapped_array_open(struct mapped_array *array, const struct bpf_object *object,
		      const char *name);
void mapped_array_close(struct mapped_array *array);

static inline void *mapped_array_at(const struct mapped_array *array, size_t index)
{
	return array->start + index * array->element_size;
}

/*
 * In order and by whole words, of which @size is a multiple, so that no number is torn, and no name
 * is older than the word before it that says that it is complete.
 */
void mapped_array_copy(const struct mapped_array *array, size_t index, void *to, size_t size);
