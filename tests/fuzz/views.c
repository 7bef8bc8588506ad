// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "views.h"

#include "fuzz.h"
#include "json_mutator.h"
#include "tools/diagnosis/health.h"
#include "tools/views/metrics/metrics.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);

/* Most changes to the bytes of a line only make it no JSON, and the reader stops there. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	size_t length = size && *data == '{' && seed % 8
				? json_lines_mutate((char *)data, size, room, seed)
				: 0;

	return length ? length : LLVMFuzzerMutate(data, size, room);
}

void show_in_every_view(struct top *top, const struct page *page)
{
	for (top->by = 0; top->by < NR_DIMENSIONS; top->by++)
		top_print_screen(top, page, 24);
	top->by = BY_conn;
	for_each_conn(conn, top->live)
		top_print_detail(top, page, conn);
	top_print_json(top, page->out);
	metrics_write(page->out, top->live, SAMPLES_PROMETHEUS);
	free(health_check(top->live, NULL, 0).problems);
}

void assert_is_text(struct draft *draft)
{
	for (const char *byte = draft_close(draft); *byte; byte++)
		assert(*byte == '\n' || (unsigned char)*byte >= ' ');
	free(draft->text);
}
