/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the `qp` source and the others tell each other of a queue pair, through maps that all of
 * them share. The loader gives every map named common_... to each object that has it.
 */
#ifndef BPF_LIB_HANDOVER_H
#define BPF_LIB_HANDOVER_H

#include <linux/types.h>

/* A kernel's queue pair goes by its address, and a process's by this. A number of 0 is all of them.
 */
#define PROCESS_PAIR_KEY(pid, number) ((__u64)(pid) << 32 | (number))

#endif
