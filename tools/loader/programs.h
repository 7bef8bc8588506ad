/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Which of an object's programs to load, by the rules at the top of bpf/lib/kernel.bpf.h. */
#pragma once

#include "tools/loader/hooks.h"

#define MAX_REFUSALS 32

/* It outlives the object, which has to be opened anew after each refusal. */
struct choice {
	struct refusal {
		char program[64];
		char reason[160];
	} refusals[MAX_REFUSALS];
	size_t nr_refusals;
	uint64_t unwanted; /* a program that gives nothing else is left out, and no word said */
	uint64_t lacks;	   /* the CAP() of the programs that are left out */
};

/*
 * Sets each program to load or not. Tells source_fail() what is lacking and why, and returns false
 * if that is an essential.
 */
bool choice_apply(struct choice *choice, const struct hooks *hooks, struct source_status *status,
		  struct bpf_object *object);

/* The kernel did not take @program, which may be NULL. Returns true if another try is in order. */
bool choice_refuse(struct choice *choice, const struct bpf_program *program, const char *reason);
