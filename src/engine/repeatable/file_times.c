#include "engine/repeatable/file_times.h"

#include "engine/guest_memory.h"
#include "engine/repeatable/time_pair.h"
#include "runtime/syscall.h"

#include <sys/stat.h>

static _Atomic bool program_sets_times;

// A timespec and a statx_timestamp have the same size.
static void hide_access(uint64_t access_time, uint64_t modification_time)
{
	struct time_pair time;
	if (!program_sets_times && guest_read(&time, modification_time, sizeof(time)) == 0)
		guest_write(access_time, &time, sizeof(time));
}

void file_times_after_syscall(long number, const uint64_t arguments[6], long result)
{
	if (result != 0)
		return;
	if (number == SYS_stat || number == SYS_lstat || number == SYS_fstat ||
	    number == SYS_newfstatat) {
		uint64_t status = arguments[number == SYS_newfstatat ? 2 : 1];
		hide_access(status + offsetof(struct stat, st_atim),
			    status + offsetof(struct stat, st_mtim));
	} else if (number == SYS_statx) {
		hide_access(arguments[4] + offsetof(struct statx, stx_atime),
			    arguments[4] + offsetof(struct statx, stx_mtime));
	} else if (number == SYS_utimensat || number == SYS_utimes || number == SYS_utime ||
		   number == SYS_futimesat) {
		program_sets_times = true;
	}
}
