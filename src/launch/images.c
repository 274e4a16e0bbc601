#include "launch/images.h"

#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

// After so many processes have mapped a file, more are likely to.
#define MANY_USES 12

// A file that some process has mapped.
struct entry {
	char *path;
	struct stat status;
	pthread_mutex_t lock; // Held while it is opened, which may take as long as a download.
	uint64_t uses;
	struct image *image;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY_OF(struct entry *) entries;
static ARRAY_OF(struct image *) images;
static size_t indexed; // How many of them the background thread has taken.
static bool is_indexing;
static bool reads_inlined, prepares_lines;

void images_configure(bool with_inlined, bool indexes_ahead)
{
	reads_inlined = with_inlined;
	prepares_lines = indexes_ahead;
}

// Unpacking and indexing debug information is the slow part, and is done while the program runs.
static void *index_images(void *unused)
{
	// So that it does not push the program off its processor when it wakes.
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
	pthread_mutex_lock(&lock);
	while (indexed < images.count) {
		struct image *image = images.items[indexed++];
		pthread_mutex_unlock(&lock);
		image_prepare_index(image);
		pthread_mutex_lock(&lock);
	}
	is_indexing = false;
	pthread_mutex_unlock(&lock);
	return unused;
}

static void index_ahead(struct image *image)
{
	pthread_t thread;
	pthread_mutex_lock(&lock);
	ARRAY_ADD(images, image);
	if (!is_indexing && pthread_create(&thread, NULL, index_images, NULL) == 0) {
		pthread_detach(thread);
		is_indexing = true;
	}
	pthread_mutex_unlock(&lock);
}

static struct entry *find_or_add(const struct stat *status, const char *path)
{
	ARRAY_FOR_EACH(entry, entries)
		if (status_is_same(&(*entry)->status, status) && strcmp((*entry)->path, path) == 0)
			return *entry;
	struct entry *entry = allocate(1, sizeof(*entry));
	*entry = (struct entry){ format_text("%s", path), *status, PTHREAD_MUTEX_INITIALIZER };
	return ARRAY_ADD(entries, entry);
}

struct image *images_of_descriptor(int fd, const char *path)
{
	struct stat status = { 0 };
	fstat(fd, &status);
	pthread_mutex_lock(&lock);
	struct entry *entry = find_or_add(&status, path);
	pthread_mutex_unlock(&lock);

	pthread_mutex_lock(&entry->lock);
	uint64_t uses = ++entry->uses;
	if (uses > 1)
		close(fd);
	else if ((entry->image = image_open(fd, path, reads_inlined)) && prepares_lines)
		index_ahead(entry->image);
	pthread_mutex_unlock(&entry->lock);
	if (uses == MANY_USES && entry->image)
		image_save_lines(entry->image);
	return entry->image;
}

static int open_inode(const char *path, uint64_t inode)
{
	struct stat status;
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != inode)) {
		close(fd);
		errno = ESTALE;
		return -1;
	}
	return fd;
}

struct image *images_of_file(int pid, int fd, const char *path, uint64_t inode)
{
	// The process's own descriptor also reaches a deleted file, or one in another root.
	CLEANUP(free_memory) char *through_process = format_text("/proc/%d/fd/%d", pid, fd);
	int own_fd = open_inode(through_process, inode);
	if (own_fd < 0 && (own_fd = open_inode(path, inode)) < 0) {
		log_warning("cannot read %s (%s), so its code has no names", path, strerror(errno));
		return NULL;
	}
	return images_of_descriptor(own_fd, path);
}

struct image *images_of_vdso(void)
{
	static struct image *vdso;
	pthread_mutex_lock(&lock);
	vdso = vdso ?: image_open_vdso();
	pthread_mutex_unlock(&lock);
	return vdso;
}
