// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/recording/redact.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <uthash.h>

#include "tools/model/memory.h"

#define JOINTS "/:,@#<[]= \t"
#define ADDRESS_BYTES "0123456789abcdefABCDEF:."

struct alias {
	char word[24];
	UT_hash_handle hh;
	char original[];
};

static const char *alias_of(struct redactor *redactor, const char *text, size_t length,
			    bool is_address)
{
	struct alias *alias;

	HASH_FIND(hh, redactor->aliases, text, length, alias);
	if (alias)
		return alias->word;
	alias = must(calloc(1, sizeof(*alias) + length));
	memcpy(alias->original, text, length);
	text_format(alias->word, sizeof(alias->word), "%s%u", is_address ? "address" : "name",
		    is_address ? ++redactor->nr_addresses : ++redactor->nr_names);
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

/* What the kernel or we have made up tells nothing of its owner. Nor does a port or a pid. */
static bool is_common(const char *word, char joint)
{
	static const char *const patterns[] = {
		"v[234]?(.[0-9])", "dev",   "sd+([a-z])", "nvme+([0-9cn])",
		"rnbd+([0-9])",	   "local", "soft",	  "kernel",
		"unknown",	   "other", "*(.)"
	};

	if (joint && strchr(":#[", joint) && !word[strspn(word, "0123456789")])
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], word, FNM_EXTMATCH))
			return true;
	return false;
}

struct redaction {
	struct redactor *redactor;
	const char *at;
	char joint;	   /* before the word at hand */
	bool is_all_names; /* as it is within a path */
	char *text;
	size_t size;
};

static void take_word(struct redaction *work)
{
	size_t address = address_length(work->at);
	size_t length = address ? address : strcspn(work->at, JOINTS);
	char *word = must(strndup(work->at, length));

	text_append(work->text, work->size, "%s",
		    address || (work->is_all_names && !is_common(word, work->joint))
			    ? alias_of(work->redactor, word, length, address)
			    : word);
	work->at += length;
	free(word);
}

static void take_joint(struct redaction *work)
{
	int length = strncmp(work->at, "<-", 2) ? 1 : 2;

	text_append(work->text, work->size, "%.*s", length, work->at);
	work->joint = *work->at;
	work->at += length;
}

/* A path may have spaces in it, so in prose it lasts to the end. */
void redact(struct redactor *redactor, enum privacy privacy, char *text, size_t size)
{
	char *original = redactor && privacy != PRIVACY_none ? must(strdup(text)) : NULL;
	struct redaction work = { .redactor = redactor,
				  .at = original,
				  .is_all_names = privacy == PRIVACY_names,
				  .text = text,
				  .size = size };

	if (!original)
		return;
	text[0] = '\0';
	while (*work.at) {
		work.is_all_names |= *work.at == '/' && (work.at == original || work.at[-1] == ' ');
		if (strchr(JOINTS, *work.at) && !address_length(work.at))
			take_joint(&work);
		else
			take_word(&work);
	}
	free(original);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
void redactor_clear(struct redactor *redactor)
{
	while (redactor->aliases) {
		struct alias *alias = redactor->aliases;

		HASH_DEL(redactor->aliases, alias);
		free(alias);
	}
}
// NOLINTEND(clang-analyzer-unix.Malloc)
