#include "recorder/patch.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <fcntl.h>

// One changed byte turns either form into an instruction of the same length that sets only the
// flags. Other threads run the old one or the new one, and both are right.
#define CALL_RELATIVE 0xe8
#define TEST_EAX 0xa9
#define CALL_INDIRECT 0xff
#define THROUGH_RIP 0x15
#define COMPARE_EDX 0x3b

#define JUMP_REACH 16384

// Setting both of a hook's arguments takes more bytes than this.
#define ONE_ARGUMENT_SIZE 5

static int32_t displacement_at(const uint8_t *bytes)
{
	return (int32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
}

// Where a jump at this byte would lead; or NULL.
static const uint8_t *jump_target(const uint8_t *at)
{
	if (at[0] == 0xeb || (at[0] & 0xf0) == 0x70)
		return at + 2 + (int8_t)at[1];
	if (at[0] == 0xe9)
		return at + 5 + displacement_at(at + 1);
	return at[0] == 0x0f && (at[1] & 0xf0) == 0x80 ? at + 6 + displacement_at(at + 2) : NULL;
}

// Tries every byte as an instruction, which errs on the safe side.
static bool is_joined_by_jump(const uint8_t *call, const uint8_t *start, const uint8_t *end)
{
	const uint8_t *last = call + MIN(end - call - 6, JUMP_REACH);
	for (const uint8_t *at = call - MIN(call - start, JUMP_REACH); at <= last; at++)
		if ((uint64_t)call - (uint64_t)jump_target(at) <= ONE_ARGUMENT_SIZE)
			return true;
	return false;
}

// This leaves the page's protection alone, which other threads rely on.
static bool write_code(const uint8_t *address, uint8_t byte)
{
	long fd = SYSCALL(open, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
	bool is_written = SYSCALL(pwrite64, fd, &byte, 1, address) == 1;
	SYSCALL(close, fd);
	return is_written;
}

bool patch_out_call(const uint8_t *return_address, const uint8_t *start, const uint8_t *end,
		    bool may_be_shared)
{
	if (return_address - start < 6)
		return false;
	const uint8_t *direct = return_address - 5, *indirect = return_address - 6;
	const uint8_t *target = return_address + displacement_at(direct + 1);
	bool is_direct = (*direct == CALL_RELATIVE || *direct == TEST_EAX) && target >= start &&
			 target < end;
	bool is_indirect =
		(*indirect == CALL_INDIRECT || *indirect == COMPARE_EDX) && *direct == THROUGH_RIP;
	const uint8_t *call = is_direct ? direct : indirect;
	return (is_direct || is_indirect) &&
	       !(may_be_shared && is_joined_by_jump(call, start, end)) &&
	       write_code(call, is_direct ? TEST_EAX : COMPARE_EDX);
}
