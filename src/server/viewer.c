#include "server/viewer.h"

#include "profile/parts.h"
#include "server/builds.h"
#include "server/selection.h"
#include "timeline/to_profile.h"

#include <string.h>

uint32_t viewer_id(struct viewer *viewer, struct folded_function function)
{
	size_t size = strlen(function.name) + strlen(function.object) + strlen(function.file) + 2 +
		      function.is_inlined;
	CLEANUP(free_memory) char *key = allocate(size + 1, 1);
	stpcpy(stpcpy(stpcpy(key, function.name) + 1, function.object) + 1, function.file);
	return names_add_bytes(&viewer->identities, key, size);
}

struct folded_function viewer_function(const struct viewer *viewer, uint32_t id)
{
	const char *name = names_text(&viewer->identities, id), *object = strchr(name, 0) + 1;
	const char *file = strchr(object, 0) + 1;
	return (struct folded_function){
		name, object, file, strchr(file, 0) < name + viewer->identities.all.items[id].size
	};
}

// Parts with one label, or else with one number, are one choice, as they are for --part.
uint32_t viewer_part(struct viewer *viewer, const struct profile *profile, uint32_t part)
{
	const char *label = parts_label(profile, part);
	CLEANUP(free_memory)
	char *key = label ? format_text("%s", label)
			  : format_text("\n%u", MAX(profile->parts.items[part].number, 1));
	uint32_t number = names_add(&viewer->parts, key);
	if (number == viewer->part_titles.count)
		ARRAY_ADD(viewer->part_titles, label ? take(key) : parts_title(profile, part));
	return number;
}

uint32_t viewer_thread(struct viewer *viewer, enum side side, uint32_t pid, uint32_t thread)
{
	const uint32_t key[] = { pid, thread };
	return names_add_bytes(&viewer->threads[side], key, sizeof(key));
}

bool viewer_has_event(const struct viewer *viewer, const char *name)
{
	FOR_EACH_SIDE(side, viewer)
		if (profile_find_event(viewer->documents[side].profile, name) == NO_EVENT)
			return false;
	return true;
}

bool viewer_has_inlined(const struct viewer *viewer)
{
	return viewer->first_side == NEW && viewer->documents[NEW].profile->inlinings.count;
}

static void add_choices(struct viewer *viewer, enum side side)
{
	const struct profile *profile = viewer->documents[side].profile;
	for (uint32_t i = 0; i < profile->parts.count; i++) {
		const struct part *part = &profile->parts.items[i];
		viewer_part(viewer, profile, i);
		if (viewer_thread(viewer, side, part->pid, part->thread) ==
		    viewer->thread_titles.count)
			ARRAY_ADD(viewer->thread_titles, parts_thread_title(profile, i));
	}
	ARRAY_FOR_EACH(function, profile->functions)
		names_add(&viewer->objects, profile_text(profile, function->object));
}

// `functions` has the profile's number for each of the timeline's.
static void identify_trace_functions(struct viewer *viewer, const struct selection *whole,
				     uint32_t *functions, size_t count)
{
	const struct profile *profile = viewer->documents[NEW].profile;
	const struct selected_side *side = &whole->sides[NEW];
	for (size_t i = 0; i < count; i++) {
		const struct function *function = &profile->functions.items[functions[i]];
		uint32_t row = side->graph->folding.row_of[functions[i]];
		struct folded_function texts = { profile_text(profile, function->name),
						 profile_text(profile, function->object),
						 profile_text(profile, function->file) };
		functions[i] = row == NO_ROW ? viewer_id(viewer, texts) : side->id_of_row[row];
	}
}

struct error *viewer_open(const struct document *old, const struct document *new,
			  struct viewer *out)
{
	*out = (struct viewer){ .documents = { old ? *old : (struct document){ 0 }, *new },
				.first_side = old ? OLD : NEW };
	add_choices(out, NEW);
	if (old) {
		builds_align(old->profile, new->profile);
		add_choices(out, OLD);
	}

	const struct catalog *catalog = new->timeline ? timeline_catalog(new->timeline) : NULL;
	size_t count = catalog ? catalog->functions.count : 0;
	out->trace_ids = allocate(count, sizeof(*out->trace_ids));
	for (size_t i = 0; i < count; i++)
		out->trace_ids[i] = timeline_function_in_profile(catalog, i, new->profile);

	struct filters nothing = filters_none(out);
	struct selection *whole;
	struct error *error = selection_find(out, &nothing, &whole);
	if (!error)
		identify_trace_functions(out, whole, out->trace_ids, count);
	return error;
}

static void free_titles(text_list *titles)
{
	ARRAY_FOR_EACH(title, *titles)
		free((char *)*title);
	free(titles->items);
}

void viewer_close(struct viewer *viewer)
{
	ARRAY_FOR_EACH(selection, viewer->recent)
		selection_free(*selection);
	free(viewer->recent.items);
	free_titles(&viewer->part_titles);
	free_titles(&viewer->thread_titles);
	names_free(&viewer->parts);
	names_free(&viewer->objects);
	names_free(&viewer->threads[OLD]);
	names_free(&viewer->threads[NEW]);
	names_free(&viewer->identities);
	free(viewer->trace_ids);
	free(viewer->last_search);
	free(viewer->is_sought);
}
