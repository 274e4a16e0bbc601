// Filters, which change a profile in place: copy it first to keep the whole.
//
// They are exact on stacks. On calls they divide a function's cost among its callers in proportion
// to what each paid, and add a note to the profile if that was an estimate.
#pragma once

#include "base/error.h"
#include "profile/profile.h"

// Takes the cost that has no visible caller.
#define HIDDEN_NAME "(hidden)"

// Each list is an alternative: any of its items may match. An empty list chooses everything.
struct filter {
	text_list parts;   // Numbers, or patterns for labels.
	text_list threads; // Numbers, or patterns for names.
	text_list focus;   // Keeps what runs inside these functions, and the calls that lead there.
	text_list hide;	   // Charges these functions to their callers.
	text_list hidden_objects; // The same for whole objects, by path or base name.
};

// Warns of patterns that match nothing. A part or a thread that is not there is an error.
struct error *filter_apply(struct profile *profile, const struct filter *filter);
void filter_free(struct filter *filter); // The lists, not their texts.

// The steps of that. The flags are for each of the profile's parts, or of its functions.
void filter_parts(struct profile *profile, const bool *is_kept);
void filter_focus(struct profile *profile, const bool *is_chosen);
void filter_hide(struct profile *profile, const bool *is_hidden);
