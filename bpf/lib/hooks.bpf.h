/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hooks whose one body serves with and without the module's BTF. An object that defines HAS_NO_BTF
 * gets kprobes and bare tracepoints, and any other gets fentry, fexit and typed tracepoints. The
 * body sees untyped arguments in `call`. @hook is a name, with any GIVES() behind it.
 *
 * The kernel skips a kprobe's program whenever it interrupts another on that CPU, which costs about
 * one event in a hundred in a busy softirq. So no exact total may rest on one.
 */
#pragma once

#include "bpf/lib/core_read.bpf.h"

/* For the end of a section's name: facts, of those in tools/model/input/caps.h. */
#define GIVES(...) ":" #__VA_ARGS__

#define MAX_CALL_ARGS 4

struct call {
	__u64 args[MAX_CALL_ARGS];
	__u64 result;
};

#define HOOK_BODY(name) static __always_inline int name##_body(const struct call *call)

/* The verifier refuses to read past a typed hook's last argument. */
static __always_inline struct call call_of_args(const __u64 *args, int nr_args, bool has_result)
{
	struct call call = {};

#pragma unroll
	for (int i = 0; i < MAX_CALL_ARGS && i < nr_args; i++)
		call.args[i] = address_of((void *)args[i]);
	if (has_result)
		call.result = address_of((void *)args[nr_args]);
	return call;
}

#define HOOK_WITH_ARGS(section, name, nr_args, has_result)                  \
	HOOK_BODY(name);                                                    \
	SEC(section)                                                        \
	int name(const __u64 *args)                                         \
	{                                                                   \
		struct call call = call_of_args(args, nr_args, has_result); \
		return name##_body(&call);                                  \
	}                                                                   \
	HOOK_BODY(name)

#ifndef HAS_NO_BTF

#define ON_ENTRY(hook, name, nr_args) HOOK_WITH_ARGS("fentry/" hook, name, nr_args, false)
#define RETURN_HOOK(mark, hook, name, nr_args) \
	HOOK_WITH_ARGS(mark "fexit/" hook, name, nr_args, true)
#define ON_TRACEPOINT(hook, name, nr_args) HOOK_WITH_ARGS("tp_btf/" hook, name, nr_args, false)

#else

#include <linux/ptrace.h>

#define SAVED_CALL_BITS 10

/* x86 alone pops a return address. */
#ifdef __TARGET_ARCH_x86
#define POPPED_BYTES 8
#else
#define POPPED_BYTES 0
#endif

/*
 * A return has lost its arguments, so they wait here. The stack pointer tells a call from any other
 * that is in progress, in a task or in an interrupt. One that hashes to the same place displaces
 * it.
 */
struct saved_call {
	__u64 stack_pointer;
	__u64 args[MAX_CALL_ARGS];
};

static __always_inline struct saved_call *saved_call_at(__u64 stack_pointer)
{
	static struct saved_call saved_calls[1 << SAVED_CALL_BITS];

	return &saved_calls[scatter(stack_pointer, SAVED_CALL_BITS)];
}

static __always_inline struct call call_of_registers(const struct pt_regs *regs)
{
	return (struct call){ { PT_REGS_PARM1(regs), PT_REGS_PARM2(regs), PT_REGS_PARM3(regs),
				PT_REGS_PARM4(regs) } };
}

static __always_inline int call_save(const struct pt_regs *regs)
{
	struct saved_call *saved = saved_call_at(PT_REGS_SP(regs));
	struct call call = call_of_registers(regs);

	saved->stack_pointer = PT_REGS_SP(regs);
	__builtin_memcpy(saved->args, call.args, sizeof(call.args));
	return 0;
}

static __always_inline bool call_restore(struct call *call, const struct pt_regs *regs)
{
	__u64 stack_pointer = PT_REGS_SP(regs) - POPPED_BYTES;
	struct saved_call *saved = saved_call_at(stack_pointer);

	__builtin_memcpy(call->args, saved->args, sizeof(call->args));
	call->result = PT_REGS_RC(regs);
	return __sync_val_compare_and_swap(&saved->stack_pointer, stack_pointer, 0) ==
	       stack_pointer;
}

#define ON_ENTRY(hook, name, nr_args)                       \
	HOOK_BODY(name);                                    \
	SEC("kprobe/" hook)                                 \
	int name(const struct pt_regs *regs)                \
	{                                                   \
		struct call call = call_of_registers(regs); \
		return name##_body(&call);                  \
	}                                                   \
	HOOK_BODY(name)

#define RETURN_HOOK(mark, hook, name, nr_args)                             \
	HOOK_BODY(name);                                                   \
	SEC(mark "kprobe/" hook)                                           \
	int shared_entering_##name(const struct pt_regs *regs)             \
	{                                                                  \
		return call_save(regs);                                    \
	}                                                                  \
	SEC(mark "kretprobe/" hook)                                        \
	int name(const struct pt_regs *regs)                               \
	{                                                                  \
		struct call call;                                          \
		return call_restore(&call, regs) ? name##_body(&call) : 0; \
	}                                                                  \
	HOOK_BODY(name)

#define ON_TRACEPOINT(hook, name, nr_args) HOOK_WITH_ARGS("tp_bare/" hook, name, nr_args, false)

#endif

#define ON_RETURN(hook, name, nr_args) RETURN_HOOK("", hook, name, nr_args)
/* For a function that some kernels have no use for. */
#define ON_RETURN_IF_THERE(hook, name, nr_args) RETURN_HOOK("?", hook, name, nr_args)
