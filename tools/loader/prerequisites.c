// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/prerequisites.h"

#include <bpf/libbpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools/base/files.h"

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & 1U << capability % 32;
}

/* The kernel hands out a module's BTF, and the files that a process maps, for nothing less. */
static enum answer has_privilege(void)
{
	return has_capability(CAP_SYS_ADMIN) ? MET : UNMET;
}

/* The stricter mode takes bpf_probe_read_kernel() away, and a load then fails with EINVAL. */
static enum answer has_no_lockdown(void)
{
	char modes[64] = "";

	file_read_line("/sys/kernel/security/lockdown", modes, sizeof(modes));
	return strstr(modes, "[confidentiality]") ? UNMET : MET;
}

static enum answer has_btf(void)
{
	return access("/sys/kernel/btf/vmlinux", F_OK) ? UNMET : MET;
}

static enum answer has_uprobes(void)
{
	return access("/sys/bus/event_source/devices/uprobe", F_OK) ? UNMET : MET;
}

/* The probe takes a refusal to load any program at all for a yes. */
static enum answer has_bpf_loop(void)
{
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_KPROBE, NULL) != 1)
		return UNTESTED;
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_loop, NULL) ? MET : UNMET;
}

const struct prerequisite prerequisites[] = {
	[NEEDS_PRIVILEGE] = { .name = "privilege",
			      .test = has_privilege,
			      .purpose = "to load BPF programs",
			      .reason = "tracing needs root (CAP_SYS_ADMIN)",
			      .hint = "run it with sudo" },
	[NEEDS_NO_LOCKDOWN] = { .name = "lockdown",
				.test = has_no_lockdown,
				.purpose = "lets BPF read the kernel's memory",
				.reason = "the kernel is in lockdown, for confidentiality",
				.hint = "boot with lockdown=integrity" },
	[NEEDS_BTF] = { .name = "BTF",
			.test = has_btf,
			.purpose = "to find the kernel's fields",
			.reason = "the kernel has no BTF",
			.hint = "boot a kernel built with CONFIG_DEBUG_INFO_BTF" },
	[NEEDS_UPROBES] = { .name = "uprobes",
			    .test = has_uprobes,
			    .purpose = "to trace processes",
			    .reason = "the kernel has no uprobes",
			    .hint = "boot a kernel built with CONFIG_UPROBE_EVENTS" },
	[NEEDS_BPF_LOOP] = { .name = "bpf_loop",
			     .test = has_bpf_loop,
			     .purpose = "to walk a process's batches",
			     .reason = "the kernel has no bpf_loop",
			     .hint = "boot Linux 5.17 or later" },
};

bool source_needs(struct source_status *status, int prerequisite)
{
	const struct prerequisite *needed = &prerequisites[prerequisite];

	return needed->test() != UNMET ||
	       source_fail(status, SOURCE_FAILED, needed->hint, "%s", needed->reason);
}
