#include "server/selection.h"

#include "profile/comparison.h"
#include "profile/filter.h"
#include "profile/flow.h"
#include "profile/inlined.h"
#include "profile/owner.h"
#include "server/builds.h"
#include "timeline/to_profile.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>

// One more is kept if there are inlined functions, since trees show those and tables do not.
#define MOST_RECENT 2

struct filters filters_none(const struct viewer *viewer)
{
	return (struct filters){ .part = NO_ID,
				 .thread = NO_ID,
				 .window = viewer->documents[NEW].window };
}

bool filters_keep_track(struct viewer *viewer, const struct filters *filters, uint32_t track)
{
	const struct trace_track *found =
		&timeline_catalog(viewer->documents[NEW].timeline)->tracks.items[track];
	return filters->thread == NO_ID ||
	       filters->thread == viewer_thread(viewer, NEW, found->pid, found->tid);
}

static char *filters_key(const struct filters *filters, const char *event)
{
	struct text_stream key;
	fprintf(text_stream_open(&key), "%d %u %u %" PRIu64 " %" PRIu64 " %s\n",
		filters->shows_inlined, filters->part, filters->thread, filters->window.from,
		filters->window.to, event);
	ARRAY_FOR_EACH(object, filters->hidden_objects)
		fprintf(key.file, " %u", *object);
	return text_stream_close(&key);
}

static void keep_parts(struct viewer *viewer, enum side side, const struct filters *filters,
		       struct profile *profile)
{
	CLEANUP(free_memory) bool *is_kept = allocate(profile->parts.count, sizeof(bool));
	for (uint32_t i = 0; i < profile->parts.count; i++) {
		const struct part *part = &profile->parts.items[i];
		is_kept[i] =
			(filters->part == NO_ID ||
			 filters->part == viewer_part(viewer, profile, i)) &&
			(filters->thread == NO_ID ||
			 filters->thread == viewer_thread(viewer, side, part->pid, part->thread));
	}
	filter_parts(profile, is_kept);
}

static void hide_objects(struct viewer *viewer, const id_list *objects, struct profile *profile)
{
	CLEANUP(free_memory) bool *is_hidden = allocate(profile->functions.count, sizeof(bool));
	for (size_t i = 0; i < profile->functions.count; i++) {
		uint32_t own = names_add(&viewer->objects,
					 profile_text(profile, profile->functions.items[i].object));
		ARRAY_FOR_EACH(object, *objects)
			is_hidden[i] |= *object == own;
	}
	filter_hide(profile, is_hidden);
}

static struct error *select_side(struct viewer *viewer, enum side side,
				 const struct filters *filters, const char *event,
				 struct selected_side *out)
{
	const struct document *document = &viewer->documents[side];
	bool has_parts = filters->part != NO_ID || filters->thread != NO_ID;
	if (document->timeline &&
	    memcmp(&filters->window, &document->window, sizeof(struct window)) != 0) {
		out->filtered = profile_new();
		if (timeline_is_share(event))
			timeline_add_shares(timeline_catalog(document->timeline), out->filtered);
		struct error *error =
			timeline_to_profile(document->timeline, ALL_TRACKS, filters->window,
					    document->subtracts_hooks, out->filtered);
		if (error)
			return error;
		if (side == OLD)
			builds_align(out->filtered, viewer->documents[NEW].profile);
	} else if (has_parts || filters->hidden_objects.count || filters->shows_inlined ||
		   event_is_of_heap(event)) {
		out->filtered = profile_copy(document->profile);
	}
	if (has_parts)
		keep_parts(viewer, side, filters, out->filtered);
	if (filters->shows_inlined)
		inlined_expand(out->filtered);
	if (filters->hidden_objects.count)
		hide_objects(viewer, &filters->hidden_objects, out->filtered);
	if (event_is_of_heap(event)) {
		owner_hide_libraries(out->filtered);
		profile_note(out->filtered, OWNER_NOTE ".");
	}
	out->graph = graph_new(out->filtered ?: document->profile, BY_FUNCTION);
	out->event = profile_find_event(out->graph->profile, event);
	out->id_of_row = allocate(out->graph->rows.count, sizeof(*out->id_of_row));
	return NULL;
}

