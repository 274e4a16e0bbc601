// Records the arguments and results that the hooks cannot just copy from registers.
#include "recorder/producer.h"
#include "recorder/state.h"
#include "runtime/memory.h"

#include <sys/uio.h>

// The kernel does the reading, so that a bad pointer is an error and not a fault.
static bool load(const struct call_registers *registers, void *to, uint64_t from, size_t size)
{
	uint64_t stack_page = align_down(registers->words[WORD_STACK], PAGE_SIZE);
	if (from - stack_page <= PAGE_SIZE - size) {
		for (size_t i = 0; i < size; i++)
			((char *)to)[i] = ((const volatile char *)from)[i];
		return true;
	}
	struct iovec local = { to, size }, remote = { (void *)from, size };
	long thread = SYSCALL(gettid),
	     result = SYSCALL(process_vm_readv, thread, &local, 1, &remote, 1, 0);
	if (result == -EPERM || result == -ENOSYS)
		recorder_channel->troubles |= TROUBLE_READING_MEMORY;
	return result == (long)size;
}

static void append(void *context, uint64_t number, uint32_t site_and_flags)
{
	(void)context;
	recorder_append_untimed(RECORD_VALUE, number, site_and_flags);
}

void recorder_record_values(uint32_t site, const struct call_registers *registers)
{
	if (!recorder_is_off && !recorder_thread.is_sealed)
		producer_read_values(recorder_channel, site, registers, load, append, NULL);
}
