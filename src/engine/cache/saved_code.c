#include "engine/cache/saved_code.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/linux/mapping_table.h"
#include "engine/linux/slot_memory.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define MOST_SOURCES 4096
#define MOST_CONSTANTS (1u << 20)

// Children that a loop forks would each translate the same code, so one of them saves it.
#define SAVING_CHILD 8

// Bits of an entry in /proc/self/pagemap.
#define PAGE_IS_PRESENT (1ul << 63)
#define PAGE_IS_SWAPPED (1ul << 62)
#define PAGE_IS_OF_FILE (1ul << 61)

// A mapping that saved code was translated from.
struct source {
	uint64_t start, end;
	uint64_t fingerprint, bias;
	uint32_t object;
};

// An entry of a global offset table, which a fragment has turned into a direct branch.
struct constant {
	uint64_t address, value;
	uint32_t fragment, object;
};

struct object_state {
	// No code of the object had run when its table became read-only. Otherwise saved code could
	// run on its constants before they are checked, as ld.so's would.
	bool is_sealed_early;
	bool is_unfit; // Its code is not just its file's.
	bool has_unchecked_constants;
};

static struct source sources[MOST_SOURCES]; // Once restored: those that are still expected.
static uint32_t source_count;
static struct constant *constants;
static uint32_t constant_count;
static struct object_state objects[MAX_OBJECTS];
static bool is_wanted; // By the collector, when the process ends.
static uint64_t forks;

SAVED_STATE
{
	SAVED_VALUE(source_count);
	saved_bytes_in_place(sources, source_count * sizeof(*sources));
	SAVED_VALUE(constant_count);
	SAVED_ROWS(constants, constant_count);
}

static bool is_plain_code(const struct mapping *mapping)
{
	const struct code_object *object = &session->objects[mapping->object];
	return mapping->object && object->fingerprint && !object->flags &&
	       mapping->protection & PROT_EXEC &&
	       !(mapping->flags & (MAPPING_WAS_WRITABLE | MAPPING_SHARED));
}

// Returns whether the source is expected no longer.
static bool settle(const struct source *source, struct mapping *mapping)
{
	if (source->start >= mapping->end || source->end <= mapping->start)
		return false;
	const struct code_object *object = &session->objects[mapping->object];
	if (is_plain_code(mapping) && mapping->object == source->object &&
	    object->fingerprint == source->fingerprint && object->bias == source->bias &&
	    mapping->start <= source->start && source->end <= mapping->end) {
		mapping->flags |= MAPPING_TRANSLATED;
		objects[source->object].has_unchecked_constants = true;
	} else {
		cache_invalidate_unmapped(source->start, source->end);
	}
	return true;
}

static void settle_sources(struct mapping *mapping)
{
	for (uint32_t i = source_count; i--;)
		if (settle(&sources[i], mapping))
			sources[i] = sources[--source_count];
}

static void drop_user(const struct constant *constant)
{
	uint64_t address = session->fragments[constant->fragment].address;
	if (!translations[constant->fragment].dead)
		cache_invalidate(address, address + 1);
}

// A symbol may be bound otherwise this time, and one in the vDSO always is.
static void check_constants(uint32_t object)
{
	objects[object].has_unchecked_constants = false;
	for (const struct constant *constant = constants; constant < constants + constant_count;
	     constant++) {
		uint64_t value;
		if (constant->object == object &&
		    !(watch_read_constant(constant->address, object, &value) &&
		      value == constant->value))
			drop_user(constant);
	}
}

static bool has_run(uint32_t object)
{
	const struct code_object *row = &session->objects[object];
	FOR_EACH_MAPPING(mapping, row->bias, row->bias + row->end)
		if (mapping->object == object && mapping->flags & MAPPING_TRANSLATED)
			return true;
	return false;
}

// The dynamic linker makes an object's table read-only once it has filled it.
static void note_read_only(uint64_t start)
{
	for (uint32_t object = 1; object < session->count.objects; object++) {
		const struct code_object *row = &session->objects[object];
		if (!row->relro_end || start != align_down(row->bias + row->relro_start, PAGE_SIZE))
			continue;
		if (is_wanted)
			objects[object].is_sealed_early = !has_run(object);
		else if (objects[object].has_unchecked_constants && !cache_epoch)
			check_constants(object);
	}
}

void saved_code_note_mapping(uint64_t start, uint64_t end)
{
	if (!constants)
		return;
	FOR_EACH_MAPPING(mapping, start, end) {
		if (mapping->protection & PROT_EXEC)
			settle_sources(mapping);
		else if (mapping->protection == PROT_READ && mapping->flags & MAPPING_WAS_WRITABLE)
			note_read_only(start);
	}
}

static bool is_checkable(uint64_t address, uint32_t object)
{
	const struct code_object *row = &session->objects[object];
	return objects[object].is_sealed_early &&
	       address - row->bias - row->relro_start < row->relro_end - row->relro_start;
}

bool saved_code_allows_constant(uint64_t address, uint32_t object)
{
	return !is_wanted || is_checkable(address, object);
}

