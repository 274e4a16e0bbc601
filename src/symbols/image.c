#include "symbols/image.h"

#include "base/log.h"
#include "symbols/build_id.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/saved_functions.h"
#include "symbols/saved_lines.h"
#include "symbols/sections.h"
#include "symbols/units.h"
#include "symbols/unpack.h"

#include <gelf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>

#define LEAST_SIZE_SAVED (1 << 20)	    // Of a file's segments, for its functions.
#define LARGEST_LINE_TABLES_SAVED (1 << 20) // In the file.

struct image {
	char *path, *build_id;
	struct elf_file file, debug;
	bool with_inlined, has_debug_info;
	struct functions functions;
	char *_Atomic *demangled_names; // For each piece; NULL until it is asked for.
	ARRAY_OF(GElf_Phdr) code_segments;
	struct image_layout layout;
	uint64_t fingerprint;
	struct cache_entry saved_functions, saved_lines;
	atomic_bool has_saved_lines;

	// Visitors of units ask for the globals too, so these have a lock of their own.
	pthread_mutex_t globals_lock;
	bool has_globals;
	global_list globals;

	// Guards the rest, but finding a line that has been read needs no lock.
	pthread_mutex_t lock;
	bool is_overwritten, has_units;
	struct debug_info info;
	struct lines *_Atomic lines; // NULL until the units are indexed.
	struct units units;	     // For image_visit_unit().
	struct definitions definitions;
};

// An entry is unused if nothing would tell when it is out of date.
static struct cache_entry find_saved(const struct image *image, const char *kind)
{
	return image->fingerprint ? disk_cache_find(kind, image->fingerprint)
				  : (struct cache_entry){ CACHE_UNUSED };
}

static void read_functions(struct image *image)
{
	if (image->layout.end - image->layout.start >= LEAST_SIZE_SAVED)
		image->saved_functions = find_saved(image, "functions");
	if (image->saved_functions.state == CACHE_FOUND) {
		saved_functions_read(&image->saved_functions, &image->functions);
		return;
	}
	CLEANUP(elf_file_close) struct elf_file mini = NO_ELF_FILE;
	struct error *error =
		image->debug.elf ? NULL : unpack_mini_debug_info(image->file.elf, &mini);
	functions_read(image->file.elf, image->debug.elf, mini.elf, &image->functions);
	if (image_is_overwritten(image))
		log_warning("%s was overwritten while in use, so some of its names may be missing",
			    image->path);
	else if (error)
		log_warning("%s is damaged (%s), so some of its names are missing", image->path,
			    error_text(error));
	else
		saved_functions_write(&image->saved_functions, &image->functions);
	error_free(error);
}

// A separate debug file is mostly a system library's, which is compressed and seldom changes.
static bool are_lines_worth_saving(const struct image *image)
{
	GElf_Shdr header;
	return !image->with_inlined && image->debug.elf && image->has_debug_info &&
	       section_named(image->debug.elf, ".debug_line", &header) &&
	       header.sh_size <= LARGEST_LINE_TABLES_SAVED;
}

static void read_segments(struct image *image)
{
	struct image_layout *layout = &image->layout;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(image->file.elf, i, &segment); i++) {
		uint64_t end = segment.p_vaddr + segment.p_memsz;
		if (segment.p_type == PT_GNU_RELRO) {
			layout->relro_start = segment.p_vaddr;
			layout->relro_end = end;
		}
		if (segment.p_type != PT_LOAD)
			continue;
		layout->start = MIN(layout->start, segment.p_vaddr);
		layout->end = MAX(layout->end, end);
		if (segment.p_flags & PF_X)
			ARRAY_ADD(image->code_segments, segment);
	}
}

static uint64_t find_fingerprint(const struct image *image)
{
	// Some file systems keep times only to one or two seconds.
	struct timespec changed = image->file.status.st_ctim;
	if (!image->file.path || (!changed.tv_nsec && time(NULL) - changed.tv_sec <= 2))
		return 0;
	struct file_version versions[] = { file_version_of(&image->file.status),
					   file_version_of(&image->debug.status) };
	const char *build_id = image->build_id ?: "";
	return disk_cache_hash(disk_cache_hash(0, versions, sizeof(versions)), build_id,
			       strlen(build_id));
}

