// A forked child keeps the translated code, and so its session needs the tables that describe it.
#pragma once

#include "channel/session.h"

#include <string.h>

// The count comes from memory that the program can write.
static inline void copy_rows(void *to, const void *from, size_t count, size_t size, size_t room)
{
	memcpy(to, from, count * size < room ? count * size : room);
}

#define COPY_ROWS(table, count) \
	copy_rows(to->table, from->table, count, sizeof(*to->table), sizeof(to->table))
#define COPY_TABLE(table) COPY_ROWS(table, to->count.table)

static inline void session_copy_tables(struct session *to, const struct session *from)
{
	memcpy(&to->count, &from->count, sizeof(to->count));
	COPY_TABLE(objects);
	COPY_TABLE(ranges);
	COPY_TABLE(rules);
	COPY_TABLE(values);
	COPY_TABLE(scopes);
	COPY_TABLE(fragments);
	COPY_TABLE(positions);
	COPY_TABLE(edges);
	COPY_TABLE(arcs);
	if (simulation_is_wanted(&to->settings.simulation))
		COPY_ROWS(work, to->count.positions);
	to->is_instrumented = from->is_instrumented;
}

#undef COPY_TABLE
#undef COPY_ROWS
