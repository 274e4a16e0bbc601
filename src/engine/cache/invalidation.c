#include "engine/cache/invalidation.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/linux/mapping_table.h"
#include "engine/stack/inlined.h"
#include "engine/stack/shortcut.h"
#include "engine/world.h"
#include "engine/x86/thunks.h"
#include "engine/x86/trampolines.h"
#include "runtime/map.h"
#include "runtime/memory.h"

struct thunk {
	const uint8_t *code;
	uint32_t next;
};

static struct map by_page; // To the newest fragment that starts there.

SAVED_STATE
{
	saved_map(&by_page);
}

void invalidation_add(uint32_t fragment)
{
	uint64_t page = align_down(session->fragments[fragment].address, PAGE_SIZE);
	translations[fragment].next_on_page = map_get(&by_page, page, 0);
	map_put(&by_page, page, 0, fragment);
}

void invalidation_forget(void)
{
	map_clear(&by_page);
}

void cache_attach_thunk(const uint8_t *thunk, uint32_t fragment)
{
	struct thunk attached = { thunk, translations[fragment].first_thunk };
	translations[fragment].first_thunk = cache_new_note(&attached, sizeof(attached));
	if (translations[fragment].dead)
		thunk_disable(thunk);
}

static void unlink_fragment(struct translation *translation)
{
	translation->dead = true;
	for (uint32_t exit = translation->first_exit; exit; exit = exits[exit].next)
		patch_branch(cache_patch_point(exit), cache_exit_stub(exit));
	for (uint32_t note = translation->first_thunk; note;) {
		const struct thunk *thunk = cache_note(note);
		thunk_disable(thunk->code);
		note = thunk->next;
	}
	for (uint32_t arc = translation->first_arc; arc; arc = cache_next_arc(arc))
		cache_call_record(arc)->landing = trampoline_landing_lost;
}

void cache_kill(uint32_t fragment)
{
	for (; !translations[fragment].dead; fragment--) {
		unlink_fragment(&translations[fragment]);
		if (!translations[fragment].follows)
			return;
	}
}

// Returns whether a fragment has died that another runs on into.
static bool invalidate_from_page(uint64_t page, uint64_t start, uint64_t end)
{
	bool has_killed_follower = false;
	uint32_t first = map_get(&by_page, page, 0);
	if (!first)
		return false;
	for (uint32_t *link = &first; *link;) {
		struct translation *translation = &translations[*link];
		uint64_t address = session->fragments[*link].address;
		if (address < end && address + translation->size > start) {
			has_killed_follower |= translation->follows && !translation->dead;
			cache_kill(*link);
			shortcut_forget();
			// Another function may take the address.
			if (session->fragments[*link].inlined)
				inlined_retire(session->fragments[*link].inlined);
		}
		if (translation->dead)
			*link = translation->next_on_page;
		else
			link = &translation->next_on_page;
	}
	if (first)
		map_put(&by_page, page, 0, first);
	else
		map_remove(&by_page, page, 0);
	return has_killed_follower;
}

void cache_invalidate(uint64_t start, uint64_t end)
{
	bool has_killed_follower = false;
	for (const struct mapping *mapping = mapping_from(start); mapping && mapping->start < end;
	     mapping = mapping_from(mapping->end)) {
		if (!(mapping->flags & MAPPING_TRANSLATED))
			continue;
		// A fragment is shorter than a page, but may start on the one before.
		uint64_t page = align_down(MAX(start, mapping->start), PAGE_SIZE) - PAGE_SIZE;
		for (; page < MIN(end, mapping->end); page += PAGE_SIZE)
			has_killed_follower |= invalidate_from_page(page, start, end);
	}
	// Another thread could learn of the new code, and then run on into the old.
	if (has_killed_follower && threads_alive() > 1)
		world_stop();
}

void cache_invalidate_unmapped(uint64_t start, uint64_t end)
{
	for (uint64_t page = start - PAGE_SIZE; page < end; page += PAGE_SIZE)
		invalidate_from_page(page, start, end);
}