void saved_code_note_constant(uint64_t address, uint64_t value)
{
	if (!is_wanted)
		return;
	uint32_t fragment = MAX(session->count.fragments, 1);
	constants[constant_count++] = (struct constant){ address, value, fragment };
	if (constant_count == MOST_CONSTANTS)
		is_wanted = false;
}

// The path is in the mailbox. It may lead elsewhere if the process has another root.
static long open_file(int flags)
{
	struct stat status = { 0 };
	long fd = SYSCALL(open, session->mailbox.text, flags | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || (SYSCALL(fstat, fd, &status) == 0 &&
		       status.st_ino == session->mailbox.saved_code.inode &&
		       status.st_dev == session->mailbox.saved_code.device))
		return fd;
	SYSCALL(close, fd);
	return -ESTALE;
}

static void read_file(void)
{
	long fd = open_file(O_RDONLY);
	if (fd < 0)
		return;
	long failure = saved_state_restore((int)fd);
	if (failure)
		fail("cannot read %s (%s); remove it, or use --reuse-code=no",
		     session->mailbox.text, text_of_error(failure));
	SYSCALL(close, fd);
}

void saved_code_restore(void)
{
	// Saved code may use more counters than small slots have.
	if (!session->settings.reuses_code || slot_memory_shrinkage() > 1)
		return;
	session->mailbox.saved_code.engine_address = (uint64_t)saved_code_restore;
	enum saved_code_answer answer = collector_request(REQUEST_FIND_CODE);
	is_wanted = answer == SAVED_CODE_WANTED;
	if (answer != SAVED_CODE_NONE)
		constants = pages_map(MOST_CONSTANTS * sizeof(*constants));
	if (answer != SAVED_CODE_FOUND)
		return;
	read_file();
	collector_request(REQUEST_AWAIT_TABLES);
	saved_code_note_mapping(0, UINT64_MAX);
}

bool saved_code_is_shared(void)
{
	return constants;
}

void saved_code_count_fork(void)
{
	forks++;
}

void saved_code_after_fork(void)
{
	is_wanted &= forks == SAVING_CHILD;
	forks = SAVING_CHILD;
}

// A debugger or /proc/self/mem can write to code that was never writable. The page is then a copy.
static bool has_copied_pages(int pagemap, const struct mapping *mapping)
{
	uint64_t entries[512] = { 0 };
	for (uint64_t page = mapping->start / PAGE_SIZE; page < mapping->end / PAGE_SIZE;) {
		long size = SYSCALL(pread64, pagemap, entries,
				    MIN(mapping->end / PAGE_SIZE - page, COUNT_OF(entries)) *
					    sizeof(*entries),
				    page * sizeof(*entries));
		if (size <= 0)
			return true;
		for (size_t i = 0; i < size / sizeof(*entries); i++, page++)
			if (entries[i] & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED) &&
			    !(entries[i] & PAGE_IS_OF_FILE))
				return true;
	}
	return false;
}

static void find_unfit_objects(void)
{
	int pagemap = (int)SYSCALL(open, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
	FOR_EACH_MAPPING(mapping, 0, UINT64_MAX)
		if (mapping->protection & PROT_EXEC || mapping->flags & MAPPING_TRANSLATED)
			objects[mapping->object].is_unfit |=
				!is_plain_code(mapping) || has_copied_pages(pagemap, mapping);
	SYSCALL(close, pagemap);
}

static void keep_only_code_of_files(void)
{
	find_unfit_objects();
	FOR_EACH_MAPPING(mapping, 0, UINT64_MAX) {
		const struct code_object *object = &session->objects[mapping->object];
		if (!(mapping->flags & MAPPING_TRANSLATED))
			continue;
		if (objects[mapping->object].is_unfit || source_count == MOST_SOURCES)
			cache_invalidate(mapping->start, mapping->end);
		else
			sources[source_count++] =
				(struct source){ mapping->start, mapping->end, object->fingerprint,
						 object->bias, mapping->object };
	}
}

static void keep_only_checkable_constants(void)
{
	uint32_t kept = 0;
	for (struct constant *constant = constants; constant < constants + constant_count;
	     constant++) {
		constant->object = session->fragments[constant->fragment].object;
		if (!is_checkable(constant->address, constant->object))
			drop_user(constant);
		if (!translations[constant->fragment].dead)
			constants[kept++] = *constant;
	}
	constant_count = kept;
}

void saved_code_offer(void)
{
	// A write beyond a limit on file sizes would leave the program a signal.
	struct rlimit limit = { 0 };
	if (!is_wanted || cache_epoch || SYSCALL(getrlimit, RLIMIT_FSIZE, &limit) != 0 ||
	    limit.rlim_cur != RLIM_INFINITY)
		return;
	is_wanted = false;
	if (!collector_request(REQUEST_BEGIN_SAVING))
		return;
	long fd = open_file(O_WRONLY);
	if (fd >= 0) {
		keep_only_code_of_files();
		keep_only_checkable_constants();
	}
	bool is_written = fd >= 0 && saved_state_write((int)fd) == 0;
	session->mailbox.saved_code.is_written = SYSCALL(close, fd) == 0 && is_written;
	source_count = 0;
	collector_request(REQUEST_END_SAVING);
}
