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
			ARRAY_ADD(graph->rows, { function->name, function->object, function->file,
						 .is_inlined = function->is_inlined });
	return grouper;
}

void grouper_free(struct grouper *grouper)
{
	names_free(&grouper->row_numbers);
	free(grouper->row_of_part);
	free(grouper->named_by.items);
}

static char *part_title(const struct graph *graph, uint32_t part)
{
	const struct profile *profile = graph->profile;
	switch (graph->grouping) {
	case BY_THREAD:
		return parts_thread_title(profile, part);
	case BY_PROCESS:
		return parts_process_title(profile, part);
	case BY_COMMAND:
		return parts_program(profile, part);
	case BY_BENCHMARK:
		return format_text("%s",
				   profile_text(profile, profile->parts.items[part].benchmark));
	default:
		return parts_title(profile, part);
	}
}

static struct row titled_row(struct graph *graph, uint32_t part)
{
	const char *unknown = profile_text(graph->profile, 0);
	CLEANUP(free_memory) char *title = part_title(graph, part);
	return (struct row){ shared_text(graph, title), unknown, unknown };
}

// Processes of two runs, or of two PID namespaces, may have one id. One that has replaced its
// program is named by the last.
static uint32_t process_row(struct grouper *grouper, uint32_t index)
{
	struct graph *graph = grouper->graph;
	const struct part *part = &graph->profile->parts.items[index];
	const uint32_t key[] = { part->run ?: part->benchmark, part->process, part->pid,
				 part->pid ? 0 : part->thread_name };
	uint32_t row = names_add_bytes(&grouper->row_numbers, key, sizeof(key));
	if (row == graph->rows.count) {
		ARRAY_ADD(graph->rows, titled_row(graph, index));
		ARRAY_ADD(grouper->named_by, part->number);
	} else if (part->number > grouper->named_by.items[row]) {
		graph->rows.items[row] = titled_row(graph, index);
		grouper->named_by.items[row] = part->number;
	}
	return row;
}

static uint32_t part_row(struct grouper *grouper, uint32_t part)
{
	struct graph *graph = grouper->graph;
	if (grouper->row_of_part[part] == NO_ROW)
		grouper->row_of_part[part] = graph->grouping == BY_PROCESS
						     ? process_row(grouper, part)
						     : find_row(grouper, titled_row(graph, part));
	return grouper->row_of_part[part];
}

uint32_t grouper_row(struct grouper *grouper, const struct place *place)
{
	struct graph *graph = grouper->graph;
	const struct location *location = &place->location;
	uint32_t folded = graph->folding.row_of[place->function];
	const struct folded_function *function = &graph->folding.functions.items[folded];
	const char *unknown = profile_text(graph->profile, 0);
	const char *file = graph->is_from_stacks ? function->file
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