static void list_rows(struct viewer *viewer, struct selection *selection)
{
	struct selected_side *side = &selection->sides[NEW];
	ARRAY_FOR_EACH(row, side->graph->rows) {
		uint32_t id =
			viewer_id(viewer, (struct folded_function){ row->name, row->object,
								    row->file, row->is_inlined });
		side->id_of_row[row - side->graph->rows.items] = id;
		ARRAY_ADD(selection->entries,
			  { id,
			    { [NEW] = { row->self[side->event], row->inclusive[side->event],
					row->calls } },
			    row });
	}
}

static uint32_t id_of_match(struct viewer *viewer, const struct match *match)
{
	return viewer_id(viewer,
			 (struct folded_function){ match->name, match->object, match->file });
}

static void list_change(struct viewer *viewer, struct selection *selection,
			const struct change *change)
{
	const struct selected_side *sides = selection->sides;
	struct entry entry = { id_of_match(viewer, change->match),
			       .has_shares =
				       sides[OLD].graph->has_calls && sides[NEW].graph->has_calls,
			       (int64_t)change->from_calls, (int64_t)change->from_cost_per_call };
	FOR_EACH_SIDE(side, viewer)
		entry.amounts[side] = (struct amounts){ change->self[side], change->inclusive[side],
							change->calls[side] };
	ARRAY_ADD(selection->entries, entry);
}

static void list_changes(struct viewer *viewer, struct selection *selection)
{
	struct selected_side *sides = selection->sides;
	const struct graph *graphs[SIDES] = { sides[OLD].graph, sides[NEW].graph };
	CLEANUP(comparison_free)
	struct comparison *comparison = comparison_new(
		graphs, (size_t[SIDES]){ sides[OLD].event, sides[NEW].event }, RANK_SELF, false);
	const struct matching *matching = &comparison->matching;
	FOR_EACH_SIDE(side, viewer)
		for (size_t row = 0; row < graphs[side]->rows.count; row++)
			sides[side].id_of_row[row] = id_of_match(
				viewer, &matching->matches.items[matching->match_of[side][row]]);
	ARRAY_FOR_EACH(change, comparison->whole.changes)
		list_change(viewer, selection, change);
	ARRAY_FOR_EACH(change, comparison->whole.unchanged)
		list_change(viewer, selection, change);
}

static int compare_ids(const void *a, const void *b)
{
	return ORDER(((const struct entry *)a)->id, ((const struct entry *)b)->id);
}

void entries_merge(entry_list *entries)
{
	ARRAY_SORT(*entries, compare_ids);
	size_t count = 0;
	ARRAY_FOR_EACH(entry, *entries) {
		if (!count || entries->items[count - 1].id != entry->id) {
			entries->items[count++] = *entry;
			continue;
		}
		entries->items[count - 1].is_recursion |= entry->is_recursion;
		for (enum side side = OLD; side < SIDES; side++) {
			struct amounts *sum = &entries->items[count - 1].amounts[side];
			sum->self += entry->amounts[side].self;
			sum->inclusive =
				saturated_sum(sum->inclusive, entry->amounts[side].inclusive);
			sum->calls = saturated_sum(sum->calls, entry->amounts[side].calls);
		}
	}
	entries->count = count;
}

const struct entry *selection_entry(const struct selection *selection, uint32_t id)
{
	if (!selection->entries.count)
		return NULL;
	return bsearch(&(struct entry){ id }, selection->entries.items, selection->entries.count,
		       sizeof(struct entry), compare_ids);
}

static struct error *choose_event(const struct viewer *viewer, const char **event)
{
	const struct profile *profile = viewer->documents[NEW].profile;
	if (*event)
		return viewer_has_event(viewer, *event) ? NULL
							: error_new("there is no event %s", *event);
	ARRAY_FOR_EACH(candidate, profile->events) {
		*event = profile_text(profile, candidate->name);
		if (viewer_has_event(viewer, *event))
			return NULL;
	}
	return error_new("the files have no event in common");
}

