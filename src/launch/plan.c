#include "launch/plan.h"

#include "base/log.h"
#include "base/text.h"
#include "counts/attribute.h"
#include "symbols/demangle.h"

#include <pthread.h>
#include <string.h>

// What a pattern has met so far, in any process.
struct outcome {
	bool matched;
	char *nearest;
	size_t distance;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct outcome *outcomes; // For each skipped function's pattern.

static void note_miss(struct outcome *outcome, const char *pattern, const char *name)
{
	size_t length = strlen(name), allowed = strlen(pattern) / 3 + 1;
	if (outcome->matched || length > strlen(pattern) + allowed ||
	    length + allowed < strlen(pattern))
		return;
	size_t distance = text_distance(pattern, name);
	if (distance > allowed || (outcome->nearest && distance >= outcome->distance))
		return;
	free(outcome->nearest);
	*outcome = (struct outcome){ false, format_text("%s", name), distance };
}

static bool is_skipped(const struct count_config *config, const char *symbol)
{
	CLEANUP(free_memory) char *name = attribute_symbol_name(symbol, config->demangle);
	CLEANUP(free_memory) char *unversioned = copy_bytes(name, strcspn(name, "@"));
	CLEANUP(free_memory) char *bare = demangle_drop_parameters(unversioned);
	bool skipped = false;
	for (size_t i = 0; i < config->skipped_functions.count; i++) {
		const char *pattern = config->skipped_functions.items[i];
		bool matches = text_matches(pattern, name) || text_matches(pattern, unversioned) ||
			       (bare && text_matches(pattern, bare));
		outcomes[i].matched |= matches;
		note_miss(&outcomes[i], pattern, bare ?: unversioned);
		skipped |= matches;
	}
	return skipped;
}

static uint32_t flags_of(const struct count_config *config, const struct functions *functions,
			 const struct piece *piece)
{
	if (piece->kind == PIECE_STUB)
		return config->skip_plt ? RANGE_STUBS : 0;
	uint32_t flags = piece->kind == PIECE_COLD ? RANGE_COLD : 0;
	if (!config->skipped_functions.count)
		return flags;
	const struct piece *entry = functions_find(functions, piece->function) ?: piece;
	return entry->name && is_skipped(config, entry->name) ? flags | RANGE_SKIPPED : flags;
}

static bool add_ranges(const struct count_config *config, struct session *session,
		       const struct functions *functions, struct code_object *object)
{
	object->first_range = MAX(session->count.ranges, 1);
	if (functions->pieces.count > MAX_RANGES - object->first_range)
		return false;
	pthread_mutex_lock(&lock);
	outcomes = outcomes ?: allocate(config->skipped_functions.count, sizeof(*outcomes));
	ARRAY_FOR_EACH(piece, functions->pieces)
		session->ranges[object->first_range + object->range_count++] =
			(struct plan_range){ piece->start, piece->function,
					     MIN(piece->size, UINT32_MAX),
					     flags_of(config, functions, piece) };
	pthread_mutex_unlock(&lock);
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

	struct code_object object = { .bias = address - link_address };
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

void plan_report_unmatched(const struct count_config *config)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; outcomes && i < config->skipped_functions.count; i++) {
		const struct outcome *outcome = &outcomes[i];
		if (!outcome->matched)
			log_warning("--fn-skip=%s matched no function%s%s",
				    config->skipped_functions.items[i],
				    outcome->nearest ? "; the nearest is " : "",
				    outcome->nearest ?: "");
	}
	pthread_mutex_unlock(&lock);
}
