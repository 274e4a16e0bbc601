#include "server/values.h"

static json_t *files_value(const struct viewer *viewer)
{
	json_t *files = json_array();
	FOR_EACH_SIDE(side, viewer) {
		const struct document *document = &viewer->documents[side];
		const struct profile *profile = document->profile;
		uint32_t named = profile->parts.count ? profile->parts.items[0].command : 0;
		const char *command = document->timeline
					      ? timeline_catalog(document->timeline)->run.command
				      : named ? profile_text(profile, named)
					      : "";
		json_array_append_new(files,
				      json_pack("{so so}", "name", text_value(document->name),
						"command", text_value(command)));
	}
	return files;
}

static json_t *events_value(const struct viewer *viewer)
{
	const struct profile *profile = viewer->documents[NEW].profile;
	json_t *events = json_array();
	ARRAY_FOR_EACH(event, profile->events) {
		const char *name = profile_text(profile, event->name);
		const char *description =
			event->long_name ? profile_text(profile, event->long_name) : "";
		if (viewer_has_event(viewer, name))
			json_array_append_new(events,
					      json_pack("{so so}", "name", text_value(name),
							"description", text_value(description)));
	}
	return events;
}

static json_t *texts_value(const text_list *texts)
{
	json_t *array = json_array();
	ARRAY_FOR_EACH(text, *texts)
		json_array_append_new(array, text_value(*text));
	return array;
}

struct error *answer_about(const struct question *question, json_t *out)
{
	const struct viewer *viewer = question->viewer;
	json_t *objects = json_array();
	ARRAY_FOR_EACH(object, viewer->objects.all)
		json_array_append_new(objects, text_value(object->bytes));
	json_object_set_new(out, "hasInlined", json_boolean(viewer_has_inlined(viewer)));
	json_object_update_new(
		out, json_pack("{so so so so so so*}", "files", files_value(viewer), "events",
			       events_value(viewer), "parts", texts_value(&viewer->part_titles),
			       "threads", texts_value(&viewer->thread_titles), "objects", objects,
			       "trace",
			       viewer->documents[NEW].timeline ? describe_trace(question) : NULL));
	return NULL;
}

// The own costs of each object's functions, as an entry whose id is the object's number.
static json_t *objects_value(const struct question *question, const struct selection *selection)
{
	struct viewer *viewer = question->viewer;
	entry_list objects = { 0 };
	ARRAY_FOR_EACH(entry, selection->entries) {
		struct entry share = { names_add(&viewer->objects,
						 viewer_function(viewer, entry->id).object) };
		FOR_EACH_SIDE(side, viewer)
			share.amounts[side].self = share.amounts[side].inclusive =
				entry->amounts[side].self;
		ARRAY_ADD(objects, share);
	}
	entries_rank(&objects);
	json_t *array = json_array();
	ARRAY_FOR_EACH(object, objects) {
		json_t *value = amounts_value(question, object->amounts);
		json_object_set_new(value, "name",
				    text_value(names_text(&viewer->objects, object->id)));
		json_array_append_new(array, value);
	}
	free(objects.items);
	return array;
}

static json_t *notes_value(const struct viewer *viewer, const struct selection *selection)
{
	json_t *notes = json_array();
	FOR_EACH_SIDE(side, viewer) {
		const struct profile *profile = selection->sides[side].graph->profile;
		const char *which = viewer->first_side == NEW ? ""
				    : side == OLD	      ? "Old: "
							      : "New: ";
		ARRAY_FOR_EACH(note, profile->notes) {
			CLEANUP(free_memory)
			char *text = format_text("%s%s", which, profile_text(profile, *note));
			json_array_append_new(notes, text_value(text));
		}
	}
	return notes;
}

struct error *answer_summary(const struct question *question, json_t *out)
{
	struct selection *selection;
	struct error *error = selection_find(question->viewer, &question->filters, &selection);
	if (error)
		return error;
	struct amounts total[SIDES] = { 0 };
	bool is_estimated = false;
	FOR_EACH_SIDE(side, question->viewer) {
		const struct selected_side *selected = &selection->sides[side];
		total[side].self = total[side].inclusive = selected->graph->totals[selected->event];
		ARRAY_FOR_EACH(entry, selection->entries)
			total[side].calls =
				saturated_sum(total[side].calls, entry->amounts[side].calls);
		const struct profile *profile = selected->graph->profile;
		is_estimated |= profile->calls.count && !profile->stacks.count;
	}
	json_object_update_new(
		out, json_pack("{so sI sb so so so*}", "total", amounts_value(question, total),
			       "functions", wide(selection->entries.count), "estimated",
			       is_estimated, "objects", objects_value(question, selection), "notes",
			       notes_value(question->viewer, selection), "heap",
			       describe_heap(question, selection)));
	return NULL;
}
