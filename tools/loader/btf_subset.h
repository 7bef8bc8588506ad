/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * libbpf searches all of the kernel's 130,000 types for each type that it relocates, which would be
 * most of our start-up. So we find them all in one pass, and hand it just those.
 */
#pragma once

#include <bpf/btf.h>

/* The first id that is @btf's own, and not its base's. */
static inline __u32 btf_first_own_id(const struct btf *btf)
{
	return btf__base_btf(btf) ? btf__type_cnt(btf__base_btf(btf)) : 1;
}

/*
 * Writes to @fd the structs of @kernel that @object names, with what they contain, and without what
 * they point to. Each comes from the first element that has one of that name: a vendor's modules
 * are built on an ib_device of their own, and the kernel's would make each of its fields ambiguous.
 *
 * It also writes each enum of @object, with the kernel's values. They are found by the enumerator's
 * name alone, since the kernel renames its enums, and leaves many nameless. If the kernel's BTF has
 * some enumerators of an enum, the rest are left out, and a program that uses one is refused. If it
 * has none, as for a module without BTF, all keep the values that we declared.
 *
 * An element of @kernel may be NULL. Returns 0 or a negative errno.
 */
int btf_subset_write(int fd, const struct btf *object, struct btf *const *kernel, size_t count);
