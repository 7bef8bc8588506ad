// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/privilege.h"

#include <sys/syscall.h>
#include <unistd.h>

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & (1U << capability % 32);
}

bool source_can_trace(struct source *source)
{
	if (!has_capability(CAP_SYS_ADMIN))
		return source_fail(source, SOURCE_FAILED, "run it with sudo",
				   "tracing needs root (CAP_SYS_ADMIN)");
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		return source_fail(source, SOURCE_FAILED,
				   "boot a kernel built with CONFIG_DEBUG_INFO_BTF",
				   "the kernel has no BTF");
	return true;
}
