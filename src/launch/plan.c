#include "launch/plan.h"

#include "base/log.h"

#include <string.h>

// The rules have no padding, and are zeroed beyond what they use.
uint16_t plan_rule(struct session *session, const struct rule *rule)
{
	uint32_t row = 0, count = session->count.rules;
	while (row < MIN(count, MAX_RULES) &&
	       memcmp(&session->rules[row], rule, sizeof(*rule)) != 0)
		row++;
	if (row == MAX_RULES) {
		log_warning("the options combine in more than %d ways, so some functions get none",
			    MAX_RULES);
		return 0;
	}
	if (row == count) {
		session->rules[row] = *rule;
		session->count.rules++;
	}
	return row;
}

static bool add_ranges(const struct client *client, struct image *image, struct code_object *object)
{
	struct session *session = client->shared.session;
	const struct functions *functions = image_functions(image);
	object->first_range = MAX(session->count.ranges, 1);
	if (object->first_range + functions->pieces.count > MAX_RANGES)
		return false;
	ARRAY_FOR_EACH(piece, functions->pieces) {
		struct plan_range *range =
			&session->ranges[object->first_range + object->range_count++];
		*range = (struct plan_range){ piece->start, piece->function,
					      MIN(piece->size, UINT32_MAX),
					      piece->kind == PIECE_COLD ? RANGE_COLD : 0 };
		client->service->plan_range(client, image, piece, range);
	}
	session->count.ranges = object->first_range + object->range_count;
	return true;
}

void plan_expect_objects(struct client *client, uint32_t count)
{
	image_list *images = &client->images;
	size_t mapped = images->count;
	if (mapped < 2)
		return;
	client->expected_objects = MIN(count, MAX_OBJECTS);
	ARRAY_EXTEND(*images, client->expected_objects, images->items[1]);
	images->count = mapped;
}

uint32_t plan_mapping(struct client *client, struct image *image, uint64_t address, uint64_t offset)
{
	struct session *session = client->shared.session;
	image_list *images = &client->images;
	uint64_t link_address;
	if (!image || !image_address_of_offset(image, offset, &link_address))
		return 0;
	if (!images->count)
		ARRAY_ADD(*images, NULL);

	struct image_layout layout = image_layout(image);
	struct code_object object = { .bias = address - link_address,
				      .fingerprint = image_fingerprint(image),
				      .end = layout.end,
				      .relro_start = layout.relro_start,
				      .relro_end = layout.relro_end };
	if (client->service->object_flags)
		object.flags = client->service->object_flags(image);
	for (size_t i = 1; i < images->count; i++) {
		if (images->items[i] != image)
			continue;
		if (session->objects[i].bias == object.bias)
			return i;
		object.first_range = session->objects[i].first_range;
		object.range_count = session->objects[i].range_count;
	}
	if (images->count == MAX_OBJECTS ||
	    (!object.first_range && !add_ranges(client, image, &object))) {
		log_warning("the program has too many objects or functions, so %s has no names",
			    image_path(image));
		return 0;
	}
	session->objects[images->count] = object;
	ARRAY_ADD(*images, image);
	session->count.objects = images->count;
	return images->count - 1;
}
