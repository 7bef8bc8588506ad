/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/scsi/scsi_host.h */
#ifndef VMLINUX_SCSI_H
#define VMLINUX_SCSI_H

#include "vmlinux/block.h"

struct Scsi_Host {
	struct blk_mq_tag_set tag_set;
	unsigned int host_no;
	struct device shost_dev;
	unsigned long hostdata[1]; /* the driver's own */
} CORE;

#endif
