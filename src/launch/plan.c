#include "launch/plan.h"

#include "base/log.h"
#include "launch/skip.h"

static uint32_t flags_of(const struct count_config *config, const struct functions *functions,
			 const struct piece *piece)
{
	if (piece->kind == PIECE_STUB)
		return config->skip_plt ? RANGE_STUBS : 0;
	uint32_t flags = piece->kind == PIECE_COLD ? RANGE_COLD : 0;
	if (!config->skipped_functions.count)
		return flags;
	const struct piece *entry = functions_find(functions, piece->function) ?: piece;
	return entry->name && skip_function(config, entry->name) ? flags | RANGE_SKIPPED : flags;
}

static bool add_ranges(const struct count_config *config, struct session *session,
		       const struct functions *functions, struct code_object *object)
{
	object->first_range = MAX(session->count.ranges, 1);
	if (functions->pieces.count > MAX_RANGES - object->first_range)
		return false;
	ARRAY_FOR_EACH(piece, functions->pieces)
		session->ranges[object->first_range + object->range_count++] =
			(struct plan_range){ piece->start, piece->function,
					     MIN(piece->size, UINT32_MAX),
					     flags_of(config, functions, piece) };
	session->count.ranges = object->first_range + object->range_count;
	return true;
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
				      .flags = skip_object(config, image_path(image))
						       ? RANGE_SKIPPED
						       : 0 };
	for (size_t i = 1; i < images->count; i++) {
		if (images->items[i] != image)
			continue;
		if (session->objects[i].bias == object.bias)
			return i;
		object.first_range = session->objects[i].first_range;
		object.range_count = session->objects[i].range_count;
	}
	if (images->count == MAX_OBJECTS ||
	    (!object.first_range &&
	     !add_ranges(config, session, image_functions(image), &object))) {
		log_warning("the program has too many objects or functions, so %s has no names",
			    image_path(image));
		return 0;
	}
	session->objects[images->count] = object;
	ARRAY_ADD(*images, image);
	session->count.objects = images->count;
	return images->count - 1;
}
