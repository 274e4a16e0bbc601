#include "symbols/debug_file.h"

#include "base/log.h"
#include "base/text.h"
#include "symbols/build_id.h"
#include "symbols/debuginfod.h"
#include "symbols/sections.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>

#define DEBUG_ROOT "/usr/lib/debug"

// What a file says of the debug file that belongs to it.
struct wanted {
	const char *user, *build_id;
	uint32_t checksum;
};

// Build ids settle it at once; without them, the checksum needs the whole file.
static bool is_wanted(Elf *candidate, const struct wanted *wanted)
{
	CLEANUP(free_memory) char *id = build_id_read(candidate);
	if (id && wanted->build_id)
		return strcmp(id, wanted->build_id) == 0;
	size_t size;
	const char *bytes = elf_rawfile(candidate, &size);
	return bytes && libdeflate_crc32(0, bytes, size) == wanted->checksum;
}

static struct elf_file checked(struct elf_file candidate, const struct wanted *wanted)
{
	if (candidate.path && !is_wanted(candidate.elf, wanted)) {
		log_warning("%s is damaged or from another build than %s, and is not used",
			    candidate.path, wanted->user);
		elf_file_close(&candidate);
	}
	return candidate;
}

static struct elf_file open_at(const char *path, const struct wanted *wanted)
{
	return checked(elf_file_open(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), path), wanted);
}

static struct elf_file open_by_build_id(const struct wanted *wanted)
{
	const char *id = wanted->build_id;
	if (!id || strlen(id) <= 2)
		return NO_ELF_FILE;
	CLEANUP(free_memory)
	char *path = format_text(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
	return open_at(path, wanted);
}

static struct elf_file open_by_link(const char *link, const struct wanted *wanted)
{
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	const char *path = wanted->user;
	int directory_length = (int)(text_base_name(path) - path);
	struct elf_file found = NO_ELF_FILE;
	for (size_t i = 0; i < COUNT_OF(places) && !found.elf; i++) {
		CLEANUP(free_memory)
		char *candidate = format_text("%s%.*s%s%s", places[i][0], directory_length, path,
					      places[i][1], link);
		if (strcmp(candidate, path) != 0)
			found = open_at(candidate, wanted);
	}
	return found;
}

static struct elf_file fetch(const struct wanted *wanted)
{
	return checked(debuginfod_fetch(wanted->build_id, wanted->user), wanted);
}

struct elf_file debug_file_open(const struct elf_file *file, const char *build_id)
{
	struct wanted wanted = { file->path ?: "the vDSO", build_id };
	struct elf_file found = open_by_build_id(&wanted);
	if (found.elf || !file->path)
		return found;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &wanted.checksum);
	if (link)
		found = open_by_link(link, &wanted);
	return found.elf || sections_have_debug_info(file->elf) ? found : fetch(&wanted);
}

// A relative link counts from where the file really is, and not from a link to it.
static struct elf_file open_beside(const char *link, const struct wanted *wanted)
{
	CLEANUP(free_memory) char *real = *link == '/' ? NULL : realpath(wanted->user, NULL);
	CLEANUP(free_memory)
	char *path = format_text("%.*s%s", real ? (int)(text_base_name(real) - real) : 0,
				 real ?: "", link);
	return open_at(path, wanted);
}

struct elf_file debug_file_open_shared(const struct elf_file *file, Dwarf *dwarf)
{
	const char *link;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id);
	CLEANUP(free_memory) char *build_id = size > 0 ? build_id_format(id, size) : NULL;
	if (!build_id || !file->path)
		return NO_ELF_FILE;
	struct wanted wanted = { file->path, build_id };
	struct elf_file found = open_by_build_id(&wanted);
	if (!found.elf)
		found = open_beside(link, &wanted);
	return found.elf ? found : fetch(&wanted);
}
