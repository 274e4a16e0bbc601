#include "profile/filter.h"

#include "base/text.h"
#include "profile/folding.h"
#include "profile/name_match.h"
#include "profile/parts.h"
#include "profile/stacks.h"

#include <string.h>

#define LISTED_PARTS 8

void filter_free(struct filter *filter)
{
	free(filter->parts.items);
	free(filter->threads.items);
	free(filter->focus.items);
	free(filter->hide.items);
	free(filter->hidden_objects.items);
}

void filter_parts(struct profile *profile, const bool *is_kept)
{
	ARRAY_FOR_EACH(timing, profile->timings)
		if (!is_kept[timing->part])
			histogram_free(&timing->durations);
	ARRAY_KEEP(timing, profile->timings, is_kept[timing->part]);
	ARRAY_KEEP(cost, profile->costs, is_kept[cost->place.part]);
	ARRAY_KEEP(call, profile->calls, is_kept[call->from.part]);
	ARRAY_KEEP(jump, profile->jumps, is_kept[jump->from.part]);
	ARRAY_KEEP(share, profile->heap_shares, is_kept[share->part]);

	CLEANUP(free_memory)
	enum stack_fate *fates = allocate(profile->stacks.count, sizeof(*fates));
	for (size_t i = 0; i < profile->stacks.count; i++)
		fates[i] = is_kept[profile->stacks.items[i].part] ? STACK_KEPT : STACK_DROPPED;
	stacks_prune(profile, fates, 0);
}

static bool is_number(const char *text, uint32_t expected)
{
	uint64_t number;
	return text_read_decimal(&text, &number) && !*text && number == expected;
}

static bool names_part(const struct profile *profile, uint32_t index, bool by_thread,
		       const char *wanted)
{
	const struct part *part = &profile->parts.items[index];
	if (by_thread)
		return is_number(wanted, part->thread) ||
		       (part->thread_name &&
			text_matches(wanted, profile_text(profile, part->thread_name)));
	const char *label = parts_label(profile, index);
	return is_number(wanted, MAX(part->number, 1)) || (label && text_matches(wanted, label)) ||
	       (part->trigger && text_matches(wanted, profile_text(profile, part->trigger)));
}

static struct error *no_such_part(const struct profile *profile, bool by_thread, const char *wanted)
{
	CLEANUP(names_free) struct names titles = { 0 };
	struct text_stream stream;
	FILE *list = text_stream_open(&stream);
	for (uint32_t i = 0; i < profile->parts.count && titles.all.count <= LISTED_PARTS; i++) {
		CLEANUP(free_memory)
		char *title = by_thread ? parts_thread_title(profile, i) : parts_title(profile, i);
		size_t known = titles.all.count;
		if (names_add(&titles, title) == known)
			fprintf(list, "%s%s", known ? "; " : "",
				known < LISTED_PARTS ? title : "...");
	}
	CLEANUP(free_memory) char *listed = text_stream_close(&stream);
	return error_new("--%s=%s matched nothing; the profile has %s",
			 by_thread ? "thread" : "part", wanted, listed);
}

static struct error *choose_parts(struct profile *profile, const text_list *list, bool by_thread)
{
	if (!list->count)
		return NULL;
	CLEANUP(free_memory) bool *is_kept = allocate(profile->parts.count, sizeof(*is_kept));
	ARRAY_FOR_EACH(wanted, *list) {
		bool is_found = false;
		for (uint32_t i = 0; i < profile->parts.count; i++)
			if (names_part(profile, i, by_thread, *wanted))
				is_found = is_kept[i] = true;
		if (!is_found)
			return no_such_part(profile, by_thread, *wanted);
	}
	filter_parts(profile, is_kept);
	return NULL;
}

static void choose_object(const struct folding *folding, const char *pattern, bool *is_chosen)
{
	struct pattern tried = { pattern };
	for (size_t row = 0; row < folding->functions.count; row++) {
		const char *path = folding->functions.items[row].object;
		is_chosen[row] |=
			name_try(&tried, strchr(pattern, '/') ? path : text_base_name(path), NULL);
	}
	CLEANUP(free_memory) char *given = format_text("--hide-object=%s", tried.text);
	pattern_finish_as(&tried, given, "object");
}

// Returns a flag for each of the profile's functions.
static bool *choose_functions(const struct profile *profile, const char *option,
			      const text_list *patterns, const text_list *objects)
{
	CLEANUP(folding_free) struct folding folding = folding_new(profile);
	CLEANUP(free_memory) bool *rows = allocate(folding.functions.count, sizeof(*rows));
	ARRAY_FOR_EACH(pattern, *patterns)
		folding_choose(&folding, option, *pattern, rows);
	ARRAY_FOR_EACH(pattern, *objects)
		choose_object(&folding, *pattern, rows);
	bool *is_chosen = allocate(profile->functions.count, sizeof(*is_chosen));
	for (size_t i = 0; i < profile->functions.count; i++)
		is_chosen[i] = folding.row_of[i] != NO_ROW && rows[folding.row_of[i]];
	return is_chosen;
}

struct error *filter_apply(struct profile *profile, const struct filter *filter)
{
	struct error *error = choose_parts(profile, &filter->parts, false)
				      ?: choose_parts(profile, &filter->threads, true);
	if (error)
		return error;
	// Chosen first, so that what lies outside the focus draws no warning.
	CLEANUP(free_memory)
	bool *is_hidden = filter->hide.count || filter->hidden_objects.count
				  ? choose_functions(profile, "--hide", &filter->hide,
						     &filter->hidden_objects)
				  : NULL;
	if (filter->focus.count) {
		CLEANUP(free_memory)
		bool *is_chosen =
			choose_functions(profile, "--focus", &filter->focus, &(text_list){ 0 });
		filter_focus(profile, is_chosen);
	}
	if (is_hidden)
		filter_hide(profile, is_hidden);
	return NULL;
}
