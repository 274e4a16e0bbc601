#include "engine/linux/proc_views.h"

#include "engine/guest_memory.h"
#include "engine/thread.h"
#include "engine/world.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

#define FILTER_SIZE 1024

struct view {
	const struct proc_entry *entry;
	uint64_t device, inode;
	uint32_t descriptor_count; // 0 if the view is free.
	uint64_t offset;
	struct buffer text; // Made anew when it is read from its start.
};

// The engine does not see descriptors being closed. It finds that one is another file by now when
// it is next used.
static struct map by_descriptor; // To the index of a view, plus one.
static struct buffer views;

// How many descriptors in the map have these low bits. It spares all other reads the lock.
static _Atomic uint32_t filter[FILTER_SIZE];

static struct view *view_at(uint32_t number)
{
	return (struct view *)views.text + (number - 1);
}

static void forget(unsigned fd)
{
	uint32_t number = map_get(&by_descriptor, fd, 0);
	if (!number)
		return;
	map_remove(&by_descriptor, fd, 0);
	filter[fd % FILTER_SIZE]--;
	if (--view_at(number)->descriptor_count == 0)
		buffer_free(&view_at(number)->text);
}

static void assign(unsigned fd, uint32_t number)
{
	view_at(number)->descriptor_count++;
	forget(fd);
	map_put(&by_descriptor, fd, 0, number);
	filter[fd % FILTER_SIZE]++;
}

void proc_views_add(int fd, const struct stat *status, const struct proc_entry *entry)
{
	struct view view = { entry, status->st_dev, status->st_ino };
	world_lock();
	uint32_t number = 1, count = views.size / sizeof(view);
	while (number <= count && view_at(number)->descriptor_count)
		number++;
	if (number > count)
		buffer_add(&views, (const char *)&view, sizeof(view));
	*view_at(number) = view;
	assign(fd, number);
	world_unlock();
}

// Returns the number of the descriptor's view with the lock held, or 0 without it.
static uint32_t lock_view(unsigned fd)
{
	if (!filter[fd % FILTER_SIZE])
		return 0;
	struct stat status = { 0 };
	SYSCALL(fstat, fd, &status);
	world_lock();
	uint32_t number = map_get(&by_descriptor, fd, 0);
	if (number && view_at(number)->inode == status.st_ino &&
	    view_at(number)->device == status.st_dev)
		return number;
	// A child that shares this memory has descriptors of its own.
	if (!thread_current()->process)
		forget(fd);
	world_unlock();
	return 0;
}

static long read_at(struct view *view, int fd, uint64_t offset, uint64_t to, uint64_t size)
{
	if (!offset || !view->text.text) {
		buffer_free(&view->text);
		long result = proc_text_make(view->entry, fd, &view->text);
		if (result)
			return result;
	}
	size = offset < view->text.size ? MIN(size, view->text.size - offset) : 0;
	return guest_write_locked(to, view->text.text + offset, size) ?: (long)size;
}

static long read_vectors_at(struct view *view, int fd, uint64_t offset, uint64_t address,
			    uint64_t count)
{
	long total = 0;
	for (struct iovec vector; count--; address += sizeof(vector)) {
		long got = guest_read(&vector, address, sizeof(vector))
				   ?: read_at(view, fd, offset + total, (uint64_t)vector.iov_base,
					      vector.iov_len);
		if (got < 0)
			return total ?: got;
		total += got;
	}
	return total;
}

static long read_view(struct view *view, long number, const uint64_t arguments[6])
{
	bool has_offset = number == SYS_pread64 || number == SYS_preadv ||
			  (number == SYS_preadv2 && arguments[3] != UINT64_MAX);
	bool has_vectors = number != SYS_read && number != SYS_pread64;
	uint64_t offset = has_offset ? arguments[3] : view->offset;
	if ((int64_t)offset < 0 || (has_vectors && arguments[2] > IOV_MAX))
		return -EINVAL;
	long got = (has_vectors ? read_vectors_at : read_at)(view, (int)arguments[0], offset,
							     arguments[1], arguments[2]);
	if (got > 0 && !has_offset)
		view->offset += got;
	return got;
}

static long seek(struct view *view, int64_t offset, int whence)
{
	if (whence == SEEK_CUR)
		offset += (int64_t)view->offset;
	if (offset < 0 || (whence != SEEK_SET && whence != SEEK_CUR))
		return -EINVAL;
	view->offset = offset;
	return offset;
}

bool proc_views_syscall(long number, const uint64_t arguments[6], long *result)
{
	bool reads = number == SYS_read || number == SYS_pread64 || number == SYS_readv ||
		     number == SYS_preadv || number == SYS_preadv2;
	bool splices = number == SYS_sendfile || number == SYS_splice;
	uint32_t view = reads || splices || number == SYS_lseek
				? lock_view(arguments[number == SYS_sendfile])
				: 0;
	if (!view)
		return false;
	if (reads)
		*result = read_view(view_at(view), number, arguments);
	else if (splices) // As for many other files of /proc. The caller then reads.
		*result = -EINVAL;
	else
		*result = seek(view_at(view), (int64_t)arguments[1], (int)arguments[2]);
	world_unlock();
	return true;
}

void proc_views_after_syscall(long number, const uint64_t arguments[6], long result)
{
	bool duplicates = number == SYS_dup || number == SYS_dup2 || number == SYS_dup3 ||
			  (number == SYS_fcntl &&
			   ((int)arguments[1] == F_DUPFD || (int)arguments[1] == F_DUPFD_CLOEXEC));
	uint32_t view = duplicates ? lock_view(arguments[0]) : 0;
	if (!view)
		return;
	assign(result, view);
	world_unlock();
}
