#include "profile/folding.h"

#include "base/text.h"
#include "profile/function_name.h"
#include "profile/name_match.h"

#include <string.h>

struct member {
	uint32_t function, object, name; // The name is a number in the folding's names.
	const char *file;
	uint64_t cost;
	bool is_used, is_called, is_in_unit, is_anchor, is_inlined;
};

static struct member *survey(const struct profile *profile)
{
	struct member *members = allocate(profile->functions.count, sizeof(*members));
	ARRAY_FOR_EACH(cost, profile->costs) {
		members[cost->place.function].is_used = true;
		members[cost->place.function].cost += profile_amounts(profile, cost->amounts)[0];
	}
	ARRAY_FOR_EACH(call, profile->calls) {
		members[call->from.function].is_used = true;
		members[call->callee].is_used = members[call->callee].is_called = true;
	}
	ARRAY_FOR_EACH(stack, profile->stacks)
		members[stack->function].is_used = members[stack->function].is_called = true;
	return members;
}

static bool is_translation_unit(const char *file)
{
	const char *suffix = strrchr(file, '.');
	return suffix && text_matches_any("c,cc,cpp,cxx,c++,C,m,s,S,f,f90,F90,php", suffix + 1);
}

// Only what may be static has namesakes. An anchor is surely a function of its own file, and not
// code that was inlined from there.
static bool is_anchor(const struct member *member, const char *name)
{
	bool may_be_static = !strstr(name, "::") || strstr(name, "(anonymous namespace)");
	return member->is_called || (may_be_static && member->is_in_unit);
}

// Namesakes come together, led by the one that the strays join.
static int member_order(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = ORDER(a->name, b->name) ?: ORDER(a->object, b->object);
	order = order ?: ORDER(a->is_inlined, b->is_inlined) ?: ORDER(b->is_anchor, a->is_anchor);
	order = order ?: ORDER(b->is_in_unit, a->is_in_unit) ?: ORDER(b->cost, a->cost);
	return order ?: (a->file == b->file ? 0 : strcmp(a->file, b->file));
}

// Returns how many are used, and moves those to the front.
static size_t name_members(const struct profile *profile, struct member *members,
			   struct folding *folding)
{
	size_t used = 0;
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		folding->row_of[i] = NO_ROW;
		if (!members[i].is_used)
			continue;
		const struct function *function = &profile->functions.items[i];
		const char *name = profile_text(profile, function->name);
		size_t length = profile->names_have_contexts
					? function_name_base(name, &folding->is_nested[i])
					: strlen(name);
		folding->has_levels |= folding->is_nested[i];
		struct member member = members[i];
		member.function = i;
		member.object = function->object;
		member.name = names_add_bytes(&folding->names, name, length);
		member.file = profile_text(profile, function->file);
		member.is_inlined = function->inlining;
		// Debug information may not name the file of an inlined function.
		member.is_called &= !member.is_inlined || function->file;
		member.is_in_unit = !member.is_called && is_translation_unit(member.file);
		member.is_anchor = is_anchor(&member, names_text(&folding->names, member.name));
		members[used++] = member;
	}
	return used;
}

struct folding folding_new(const struct profile *profile)
{
	struct folding folding = {
		.row_of = allocate(profile->functions.count, sizeof(*folding.row_of)),
		.is_nested = allocate(profile->functions.count, sizeof(*folding.is_nested)),
	};
	CLEANUP(free_memory) struct member *members = survey(profile);
	size_t count = name_members(profile, members, &folding);
	qsort(members, count, sizeof(*members), member_order);

	CLEANUP(names_free) struct names rows = { 0 };
	const struct member *leader = members;
	for (const struct member *member = members; member < members + count; member++) {
		if (member->name != leader->name || member->object != leader->object ||
		    member->is_inlined != leader->is_inlined)
			leader = member;
		struct function key = { member->object,
					profile->functions.items[member->function].file,
					member->name, member->is_inlined };
		uint32_t row;
		if (!member->is_anchor && !names_find_bytes(&rows, &key, sizeof(key), &row))
			key.file = profile->functions.items[leader->function].file;
		row = folding.row_of[member->function] = names_add_bytes(&rows, &key, sizeof(key));
		if (row == folding.functions.count)
			ARRAY_ADD(folding.functions,
				  { names_text(&folding.names, key.name),
				    profile_text(profile, key.object),
				    profile_text(profile, key.file), member->is_inlined });
	}
	return folding;
}

void folding_choose(const struct folding *folding, const char *option, const char *pattern,
		    bool *is_chosen)
{
	struct pattern tried = { pattern };
	for (size_t row = 0; row < folding->functions.count; row++) {
		const struct folded_function *function = &folding->functions.items[row];
		is_chosen[row] |= name_try(&tried, function->name, function->object);
	}
	pattern_finish(&tried, option);
}

void folding_free(struct folding *folding)
{
	free(folding->functions.items);
	free(folding->row_of);
	free(folding->is_nested);
	names_free(&folding->names);
}