static struct image *read_image(struct elf_file file, const char *path)
{
	GElf_Ehdr header;
	if (gelf_getclass(file.elf) != ELFCLASS64 || !gelf_getehdr(file.elf, &header)) {
		elf_file_close(&file);
		return NULL;
	}
	struct image *image = allocate(1, sizeof(*image));
	image->path = format_text("%s", path);
	image->build_id = build_id_read(file.elf);
	image->file = file;
	image->debug = debug_file_open(&file, image->build_id);
	image->info =
		(struct debug_info){ image->debug.elf ? &image->debug : &image->file, image->path };
	image->has_debug_info = sections_have_debug_info(image->info.file->elf);
	pthread_mutex_init(&image->lock, NULL);
	pthread_mutex_init(&image->globals_lock, NULL);

	image->layout =
		(struct image_layout){ .start = UINT64_MAX, .is_pic = header.e_type == ET_DYN };
	read_segments(image);
	image->fingerprint = find_fingerprint(image);
	if (header.e_shoff && !elf_nextscn(file.elf, NULL))
		log_warning(
			"the section table of %s is damaged or cut off, so its names are missing",
			path);
	read_functions(image);
	image->demangled_names =
		allocate(image->functions.pieces.count, sizeof(*image->demangled_names));
	return image;
}

struct image *image_open(int fd, const char *path, bool with_inlined)
{
	struct image *image = read_image(elf_file_open(fd, path), path);
	if (!image)
		return NULL;
	image->with_inlined = with_inlined;
	if (are_lines_worth_saving(image))
		image->saved_lines = find_saved(image, "lines");
	image->has_saved_lines = image->saved_lines.state == CACHE_FOUND;
	return image;
}

struct image *image_open_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return NULL;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return read_image(elf_file_of_memory(copy_bytes(header, size), size), "[vdso]");
}

void image_close(struct image *image)
{
	lines_close(image->lines);
	units_free(&image->units);
	definitions_free(&image->definitions);
	global_symbols_free(&image->globals);
	debug_info_close(&image->info);
	for (size_t i = 0; i < image->functions.pieces.count; i++)
		free(image->demangled_names[i]);
	free(image->demangled_names);
	functions_free(&image->functions);
	disk_cache_close(&image->saved_functions);
	disk_cache_close(&image->saved_lines);
	elf_file_close(&image->file);
	elf_file_close(&image->debug);
	free(image->code_segments.items);
	free(image->build_id);
	free(image->path);
	free(image);
}

const char *image_path(const struct image *image)
{
	return image->path;
}

const struct functions *image_functions(const struct image *image)
{
	return &image->functions;
}

global_list image_globals(struct image *image)
{
	pthread_mutex_lock(&image->globals_lock);
	if (!image->has_globals && !image_is_overwritten(image))
		image->globals = global_symbols_read(image_elf(image), image_debug_elf(image));
	image->has_globals = true;
	pthread_mutex_unlock(&image->globals_lock);
	return image->globals;
}

const char *image_demangled_name(struct image *image, const struct piece *piece)
{
	if (!is_mangled(piece->name))
		return piece->name;
	char *_Atomic *known = &image->demangled_names[piece - image->functions.pieces.items];
	char *none = NULL, *name = *known;
	if (name)
		return name;
	name = demangle(piece->name);
	if (!atomic_compare_exchange_strong(known, &none, name))
		free(name); // Another thread was quicker.
	return *known;
}

const char *image_build_id(const struct image *image)
{
	return image->build_id;
}

struct image_layout image_layout(const struct image *image)
{
	return image->layout;
}

uint64_t image_fingerprint(const struct image *image)
{
	return image->fingerprint;
}

bool image_is_overwritten(const struct image *image)
{
	return elf_file_is_overwritten(&image->file) || elf_file_is_overwritten(&image->debug);
}

static Elf_Data *text_of(const struct image *image)
{
	GElf_Shdr header;
	return elf_file_is_overwritten(&image->file)
		       ? NULL
		       : elf_rawdata(section_named(image->file.elf, ".text", &header), NULL);
}

static bool has_same_text(const struct image *a, const struct image *b)
{
	const Elf_Data *left = text_of(a), *right = text_of(b);
	return left && right && left->d_buf && right->d_buf && left->d_size == right->d_size &&
	       memcmp(left->d_buf, right->d_buf, left->d_size) == 0;
}

