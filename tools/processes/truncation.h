/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Some releases of libbpf map the file that they attach to. If its owner cuts it short just then,
 * reading the lost part raises SIGBUS. Between these calls, the calling thread reads zeros instead.
 */
#ifndef PROCESSES_TRUNCATION_H
#define PROCESSES_TRUNCATION_H

void truncation_guard_begin(void);
void truncation_guard_end(void);

#endif
