/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the kernel's values and structures where BPF_CORE_READ() alone does not do. */
#pragma once

#include "bpf/lib/conn_stats.bpf.h"
#include "vmlinux/task.h"

/* An enumerator of vmlinux/, with the value that the running kernel gives it. */
#define KERNEL(type, enumerator) ((int)bpf_core_enum_value(enum type, enumerator))

/*
 * Reads a number or a pointer at any @address of the kernel's, and gives 0 if that is bad. The
 * helper takes 65 instructions. A load takes 16, but the verifier must know the pointer's type.
 * From Linux 6.2 on, bpf_rdonly_cast() lets us claim that it points to a struct of plain words.
 *
 * Each use lengthens the verifier's work, so this is for what every request passes.
 */
#define FAST_LOAD(address)                                                               \
	({                                                                               \
		__u32 type_id_ = settings.words_type_id;                                 \
		const void *from_ = (address);                                           \
		typeof(((void)0, *(address))) helped_, value_;                           \
		if (type_id_) {                                                          \
			value_ = *(typeof(&value_))rdonly_cast(from_, type_id_);         \
		} else {                                                                 \
			bpf_probe_read_kernel(&helped_, sizeof(typeof(helped_)), from_); \
			value_ = helped_;                                                \
		}                                                                        \
		value_;                                                                  \
	})

/* As BPF_CORE_READ(), for one step. */
#define FAST_READ(pointer, field)                                          \
	({                                                                 \
		typeof(pointer) base_ = (pointer);                         \
		FAST_LOAD(__builtin_preserve_access_index(&base_->field)); \
	})

/* The loader makes this a call of the kfunc. See tools/loader/casts.h. */
static void *(*const rdonly_cast)(const void *address, __u32 type_id) = (void *)HELPER_RDONLY_CAST;

/* Of an array of pointers in the kernel. */
static __always_inline __u64 array_element(const void *array, __u64 index)
{
	__u64 element = 0;

	bpf_probe_read_kernel(&element, sizeof(element), array + index * sizeof(void *));
	return element;
}

/* @prefix has four letters. */
static __always_inline bool kernel_text_begins(const char *text, const char *prefix)
{
	__u32 start = FAST_LOAD((const __u32 *)text);

	return !__builtin_memcmp(&start, prefix, sizeof(start));
}

#define KERNEL_TEXT_IS(text, literal)                                \
	({                                                           \
		char start_[sizeof(literal)] = {}, difference_ = 0;  \
		bpf_probe_read_kernel(start_, sizeof(start_), text); \
		for (size_t i_ = 0; i_ < sizeof(start_); i_++)       \
			difference_ |= start_[i_] != (literal)[i_];  \
		!difference_;                                        \
	})

#define XARRAY_NODE_TAG 2
#define XARRAY_LEVELS 4 /* of 64 slots each, for 2^22 pids */

/* The kernel's xa_load(), for an @index that the array is large enough to hold. */
__noinline __u64 xarray_load(__u64 xarray, __u32 index)
{
	__u64 entry = (__u64)BPF_CORE_READ((struct xarray *)xarray, xa_head);

	for (int level = 0; level < XARRAY_LEVELS && entry % 4 == XARRAY_NODE_TAG; level++) {
		const struct xa_node *node = (void *)(entry - XARRAY_NODE_TAG);

		entry = array_element(__builtin_preserve_access_index(&node->slots[0]),
				      (index >> BPF_CORE_READ(node, shift)) % 64);
	}
	return entry;
}

/*
 * The task of a process that still lives, or 0. This is find_pid_ns() for the first namespace,
 * since bpf_task_from_pid() came only in 6.2.
 */
__noinline __u64 task_of_pid(__u32 pid)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	const struct pid *own = BPF_CORE_READ(task, thread_pid);
	struct pid_namespace *host = BPF_CORE_READ(own, numbers[0].ns);
	const struct pid *entry = (void *)xarray_load((__u64)&host->idr.idr_rt, pid);

	if (!entry)
		return 0;
	task = core_container_of(BPF_CORE_READ(entry, tasks[0].first), struct task_struct,
				 pid_links);
	return pid && BPF_CORE_READ(task, pid) == (int)pid ? (__u64)task : 0;
}

/* Pointers whose type the verifier knows, and those that it takes for numbers. */

/*
 * A global function takes a number, and the verifier will not take a typed pointer for one. It does
 * take a pointer whose bytes have been swapped, and swapped back.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	__asm__("%0 = be64 %0; %0 = be64 %0" : "+r"(address));
	return address;
}

/*
 * The verifier knows the type of a hook's argument, and of what that points to, other than by a
 * void *. A field of those is read with a load on any kernel. This is for code that serves both.
 */
enum typing { UNTYPED, TYPED };
#define PEEK(typing, pointer, field) \
	((typing) == TYPED ? (pointer)->field : FAST_READ(pointer, field))
