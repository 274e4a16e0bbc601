#include "engine/x86/stack_depth.h"

#include "runtime/memory.h"

#include <string.h>

#define STARTS_WITH(bytes, text) (memcmp(bytes, text, sizeof(text) - 1) == 0)

static bool is_push(const uint8_t *opcode)
{
	return (*opcode & 0xf8) == 0x50 || *opcode == 0x68 || *opcode == 0x6a || *opcode == 0x9c ||
	       (*opcode == 0xff && (opcode[1] >> 3 & 7) == 6);
}

// These are the forms that compilers emit. Returns UNKNOWN_DEPTH for any other.
static int64_t pointer_after(struct stack_depth depth, const struct instruction *instruction,
			     const uint8_t *bytes)
{
	const uint8_t *opcode = bytes + ((*bytes & 0xf0) == 0x40);
	int64_t number = decode_trailing_number(
		bytes, instruction,
		MIN(instruction->immediate_size ?: instruction->displacement_size, 4));
	if (is_push(opcode))
		return depth.pointer + 8;
	if ((*opcode & 0xf8) == 0x58 || *opcode == 0x9d) // pop, popf
		return depth.pointer - 8;
	if (STARTS_WITH(bytes, "\x48\x83\xec") || STARTS_WITH(bytes, "\x48\x81\xec")) // sub rsp, n
		return depth.pointer + number;
	if (STARTS_WITH(bytes, "\x48\x83\xc4") ||
	    STARTS_WITH(bytes, "\x48\x81\xc4") || // add rsp, n
	    STARTS_WITH(bytes, "\x48\x8d\x64\x24") ||
	    STARTS_WITH(bytes, "\x48\x8d\xa4\x24")) // lea rsp, [rsp+n]
		return depth.pointer - number;
	if (depth.frame == UNKNOWN_DEPTH)
		return UNKNOWN_DEPTH;
	if (STARTS_WITH(bytes, "\x48\x89\xec") || // mov rsp, rbp
	    STARTS_WITH(bytes, "\x48\x8d\x65") ||
	    STARTS_WITH(bytes, "\x48\x8d\xa5")) // lea rsp, [rbp+n]
		return depth.frame - number;
	return *bytes == 0xc9 ? depth.frame - 8 : UNKNOWN_DEPTH; // leave
}

bool stack_depth_is_kept(const struct instruction *instruction)
{
	return !(instruction->gprs_written & (1 << RSP | 1 << RBP));
}

bool stack_depth_step(struct stack_depth *depth, const struct instruction *instruction,
		      const uint8_t *bytes)
{
	if (instruction->kind == INSTRUCTION_CALL) // That of the next instruction is only a push.
		return decode_trailing_number(bytes, instruction, instruction->immediate_size) != 0;
	if (instruction->kind == INSTRUCTION_CALL_INDIRECT ||
	    instruction->kind == INSTRUCTION_RETURN)
		return true;
	if (instruction->gprs_written & 1 << RSP) {
		int64_t pointer = pointer_after(*depth, instruction, bytes);
		if (pointer < 0 || pointer > INT16_MAX)
			return false;
		depth->pointer = (int16_t)pointer;
	}
	if (instruction->gprs_written & 1 << RBP) // mov rbp, rsp
		depth->frame = STARTS_WITH(bytes, "\x48\x89\xe5") ? depth->pointer : UNKNOWN_DEPTH;
	return true;
}
