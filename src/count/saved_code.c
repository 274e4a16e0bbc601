#include "count/saved_code.h"

#include "base/names.h"
#include "base/text.h"
#include "count/cache_directory.h"
#include "launch/plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <lzma.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

// With more, a file would be over a quarter of the directory's limit.
#define MOST_FRAGMENTS 600000

// The directory is trimmed after each save, and after one in so many empty files.
#define MARKS_PER_TRIM 64

// It follows what the engine has written.
struct trailer {
	uint32_t objects, fragments;
	uint64_t name; // A file that was renamed is refused.
	uint32_t unused;
	uint32_t checksum; // Of all that comes before it.
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static char *directory; // NULL if there is to be no saved code.
static uint64_t run_hash;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct names checked; // Versions of files whose checksums are right.

bool saved_code_suits(const struct count_config *config)
{
	ARRAY_FOR_EACH(option, config->recorded_options)
		if (!text_after(*option, "--trace-children") && !text_after(*option, "--demangle"))
			return false;
	return config->dialect == DIALECT_OWN && !config->sink && !config->settings.collect_jumps &&
	       !config->settings.most_stacks;
}

static uint64_t hash_more(uint64_t hash, const void *bytes, size_t size)
{
	return lzma_crc64(bytes, size, hash);
}

static bool hash_version(const char *path, uint64_t *hash)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return false;
	struct file_version version = file_version_of(&status);
	*hash = hash_more(*hash, &version, sizeof(version));
	return true;
}

// The boot id stands for the processor and the kernel, and for what device numbers mean.
static void find_directory(void)
{
	char boot_id[64];
	CLEANUP(close_fd) int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	ssize_t size = read(fd, boot_id, sizeof(boot_id));
	if (size <= 0)
		return;
	run_hash = hash_more(0, boot_id, size);
	if (hash_version("/proc/self/exe", &run_hash))
		directory = cache_directory_find();
}

// Returns 0 if the program's code cannot be saved.
static uint64_t name_for(const struct client *client)
{
	const struct session *session = client->shared.session;
	const struct session_settings *settings = client->service->settings;
	const char *lacking = process_variable(client->process, HOST_LACKS_VARIABLE) ?: "";
	uint64_t numbers[] = { session->mailbox.saved_code.engine_address, settings->hot_calls,
			       settings->code_cache_size };
	uint64_t hash = hash_more(run_hash, numbers, sizeof(numbers));
	hash = hash_more(hash, lacking, strlen(lacking));
	for (size_t i = 1; i < client->images.count; i++) {
		uint64_t fingerprint = image_fingerprint(client->images.items[i]);
		hash = hash_more(hash, &fingerprint, sizeof(fingerprint));
	}
	return client->images.count > 1 && hash_version(settings->engine_path, &hash) ? hash : 0;
}

static bool find_checksum(int fd, off_t size, uint32_t *checksum)
{
	char bytes[1 << 16];
	*checksum = 0;
	for (off_t done = 0, step; done < size; done += step) {
		step = pread(fd, bytes, MIN(size - done, (off_t)sizeof(bytes)), done);
		if (step <= 0)
			return false;
		*checksum = libdeflate_crc32(*checksum, bytes, step);
	}
	return true;
}

static bool is_whole(int fd, const struct stat *status, const struct trailer *trailer)
{
	struct file_version version = file_version_of(status);
	uint32_t checksum;
	pthread_mutex_lock(&lock);
	bool is_known = names_find_bytes(&checked, &version, sizeof(version), &checksum);
	pthread_mutex_unlock(&lock);
	if (is_known)
		return true;
	struct stat touched;
	futimens(fd, NULL); // Keeps it from being trimmed.
	if (fstat(fd, &touched) != 0 ||
	    !find_checksum(fd, status->st_size - (off_t)sizeof(checksum), &checksum) ||
	    checksum != trailer->checksum)
		return false;
	version = file_version_of(&touched);
	pthread_mutex_lock(&lock);
	names_add_bytes(&checked, &version, sizeof(version));
	pthread_mutex_unlock(&lock);
	return true;
}

static void name_in_mailbox(struct mailbox *mailbox, const char *path, const struct stat *status)
{
	snprintf(mailbox->text, sizeof(mailbox->text), "%s", path);
	mailbox->saved_code.device = status->st_dev;
	mailbox->saved_code.inode = status->st_ino;
}

