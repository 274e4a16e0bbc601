#include "launch/plan.h"

#include "base/log.h"
#include "count/choices.h"
#include "trace/translated.h"

#include <string.h>

// The rules have no padding, and are zeroed beyond what they use.
static uint16_t intern_rule(struct session *session, const struct rule *rule)
{
	uint32_t row = 0;
	while (row < session->count.rules && memcmp(&session->rules[row], rule, sizeof(*rule)) != 0)
		row++;
	if (row == MAX_RULES) {
		log_warning("the options combine in more than %d ways, so some functions get none",
			    MAX_RULES);
		return 0;
	}
	if (row == session->count.rules) {
		session->rules[row] = *rule;
		session->count.rules++;
	}
	return row;
}

static struct plan_range range_of(const struct count_config *config, struct session *session,
				  struct image *image, const struct piece *piece)
{
	struct plan_range range = { piece->start, piece->function, MIN(piece->size, UINT32_MAX) };
	if (piece->kind == PIECE_STUB) {
		range.flags = config->skip_plt ? RANGE_PLT : 0;
		return range;
	}
	range.flags = piece->kind == PIECE_COLD ? RANGE_COLD : 0;
	const struct piece *entry =
		config->choices.count ? functions_find(image_functions(image), piece->function)
				      : NULL;
	if (!entry || !entry->name)
		return range;
	struct rule rule = session->rules[0];
	bool skipped = choices_apply(config, image, entry, &rule);
	range.rule = intern_rule(session, &rule);
	range.flags |= rule.triggers || rule.parameter_count ? RANGE_KEPT
		       : skipped			     ? RANGE_SKIPPED
							     : 0;
	return range;
}

static bool add_ranges(const struct count_config *config, struct session *session,
		       struct image *image, struct code_object *object)
{
	const struct functions *functions = image_functions(image);
	object->first_range = MAX(session->count.ranges, 1);
	if (functions->pieces.count > MAX_RANGES - object->first_range)
		return false;
	ARRAY_FOR_EACH(piece, functions->pieces) {
		struct plan_range *range =
			&session->ranges[object->first_range + object->range_count++];
		*range = range_of(config, session, image, piece);
		// The program is the first object that is mapped.
		if (config->is_tracing)
			range->flags |= translated_trace_flags(piece, object->first_range == 1);
	}
	session->count.ranges = object->first_range + object->range_count;
	return true;
}

static uint32_t object_flags(const struct count_config *config, const struct image *image)
{
	return choices_skip_object(config, image_path(image)) ? RANGE_SKIPPED : 0;
}

bool plan_skip_object(const struct count_config *config, struct session *session,
		      const image_list *images, const char *wanted)
{
	bool changed = false;
	choices_add_object(wanted);
	for (size_t i = 1; i < images->count; i++) {
		uint32_t flags = object_flags(config, images->items[i]);
		changed |= flags != session->objects[i].flags;
		session->objects[i].flags = flags;
	}
	return changed;
}

uint32_t plan_mapping(const struct count_config *config, struct session *session,
		      image_list *images, struct image *image, uint64_t address, uint64_t offset)
{
	uint64_t link_address;
	if (!image || !image_address_of_offset(image, offset, &link_address))
		return 0;
	if (!images->count)
		ARRAY_ADD(*images, NULL);

	struct code_object object = { .bias = address - link_address,
				      .flags = object_flags(config, image) };
	for (size_t i = 1; i < images->count; i++) {
		if (images->items[i] != image)
			continue;
		if (session->objects[i].bias == object.bias)
			return i;
		object.first_range = session->objects[i].first_range;
		object.range_count = session->objects[i].range_count;
	}
	if (images->count == MAX_OBJECTS ||
	    (!object.first_range && !add_ranges(config, session, image, &object))) {
		log_warning("the program has too many objects or functions, so %s has no names",
			    image_path(image));
		return 0;
	}
	session->objects[images->count] = object;
	ARRAY_ADD(*images, image);
	session->count.objects = images->count;
	return images->count - 1;
}
