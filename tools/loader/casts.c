// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/casts.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "bpf/abi/conn_stats.h"
#include "tools/base/base.h"
#include "tools/loader/modules.h"

#define CALL (BPF_JMP | BPF_CALL)

static struct bpf_insn kfunc_call(__u32 id)
{
	return (struct bpf_insn){ CALL, .src_reg = BPF_PSEUDO_KFUNC_CALL, .imm = (__s32)id };
}

/* The function may exist and yet be closed to us, as it is where the JIT is off. */
static bool kernel_accepts(struct casts casts)
{
	const struct bpf_insn program[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_1 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = (__s32)casts.words_type_id },
		kfunc_call(casts.function_id),
		{ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", program,
			       ARRAY_SIZE(program), NULL);

	return fd >= 0 && !close(fd);
}

struct casts casts_find(const struct btf *vmlinux)
{
	static struct casts accepted;
	static bool is_known;
	struct casts found;

	if (is_known)
		return accepted;
	found = (struct casts){ btf_find_own(vmlinux, "bpf_rdonly_cast", BTF_KIND_FUNC),
				btf_find_own(vmlinux, "__kernel_timespec", BTF_KIND_STRUCT) };
	if (found.function_id && found.words_type_id && kernel_accepts(found))
		accepted = found;
	is_known = true;
	return accepted;
}

void casts_link(const struct casts *casts, struct bpf_program *program)
{
	struct bpf_insn *all = (struct bpf_insn *)bpf_program__insns(program);

	for (size_t i = 0; casts->function_id && i < bpf_program__insn_cnt(program); i++)
		if (all[i].code == CALL && !all[i].src_reg && all[i].imm == HELPER_RDONLY_CAST)
			all[i] = kfunc_call(casts->function_id);
}
