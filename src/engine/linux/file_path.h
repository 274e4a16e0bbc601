// Names for open files, by way of /proc.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

// A path that leads to a file. If the file has no name, the path is that of a descriptor.
struct file_path {
	char text[PATH_MAX + 32];
	int fd; // Or -1.
};

// Returns false, with an empty name, if /proc does not say where the descriptor leads.
bool descriptor_name(int fd, char name[PATH_MAX]);

// Sets the path to the name of an open file, and returns whether that name leads to the file.
bool file_path_name(int fd, struct file_path *out);
bool file_path_leads_to(const struct file_path *path, const struct stat *file);
void file_path_release(struct file_path *path); // Closes its descriptor.

static inline bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_ino == other->st_ino && one->st_dev == other->st_dev;
}
