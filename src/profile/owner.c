#include "profile/owner.h"

#include "base/text.h"
#include "profile/filter.h"
#include "profile/function_name.h"
#include "profile/inlined.h"
#include "profile/stacks.h"

#include <string.h>

#define LIBRARY_OBJECTS                                                                 \
	"libc.so*,libc-*.so,ld-linux*,ld-musl*,libstdc++.so*,libc++.so*,libc++abi.so*," \
	"libgcc_s.so*,libstd-*.so"
// GCC gives no scope to an inlined template that was made for a local type, but it gives the file.
#define LIBRARY_FILES "*/include/c++/*,/rustc/*,/rust/deps/*,*/rustlib/src/*"
#define LIBRARY_NAMES                                                                       \
	"std::*,__gnu_cxx::*,__cxa_*,operator new*,alloc::*,core::*,hashbrown::*,__rust_*," \
	"__rustc::*,__rdl_*,<std::*,<alloc::*,<core::*,<hashbrown::*"

bool event_is_in_bytes(const char *name)
{
	return text_matches_any("AllocBytes,PeakBytes,LeakBytes", name);
}

bool event_is_of_heap(const char *name)
{
	return event_is_in_bytes(name) || text_matches_any("Allocs,TempAllocs", name);
}

// As <u64 as core::fmt::Display>::fmt or <[T]>::to_vec.
static bool is_method_of_rust_primitive(const char *name)
{
	const char *path = strstr(name, "::"), *trait = strstr(name, " as ");
	if (*name != '<' || !path)
		return false;
	return trait && trait < path
		       ? text_matches_any(" as std::*, as alloc::*, as core::*", trait)
		       : path[-1] == '>';
}

static bool is_library(const struct profile *profile, struct function function)
{
	const char *name = profile_text(profile, function.name);
	return text_matches_any(LIBRARY_OBJECTS,
				text_base_name(profile_text(profile, function.object))) ||
	       (function.inlining &&
		text_matches_any(LIBRARY_FILES, profile_text(profile, function.file))) ||
	       text_matches_any(LIBRARY_NAMES, function_name_after_return_type(name)) ||
	       is_method_of_rust_primitive(name) || function_name_is_startup(name);
}

uint32_t *owner_find_stacks(const struct profile *profile)
{
	CLEANUP(free_memory) bool *is_owner = allocate(profile->functions.count, sizeof(*is_owner));
	for (size_t i = 0; i < profile->functions.count; i++)
		is_owner[i] = !is_library(profile, profile->functions.items[i]);
	const struct stack *stacks = profile->stacks.items;
	uint32_t *owners = allocate(profile->stacks.count, sizeof(*owners));
	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		uint32_t under = stacks[i].parent == NO_STACK ? i : owners[stacks[i].parent];
		owners[i] = !is_owner[stacks[i].function] && is_owner[stacks[under].function]
				    ? under
				    : i;
	}
	return owners;
}

void owner_hide_libraries(struct profile *profile)
{
	if (profile->inlinings.count && !profile->has_copies) {
		CLEANUP(free_memory)
		bool *inlinings = allocate(profile->inlinings.count + 1, sizeof(bool));
		for (uint32_t i = 1; i <= profile->inlinings.count; i++) {
			const struct inlining *inlining = profile_inlining_at(profile, i);
			inlinings[i] = is_library(
				profile, (struct function){ 0, inlining->file, inlining->name, i });
		}
		inlined_hide(profile, inlinings);
	}
	CLEANUP(free_memory)
	bool *is_hidden = allocate(profile->functions.count, sizeof(*is_hidden));
	if (profile->stacks.count) {
		// What runs only before main() has no owner, and keeps its name.
		CLEANUP(free_memory) uint32_t *owners = owner_find_stacks(profile);
		for (uint32_t i = 0; i < profile->stacks.count; i++)
			is_hidden[profile->stacks.items[i].function] |= owners[i] != i;
	} else {
		for (size_t i = 0; i < profile->functions.count; i++)
			is_hidden[i] = is_library(profile, profile->functions.items[i]);
	}
	filter_hide(profile, is_hidden);
}
