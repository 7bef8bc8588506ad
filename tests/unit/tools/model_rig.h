/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One connection, fed as a source would feed it, on a clock of our own. */
#ifndef MODEL_RIG_H
#define MODEL_RIG_H

#include "unit.h"

#include "tools/diagnosis/failure.h"
#include "tools/diagnosis/verdict.h"
#include "tools/model/input/names.h"

extern struct snapshot snapshot;
extern struct conn *conn;
extern struct gauges gauges; /* of the connection's one stats entry */
extern uint64_t now;

int rig_set_up(void **state);
int rig_tear_down(void **state);

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

struct conn *add_conn(int source, const char *name);

/* Moves the clock on, and refreshes. */
void pass(uint64_t ns);

void add_error(struct cause cause);
void assert_verdict(enum severity severity, const char *words);

#endif
