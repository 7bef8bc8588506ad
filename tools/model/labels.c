// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/model/labels.h"

#include <string.h>

#include "tools/base/memory.h"

struct labels *labels_copy(const struct labels *labels)
{
	size_t size = sizeof(*labels);
	struct labels *copy;
	char *room;

	if (!labels)
		return NULL;
	for (int i = 0; i < NR_LABELS; i++)
		size += labels->texts[i] ? strlen(labels->texts[i]) + 1 : 0;
	copy = must(malloc(size));
	*copy = *labels;
	room = (char *)(copy + 1);
	for (int i = 0; i < NR_LABELS; i++) {
		if (!labels->texts[i])
			continue;
		copy->texts[i] = room;
		room = stpcpy(room, labels->texts[i]) + 1;
	}
	return copy;
}
