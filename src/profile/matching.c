#include "profile/matching.h"

#include "base/text.h"
#include "profile/function_name.h"

#include <string.h>

#define NONE UINT32_MAX
#define MANY (UINT32_MAX - 1)
#define WHOLE_PATH 1000

// The rows of one side that are one function in the source.
struct unit {
	enum side side;
	const char *key; // What must be equal in a match.
	struct match texts;
	uint32_t match;
};

struct matcher {
	struct matching *matching;
	ARRAY_OF(struct unit) units;
};

static const char *shared_text(struct matching *matching, char *text)
{
	uint32_t number = names_add(&matching->texts, text);
	free(text);
	return names_text(&matching->texts, number);
}

// Process ids differ from run to run.
static char *without_process(const char *title)
{
	const char *process = strstr(title, " of ");
	return format_text("%.*s", process ? (int)(process - title) : (int)strlen(title), title);
}

static struct unit describe(struct matching *matching, const struct graph *graph,
			    const struct row *row)
{
	struct unit unit = { .texts = { row->name, row->object, row->file, row->function },
			     .match = NONE };
	const char *base = text_base_name(row->name);
	char *key;
	switch (graph->grouping) {
	case BY_FUNCTION:
	case BY_INLINED:
		if (function_name_is_address(row->name))
			unit.texts.file = UNKNOWN_NAME;
		unit.key = unit.texts.name =
			shared_text(matching, function_name_is_address(row->name)
						      ? format_text(UNNAMED_FUNCTIONS)
						      : function_name_plain(row->name));
		return unit;
	case BY_LINE:
		unit.texts.function = shared_text(matching, function_name_plain(row->function));
		key = format_text("%s %s", base, unit.texts.function);
		break;
	case BY_OBJECT:
		key = format_text("%.*s", (int)((strstr(base, ".so") ?: strchr(base, 0)) - base),
				  base);
		break;
	case BY_PROCESS:
		unit.key = unit.texts.name =
			shared_text(matching, format_text("%s", strchr(row->name, ':') + 2));
		return unit;
	case BY_THREAD:
		key = without_process(row->name);
		break;
	default:
		key = format_text("%s", graph->grouping == BY_FILE ? base : row->name);
	}
	unit.key = shared_text(matching, key);
	return unit;
}

static uint32_t number_of(struct names *numbers, const char *a, const char *b, const char *c)
{
	CLEANUP(free_memory) char *key = format_text("%s\n%s\n%s", a, b, c);
	return names_add(numbers, key);
}

// Notes an index in a slot that is for just one.
static void claim(uint32_t *slot, uint32_t index)
{
	*slot = *slot == NONE || *slot == index ? index : MANY;
}

static uint32_t *new_slots(size_t count)
{
	return memset(allocate(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

// Sets each row's unit. A clone's file may be an inlined header's, so clones come second, and join
// their object's function of that name if there is just one.
static void add_units(struct matcher *self, const struct graph *graph, enum side side,
		      uint32_t *unit_of)
{
	CLEANUP(names_free) struct names numbers = { 0 };
	CLEANUP(free_memory) uint32_t *slots = new_slots(2 * graph->rows.count);
	for (int clones = 0; clones < 2; clones++) {
		for (size_t i = 0; i < graph->rows.count; i++) {
			const struct row *row = &graph->rows.items[i];
			struct unit unit = describe(self->matching, graph, row);
			if ((strcmp(unit.texts.name, row->name) != 0) != clones)
				continue;
			unit.side = side;
			uint32_t *in_file =
				&slots[number_of(&numbers, unit.key, row->object, unit.texts.file)];
			uint32_t *in_object =
				&slots[number_of(&numbers, unit.key, row->object, "")];
			if (*in_file == NONE && clones && *in_object < MANY)
				*in_file = *in_object;
			if (*in_file == NONE) {
				*in_file = self->units.count;
				ARRAY_ADD(self->units, unit);
			}
			if (!clones)
				claim(in_object, *in_file);
			unit_of[i] = *in_file;
		}
	}
}

static const char *last_components(const char *path, unsigned count)
{
	const char *start = strchr(path, 0);
	for (; count && start > path; start--)
		if (start[-1] == '/' && !--count)
			break;
	return start;
}

static uint32_t add_match(struct matcher *self, const struct unit *unit)
{
	ARRAY_ADD(self->matching->matches, unit->texts);
	return self->matching->matches.count - 1;
}

// Pairs units that alone on their sides have the same name and the same ends of paths.
static void pair(struct matcher *self, unsigned object_components, unsigned file_components)
{
	CLEANUP(names_free) struct names numbers = { 0 };
	CLEANUP(free_memory) uint32_t *slots = new_slots(SIDES * self->units.count);
	ARRAY_FOR_EACH(unit, self->units) {
		if (unit->match != NONE)
			continue;
		uint32_t number = number_of(&numbers, unit->key,
					    last_components(unit->texts.object, object_components),
					    last_components(unit->texts.file, file_components));
		claim(&slots[SIDES * number + unit->side], unit - self->units.items);
	}
	for (size_t number = 0; number < numbers.all.count; number++) {
		const uint32_t *rivals = &slots[SIDES * number];
		if (rivals[OLD] >= MANY || rivals[NEW] >= MANY)
			continue;
		struct unit *old = &self->units.items[rivals[OLD]],
			    *new = &self->units.items[rivals[NEW]];
		old->match = new->match = add_match(self, new);
	}
}

struct matching matching_new(const struct graph *const graphs[SIDES])
{
	static const unsigned components[][2] = {
		{ WHOLE_PATH, WHOLE_PATH },
		{ 1, WHOLE_PATH },
		{ 1, 4 },
		{ 1, 3 },
		{ 1, 2 },
		{ 1, 1 },
		{ 0, 4 },
		{ 0, 3 },
		{ 0, 2 },
		{ 0, 1 },
		{ 1, 0 },
		{ 0, 0 },
	};
	struct matching matching = { 0 };
	struct matcher self = { &matching };
	for (enum side side = OLD; side < SIDES; side++) {
		matching.match_of[side] = allocate(graphs[side]->rows.count, sizeof(uint32_t));
		add_units(&self, graphs[side], side, matching.match_of[side]);
	}
	for (size_t i = 0; i < COUNT_OF(components); i++)
		pair(&self, components[i][0], components[i][1]);
	ARRAY_FOR_EACH(unit, self.units) {
		if (unit->match == NONE)
			unit->match = add_match(&self, unit);
		matching.matches.items[unit->match].is_in[unit->side] = true;
	}
	for (enum side side = OLD; side < SIDES; side++)
		for (size_t row = 0; row < graphs[side]->rows.count; row++)
			matching.match_of[side][row] =
				self.units.items[matching.match_of[side][row]].match;
	free(self.units.items);
	return matching;
}

void matching_free(struct matching *matching)
{
	free(matching->matches.items);
	free(matching->match_of[OLD]);
	free(matching->match_of[NEW]);
	names_free(&matching->texts);
}
