// Filters, which change a profile in place: copy it first to keep the whole.
//
// They are exact on stacks. On calls they divide a function's cost among its callers in proportion
// to what each paid, and add a note to the profile if that was an estimate.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

// Takes the cost that has no visible caller.
#define HIDDEN_NAME "(hidden)"

// What becomes of the standard libraries' functions: see owner.h.
enum libraries {
	LIBRARIES_AS_USUAL,
	LIBRARIES_SHOWN,
	LIBRARIES_HIDDEN,
	LIBRARIES_HIDDEN_UNASKED, // With a note.
};

// Each list is an alternative: any of its items may match. An empty list chooses everything.
struct filter {
	text_list parts;   // Numbers, or patterns for labels.
	text_list threads; // Numbers, or patterns for names.
	text_list focus;   // Keeps what runs inside these functions, and the calls that lead there.
	text_list hide;	   // Charges these functions to their callers.
	text_list hidden_objects; // The same for whole objects, by path or base name.
	bool shows_inlined;	  // As functions of their own: see inlined.h.
	enum libraries libraries;
};

// Warns of patterns that match nothing. A part or a thread that is not there is an error.
struct error *filter_apply(struct profile *profile, const struct filter *filter);
void filter_free(struct filter *filter); // The lists, not their texts.

// Whether a list of threads, as in a filter, chooses this one.
bool filter_keeps_thread(const text_list *threads, uint32_t id, const char *name);

static inline bool filter_changes_functions(const struct filter *filter)
{
	return filter->focus.count || filter->hide.count || filter->hidden_objects.count ||
	       filter->libraries >= LIBRARIES_HIDDEN;
}

// The steps of that. The flags are for each of the profile's parts, or of its functions.
void filter_parts(struct profile *profile, const bool *is_kept);
void filter_focus(struct profile *profile, const bool *is_chosen);
void filter_hide(struct profile *profile, const bool *is_hidden);
