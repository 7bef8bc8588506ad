/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * This folder declares the kernel fields that we read, and no others. libbpf finds their offsets in
 * the running kernel's BTF, by name, so neither order nor gaps matter. KERNEL() does the same for
 * an enumerator, whose value here counts only if that BTF has nothing of its enum.
 */
#ifndef VMLINUX_CORE_H
#define VMLINUX_CORE_H

#include <linux/types.h>
#include <stdbool.h>

#define CORE __attribute__((preserve_access_index))

typedef struct {
	int counter;
} CORE atomic_t;

typedef struct {
	long counter;
} CORE atomic_long_t;

struct kref {
	struct {
		atomic_t refs;
	} CORE refcount;
} CORE;

struct list_head {
	struct list_head *next;
} CORE;

struct hlist_node {
	struct hlist_node **pprev; /* NULL while it is on no list */
} CORE;

struct hlist_head {
	struct hlist_node *first;
} CORE;

struct work_struct {
	atomic_long_t data;
} CORE;

struct xarray {
	void *xa_head;
} CORE;

struct xa_node {
	unsigned char shift;
	void *slots[64];
} CORE;

struct kobject {
	const char *name;
	struct kernfs_node *sd;
} CORE;

/* clang-format off */
struct class {
	const char *name;
} CORE;
/* clang-format on */

/* It begins with its kobject, so the two have one address. */
struct device {
	struct kobject kobj;
	struct device *parent;
	const struct class *class;
	void *driver_data;
} CORE;

/* The kernel's container_of(), with the running kernel's offset. */
#define core_container_of(pointer, type, member) \
	((type *)((__u64)(pointer)-bpf_core_field_offset(type, member)))

#endif
