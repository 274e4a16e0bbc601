// Translated code outlives its session, in a forked child and in saved code. These tables describe
// it, and must go with it.
#pragma once

#include "channel/session.h"

#include <string.h>

#define CODE_TABLES 6

// The rows that are in use.
struct session_table {
	char *rows;
	size_t size;
};

struct code_tables {
	struct session_table items[CODE_TABLES];
};

// The count comes from memory that the program can write.
static inline struct session_table session_table(const void *rows, size_t size, size_t room)
{
	return (struct session_table){ (char *)rows, size < room ? size : room };
}

#define ROWS(name, count) \
	session_table(session->name, (count) * sizeof(*session->name), sizeof(session->name))
#define TABLE(name) ROWS(name, session->count.name)

static inline struct code_tables session_code_tables(const struct session *session)
{
	bool simulates = simulation_is_wanted(&session->settings.simulation);
	return (struct code_tables){ { TABLE(scopes), TABLE(fragments), TABLE(positions),
				       TABLE(edges), TABLE(arcs),
				       ROWS(work, simulates ? session->count.positions : 0) } };
}

// Fills the table from the same place in the other session.
static inline void session_copy_table(const struct session *session, const struct session *from,
				      struct session_table table)
{
	memcpy(table.rows, (const char *)from + (table.rows - (const char *)session), table.size);
}

static inline void session_copy_tables(struct session *session, const struct session *from)
{
	memcpy(&session->count, &from->count, sizeof(session->count));
	session_copy_table(session, from, TABLE(objects));
	session_copy_table(session, from, TABLE(ranges));
	session_copy_table(session, from, TABLE(rules));
	session_copy_table(session, from, TABLE(values));
	struct code_tables tables = session_code_tables(session);
	for (size_t i = 0; i < CODE_TABLES; i++)
		session_copy_table(session, from, tables.items[i]);
	session->is_instrumented = from->is_instrumented;
}

#undef TABLE
#undef ROWS
