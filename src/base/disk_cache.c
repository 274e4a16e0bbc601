#include "base/disk_cache.h"

#include "base/cache_directory.h"
#include "base/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// The directory is trimmed after each new file with contents, and after one in so many empty ones.
#define MARKS_PER_TRIM 64

// It follows the contents.
struct trailer {
	uint64_t name; // A file that was renamed is refused.
	uint64_t checksum;
};

static bool is_enabled;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static char *directory; // NULL if there is none.
static uint64_t run_hash;

struct file_version file_version_of(const struct stat *status)
{
	return (struct file_version){ status->st_dev, status->st_ino, status->st_size,
				      status->st_mtim, status->st_ctim };
}

uint64_t disk_cache_hash(uint64_t hash, const void *bytes, size_t size)
{
	return lzma_crc64(bytes, size, hash);
}

void disk_cache_enable(void)
{
	is_enabled = true;
}

// The boot id stands for the processor and the kernel, and for what device numbers mean.
static void find_directory(void)
{
	char boot_id[64];
	CLEANUP(close_fd) int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, boot_id, sizeof(boot_id));
	struct stat command;
	if (size <= 0 || stat("/proc/self/exe", &command) != 0)
		return;
	struct file_version version = file_version_of(&command);
	run_hash = disk_cache_hash(disk_cache_hash(0, boot_id, size), &version, sizeof(version));
	directory = cache_directory_find();
}

static const void *map_whole(int fd, size_t size)
{
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	return bytes == MAP_FAILED ? NULL : bytes;
}

void disk_cache_unmap(struct cache_entry *entry)
{
	if (entry->bytes)
		munmap((void *)entry->bytes, entry->size + sizeof(struct trailer));
	entry->bytes = NULL;
}

// Any write to a file changes its time. So one whose checksum is known to be right is *stamped*:
// the nanoseconds of its time are set to this hash, and later runs need not read all of it.
static long stamp_of(const struct cache_entry *entry, const struct stat *status)
{
	uint64_t numbers[] = { status->st_ino, status->st_size };
	return (long)(disk_cache_hash(entry->name, numbers, sizeof(numbers)) % 999999999) + 1;
}

// The new time also keeps the file from being trimmed.
static void stamp(int fd, const struct cache_entry *entry, const struct stat *status)
{
	struct timespec now = { time(NULL), stamp_of(entry, status) };
	if (status->st_mtim.tv_sec != now.tv_sec || status->st_mtim.tv_nsec != now.tv_nsec)
		futimens(fd, (struct timespec[]){ now, now });
}

static bool is_intact(const struct cache_entry *entry)
{
	if (entry->status.st_mtim.tv_nsec == stamp_of(entry, &entry->status))
		return true;
	struct trailer trailer;
	memcpy(&trailer, (const char *)entry->bytes + entry->size, sizeof(trailer));
	return trailer.name == entry->name &&
	       trailer.checksum == libdeflate_crc32(0, entry->bytes, entry->size);
}

static bool read_contents(int fd, struct cache_entry *entry)
{
	if (entry->status.st_uid != geteuid() ||
	    entry->status.st_size <= (off_t)sizeof(struct trailer))
		return false;
	entry->size = entry->status.st_size - sizeof(struct trailer);
	entry->bytes = map_whole(fd, entry->status.st_size);
	if (entry->bytes && is_intact(entry)) {
		stamp(fd, entry, &entry->status);
		return true;
	}
	disk_cache_unmap(entry);
	return false;
}

static void mark_as_seen(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	close_fd(&fd);
}

struct cache_entry disk_cache_find(const char *kind, uint64_t key)
{
	struct cache_entry entry = { CACHE_UNUSED };
	if (!is_enabled || pthread_once(&once, find_directory) != 0 || !directory)
		return entry;
	entry.name = disk_cache_hash(run_hash, &key, sizeof(key));
	entry.path = format_text("%s/%s-%016" PRIx64, directory, kind, entry.name);
	CLEANUP(close_fd) int fd = open(entry.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	if (fd < 0 || fstat(fd, &entry.status) != 0) {
		mark_as_seen(entry.path);
		if (entry.name % MARKS_PER_TRIM == 0)
			cache_directory_trim(directory);
		return entry;
	}
	entry.state = read_contents(fd, &entry) ? CACHE_FOUND : CACHE_WANTED;
	if (entry.state == CACHE_WANTED && entry.status.st_size)
		disk_cache_discard(&entry);
	return entry;
}

void disk_cache_close(struct cache_entry *entry)
{
	disk_cache_unmap(entry);
	if (entry->temporary)
		unlink(entry->temporary);
	free(entry->temporary);
	free(entry->path);
	*entry = (struct cache_entry){ CACHE_UNUSED };
}

bool disk_cache_begin(struct cache_entry *entry)
{
	if (entry->state != CACHE_WANTED || entry->temporary ||
	    stat(entry->path, &entry->status) != 0 || entry->status.st_size ||
	    !cache_directory_has_room(directory))
		return false;
	entry->temporary = format_text("%s.XXXXXX", entry->path);
	CLEANUP(close_fd) int fd = mkostemp(entry->temporary, O_CLOEXEC);
	if (fd < 0)
		free(take(entry->temporary));
	return fd >= 0 && fstat(fd, &entry->status) == 0;
}

static bool complete(const struct cache_entry *entry, const void *bytes, size_t size)
{
	CLEANUP(close_fd) int fd = open(entry->temporary, O_RDWR | O_APPEND | O_CLOEXEC);
	if (fd < 0 || write(fd, bytes, size) != (ssize_t)size)
		return false;
	size = lseek(fd, 0, SEEK_END);
	const void *contents = map_whole(fd, size);
	if (!contents)
		return false;
	struct trailer trailer = { entry->name, libdeflate_crc32(0, contents, size) };
	munmap((void *)contents, size);
	struct stat status;
	if (write(fd, &trailer, sizeof(trailer)) != sizeof(trailer) || fstat(fd, &status) != 0)
		return false;
	stamp(fd, entry, &status);
	return true;
}

void disk_cache_finish(struct cache_entry *entry, const void *bytes, size_t size)
{
	if (!entry->temporary)
		return;
	if (!complete(entry, bytes, size) || rename(entry->temporary, entry->path) != 0)
		unlink(entry->temporary);
	free(take(entry->temporary));
	cache_directory_trim(directory);
}

void disk_cache_discard(struct cache_entry *entry)
{
	entry->state = CACHE_WANTED;
	unlink(entry->path);
	mark_as_seen(entry->path);
}
