#include "symbols/image.h"

#include "base/log.h"
#include "symbols/build_id.h"
#include "symbols/debug_file.h"
#include "symbols/sections.h"

#include <gelf.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>

struct elf_file {
	Elf *elf;
	int fd;
	struct stat status;
};

struct image {
	char *path, *build_id;
	struct elf_file file, debug;
	void *vdso_copy;
	bool with_inlined;
	struct functions functions;
	ARRAY_OF(GElf_Phdr) code_segments;

	pthread_mutex_t lock; // Guards the rest.
	bool is_indexed, is_overwritten;
	struct lines *lines;
};

static struct elf_file open_elf(int fd)
{
	struct elf_file file = { .fd = fd };
	elf_version(EV_CURRENT);
	if (fd >= 0 && fstat(fd, &file.status) == 0)
		file.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	return file;
}

static void close_elf(struct elf_file *file)
{
	elf_end(file->elf);
	close_fd(&file->fd);
}

static struct image *read_image(struct elf_file file, const char *path)
{
	GElf_Ehdr header;
	if (gelf_getclass(file.elf) != ELFCLASS64 || !gelf_getehdr(file.elf, &header)) {
		close_elf(&file);
		return NULL;
	}
	struct image *image = allocate(1, sizeof(*image));
	image->path = format_text("%s", path);
	image->build_id = build_id_read(file.elf);
	image->file = file;
	image->debug = open_elf(debug_file_open(file.elf, path));
	pthread_mutex_init(&image->lock, NULL);

	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			ARRAY_ADD(image->code_segments, segment);
	if (header.e_shoff && !elf_nextscn(file.elf, NULL))
		log_warning(
			"the section table of %s is damaged or cut off, so its names are missing",
			path);
	functions_read(file.elf, image->debug.elf, &image->functions);
	return image;
}

struct image *image_open(int fd, const char *path, bool with_inlined)
{
	struct image *image = read_image(open_elf(fd), path);
	if (image)
		image->with_inlined = with_inlined;
	return image;
}

struct image *image_open_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return NULL;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	CLEANUP(free_memory) char *copy = copy_bytes(header, size);
	struct elf_file file = open_elf(-1);
	file.elf = elf_memory(copy, size);
	struct image *image = read_image(file, "[vdso]");
	if (image)
		image->vdso_copy = take(copy);
	return image;
}

void image_close(struct image *image)
{
	lines_close(image->lines);
	functions_free(&image->functions);
	close_elf(&image->file);
	close_elf(&image->debug);
	free(image->code_segments.items);
	free(image->vdso_copy);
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

const char *image_build_id(const struct image *image)
{
	return image->build_id;
}

struct image_layout image_layout(const struct image *image)
{
	Elf *elf = image->file.elf;
	GElf_Ehdr header;
	GElf_Phdr segment;
	struct image_layout layout = { .start = UINT64_MAX };
	layout.is_pic = gelf_getehdr(elf, &header) && header.e_type == ET_DYN;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD) {
			layout.start = MIN(layout.start, segment.p_vaddr);
			layout.end = MAX(layout.end, segment.p_vaddr + segment.p_memsz);
		}
	}
	return layout;
}

static bool is_same_content(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static bool is_overwritten(const struct elf_file *file)
{
	struct stat now;
	return fstat(file->fd, &now) == 0 && !is_same_content(&file->status, &now);
}

bool image_is_overwritten(const struct image *image)
{
	return is_overwritten(&image->file) || is_overwritten(&image->debug);
}

static Elf_Data *text_of(const struct image *image)
{
	GElf_Shdr header;
	return is_overwritten(&image->file)
		       ? NULL
		       : elf_rawdata(section_named(image->file.elf, ".text", &header), NULL);
}

static bool has_same_text(const struct image *a, const struct image *b)
{
	const Elf_Data *left = text_of(a), *right = text_of(b);
	return left && right && left->d_buf && right->d_buf && left->d_size == right->d_size &&
	       memcmp(left->d_buf, right->d_buf, left->d_size) == 0;
}

bool image_is_of(const struct image *image, const struct stat *status)
{
	return is_same_content(&image->file.status, status);
}

bool image_has_same_code(const struct image *a, const struct image *b)
{
	if (is_same_content(&a->file.status, &b->file.status))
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

static const struct elf_file *file_with_lines(const struct image *image)
{
	return image->debug.elf ? &image->debug : &image->file;
}

Elf *image_elf(const struct image *image)
{
	return image->file.elf;
}

Elf *image_debug_elf(const struct image *image)
{
	return file_with_lines(image)->elf;
}

struct subprograms *image_open_subprograms(const struct image *image)
{
	const struct elf_file *file = file_with_lines(image);
	return subprograms_open(file->elf, file->fd, image->path);
}

// The file is mapped, so reading it after it was overwritten would give nonsense or a crash.
static bool is_intact(struct image *image)
{
	if (!image->is_overwritten && is_overwritten(file_with_lines(image))) {
		log_warning("%s was overwritten while in use, so some of its lines may be missing",
			    image->path);
		image->is_overwritten = true;
	}
	return !image->is_overwritten;
}

static void make_index(struct image *image)
{
	const struct elf_file *file = file_with_lines(image);
	if (!image->is_indexed && is_intact(image))
		image->lines = lines_open(file->elf, file->fd, image->path, image->with_inlined);
	image->is_indexed = true;
}

static struct source_line find_line(struct image *image, uint64_t address)
{
	if (!image->lines || (lines_must_read(image->lines, address) && !is_intact(image)))
		return (struct source_line){ address, image->lines ? address + 1 : UINT64_MAX };
	return lines_find(image->lines, address);
}

struct source_line image_line(struct image *image, uint64_t address)
{
	pthread_mutex_lock(&image->lock);
	make_index(image);
	struct source_line line = find_line(image, address);
	pthread_mutex_unlock(&image->lock);
	return line;
}

bool image_has_result_pointer(struct image *image, uint64_t function)
{
	pthread_mutex_lock(&image->lock);
	make_index(image);
	bool has = image->lines && is_intact(image) &&
		   lines_has_result_pointer(image->lines, function);
	pthread_mutex_unlock(&image->lock);
	return has;
}

void image_prepare_index(struct image *image)
{
	pthread_mutex_lock(&image->lock);
	make_index(image);
	pthread_mutex_unlock(&image->lock);
}

bool image_prepare_line(struct image *image, uint64_t address)
{
	if (pthread_mutex_trylock(&image->lock) != 0)
		return false;
	bool ready = image->is_indexed;
	if (ready)
		find_line(image, address);
	pthread_mutex_unlock(&image->lock);
	return ready;
}
