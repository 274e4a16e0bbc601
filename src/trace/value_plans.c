#include "trace/value_plans.h"

#include "base/argument.h"
#include "timeline/values.h"

#include <string.h>

void value_planner_init(struct value_planner *planner, const struct trace_config *config,
			struct modules *modules)
{
	size_t count = config->argument_choices.count;
	*planner = (struct value_planner){ config, modules,
					   allocate(count + 1, sizeof(struct pattern)),
					   .recipe_count = 1 };
	for (size_t i = 0; i < count; i++)
		planner->patterns[i].text = config->argument_choices.items[i].pattern;
}

void value_planner_report_patterns(struct value_planner *planner)
{
	for (size_t i = 0; i < planner->config->argument_choices.count; i++)
		pattern_finish_as(&planner->patterns[i],
				  planner->config->argument_choices.items[i].option, "function");
	free(planner->patterns);
}

bool value_planner_try(struct value_planner *planner, const char *function)
{
	bool matches = false;
	for (struct pattern *pattern = planner->patterns; pattern->text; pattern++)
		matches |= pattern_try(pattern, function);
	return matches;
}

void value_planner_refuse(const struct value_planner *planner, const char *function,
			  const char *reason)
{
	ARRAY_FOR_EACH(choice, planner->config->argument_choices)
		if (pattern_matches(choice->pattern, function))
			parameters_warn(choice->option, "does not apply to %s: %s", function,
					reason);
}

struct planned_function {
	struct image *image;
	const struct piece *entry;
	const char *name;
};

static bool has_reader(const struct value_group *group, const char *name)
{
	ARRAY_FOR_EACH(reader, group->readers)
		if (strcmp(reader->name, name) == 0)
			return true;
	return false;
}

static void add_readers(struct value_plan *plan, const struct planned_function *function,
			const char *option, const char *argument)
{
	reader_list readers = { 0 };
	struct error *error = parameters_find(function->image, function->entry, argument, &readers);
	if (error)
		parameters_warn(option, "does not %sapply to %s: %s", argument ? "fully " : "",
				function->name, error_text(error));
	error_free(error);
	ARRAY_FOR_EACH(reader, readers) {
		struct value_group *group =
			argument_is_result(reader->name) ? &plan->results : &plan->arguments;
		if (argument)
			parameters_warn_of_reader(option, function->image, function->entry,
						  function->name, reader);
		if (has_reader(group, reader->name))
			argument_reader_free(reader);
		else
			ARRAY_ADD(group->readers, *reader);
	}
	free(readers.items);
}

// Functions with the same recipes share them. Returns 0 if there is no room.
static uint16_t publish_recipes(struct value_planner *planner, const reader_list *readers)
{
	size_t count = readers->count + 1, size = count * sizeof(struct value_recipe);
	CLEANUP(free_memory) struct value_recipe *recipes = allocate(count, sizeof(*recipes));
	for (size_t i = 0; i < readers->count; i++)
		recipes[i] = readers->items[i].recipe;
	recipes[readers->count].form = FORM_END;
	uint32_t index = names_add_bytes(&planner->recipe_lists, recipes, size);
	if (index < planner->first_recipes.count)
		return planner->first_recipes.items[index];
	if (count > MOST_RECIPES - planner->recipe_count)
		return ARRAY_ADD(planner->first_recipes, 0);
	memcpy(&planner->modules->channel->recipes[planner->recipe_count], recipes, size);
	planner->recipe_count += count;
	return ARRAY_ADD(planner->first_recipes, planner->recipe_count - count);
}

static uint16_t plain_words_of(const reader_list *readers)
{
	uint16_t words = 0;
	for (size_t i = 0; i < readers->count; i++) {
		const struct value_recipe *recipe = &readers->items[i].recipe;
		if (i == MOST_PLAIN_WORDS || !recipe_is_plain(recipe))
			return 0;
		words |= (recipe->path.word + 1) << PLAIN_WORD_BITS * i;
	}
	return words;
}

static uint32_t name_argument(struct value_planner *planner, const char *name)
{
	struct catalog *catalog = planner->modules->catalog;
	uint32_t index = names_add(&planner->argument_names, name);
	if (index == catalog->argument_names.count)
		ARRAY_ADD(catalog->argument_names, format_text("%s", name));
	return index;
}

static void finish_group(struct value_planner *planner, struct value_group *group,
			 const char *function)
{
	if (!group->readers.count)
		return;
	struct bytes unreadable = { 0 };
	size_t list = bytes_begin_sized(&unreadable);
	group->names = allocate(group->readers.count, sizeof(*group->names));
	for (size_t i = 0; i < group->readers.count; i++) {
		group->names[i] = name_argument(planner, group->readers.items[i].name);
		values_add(&unreadable, group->names[i], &(struct value){ TYPE_UNREADABLE });
	}
	bytes_end_sized(&unreadable, list);
	group->unreadable = unreadable.items;
	group->first_recipe = publish_recipes(planner, &group->readers);
	group->plain_words = group->first_recipe ? plain_words_of(&group->readers) : 0;
	if (!group->first_recipe)
		value_planner_refuse(planner, function,
				     "too many functions have different arguments; name fewer");
}

const struct value_plan *value_plan_new(struct value_planner *planner, const struct site *site,
					struct code_place code, const char *function)
{
	struct image *image = code.piece ? planner->modules->files.items[code.module].image : NULL;
	const struct piece *entry =
		image ? functions_find(image_functions(image), code.piece->function) : NULL;
	if (!entry) {
		value_planner_refuse(planner, function, "its start is not known");
		return NULL;
	}
	struct planned_function planned = { image, entry, function };
	struct value_plan *plan = allocate(1, sizeof(*plan));
	ARRAY_FOR_EACH(choice, planner->config->argument_choices) {
		if (!pattern_matches(choice->pattern, function))
			continue;
		if (!choice->arguments.count)
			add_readers(plan, &planned, choice->option, NULL);
		ARRAY_FOR_EACH(argument, choice->arguments)
			add_readers(plan, &planned, choice->option, *argument);
	}
	plan->arguments.process = plan->results.process =
		modules_process_of(planner->modules, site->module);
	finish_group(planner, &plan->arguments, function);
	finish_group(planner, &plan->results, function);
	return plan;
}
