#include "profile/grouping.h"

#include "profile/parts.h"

#include <string.h>

// Equal texts get one address, so that a row's addresses identify it.
static const char *shared_text(struct graph *graph, const char *text)
{
	return names_text(&graph->texts, names_add(&graph->texts, text));
}

static uint32_t find_row(struct grouper *grouper, struct row row)
{
	const uintptr_t key[] = { (uintptr_t)row.name, (uintptr_t)row.object, (uintptr_t)row.file,
				  (uintptr_t)row.function, row.line };
	uint32_t number = names_add_bytes(&grouper->row_numbers, key, sizeof(key));
	if (number < grouper->graph->rows.count)
		return number;
	if (!row.name) {
		CLEANUP(free_memory) char *name = format_text("%s:%u", row.file, row.line);
		row.name = shared_text(grouper->graph, name);
	}
	ARRAY_ADD(grouper->graph->rows, row);
	return number;
}

struct grouper grouper_new(struct graph *graph)
{
	size_t part_count = MAX(graph->profile->parts.count, 1);
	struct grouper grouper = { graph, .row_of_part = allocate(part_count, sizeof(uint32_t)) };
	memset(grouper.row_of_part, 0xff, part_count * sizeof(uint32_t));
	if (graph->grouping == BY_FUNCTION)
		ARRAY_FOR_EACH(function, graph->folding.functions)
			ARRAY_ADD(graph->rows,
				  { function->name, function->object, function->file });
	return grouper;
}

void grouper_free(struct grouper *grouper)
{
	names_free(&grouper->row_numbers);
	free(grouper->row_of_part);
}

static uint32_t part_row(struct grouper *grouper, uint32_t part)
{
	struct graph *graph = grouper->graph;
	if (grouper->row_of_part[part] == NO_ROW) {
		const char *unknown = profile_text(graph->profile, 0);
		CLEANUP(free_memory)
		char *name = graph->grouping == BY_THREAD ? parts_thread_title(graph->profile, part)
							  : parts_title(graph->profile, part);
		grouper->row_of_part[part] = find_row(
			grouper, (struct row){ shared_text(graph, name), unknown, unknown });
	}
	return grouper->row_of_part[part];
}

uint32_t grouper_row(struct grouper *grouper, const struct place *place)
{
	struct graph *graph = grouper->graph;
	const struct location *location = &place->location;
	uint32_t folded = graph->folding.row_of[place->function];
	const struct folded_function *function = &graph->folding.functions.items[folded];
	const char *unknown = profile_text(graph->profile, 0);
	const char *file = graph->profile->stacks.count
				   ? function->file
				   : profile_text(graph->profile, location->file);
	switch (graph->grouping) {
	case BY_FUNCTION:
		return folded;
	case BY_INLINED: {
		const char *name = location->inlined
					   ? profile_text(graph->profile, location->inlined)
					   : function->name;
		return find_row(grouper, (struct row){ shared_text(graph, name), function->object,
						       location->inlined ? file : function->file });
	}
	case BY_LINE:
		return find_row(grouper, (struct row){ NULL, function->object, file, function->name,
						       location->line });
	case BY_FILE:
		return find_row(grouper, (struct row){ file, unknown, file });
	case BY_OBJECT:
		return find_row(grouper,
				(struct row){ function->object, function->object, unknown });
	default:
		return part_row(grouper, place->part);
	}
}
