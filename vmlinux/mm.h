/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/linux/rmap.h and mm_types.h */
#ifndef VMLINUX_MM_H
#define VMLINUX_MM_H

#include "vmlinux/task.h"

/* In the low bits of a page's `mapping`, which then leads to an anon_vma. */
#define PAGE_MAPPING_FLAGS 3
#define PAGE_MAPPING_ANON 1

struct rb_node {
	struct rb_node *rb_left;
} CORE;

struct anon_vma {
	struct rb_root_cached {
		struct rb_node *rb_leftmost;
	} CORE rb_root;
} CORE;

struct anon_vma_chain {
	struct vm_area_struct *vma;
	struct rb_node rb;
} CORE;

struct vm_area_struct {
	struct mm_struct *vm_mm;
	struct anon_vma *anon_vma;
} CORE;

struct mm_struct {
	struct task_struct *owner; /* with CONFIG_MEMCG */
} CORE;

#endif
