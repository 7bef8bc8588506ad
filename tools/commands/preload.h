/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Has the programs that `run` starts load the library of the `verbs` source. */
#pragma once

/* It changes this process's environment, or else says why their verbs will not be seen. */
void preload_verbs_library(void);