bool image_has_same_code(const struct image *a, const struct image *b)
{
	if (status_is_same(&a->file.status, &b->file.status))
		return true;
	// BOLT and other rewriters may leave a build id as it was.
	size_t count = a->code_segments.count;
	if (count != b->code_segments.count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (a->code_segments.items[i].p_vaddr != b->code_segments.items[i].p_vaddr ||
		    a->code_segments.items[i].p_memsz != b->code_segments.items[i].p_memsz)
			return false;
	if (a->build_id || b->build_id)
		return a->build_id && b->build_id && strcmp(a->build_id, b->build_id) == 0;
	return has_same_text(a, b);
}

bool image_address_of_offset(const struct image *image, uint64_t offset, uint64_t *address)
{
	const uint64_t page_mask = 4095;
	ARRAY_FOR_EACH(segment, image->code_segments) {
		if (offset >= (segment->p_offset & ~page_mask) &&
		    offset < segment->p_offset + segment->p_filesz) {
			*address = segment->p_vaddr - segment->p_offset + offset;
			return true;
		}
	}
	return false;
}

Elf *image_elf(const struct image *image)
{
	return image->file.elf;
}

Elf *image_debug_elf(const struct image *image)
{
	return image->info.file->elf;
}

struct subprograms *image_open_subprograms(struct image *image)
{
	return image->has_debug_info ? subprograms_open(&image->info) : NULL;
}

// The file is mapped, so reading it after it was overwritten would give nonsense or a crash.
static bool can_read_debug_info(struct image *image)
{
	if (image->has_debug_info && !image->is_overwritten &&
	    elf_file_is_overwritten(image->info.file)) {
		log_warning("%s was overwritten while in use, so some of its lines may be missing",
			    image->path);
		image->is_overwritten = true;
	}
	return image->has_debug_info && !image->is_overwritten;
}

static void make_index(struct image *image)
{
	if (image->lines || image->has_saved_lines || !can_read_debug_info(image))
		return;
	// Until it is published, a reader waits for the lock, and so the run waits for the file.
	struct lines *lines = lines_open(&image->info, image->with_inlined);
	saved_lines_write(&image->saved_lines, lines, &image->info);
	image->lines = lines;
}

// Returns false if the line has yet to be read.
static bool find_line(const struct image *image, uint64_t address, struct source_line *out)
{
	if (image->has_saved_lines) {
		*out = saved_lines_find(&image->saved_lines, address);
		return true;
	}
	*out = (struct source_line){ address, UINT64_MAX };
	const struct lines *lines = image->lines;
	return lines ? lines_find(lines, address, out) : !image->has_debug_info;
}

static void read_line(struct image *image, uint64_t address)
{
	if (image->lines && can_read_debug_info(image))
		lines_read(image->lines, address);
}

struct source_line image_line(struct image *image, uint64_t address)
{
	struct source_line line;
	if (find_line(image, address, &line))
		return line;
	pthread_mutex_lock(&image->lock);
	make_index(image);
	read_line(image, address);
	pthread_mutex_unlock(&image->lock);
	find_line(image, address, &line);
	return line;
}

static bool find_entries(struct image *image, uint64_t address, Dwarf_Die *entries)
{
	if (!can_read_debug_info(image))
		return false;
	if (!image->has_units)
		units_read(&image->info, &image->units);
	image->has_units = true;
	uint64_t end;
	const struct unit_span *span = units_find(&image->units, address, &end);
	return span &&
	       debug_info_entries(&image->info, &image->units.all.items[span->unit].die, entries);
}

bool image_visit_unit(struct image *image, uint64_t address, unit_visitor *visit, void *context)
{
	Dwarf_Die entries;
	pthread_mutex_lock(&image->lock);
	bool answer = find_entries(image, address, &entries) && visit(&entries, address, context);
	pthread_mutex_unlock(&image->lock);
	return answer;
}

struct definitions *image_definitions(struct image *image)
{
	return &image->definitions;
}

void image_prepare_index(struct image *image)
{
	pthread_mutex_lock(&image->lock);
	make_index(image);
	pthread_mutex_unlock(&image->lock);
}

void image_save_lines(struct image *image)
{
	pthread_mutex_lock(&image->lock);
	if (image->lines && !image->has_saved_lines && are_lines_worth_saving(image) &&
	    can_read_debug_info(image)) {
		image->saved_lines = find_saved(image, "lines");
		if (image->saved_lines.state == CACHE_WANTED) {
			saved_lines_write(&image->saved_lines, image->lines, &image->info);
			image->saved_lines = find_saved(image, "lines");
		}
		image->has_saved_lines = image->saved_lines.state == CACHE_FOUND;
	}
	pthread_mutex_unlock(&image->lock);
}

bool image_prepare_line(struct image *image, uint64_t address)
{
	struct source_line line;
	if (find_line(image, address, &line))
		return true;
	if (pthread_mutex_trylock(&image->lock) != 0)
		return false;
	read_line(image, address);
	bool is_done = image->lines || image->is_overwritten;
	pthread_mutex_unlock(&image->lock);
	return is_done;
}
