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

#define JUMP_SHORT 0xeb
#define JUMP_LONG 0xe9
#define BRANCH_SHORT 0x70
#define BRANCH_LONG 0x80 // After 0x0f.
#define SHORT_REACH 136
#define LONG_REACH 8192

// Setting both of a hook's arguments takes more bytes than this.
#define ONE_ARGUMENT_SIZE 5

static int32_t displacement_at(const uint8_t *bytes)
{
	return (int32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24);
}

static bool joins(const uint8_t *target, const uint8_t *call)
{
	return (uint64_t)call - (uint64_t)target <= ONE_ARGUMENT_SIZE;
}

// Tries every byte as the distance of a jump, which errs on the safe side.
static bool is_joined_by_jump(const uint8_t *call, const uint8_t *start, const uint8_t *end)
{
	const uint8_t *at = call - MIN(call - start - 2, SHORT_REACH),
		      *last = call + MIN(end - call - 4, SHORT_REACH);
	for (; at <= last; at++)
		if (joins(at + 1 + (int8_t)*at, call) &&
		    (at[-1] == JUMP_SHORT || (at[-1] & 0xf0) == BRANCH_SHORT))
			return true;
	at = call - MIN(call - start - 2, LONG_REACH);
	for (last = call + MIN(end - call - 4, LONG_REACH); at <= last; at++)
		if (joins(at + 4 + displacement_at(at), call) &&
		    (at[-1] == JUMP_LONG || (at[-1] & 0xf0) == BRANCH_LONG))
			return true;
	return false;
}

bool patch_memory(const void *address, const void *bytes, size_t size)
{
	long fd = SYSCALL(open, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
	bool is_written = SYSCALL(pwrite64, fd, bytes, size, address) == (long)size;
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
	       patch_memory(call, &(uint8_t){ is_direct ? TEST_EAX : COMPARE_EDX }, 1);
}
