// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/user/elf_parser.h"

#include <asm/ptrace.h>
#include <errno.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The instruction at a probe's site, and the registers in the order of struct pt_regs. */
#if defined __x86_64__
static const unsigned char nop[] = { 0x90 };
static const char *const register_names[] = { "%r15", "%r14", "%r13", "%r12", "%rbp",
					      "%rbx", "%r11", "%r10", "%r9",  "%r8",
					      "%rax", "%rcx", "%rdx", "%rsi", "%rdi" };
_Static_assert(offsetof(struct pt_regs, rdi) == (ARRAY_SIZE(register_names) - 1) * sizeof(long),
	       "the names are in another order");
#elif defined __aarch64__
static const unsigned char nop[] = { 0x1f, 0x20, 0x03, 0xd5 };
static const char *const register_names[] = { "x0",  "x1",  "x2",  "x3",  "x4",	 "x5",	"x6",
					      "x7",  "x8",  "x9",  "x10", "x11", "x12", "x13",
					      "x14", "x15", "x16", "x17", "x18", "x19", "x20",
					      "x21", "x22", "x23", "x24", "x25", "x26", "x27",
					      "x28", "x29", "x30" };
#else
static const unsigned char nop[] = { 0 };
static const char *const register_names[] = { "" }; /* so that each file is refused */
#endif

/* The child's side. */

static bool find_register(const char *name, uint32_t *offset)
{
	for (size_t i = 0; i < ARRAY_SIZE(register_names); i++) {
		*offset = i * sizeof(long);
		if (!strcmp(name, register_names[i]))
			return true;
	}
	return false;
}

/* Our library has the compiler put both arguments in registers. */
static bool convert_site(struct uprobe_site *to, const struct probe_site *site)
{
	char names[2][16];

	*to = (struct uprobe_site){ site->offset, site->semaphore_offset };
	return sscanf(site->arguments, "%*[-8]@%15s %*[-8]@%15s", names[0], names[1]) == 2 &&
	       find_register(names[0], &to->registers[0]) &&
	       find_register(names[1], &to->registers[1]);
}

static struct uprobe_sites parse(int fd)
{
	struct probe_site found[MAX_SITES_IN_FILE];
	struct uprobe_sites sites = { .count = probe_sites_find(fd, found) };

	for (int i = 0; i < sites.count; i++)
		if (!convert_site(&sites.all[i], &found[i]))
			sites.count = -ENOEXEC;
	return sites;
}

void elf_parser_main(void)
{
	static const int allowed[] = { SCMP_SYS(sendto), SCMP_SYS(pread64) };

	prctl(PR_SET_NAME, ELF_PARSER_NAME);
	if (!child_drop_privileges(allowed, ARRAY_SIZE(allowed)))
		_exit(EXIT_FAILURE);
	for (int fd; (fd = child_receive_fd()) >= 0;) {
		struct uprobe_sites sites = parse(fd);

		close(fd);
		send(STDIN_FILENO, &sites, sizeof(sites), MSG_NOSIGNAL);
	}
	_exit(EXIT_SUCCESS);
}

/* Our side. */

void elf_parser_stop(struct elf_parser *parser)
{
	parser->cpu_ns += child_stop(&parser->child);
}

static bool exchange(const struct elf_parser *parser, int fd, struct uprobe_sites *sites)
{
	return child_send_fd(&parser->child, fd) &&
	       recv(parser->child.socket, sites, sizeof(*sites), 0) == sizeof(*sites);
}

/* A breakpoint anywhere but on a nop could break each program that runs the file. */
bool uprobe_site_is_sound(const struct uprobe_site *site, int fd)
{
	unsigned char code[sizeof(nop)];
	uint16_t semaphore;

	for (size_t i = 0; i < ARRAY_SIZE(site->registers); i++)
		if (site->registers[i] % sizeof(long) ||
		    site->registers[i] >= ARRAY_SIZE(register_names) * sizeof(long))
			return false;
	return site->offset % sizeof(nop) == 0 && site->semaphore_offset % sizeof(semaphore) == 0 &&
	       site->semaphore_offset <= UINT32_MAX &&
	       pread(fd, &semaphore, sizeof(semaphore), (off_t)site->semaphore_offset) ==
		       sizeof(semaphore) &&
	       pread(fd, code, sizeof(code), (off_t)site->offset) == sizeof(code) &&
	       !memcmp(code, nop, sizeof(nop));
}

static int64_t checked_count(const struct uprobe_sites *sites, int fd)
{
	if (sites->count == -E2BIG)
		return -E2BIG;
	if (sites->count < 0 || sites->count > MAX_SITES_IN_FILE)
		return -ENOEXEC;
	for (int i = 0; i < sites->count; i++)
		if (!uprobe_site_is_sound(&sites->all[i], fd))
			return -ENOEXEC;
	return sites->count;
}

/* A parser that one owner's file has subverted must not answer for another's. */
struct uprobe_sites elf_parser_ask(struct elf_parser *parser, int fd)
{
	struct uprobe_sites sites = {};
	struct stat about;

	if (fstat(fd, &about))
		return sites;
	if (about.st_uid != parser->owner)
		elf_parser_stop(parser);
	parser->owner = about.st_uid;
	if ((!parser->child.pid &&
	     !child_start(&parser->child, (char *[]){ ELF_PARSER_NAME, NULL })) ||
	    !exchange(parser, fd, &sites)) {
		elf_parser_stop(parser);
		return (struct uprobe_sites){ .count = -ECHILD };
	}
	sites.count = checked_count(&sites, fd);
	return sites;
}
