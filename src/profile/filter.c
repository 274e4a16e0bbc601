#include "profile/filter.h"

#include "base/text.h"
#include "profile/folding.h"
#include "profile/inlined.h"
#include "profile/name_match.h"
#include "profile/owner.h"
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

static bool names_thread(const char *wanted, uint32_t id, const char *name)
{
	return is_number(wanted, id) || (name && text_matches(wanted, name));
}

bool filter_keeps_thread(const text_list *threads, uint32_t id, const char *name)
{
	ARRAY_FOR_EACH(wanted, *threads)
		if (names_thread(*wanted, id, name))
			return true;
	return !threads->count;
}

static bool names_part(const struct profile *profile, uint32_t index, bool by_thread,
		       const char *wanted)
{
	const struct part *part = &profile->parts.items[index];
	if (by_thread)
		return names_thread(wanted, part->thread,
				    part->thread_name ? profile_text(profile, part->thread_name)
						      : NULL);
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

// What patterns choose. Both have flags by number.
struct choice {
	bool *functions, *inlinings;
	bool has_inlining;
};

static void choice_free(struct choice *choice)
{
	free(choice->functions);
	free(choice->inlinings);
}

struct chooser {
	const struct profile *profile;
	bool warns;
	struct folding folding;
	bool *rows;
	ARRAY_OF(uint32_t) inlined_names; // Each once.
	bool *names;
};

static void choose_by_name(struct chooser *self, const char *option, const char *pattern)
{
	struct pattern tried = { pattern, .has_matched = !self->warns };
	for (size_t row = 0; row < self->folding.functions.count; row++) {
		const struct folded_function *function = &self->folding.functions.items[row];
		self->rows[row] |= name_try(&tried, function->name, function->object);
	}
	ARRAY_FOR_EACH(name, self->inlined_names)
		self->names[*name] |= name_try(&tried, profile_text(self->profile, *name), NULL);
	pattern_finish(&tried, option);
}

static void choose_by_object(struct chooser *self, const char *pattern)
{
	struct pattern tried = { pattern, .has_matched = !self->warns };
	for (size_t row = 0; row < self->folding.functions.count; row++)
		self->rows[row] |= object_try(&tried, self->folding.functions.items[row].object);
	object_pattern_finish(&tried);
}

static struct chooser chooser_new(const struct profile *profile, bool warns)
{
	struct chooser self = { profile, warns, folding_new(profile) };
	self.rows = allocate(self.folding.functions.count, sizeof(*self.rows));
	self.names = allocate(profile->names.all.count, sizeof(*self.names));
	CLEANUP(free_memory) bool *is_listed = allocate(profile->names.all.count, sizeof(bool));
	ARRAY_FOR_EACH(inlining, profile->inlinings) {
		if (!is_listed[inlining->name])
			ARRAY_ADD(self.inlined_names, inlining->name);
		is_listed[inlining->name] = true;
	}
	return self;
}

static void chooser_free(struct chooser *self)
{
	folding_free(&self->folding);
	free(self->rows);
	free(self->names);
	free(self->inlined_names.items);
}

static struct choice choose(const struct profile *profile, const struct filter *filter, bool hides,
			    bool warns)
{
	CLEANUP(chooser_free) struct chooser self = chooser_new(profile, warns);
	ARRAY_FOR_EACH(pattern, *(hides ? &filter->hide : &filter->focus))
		choose_by_name(&self, hides ? "--hide" : "--focus", *pattern);
	if (hides)
		ARRAY_FOR_EACH(pattern, filter->hidden_objects)
			choose_by_object(&self, *pattern);
	struct choice choice = { allocate(profile->functions.count, sizeof(bool)),
				 allocate(profile->inlinings.count + 1, sizeof(bool)) };
	for (size_t i = 0; i < profile->functions.count; i++)
		choice.functions[i] =
			self.folding.row_of[i] != NO_ROW && self.rows[self.folding.row_of[i]];
	for (size_t i = 0; i < profile->inlinings.count; i++)
		choice.has_inlining |= choice.inlinings[i + 1] =
			self.names[profile->inlinings.items[i].name];
	return choice;
}

static void apply_focus(struct profile *profile, const struct filter *filter)
{
	CLEANUP(choice_free) struct choice choice = choose(profile, filter, false, true);
	if (choice.has_inlining) {
		inlined_expand(profile);
		choice_free(&choice);
		choice = choose(profile, filter, false, false);
	}
	filter_focus(profile, choice.functions);
	if (!filter->shows_inlined)
		inlined_collapse(profile);
}

static void apply_hiding(struct profile *profile, const struct filter *filter, bool warns)
{
	CLEANUP(choice_free) struct choice choice = choose(profile, filter, true, warns);
	if (choice.has_inlining && !profile->has_copies)
		inlined_hide(profile, choice.inlinings);
	filter_hide(profile, choice.functions);
}

struct error *filter_apply(struct profile *profile, const struct filter *filter)
{
	struct error *error = choose_parts(profile, &filter->parts, false)
				      ?: choose_parts(profile, &filter->threads, true);
	if (error)
		return error;
	bool hides = filter->hide.count || filter->hidden_objects.count;
	if (filter->focus.count) {
		// What lies outside the focus is to draw no warning.
		if (hides) {
			struct choice for_warnings = choose(profile, filter, true, true);
			choice_free(&for_warnings);
		}
		apply_focus(profile, filter);
	}
	if (filter->shows_inlined)
		inlined_expand(profile);
	if (hides)
		apply_hiding(profile, filter, !filter->focus.count);
	if (filter->libraries >= LIBRARIES_HIDDEN)
		owner_hide_libraries(profile);
	if (filter->libraries == LIBRARIES_HIDDEN_UNASKED)
		profile_note(profile, OWNER_NOTE "; --libraries=show keeps them.");
	return NULL;
}
