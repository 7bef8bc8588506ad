/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One connection, fed as a source would feed it, on a clock of our own. */
#pragma once

#include "unit.h"

#include "tools/diagnosis/failure.h"
#include "tools/diagnosis/state.h"
#include "tools/model/incidents.h"
#include "tools/model/input/names.h"
#include "tools/model/input/port_symptoms.h"
#include "tools/model/input/sampler.h"

extern struct sampler sampler;
extern struct sampled_conn *sampled;
extern struct sample *sample; /* its next */
extern struct snapshot snapshot;
extern struct conn *conn;    /* what the model has made of it */
extern struct gauges gauges; /* of the connection's one stats entry */
extern uint64_t now;

int rig_set_up(void **state);
int rig_tear_down(void **state);

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* A sink for any sampler. @arg is the snapshot. */
bool diagnose(const struct input *input, void *arg);
struct sampled_conn *add_conn(int source, const char *name);
struct conn *model_of(const struct sampled_conn *of);

/* Moves the clock on, and refreshes. */
void pass(uint64_t ns);

void add_error(struct cause cause);
void add_stall(uint64_t ended_ns, uint64_t longest_ns);
void assert_verdict(enum severity severity, const char *words);

/* The connection's port, and two of its counters of resends. */
struct port *add_port(void);
struct counter_type resends(void);
struct counter_type timeouts(void);
void raise_counter(struct port *port, struct counter_type type, uint64_t by);
