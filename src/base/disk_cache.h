// Files that only save time, in the user's cache directory. Threads and runs share them freely.
//
// A file's name stands for all that its contents depend on. An empty file says that its subject has
// been seen, and only then are contents wanted: most programs that are profiled have just been
// built, and run once.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum cache_state {
	CACHE_UNUSED,
	CACHE_WANTED,
	CACHE_FOUND, // Its checksum is right.
};

// A zeroed one is unused.
struct cache_entry {
	enum cache_state state;
	uint64_t name;
	char *path;
	char *temporary; // While the contents are written.

	struct stat status; // Of the file that was found, or of the temporary one.
	const void *bytes;  // The contents that were found.
	size_t size;
};

// What changes whenever a file does. It has no padding.
struct file_version {
	uint64_t device, inode, size;
	struct timespec modified, changed;
};
struct file_version file_version_of(const struct stat *status);

uint64_t disk_cache_hash(uint64_t hash, const void *bytes, size_t size);

// Until this is called, every entry is unused.
void disk_cache_enable(void);

// The kind is one of CACHE_KINDS. The key need not cover the machine or everycall's own version.
struct cache_entry disk_cache_find(const char *kind, uint64_t key);
void disk_cache_unmap(struct cache_entry *entry); // Its bytes are needed no longer.
void disk_cache_close(struct cache_entry *entry);

// Makes an empty temporary file, unless contents have come meanwhile. Returns whether it did.
bool disk_cache_begin(struct cache_entry *entry);

// Adds the bytes to what the temporary file has, and makes that the contents.
void disk_cache_finish(struct cache_entry *entry, const void *bytes, size_t size);

// New contents are wanted from now on.
void disk_cache_discard(struct cache_entry *entry);
