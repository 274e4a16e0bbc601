#include "engine/guest_memory.h"

#include "engine/cache/code_watch.h"
#include "engine/world.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"

#include <errno.h>

long guest_read(void *to, uint64_t from, size_t size)
{
	return trampoline_copy(to, (const void *)from, size);
}

long guest_write_locked(uint64_t to, const void *from, size_t size)
{
	watch_note_write(to, to + size);
	return trampoline_copy((void *)to, from, size);
}

long guest_write(uint64_t to, const void *from, size_t size)
{
	long result = trampoline_copy((void *)to, from, size);
	if (result && watch_protects_any()) {
		world_lock();
		result = guest_write_locked(to, from, size);
		world_unlock();
	}
	return result;
}

long guest_read_string(char *to, uint64_t from, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t step = MIN(size - done, 256 - (from + done) % 256);
		if (guest_read(to + done, from + done, step))
			return -EFAULT;
		for (size_t end = done + step; done < end; done++)
			if (!to[done])
				return (long)done;
	}
	return -ENAMETOOLONG;
}
