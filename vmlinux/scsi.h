/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* include/scsi/scsi_host.h, scsi_device.h and scsi_cmnd.h */
#ifndef VMLINUX_SCSI_H
#define VMLINUX_SCSI_H

#include "vmlinux/block.h"

struct Scsi_Host {
	struct blk_mq_tag_set tag_set;
	unsigned int host_no;
	struct device shost_gendev, shost_dev;
	unsigned long hostdata[1]; /* the driver's own */
} CORE;

struct scsi_device {
	struct Scsi_Host *host;
} CORE;

#define SAM_STAT_CHECK_CONDITION 2

/* It lies directly behind its request. */
struct scsi_cmnd {
	struct scsi_device *device;
	unsigned char *sense_buffer;
	int result; /* its low byte is the target's status */
} CORE;

#endif
