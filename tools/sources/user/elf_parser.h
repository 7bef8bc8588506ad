/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Any local user can make us look into a file of theirs. So a child process does that, which has no
 * privileges and can do nothing but read the files that it is handed. It answers with offsets, and
 * we believe none that we have not checked.
 */
#pragma once

#include "tools/base/child.h"
#include "tracepoints/elf/probe_sites.h"

/* We run our own program under this name, and its main() then calls elf_parser_main(). */
#define ELF_PARSER_NAME "rdmascope-elf"

struct uprobe_site {
	uint64_t offset, semaphore_offset;
	uint32_t registers[2]; /* where each argument lies in struct pt_regs */
};

struct uprobe_sites {
	int64_t count; /* or a negative errno */
	struct uprobe_site all[MAX_SITES_IN_FILE];
};

struct elf_parser {
	struct child child; /* started when it is first needed */
	uid_t owner;	    /* of the files that it has seen */
	uint64_t cpu_ns;    /* of those that have ended */
};

/* The count is -E2BIG or -ENOEXEC if the file is at fault, and -ECHILD if the parser is. */
struct uprobe_sites elf_parser_ask(struct elf_parser *parser, int fd);
void elf_parser_stop(struct elf_parser *parser);

/* Could a uprobe at @site in the file @fd be that of a probe? */
bool uprobe_site_is_sound(const struct uprobe_site *site, int fd);

_Noreturn void elf_parser_main(void);
