// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The types that libbpf is handed, from a made-up kernel and a vendor's module. */
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "tools/base/files.h"
#include "tools/loader/btf_subset.h"

static int add_struct(struct btf *btf, const char *name, int member_type, int offset)
{
	int id = btf__add_struct(btf, name, 512);

	assert_int_equal(btf__add_field(btf, "member", member_type, 8 * offset, 0), 0);
	return id;
}

/* Of its member; and there must be just one of that name. */
static int offset_in(const struct btf *btf, const char *name)
{
	int offset = -1;

	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (strcmp(btf__name_by_offset(btf, type->name_off), name) != 0)
			continue;
		assert_int_equal(offset, -1);
		offset = (int)btf_member_bit_offset(type, 0) / 8;
	}
	return offset;
}

static void a_modules_struct_wins_over_the_kernels_of_that_name(void **state)
{
	struct btf *vmlinux = btf__new_empty(), *object = btf__new_empty(), *module, *subset;
	int number = btf__add_int(vmlinux, "int", 4, 0), fd = memfd_create("btf", 0);

	add_struct(vmlinux, "holder", add_struct(vmlinux, "ib_device", number, 16), 0);
	add_struct(vmlinux, "unwanted", number, 0);
	module = btf__new_empty_split(vmlinux);
	add_struct(module, "ib_device", number, 48);
	number = btf__add_int(object, "int", 4, 0);
	add_struct(object, "ib_device", number, 0);
	add_struct(object, "holder___old", number, 0);

	assert_int_equal(btf_subset_write(fd, object, (struct btf *[]){ module, NULL, vmlinux }, 3),
			 0);
	subset = btf__parse_raw(path_of("/proc/self/fd/%d", fd).text);
	assert_non_null(subset);
	assert_int_equal(offset_in(subset, "ib_device"), 48);
	assert_int_equal(offset_in(subset, "holder"), 0);
	assert_int_equal(offset_in(subset, "unwanted"), -1);
	btf__free(subset);
	btf__free(module);
	btf__free(object);
	btf__free(vmlinux);
	close(fd);
}

static void an_enumerator_has_the_kernels_value_whatever_its_enum_is_called(void **state)
{
	struct btf *vmlinux = btf__new_empty(), *object = btf__new_empty(), *subset;
	const struct btf_type *type;
	int fd = memfd_create("btf", 0);

	btf__add_enum(vmlinux, NULL, 4);
	btf__add_enum_value(vmlinux, "MOVED", 7);
	btf__add_enum(object, "state", 4);
	btf__add_enum_value(object, "MOVED", 1);
	btf__add_enum_value(object, "REMOVED", 3);
	btf__add_enum(object, "of_module_without_btf", 4);
	btf__add_enum_value(object, "UNLISTED", 2);

	assert_int_equal(btf_subset_write(fd, object, &vmlinux, 1), 0);
	subset = btf__parse_raw(path_of("/proc/self/fd/%d", fd).text);
	assert_non_null(subset);
	type = btf__type_by_id(subset, btf__find_by_name(subset, "state"));
	assert_int_equal(btf_vlen(type), 1);
	assert_int_equal(btf_enum(type)->val, 7);
	type = btf__type_by_id(subset, btf__find_by_name(subset, "of_module_without_btf"));
	assert_int_equal(btf_enum(type)->val, 2);
	btf__free(subset);
	btf__free(object);
	btf__free(vmlinux);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_modules_struct_wins_over_the_kernels_of_that_name),
		cmocka_unit_test(an_enumerator_has_the_kernels_value_whatever_its_enum_is_called),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
