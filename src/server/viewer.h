// What the viewer shows: one file, or an old and a new one, and the choices that they offer.
//
// The page knows a function by an id, which stays the same under every filter. One thread at a time
// may use a viewer.
#pragma once

#include "profile/matching.h"
#include "timeline/timeline.h"

#define NO_ID UINT32_MAX

struct document {
	const char *name;
	struct profile *profile;
	struct timeline *timeline; // Or NULL.
	struct window window;	   // The stretch of it that the profile sums.
	bool subtracts_hooks;
	text_list source_directories; // Where sources that have moved are now.
};

struct viewer {
	struct document documents[SIDES]; // A file that is alone is the new one.
	enum side first_side;

	// The page names each of these by its number. Two runs' threads are paired in order.
	struct names objects, parts, threads[SIDES];
	text_list part_titles, thread_titles;

	// For each id: its name, object and file, with zero bytes between them.
	// The key of an inlined function ends in one more zero byte.
	struct names identities;
	uint32_t *trace_ids;		     // For each function of the new file's timeline.
	ARRAY_OF(struct selection *) recent; // See selection.h.

	char *last_search; // On the timeline; or NULL.
	bool *is_sought;   // By that, for each function of the timeline.
};

// It borrows the documents, and renames objects in the old one: see builds.h. `old` may be NULL.
struct error *viewer_open(const struct document *old, const struct document *new,
			  struct viewer *out);
void viewer_close(struct viewer *viewer); // For CLEANUP too, and after an error.

// NOLINTBEGIN(bugprone-macro-parentheses): `side` is a name that is declared here.
#define FOR_EACH_SIDE(side, viewer) \
	for (enum side side = (viewer)->first_side; side < SIDES; side++)
// NOLINTEND(bugprone-macro-parentheses)

uint32_t viewer_id(struct viewer *viewer, struct folded_function function);
struct folded_function viewer_function(const struct viewer *viewer, uint32_t id);

// The numbers of these choices, which are added if they are new.
uint32_t viewer_part(struct viewer *viewer, const struct profile *profile, uint32_t part);
uint32_t viewer_thread(struct viewer *viewer, enum side side, uint32_t pid, uint32_t thread);

// Whether inlined functions can be shown as functions. Two builds inline too differently for that.
bool viewer_has_inlined(const struct viewer *viewer);

// Whether each file has the event.
bool viewer_has_event(const struct viewer *viewer, const char *name);
