// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/redact.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <uthash.h>

#include "tools/base/memory.h"

#define SEPARATORS "/:,@#<>[]= \t"
#define ADDRESS_BYTES "0123456789abcdefABCDEF:."

#define NOBODIES "@(unknown|kernel|other)"
#define NFS_SOURCES "@(xprtrdma|mountstats)"
#define BLOCK_SOURCES "@(iser|nvme|srp|rtrs|diskstats)"
#define FACTS_OF_SOFTWARE "@(kernel|rdmascope|version|taint)"
#define FACTS_OF_DEVICE "@(driver|firmware|model|board)"

/* The options that the kernel's NFS client prints from numbers and tables of its own. */
#define GENERATED_OPTIONS                                                                         \
	"@(rw|ro|sync|dirsync|mand|lazytime|hard|soft|softerr|softreval|posix|nocto|noac|nolock|" \
	"noacl|nordirplus|nosharecache|noresvport|noalignwrite|fsc|migration|trunkdiscovery|"     \
	"@(vers|minorversion|rsize|wsize|bsize|namlen|acregmin|acregmax|acdirmin|acdirmax|proto|" \
	"nconnect|max_connect|port|timeo|retrans|sec|xprtsec|mountvers|mountport|mountproto|"     \
	"lookupcache|local_lock|write|rdirplus|fatal_neterrors)=*)"
#define OPTIONS_WITH_NAMES "@(addr|clientaddr|mountaddr|fsc)=*"

enum word { WORD_name, WORD_address, WORD_port, WORD_device };

struct alias {
	char word[24];
	UT_hash_handle hh;
	char original[];
};

/* The redacted text, as far as it has been written. */
struct output {
	struct redactor *redactor;
	char *text;
	size_t size;
};

static bool is_one_of(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

static const char *alias_of(struct redactor *redactor, const char *text, size_t length,
			    enum word word)
{
	static const char *const words[] = { "name", "address", "port", "device" };
	struct alias *alias;

	HASH_FIND(hh, redactor->aliases, text, length, alias);
	if (alias)
		return alias->word;
	alias = must(calloc(1, sizeof(*alias) + length));
	memcpy(alias->original, text, length);
	text_format(alias->word, sizeof(alias->word), "%s%u", words[word],
		    ++redactor->nr_aliases[word]);
	HASH_ADD_KEYPTR(hh, redactor->aliases, alias->original, length, alias);
	return alias->word;
}

/* The length of the address with which @text begins, or 0. */
static size_t address_length(const char *text)
{
	size_t lengths[] = { strspn(text, "0123456789."), strspn(text, ADDRESS_BYTES) };
	char copy[INET6_ADDRSTRLEN];
	struct in6_addr address;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		text_format(copy, sizeof(copy), "%.*s", (int)lengths[i], text);
		if (inet_pton(i ? AF_INET6 : AF_INET, copy, &address) == 1)
			return strlen(copy);
	}
	return 0;
}

static void keep(const struct output *output, const char *text, size_t length)
{
	text_append(output->text, output->size, "%.*s", (int)length, text);
}

static size_t separator_length(const char *text)
{
	if (!strncmp(text, "<-", 2) || !strncmp(text, "->", 2))
		return 2;
	return strchr(SEPARATORS, *text) && !address_length(text);
}

static size_t part_length(const char *text)
{
	size_t length = strcspn(text, SEPARATORS);

	return length - (text[length] == '>' && text[length - 1] == '-');
}

/* Where a port begins, if one follows the address that ends at @end; or NULL. */
static const char *port_behind(const char *end)
{
	end += *end == ']';
	return *end == ':' ? end + 1 : NULL;
}

/*
 * Replaces every part between two separators, so that a file is still seen to lie under its mount
 * point. The look of a part chooses only the word that stands for it.
 */
static void replace_parts(const struct output *output, const char *text, enum word word)
{
	const char *port = NULL;

	for (size_t length; *text; text += length) {
		size_t address = address_length(text);
		enum word kind = address ? WORD_address : text == port ? WORD_port : word;

		length = separator_length(text);
		if (length) {
			keep(output, text, length);
			continue;
		}
		length = address ? address : part_length(text);
		text_append(output->text, output->size, "%s",
			    alias_of(output->redactor, text, length, kind));
		port = address ? port_behind(text + length) : NULL;
	}
}

/* We wrote the end of @text, which begins at its last @mark and has the form @pattern. */
static void replace_all_but_end(const struct output *output, char *text, char mark,
				const char *pattern)
{
	char *start = strrchr(text, mark), end[32] = "";

	if (start && is_one_of(pattern, start)) {
		text_copy(end, sizeof(end), start);
		*start = '\0';
	}
	replace_parts(output, text, WORD_name);
	keep(output, end, strlen(end));
}

static void replace_options(const struct output *output, char *options)
{
	for (const char *option; (option = strsep(&options, ","));) {
		size_t kept = is_one_of(GENERATED_OPTIONS, option)    ? strlen(option)
			      : is_one_of(OPTIONS_WITH_NAMES, option) ? strcspn(option, "=")
								      : 0;

		keep(output, option, kept);
		replace_parts(output, option + kept, WORD_name);
		keep(output, ",", options != NULL);
	}
}

void redact(struct redactor *redactor, enum privacy privacy, char *text, size_t size)
{
	const struct output output = { redactor, text, size };
	char *original;

	if (!redactor || !*text || privacy == PRIVACY_generated ||
	    (privacy == PRIVACY_disk && !strstr(text, "/dev/mapper/")) ||
	    ((privacy == PRIVACY_process || privacy == PRIVACY_cgroup) &&
	     is_one_of(NOBODIES, text)))
		return;
	original = must(strdup(text));
	text[0] = '\0';
	if (privacy == PRIVACY_message)
		text_copy(text, size, "(a message is redacted)");
	else if (privacy == PRIVACY_process)
		replace_all_but_end(&output, original, '[', "[[]+([0-9])]");
	else if (privacy == PRIVACY_nfs_transport)
		replace_all_but_end(&output, original, '/', "/v[234]?(.[0-9])#?([0-9])[0-9]");
	else if (privacy == PRIVACY_mount_options)
		replace_options(&output, original);
	else
		replace_parts(&output, original,
			      privacy == PRIVACY_device ? WORD_device : WORD_name);
	free(original);
}

/* A fact that a later release has added may hold anything. */
void redact_host_fact(struct redactor *redactor, struct host_fact *fact)
{
	if (is_one_of(FACTS_OF_SOFTWARE, fact->name))
		return;
	if (is_one_of(FACTS_OF_DEVICE, fact->name)) {
		redact(redactor, PRIVACY_device, fact->subject, sizeof(fact->subject));
		return;
	}
	redact(redactor, PRIVACY_name, fact->subject, sizeof(fact->subject));
	redact(redactor, strcmp(fact->name, "options") ? PRIVACY_name : PRIVACY_mount_options,
	       fact->value, sizeof(fact->value));
	if (!is_one_of("@(export|options)", fact->name))
		redact(redactor, PRIVACY_name, fact->name, sizeof(fact->name));
}

enum privacy privacy_of_name(const char *source)
{
	return is_one_of(NFS_SOURCES, source) ? PRIVACY_nfs_transport : PRIVACY_name;
}

enum privacy privacy_of_target(const char *source)
{
	return is_one_of(BLOCK_SOURCES, source) ? PRIVACY_disk : PRIVACY_name;
}

void redactor_clear(struct redactor *redactor)
{
	hash_clear(redactor->aliases, free);
}
