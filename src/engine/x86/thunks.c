// A thunk's jump to the next one stands just before its entry.
#include "engine/x86/thunks.h"

#include "engine/layout.h"
#include "engine/x86/guards.h"
#include "engine/x86/reserved.h"

#define ALIGNMENT 16

// The first instruction of a disabled thunk.
#define JUMP_TO_NEXT ((uint8_t)(-JUMP_SIZE - 2) << 8 | JMP_SHORT)

// A chain ends among the exit stubs.
static bool is_thunk(const uint8_t *code)
{
	return (uint64_t)code >= CACHE_CODE;
}

static uint8_t *link_of(const uint8_t *thunk)
{
	return (uint8_t *)thunk - sizeof(int32_t);
}

static const uint8_t *first_enabled(const uint8_t *thunk)
{
	while (is_thunk(thunk) && *thunk == JMP_SHORT)
		thunk = branch_target(link_of(thunk));
	return thunk;
}

const uint8_t *thunk_emit(uint64_t target, const void *next)
{
	emit_padding(-(uintptr_t)(emit_cursor + JUMP_SIZE) % ALIGNMENT);
	const uint8_t *miss = emit_cursor;
	emit_unaligned_jump(next);
	const uint8_t *entry = emit_cursor;
	guard_emit_compare(reserved_scratch(), target);
	guard_emit_branch_back(miss);

	for (const uint8_t *thunk = entry; is_thunk(thunk); thunk = branch_target(link_of(thunk))) {
		const uint8_t *old = branch_target(link_of(thunk));
		if (first_enabled(old) != old)
			patch_branch(link_of(thunk), first_enabled(old));
	}
	return entry;
}

void thunk_emit_jump_to_next(const uint8_t *thunk)
{
	emit_unaligned_jump(thunk - JUMP_SIZE);
}

void thunk_emit_end(void)
{
	emit_unspill(0, RCX);
}

void thunk_disable(const uint8_t *thunk)
{
	*(volatile uint16_t *)thunk = JUMP_TO_NEXT;
}
