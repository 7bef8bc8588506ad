/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* NAME=NUMBER on an aid's command line. It defines SETTINGS(X), with X(name, initial, help), first.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AS_FIELD(name, initial, help) long name;
#define AS_INITIAL(name, initial, help) .name = (initial),
#define AS_ENTRY(name, initial, help) { #name "=", &settings.name, help },

static struct {
	SETTINGS(AS_FIELD)
} settings = { SETTINGS(AS_INITIAL) };

static const struct setting {
	const char *prefix;
	long *value;
	const char *help;
} setting_list[] = { SETTINGS(AS_ENTRY){ 0 } };

static inline bool take_setting(const char *word)
{
	const struct setting *setting = setting_list;
	char *end;

	while (setting->prefix && strncmp(word, setting->prefix, strlen(setting->prefix)) != 0)
		setting++;
	if (!setting->prefix)
		return false;
	*setting->value = strtol(word + strlen(setting->prefix), &end, 10);
	return end > word + strlen(setting->prefix) && !*end && *setting->value >= 0;
}

static inline void list_settings(void)
{
	for (const struct setting *setting = setting_list; setting->prefix; setting++)
		fprintf(stderr, "  %-10s %s\n", setting->prefix, setting->help);
}
