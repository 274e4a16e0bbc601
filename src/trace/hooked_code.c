#include "trace/hooked_code.h"

#include "base/text.h"
#include "symbols/segments.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define DWARF_RBP 6
#define DWARF_RSP 7
#define RETURN_ADDRESS_SIZE 8

// What the compiler or the linker adds, and gives no hook.
#define NEVER_HOOKED "*.*,_ZT*,*_tm_clones,frame_dummy,atexit,at_quick_exit,pthread_atfork"

uint32_t hooked_frame_size(struct hooked_code *code, uint64_t address, uint32_t frame_pointer)
{
	if (!code->image || image_is_overwritten(code->image))
		return RETURN_ADDRESS_SIZE;
	code->frames = code->frames ?: dwarf_getcfi_elf(image_elf(code->image));
	CLEANUP(free_memory) Dwarf_Frame *frame = NULL;
	Dwarf_Op *rule;
	size_t length;
	if (!code->frames || dwarf_cfi_addrframe(code->frames, address - 1, &frame) != 0 ||
	    dwarf_frame_cfa(frame, &rule, &length) != 0 || length != 1 || rule->atom != DW_OP_bregx)
		return RETURN_ADDRESS_SIZE;
	// The rule gives the address above the function's return address, and rsp was above the
	// hook's.
	if (rule->number == DWARF_RSP)
		return rule->number2;
	return rule->number == DWARF_RBP && frame_pointer
		       ? frame_pointer + rule->number2 - RETURN_ADDRESS_SIZE
		       : RETURN_ADDRESS_SIZE;
}

// NULL unless all of them are in the file.
static const uint8_t *bytes_at(const struct image *image, uint64_t address, uint64_t size)
{
	struct code_bytes code = segments_code_at(image_elf(image), address);
	return code.size >= size ? code.bytes : NULL;
}

// Both forms of a call end with the distance from their end to a function, or to its table entry.
static uint64_t operand_ending_at(const uint8_t *end, uint64_t address)
{
	int32_t distance;
	memcpy(&distance, end - sizeof(distance), sizeof(distance));
	return address + distance;
}

static bool calls(const struct image *image, const struct piece *piece, uint64_t operand)
{
	const uint8_t *bytes = bytes_at(image, piece->start, piece->size);
	for (uint64_t end = sizeof(int32_t); bytes && end <= piece->size; end++)
		if (operand_ending_at(bytes + end, piece->start + end) == operand)
			return true;
	return !bytes;
}

bool hooked_code_is_partial(const struct hooked_code *code)
{
	if (!code->image || !code->entry_hook || image_is_overwritten(code->image))
		return false;
	const uint8_t *call =
		bytes_at(code->image, code->entry_hook - sizeof(int32_t), sizeof(int32_t));
	if (!call)
		return false;
	uint64_t hook = operand_ending_at(call + sizeof(int32_t), code->entry_hook);
	ARRAY_FOR_EACH(piece, image_functions(code->image)->pieces) {
		const char *name = piece->kind == PIECE_FUNCTION ? piece->name : NULL;
		if (name && (name[0] != '_' || name[1] == 'Z') &&
		    !text_matches_any(NEVER_HOOKED, name) && !calls(code->image, piece, hook))
			return true;
	}
	return false;
}
