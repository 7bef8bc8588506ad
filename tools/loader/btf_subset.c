// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/btf_subset.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/base/memory.h"

struct subset {
	struct btf *btf;
	__u32 pointer_id; /* of void *, which stands for every pointer */
	const struct btf *from;
	__u32 *copies; /* by id in @from */
};

static struct btf_type *editable(const struct subset *subset, __u32 id)
{
	return (struct btf_type *)btf__type_by_id(subset->btf, id);
}

/* Returns the copy's id. If memory runs out it is 0, which is void, and the load fails. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than structs nest
static __u32 copy_type(struct subset *subset, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(subset->from, id);
	__u32 part;
	int copy;

	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(subset, type->type);
	if (btf_is_ptr(type))
		return subset->pointer_id;
	if (subset->copies[id])
		return subset->copies[id];
	copy = btf__add_type(subset->btf, subset->from, type);
	if (copy < 0)
		return 0;
	/* Only those that copy_named() chooses may be candidates for a relocation. */
	if (btf_is_composite(type) || btf_is_any_enum(type))
		editable(subset, copy)->name_off = 0;
	/* Adding a type may move the others, so the copy is looked up anew each time. */
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		part = copy_type(subset, btf_members(type)[i].type);
		btf_members(editable(subset, copy))[i].type = part;
	}
	if (btf_is_array(type)) {
		part = copy_type(subset, btf_array(type)->type);
		btf_array(editable(subset, copy))->type = part;
		part = copy_type(subset, btf_array(type)->index_type);
		btf_array(editable(subset, copy))->index_type = part;
	}
	return subset->copies[id] = copy;
}

static const char *struct_name(const struct btf *btf, __u32 id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf_is_struct(type) && type->name_off ? btf__name_by_offset(btf, type->name_off)
						     : NULL;
}

struct wanted {
	const char *name;
	const struct btf *found_in;
	int value; /* of an enumerator */
};

/* libbpf matches a flavor, such as request___old, by the name before its suffix. */
static size_t essential_length(const char *name)
{
	const char *suffix = strstr(name, "___");

	return suffix ? (size_t)(suffix - name) : strlen(name);
}

static int compare_wanted(const void *item_a, const void *item_b)
{
	const char *a = ((const struct wanted *)item_a)->name,
		   *b = ((const struct wanted *)item_b)->name;
	size_t length_a, length_b;
	int order = *a - *b; /* which decides for most of the kernel's names */

	if (order)
		return order;
	length_a = essential_length(a);
	length_b = essential_length(b);
	order = memcmp(a, b, MIN(length_a, length_b));
	return order ? order : (length_a > length_b) - (length_a < length_b);
}

static void copy_with_name(struct subset *subset, __u32 id, const char *name)
{
	__u32 copy = copy_type(subset, id);
	int name_offset = btf__add_str(subset->btf, name);

	if (copy && name_offset > 0)
		editable(subset, copy)->name_off = name_offset;
}

static void copy_named(struct subset *subset, const struct btf *from, struct wanted *all,
		       size_t count)
{
	__u32 end = btf__type_cnt(from);

	subset->from = from;
	subset->copies = must(calloc(end, sizeof(*subset->copies)));
	for (__u32 id = btf_first_own_id(from); id < end; id++) {
		const struct wanted key = { .name = struct_name(from, id) };
		struct wanted *wanted =
			key.name ? bsearch(&key, all, count, sizeof(key), compare_wanted) : NULL;

		if (!wanted || (wanted->found_in && wanted->found_in != from))
			continue;
		wanted->found_in = from;
		copy_with_name(subset, id, key.name);
	}
	free(subset->copies);
}

static void find_enumerators(const struct btf *from, struct wanted *all, size_t count)
{
	for (__u32 id = btf_first_own_id(from), end = btf__type_cnt(from); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(from, id);

		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
			const struct wanted key = { .name = btf__name_by_offset(
							    from, btf_enum(type)[i].name_off) };
			struct wanted *wanted =
				bsearch(&key, all, count, sizeof(key), compare_wanted);

			if (wanted && !wanted->found_in)
				*wanted = (struct wanted){ wanted->name, from,
							   btf_enum(type)[i].val };
		}
	}
}

static bool is_named_enum(const struct btf_type *type)
{
	return btf_is_enum(type) && type->name_off;
}

/* Returns how many. With @all NULL it only counts them. */
static size_t list_enumerators(const struct btf *object, struct wanted *all)
{
	size_t count = 0;

	for (__u32 id = 1; id < btf__type_cnt(object); id++) {
		const struct btf_type *type = btf__type_by_id(object, id);

		for (int i = 0; is_named_enum(type) && i < btf_vlen(type); i++, count++)
			if (all)
				all[count] = (struct wanted){ .name = btf__name_by_offset(
								      object,
								      btf_enum(type)[i].name_off),
							      .value = btf_enum(type)[i].val };
	}
	return count;
}

static const struct wanted *enumerator_at(const struct btf *object, const struct btf_type *type,
					  int index, const struct wanted *all, size_t count)
{
	const struct wanted key = { .name = btf__name_by_offset(object,
								btf_enum(type)[index].name_off) };

	return bsearch(&key, all, count, sizeof(key), compare_wanted);
}

static void add_enum(struct btf *subset, const struct btf *object, const struct btf_type *type,
		     const struct wanted *all, size_t count)
{
	bool is_in_kernel = false;

	for (int i = 0; i < btf_vlen(type); i++)
		is_in_kernel |= enumerator_at(object, type, i, all, count)->found_in != NULL;
	btf__add_enum(subset, btf__name_by_offset(object, type->name_off), type->size);
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct wanted *wanted = enumerator_at(object, type, i, all, count);

		if (wanted->found_in || !is_in_kernel)
			btf__add_enum_value(subset, wanted->name, wanted->value);
	}
}

static void add_enums(struct btf *subset, const struct btf *object, struct btf *const *kernel,
		      size_t nr_btfs)
{
	size_t count = list_enumerators(object, NULL);
	struct wanted *all = must(calloc(count + 1, sizeof(*all)));

	list_enumerators(object, all);
	qsort(all, count, sizeof(*all), compare_wanted);
	for (size_t i = 0; i < nr_btfs; i++)
		if (kernel[i])
			find_enumerators(kernel[i], all, count);
	for (__u32 id = 1; id < btf__type_cnt(object); id++)
		if (is_named_enum(btf__type_by_id(object, id)))
			add_enum(subset, object, btf__type_by_id(object, id), all, count);
	free(all);
}

int btf_subset_write(int fd, const struct btf *object, struct btf *const *kernel, size_t count)
{
	struct wanted *wanted = must(calloc(btf__type_cnt(object), sizeof(*wanted)));
	struct subset subset = { .btf = must(btf__new_empty()) };
	size_t nr_wanted = 0;
	const void *bytes;
	__u32 size;
	int err;

	for (__u32 id = 1; id < btf__type_cnt(object); id++)
		if (struct_name(object, id))
			wanted[nr_wanted++].name = struct_name(object, id);
	qsort(wanted, nr_wanted, sizeof(*wanted), compare_wanted);
	subset.pointer_id = btf__add_ptr(subset.btf, 0);
	for (size_t i = 0; i < count; i++)
		if (kernel[i])
			copy_named(&subset, kernel[i], wanted, nr_wanted);
	add_enums(subset.btf, object, kernel, count);
	bytes = must((void *)btf__raw_data(subset.btf, &size));
	err = write(fd, bytes, size) == (ssize_t)size ? 0 : -EIO;
	btf__free(subset.btf);
	free(wanted);
	return err;
}
