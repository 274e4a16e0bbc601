#include "count/plan.h"

#include "count/allocators.h"
#include "count/choices.h"
#include "launch/plan.h"

void plan_apply_options(const struct count_config *config, struct session *session,
			struct image *image, const struct piece *piece, struct plan_range *range)
{
	if (piece->kind == PIECE_STUB) {
		range->flags |= config->skip_plt ? RANGE_PLT : 0;
		return;
	}
	if (!config->choices.count && !config->settings.counts_heap)
		return;
	const struct piece *entry = functions_find(image_functions(image), piece->function);
	if (!entry)
		return;
	struct allocator allocator = { 0 };
	if (config->settings.counts_heap && entry->name)
		allocator = allocator_of_symbol(entry->name, image);
	if (!config->choices.count && !allocator_is_any(allocator))
		return;
	struct rule rule = config->settings.default_rule;
	rule.allocator = allocator;
	bool is_skipped = choices_apply(config, image, entry, &rule);
	range->rule = plan_rule(session, &rule);
	if (rule.triggers || rule.parameter_count)
		range->flags |= RANGE_KEPT;
	else if (is_skipped)
		range->flags |= RANGE_SKIPPED;
}

uint32_t plan_object_flags(const struct count_config *config, const struct image *image)
{
	return choices_skip_object(config, image_path(image)) ? RANGE_SKIPPED : 0;
}

bool plan_skip_object(const struct count_config *config, const struct client *client,
		      const char *wanted)
{
	struct code_object *objects = client->shared.session->objects;
	bool has_changed = false;
	choices_add_object(wanted);
	for (size_t i = 1; i < client->images.count; i++) {
		uint32_t flags = plan_object_flags(config, client->images.items[i]);
		has_changed |= flags != objects[i].flags;
		objects[i].flags = flags;
	}
	return has_changed;
}