static void mark_as_seen(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	close_fd(&fd);
}

enum saved_code_answer saved_code_find(struct saved_code *code, struct client *client)
{
	pthread_once(&once, find_directory);
	if (!directory || code->path || !(code->name = name_for(client)))
		return SAVED_CODE_NONE;
	code->path = format_text("%s/" CACHE_FILE_PREFIX "%016" PRIx64, directory, code->name);
	CLEANUP(close_fd) int fd = open(code->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0) {
		mark_as_seen(code->path);
		if (code->name % MARKS_PER_TRIM == 0)
			cache_directory_trim(directory);
		return SAVED_CODE_NONE;
	}
	struct trailer trailer;
	if (!status.st_size)
		return SAVED_CODE_WANTED;
	if (status.st_uid != geteuid() ||
	    pread(fd, &trailer, sizeof(trailer), status.st_size - (off_t)sizeof(trailer)) !=
		    sizeof(trailer) ||
	    trailer.name != code->name || !is_whole(fd, &status, &trailer)) {
		unlink(code->path);
		mark_as_seen(code->path);
		return SAVED_CODE_WANTED;
	}
	plan_expect_objects(client, trailer.objects);
	code->restored = trailer.fragments;
	name_in_mailbox(&client->shared.session->mailbox, code->path, &status);
	return SAVED_CODE_FOUND;
}

// Generated code is not kept, but its rows are.
static bool is_worth_saving(const struct session *session)
{
	uint32_t count = MIN(session->count.fragments, MAX_FRAGMENTS), generated = 0;
	for (uint32_t i = 1; i < count; i++)
		generated += !session->fragments[i].object;
	return count <= MOST_FRAGMENTS && generated < count / 2;
}

bool saved_code_begin_saving(struct saved_code *code, const struct client *client)
{
	struct stat status;
	// Another process may have been quicker.
	if (!code->path || code->temporary || stat(code->path, &status) != 0 || status.st_size ||
	    !is_worth_saving(client->shared.session))
		return false;
	code->temporary = format_text("%s.XXXXXX", code->path);
	CLEANUP(close_fd) int fd = mkostemp(code->temporary, O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) != 0) {
		free(take(code->temporary));
		return false;
	}
	name_in_mailbox(&client->shared.session->mailbox, code->temporary, &status);
	return true;
}

static bool add_trailer(const struct saved_code *code, const struct client *client)
{
	struct trailer trailer = { client->images.count, client->shared.session->count.fragments,
				   code->name };
	CLEANUP(close_fd) int fd = open(code->temporary, O_RDWR | O_APPEND | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	if (size <= 0 || !find_checksum(fd, size, &trailer.checksum))
		return false;
	trailer.checksum =
		libdeflate_crc32(trailer.checksum, &trailer, offsetof(struct trailer, checksum));
	return write(fd, &trailer, sizeof(trailer)) == sizeof(trailer);
}

void saved_code_end_saving(struct saved_code *code, const struct client *client)
{
	if (!code->temporary)
		return;
	if (!client->shared.session->mailbox.saved_code.is_written || !add_trailer(code, client) ||
	    rename(code->temporary, code->path) != 0)
		unlink(code->temporary);
	free(take(code->temporary));
	cache_directory_trim(directory);
}

void saved_code_note_use(struct saved_code *code, const struct session *session,
			 const struct tally *tally)
{
	uint32_t used = 0, added = 0;
	for (uint32_t i = 1; code->restored && i < session->count.fragments; i++) {
		const struct fragment *fragment = &session->fragments[i];
		if (i >= code->restored)
			added += fragment->object != 0;
		else
			used += tally->runs[fragment->first_position] > 0;
	}
	code->used = MAX(code->used, used);
	code->added = MAX(code->added, added);
}

void saved_code_close(struct saved_code *code)
{
	// Restoring a fragment takes about a fifth of the time of translating it.
	bool is_too_large = code->used && code->used < code->restored / 5;
	if (is_too_large || code->added > code->used) {
		unlink(code->path);
		mark_as_seen(code->path);
	}
	if (code->temporary)
		unlink(code->temporary);
	free(take(code->temporary));
	free(take(code->path));
	*code = (struct saved_code){ 0 };
}
