#include "engine/linux/remap.h"

#include "engine/linux/code_object.h"
#include "engine/linux/mappings.h"
#include "engine/linux/memory_limits.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

// Where the kernel would choose the new address, the engine does, so that it repeats.
static long remap_in_kernel(const uint64_t arguments[6])
{
	uint64_t start = arguments[0], old_size = arguments[1], size = arguments[2];
	if (arguments[3] == MREMAP_MAYMOVE && old_size) {
		long result = SYSCALL(mremap, start, old_size, size, 0);
		if (result != -ENOMEM)
			return result;
		world_lock();
		uint64_t suggestion = mapping_table_suggest(align_up(size, PAGE_SIZE), false);
		world_unlock();
		long place = !suggestion ? -ENOMEM
					 : SYSCALL(mmap, suggestion, size, PROT_NONE,
						   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE |
							   MAP_FIXED_NOREPLACE,
						   -1, 0);
		if (!syscall_failed(place)) {
			result = SYSCALL(mremap, start, old_size, size,
					 MREMAP_MAYMOVE | MREMAP_FIXED, place);
			if (result == place)
				return result;
			SYSCALL(munmap, place, size);
		}
	}
	return SYSCALL(mremap, start, old_size, size, arguments[3], arguments[4]);
}

// Copies of the mappings that an mremap moves or resizes.
struct moving {
	struct mapping *pieces;
	size_t count;
	uint32_t object; // That they have once they are moved.
};

static struct moving copy_pieces(struct pages pages)
{
	struct moving moving = { 0 };
	FOR_EACH_MAPPING(mapping, pages.start, pages.end)
		moving.count++;
	struct mapping *next = moving.pieces = block_allocate(moving.count * sizeof(*next));
	FOR_EACH_MAPPING(mapping, pages.start, pages.end) {
		*next = *mapping;
		next->start = MAX(next->start, pages.start);
		next->end = MIN(next->end, pages.end);
		next->flags &= ~(MAPPING_CHANGING | MAPPING_FIRST_STACK);
		next++;
	}
	return moving;
}

static void add_moved(struct mapping piece, uint64_t distance, uint32_t object)
{
	piece.start += distance;
	piece.end += distance;
	if (distance) {
		piece.object = object;
		piece.reader = 0;
	}
	mappings_add(piece);
}

static void add_pieces(struct moving moving, const uint64_t arguments[6], long start)
{
	uint64_t from = arguments[0], size = align_up(arguments[2], PAGE_SIZE);
	bool grows = size > align_up(arguments[1], PAGE_SIZE);
	for (struct mapping *piece = moving.pieces; piece < moving.pieces + moving.count; piece++) {
		if (syscall_failed(start)) {
			// A move of several mappings can fail after the first few.
			uint64_t distance = arguments[4] - from;
			if (arguments[3] & MREMAP_FIXED && !mapping_at(piece->start) &&
			    mappings_kernel_has(piece->start + distance, piece->end + distance))
				add_moved(*piece, distance, 0);
			continue;
		}
		if (grows && piece == moving.pieces + moving.count - 1)
			piece->end = from + size;
		add_moved(*piece, start - from, moving.object);
	}
}

static bool may_remap(struct pages source, struct pages target, const uint64_t arguments[6])
{
	const struct mapping *first = mapping_at(arguments[0]);
	if (!first)
		return true;
	struct mapping growth = *first;
	growth.start = arguments[3] & MREMAP_DONTUNMAP ? 0 : source.end - source.start;
	growth.end = MAX(growth.start, arguments[2]);
	return memory_limits_allow(mapping_totals_of(&growth),
				   mapping_table_totals_within(target.start, target.end));
}

long remap_syscall(const uint64_t arguments[6])
{
	struct pages source = pages_of(arguments[0], arguments[1]), target = { 0 };
	// An old size of zero asks for a second view of a shared mapping.
	struct pages kept = pages_of(arguments[0], MIN(arguments[1], arguments[2]) ?: 1);
	if (arguments[3] & MREMAP_FIXED)
		target = pages_of(arguments[4], arguments[2]);
	if (mappings_overlap_engine(kept))
		return -EFAULT;
	mappings_refuse_engine_memory(source);
	mappings_refuse_engine_memory(target);

	world_lock();
	if (!may_remap(source, target, arguments)) {
		world_unlock();
		return -ENOMEM;
	}
	mappings_begin_change(source);
	mappings_begin_change(target);
	mapping_table_mark(kept.start, kept.end, 0); // Only cuts the mappings there.
	struct moving moving = copy_pieces(kept);
	if (moving.count == 1 && moving.pieces->flags & MAPPING_WAS_WRITABLE)
		moving.object = code_object_replaced_by(moving.pieces, target);
	world_unlock();

	long start = remap_in_kernel(arguments);

	world_lock();
	mappings_drop_code(source);
	mappings_end_change(source, !syscall_failed(start) && !(arguments[3] & MREMAP_DONTUNMAP));
	mappings_end_change(target, false);
	add_pieces(moving, arguments, start);
	block_free(moving.pieces, moving.count * sizeof(*moving.pieces));
	world_unlock();
	return start;
}