static struct error *make_selection(struct viewer *viewer, const struct filters *filters,
				    const char *event, struct selection *selection)
{
	FOR_EACH_SIDE(side, viewer) {
		struct error *error =
			select_side(viewer, side, filters, event, &selection->sides[side]);
		if (error)
			return error;
	}
	if (viewer->first_side == OLD)
		list_changes(viewer, selection);
	else
		list_rows(viewer, selection);
	entries_merge(&selection->entries);
	return NULL;
}

// Drops the oldest selection but the first, which has no filters and is often returned to.
// Trees are large, so only the newest selection keeps them.
static void make_room(struct viewer *viewer)
{
	if (viewer->recent.count == (size_t)MOST_RECENT + viewer_has_inlined(viewer)) {
		selection_free(take(viewer->recent.items[1]));
		ARRAY_KEEP(kept, viewer->recent, *kept);
	}
	ARRAY_FOR_EACH(kept, viewer->recent)
		FOR_EACH_SIDE(side, viewer)
			tree_free(&(*kept)->sides[side].tree);
	malloc_trim(0);
}

struct error *selection_find(struct viewer *viewer, const struct filters *filters,
			     struct selection **out)
{
	struct filters settled = *filters;
	settled.shows_inlined &= viewer_has_inlined(viewer);
	const char *event = filters->event;
	struct error *error = choose_event(viewer, &event);
	if (error)
		return error;
	CLEANUP(free_memory) char *key = filters_key(&settled, event);
	ARRAY_FOR_EACH(known, viewer->recent) {
		*out = *known;
		if (strcmp((*known)->key, key) == 0)
			return NULL;
	}
	make_room(viewer);
	*out = allocate(1, sizeof(**out));
	(*out)->key = take(key);
	error = make_selection(viewer, &settled, event, *out);
	if (error)
		selection_free(*out);
	else
		ARRAY_ADD(viewer->recent, *out);
	return error;
}

const struct tree *selection_tree(struct selection *selection, enum side side)
{
	struct selected_side *chosen = &selection->sides[side];
	if (!chosen->tree)
		chosen->tree = tree_new(chosen->graph, chosen->event);
	return chosen->tree;
}

bool selection_is_recursion(struct selection *selection, enum side side,
			    const struct graph_arc *arc)
{
	struct selected_side *chosen = &selection->sides[side];
	if (!chosen->cycles) {
		CLEANUP(flow_free) struct flow flow = flow_new(chosen->graph->rows.count, 1);
		ARRAY_FOR_EACH(each, chosen->graph->arcs)
			flow_add_link(&flow, each->caller, each->callee, each->count, NULL);
		flow_analyze(&flow, 0);
		chosen->cycles = take(flow.cycle);
	}
	return chosen->cycles[arc->caller] == chosen->cycles[arc->callee];
}

struct error *selection_summary(struct viewer *viewer, const struct filters *filters,
				struct selection *selection, const struct summary **out)
{
	const struct timeline *timeline = viewer->documents[NEW].timeline;
	if (!selection->summary) {
		CLEANUP(summary_free) struct summary summary = { 0 };
		for (uint32_t track = 0; track < timeline_catalog(timeline)->tracks.count;
		     track++) {
			struct error *error =
				filters_keep_track(viewer, filters, track)
					? timeline_sum(timeline, track, filters->window, &summary)
					: NULL;
			if (error)
				return error;
		}
		selection->summary = allocate(1, sizeof(summary));
		selection->summary->timings = summary.timings;
		memset(&summary.timings, 0, sizeof(summary.timings));
	}
	*out = selection->summary;
	return NULL;
}

void selection_free(struct selection *selection)
{
	for (struct selected_side *side = selection->sides; side < selection->sides + SIDES;
	     side++) {
		tree_free(&side->tree);
		graph_free(&side->graph);
		profile_free(side->filtered);
		free(side->id_of_row);
		free(side->cycles);
	}
	if (selection->summary)
		summary_free(selection->summary);
	free(selection->summary);
	free(selection->entries.items);
	free(selection->key);
	free(selection);
}
