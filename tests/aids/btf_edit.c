// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Edits copies of the kernel's BTF files, to stand for a kernel that was built otherwise. Each id
 * stays what it was, since the running kernel knows its hooks by them.
 *
 *   hide     STRUCT no longer has FIELD.
 *   replace  MODULE has a STRUCT of its own, which is the true one, and in the kernel's FIELD lies
 *            elsewhere. So it is with a vendor's modules, which are built on a larger ib_device.
 *   shrink   In the kernel's STRUCT, FIELD and all behind it lie earlier. So it is with a vendor's
 *            modules that have no BTF, and whose STRUCT has padding before FIELD.
 */
#include <bpf/btf.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PADDING_BITS 512
#define SHRINKING_BITS 128

static void save(const struct btf *btf, const char *path)
{
	FILE *file = fopen(path, "we");
	__u32 size;
	const void *bytes = btf__raw_data(btf, &size);

	if (!file || fwrite(bytes, size, 1, file) != 1 || fclose(file))
		err(1, "%s", path);
}

static struct btf_member *find_member(const struct btf *btf, const struct btf_type *type,
				      const char *field)
{
	for (int i = 0; i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), field))
			return &btf_members(type)[i];
	errx(1, "no field %s", field);
}

int main(int argc, char **argv)
{
	struct btf *vmlinux, *module;
	const struct btf_type *type;
	struct btf_member *member;
	int id;

	if (argc != 6)
		errx(2, "usage: btf_edit FOLDER hide|replace|shrink MODULE STRUCT FIELD");
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	vmlinux = btf__parse_raw("vmlinux");
	module = vmlinux ? btf__parse_raw_split(argv[3], vmlinux) : NULL;
	id = module ? btf__find_by_name_kind(module, argv[4], BTF_KIND_STRUCT) : -1;
	if (id < 0)
		errx(1, "no struct %s in %s", argv[4], argv[3]);
	type = btf__type_by_id(module, id);
	member = find_member(module, type, argv[5]);
	if (!strcmp(argv[2], "hide")) {
		member->name_off++;
	} else if (!strcmp(argv[2], "shrink")) {
		for (; member < btf_members(type) + btf_vlen(type); member++)
			member->offset -= SHRINKING_BITS;
	} else {
		if ((__u32)id >= btf__type_cnt(vmlinux) || btf__add_type(module, vmlinux, type) < 0)
			errx(1, "cannot copy the kernel's struct %s", argv[4]);
		member->offset -= PADDING_BITS;
	}
	save(vmlinux, "vmlinux");
	save(module, argv[3]);
	return 0;
}
