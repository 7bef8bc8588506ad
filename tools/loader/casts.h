/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Links the programs' calls of bpf_rdonly_cast(). For an extern kfunc, libbpf would parse the
 * kernel's BTF once more for each object, and Linux 5.15 would refuse the call even where it is
 * never reached. So a program calls a helper that does not exist, in a branch that only
 * settings.words_type_id opens.
 */
#pragma once

#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* Ids in the kernel's BTF. Both are 0 unless the kernel takes such a cast. */
struct casts {
	__u32 function_id, words_type_id;
};

/* @vmlinux may be NULL. */
struct casts casts_find(const struct btf *vmlinux);

/* Just before @program is loaded, when it holds its functions too. */
void casts_link(const struct casts *casts, struct bpf_program *program);
