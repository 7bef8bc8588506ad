/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Pointers whose type the verifier knows, and those that it takes for numbers. */
#ifndef BPF_LIB_BTF_TYPED_BPF_H
#define BPF_LIB_BTF_TYPED_BPF_H

#include "bpf/lib/conn_stats.bpf.h"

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
 * void *. A field of those is read with a load, which costs 8 instructions. Any other takes a
 * helper, which costs 70. This is for code that serves both.
 */
enum typing { UNTYPED, TYPED };
#define PEEK(typing, pointer, field) \
	((typing) == TYPED ? (pointer)->field : BPF_CORE_READ(pointer, field))

#endif
