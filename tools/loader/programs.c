// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/loader/programs.h"

#include <stdlib.h>

#include "bpf/abi/names.h"
#include "tools/base/text.h"
#include "tools/loader/tracer.h"
#include "tools/model/input/names.h"

#define VARIANT "___"
#define VARIANT_ARGS VARIANT "args"

static const struct refusal *refusal_of(const struct choice *choice,
					const struct bpf_program *program)
{
	for (size_t i = 0; i < choice->nr_refusals; i++)
		if (!strcmp(choice->refusals[i].program, bpf_program__name(program)))
			return &choice->refusals[i];
	return NULL;
}

bool choice_refuse(struct choice *choice, const struct bpf_program *program, const char *reason)
{
	struct refusal *refusal = &choice->refusals[choice->nr_refusals];

	if (!program || choice->nr_refusals == MAX_REFUSALS)
		return false;
	text_copy(refusal->program, sizeof(refusal->program), bpf_program__name(program));
	text_copy(refusal->reason, sizeof(refusal->reason), reason);
	choice->nr_refusals++;
	return true;
}

static bool has_hook(const struct hooks *hooks, const struct bpf_program *program)
{
	const char *wanted = strstr(bpf_program__name(program), VARIANT_ARGS);
	struct hook hook = hooks_find(hooks, program);

	if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
		return hooks_has_symbol(hooks, program);
	return hook.id &&
	       (!wanted || hook.nr_arguments == strtol(wanted + strlen(VARIANT_ARGS), NULL, 10));
}

static bool are_variants(const struct bpf_program *a, const struct bpf_program *b)
{
	const char *name = bpf_program__name(a), *variant = strstr(name, VARIANT);

	return a == b ||
	       (variant && !strncmp(name, bpf_program__name(b), variant - name + strlen(VARIANT)));
}

/* Sets the first of @program's variants that can work to load. Returns false if none can. */
static bool choose_variant(const struct choice *choice, const struct hooks *hooks,
			   struct bpf_object *object, const struct bpf_program *program)
{
	struct bpf_program *variant;
	bool chosen = false;

	bpf_object__for_each_program(variant, object) {
		if (!are_variants(program, variant))
			continue;
		bpf_program__set_autoload(variant, !chosen && !refusal_of(choice, variant) &&
							   has_hook(hooks, variant));
		chosen |= bpf_program__autoload(variant);
	}
	return chosen;
}

/* The facts that GIVES() has put at the end of its section's name. */
static uint64_t caps_given_by(const struct bpf_program *program)
{
	const char *word = strchrnul(bpf_program__section_name(program), ':');
	uint64_t caps = 0;

	for (size_t length; *(word += strspn(word, ":, ")); word += length) {
		length = strcspn(word, ",");
		for (int cap = 0; cap < NR_CAPS; cap++)
			if (strlen(cap_names[cap]) == length &&
			    !strncmp(cap_names[cap], word, length))
				caps |= 1ULL << cap;
	}
	return caps;
}

/* "no posts, map errors or credits, since " */
static void name_lacks(char *text, size_t size, uint64_t lacks)
{
	for (int cap = 0; lacks; cap++, lacks >>= 1)
		if (lacks & 1)
			text_append(text, size, "%s%s%s",
				    !*text	? "no "
				    : lacks > 1 ? ", "
						: " or ",
				    cap_names[cap], lacks > 1 ? "" : ", since ");
	for (char *separator = text; (separator = strchr(separator, '_'));)
		*separator = ' ';
}

static bool set_status(struct source_status *status, const struct choice *choice,
		       const struct hooks *hooks, const struct bpf_program *left_out,
		       enum source_state state)
{
	const struct refusal *refusal = refusal_of(choice, left_out);
	char lacks[192] = "";

	if (state == SOURCE_UP)
		name_lacks(lacks, sizeof(lacks), choice->lacks);
	if (refusal)
		source_fail(status, state, HINT_BY_DEBUGGING, "%s%s", lacks, refusal->reason);
	else if (!hooks->modules->name || bpf_program__type(left_out) != BPF_PROG_TYPE_TRACING)
		source_fail(status, state, NULL, "%sthe kernel has no hook %s", lacks,
			    hooks_find(hooks, left_out).name);
	else
		source_fail(status, state, "use the distribution's own module",
			    "%smodule %s is loaded, but without the hook %s", lacks,
			    hooks->modules->name, hooks_find(hooks, left_out).name);
	return state == SOURCE_UP;
}

static bool is_needless(const struct choice *choice, const struct hooks *hooks,
			const struct bpf_program *program)
{
	uint64_t caps = caps_given_by(program);

	return (caps && !(caps & ~choice->unwanted)) ||
	       (program_is(program, PREFIX_BACKUP) && !hooks_are_preemptible(hooks));
}

bool choice_apply(struct choice *choice, const struct hooks *hooks, struct source_status *status,
		  struct bpf_object *object)
{
	const struct bpf_program *left_out = NULL;
	struct bpf_program *program;

	choice->lacks = 0;
	status->reason[0] = status->hint[0] = '\0';
	bpf_object__for_each_program(program, object) {
		/* That goes for SEC("?..."), and for a variant once it has been passed over. */
		bool is_excused = !bpf_program__autoload(program) && !refusal_of(choice, program);

		if (is_needless(choice, hooks, program)) {
			bpf_program__set_autoload(program, false);
		} else if (!choose_variant(choice, hooks, object, program) && !is_excused) {
			if (!caps_given_by(program))
				return set_status(status, choice, hooks, program, SOURCE_FAILED);
			choice->lacks |= caps_given_by(program);
			left_out = left_out ? left_out : program;
		}
	}
	return !left_out || set_status(status, choice, hooks, left_out, SOURCE_UP);
}
