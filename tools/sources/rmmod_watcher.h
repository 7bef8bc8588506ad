/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * rmmod and modprobe -r read a module's `refcnt` in sysfs, and give up unless it is 0. This child
 * process has fanotify hold that open() until the tool has let go of the module, which takes the
 * kernel a quarter of a second for each fentry hook.
 *
 * It is a process, so that lsmod, which reads the same file, goes on while the tool is stopped or
 * busy. When it exits, the kernel lets every open() go on.
 */
#pragma once

#include <sys/types.h>

/* We run our own program under this name, with the paths of the files to watch. */
#define RMMOD_WATCHER_NAME "rdmascope-rmmod"

/* Its message. Any answer lets the program go on. */
struct unload_attempt {
	pid_t pid;
	char module[64];
};

_Noreturn void rmmod_watcher_main(char **paths);
