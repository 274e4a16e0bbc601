#include "engine/linux/protection.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/cache/saved_code.h"
#include "engine/linux/mappings.h"
#include "engine/linux/memory_limits.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>
#include <sys/personality.h>

#define ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

static bool may_read_imply_exec; // The program has asked for that personality, in some thread.

int protection_for_kernel(int protection)
{
	return protection & PROT_EXEC ? protection | PROT_READ : protection;
}

int protection_granted(int protection)
{
	if (may_read_imply_exec && protection & PROT_READ &&
	    SYSCALL(personality, UINT32_MAX) & READ_IMPLIES_EXEC)
		protection |= PROT_EXEC;
	return protection & ACCESS;
}

static long protect_in_kernel(long number, struct pages pages, const uint64_t arguments[6])
{
	int protection = protection_granted((int)arguments[2]);
	long result = SYSCALL_PADDED(number, pages.start, pages.end - pages.start,
				     protection_for_kernel((int)arguments[2]), arguments[3], 0, 0);
	if (result != 0)
		return result;
	const struct mapping *first = mapping_at(pages.start);
	if (arguments[2] & PROT_GROWSDOWN && first)
		pages.start = first->start;
	if (!(protection & PROT_EXEC) || protection & PROT_WRITE)
		cache_invalidate(pages.start, pages.end);
	mapping_table_protect(pages.start, pages.end, protection);
	saved_code_note_mapping(pages.start, pages.end);
	return 0;
}

// The kernel changes one mapping after another, and leaves them changed when it comes to a hole or
// to one that refuses. Doing the same finds how far it got.
static long protect_in_turn(long number, struct pages pages, const uint64_t arguments[6])
{
	for (long result; pages.start < pages.end;) {
		const struct mapping *mapping = mapping_at(pages.start);
		if (!mapping)
			return -ENOMEM;
		struct pages piece = { pages.start, MIN(mapping->end, pages.end) };
		struct mapping changed = { piece.start, piece.end, .flags = mapping->flags,
					   .protection = arguments[2] & ACCESS };
		if (!memory_limits_allow(mapping_totals_of(&changed),
					 mapping_table_totals_within(piece.start, piece.end)))
			return -ENOMEM;
		if ((result = protect_in_kernel(number, piece, arguments)))
			return result;
		pages.start = piece.end;
	}
	return 0;
}

// It keeps the lock, since the engine changes protections too.
static long protect(long number, const uint64_t arguments[6])
{
	struct pages pages = pages_of(arguments[0], arguments[1]);
	if (!pages.end)
		return SYSCALL_PADDED(number, arguments[0], arguments[1], arguments[2],
				      arguments[3], 0, 0);
	struct mapping_totals most_added = { 0, arguments[2] & PROT_WRITE ? arguments[1] : 0 };
	world_lock();
	watch_forget(pages.start, pages.end);
	long result;
	if (mappings_overlap_engine(pages) ||
	    !memory_limits_allow(most_added, (struct mapping_totals){ 0 }))
		result = protect_in_turn(number, pages, arguments);
	else if ((result = protect_in_kernel(number, pages, arguments)))
		protect_in_turn(number, pages, arguments);
	world_unlock();
	return result;
}

bool protection_syscall(long number, const uint64_t arguments[6], long *result)
{
	if (number == SYS_personality && (uint32_t)arguments[0] != UINT32_MAX &&
	    arguments[0] & READ_IMPLIES_EXEC)
		may_read_imply_exec = true;
	if (number != SYS_mprotect && number != SYS_pkey_mprotect)
		return false;
	*result = protect(number, arguments);
	return true;
}
