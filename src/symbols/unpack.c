#include "symbols/unpack.h"

#include "base/memory.h"
#include "symbols/sections.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD 2
#define ALIGNMENT 4096

// No format packs better than this, so a larger claim is damage.
#define BEST_RATIO 40000

static size_t aligned(size_t size)
{
	return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static bool is_needed(const char *name)
{
	static const char *const needed[] = { ".debug_info",	".debug_abbrev",
					      ".debug_line",	".debug_line_str",
					      ".debug_str",	".debug_addr",
					      ".debug_ranges",	".debug_str_offsets",
					      ".debug_rnglists" };
	for (size_t i = 0; i < COUNT_OF(needed); i++)
		if (strcmp(name, needed[i]) == 0)
			return true;
	return false;
}

static bool decompress(unsigned type, const void *packed, size_t packed_size, void *out,
		       size_t size)
{
	if (type == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(out, size, packed, packed_size) == size;
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	bool done = decompressor && type == ELFCOMPRESS_ZLIB &&
		    libdeflate_zlib_decompress(decompressor, packed, packed_size, out, size,
					       NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(decompressor);
	return done;
}

// Adds the sections' plain sizes to *end. With a view, also unpacks each at its place in it.
static struct error *lay_out(Elf *elf, char *view, size_t *end)
{
	GElf_Ehdr file;
	GElf_Shdr header;
	GElf_Chdr packing;
	for (Elf_Scn *section = NULL;
	     gelf_getehdr(elf, &file) && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
			continue;
		const char *name = section_name(elf, &header);
		if (is_needed(name)) {
			if (!gelf_getchdr(section, &packing) ||
			    packing.ch_size / BEST_RATIO > header.sh_size ||
			    (view &&
			     !decompress(packing.ch_type, view + header.sh_offset + sizeof(packing),
					 header.sh_size - sizeof(packing), view + *end,
					 packing.ch_size)))
				return error_new("%s cannot be unpacked", name);
			header.sh_offset = *end;
			header.sh_size = packing.ch_size;
			*end += aligned(packing.ch_size);
		} else {
			header.sh_type = SHT_NOBITS;
		}
		header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		if (view)
			memcpy(view + file.e_shoff + elf_ndxscn(section) * sizeof(header), &header,
			       sizeof(header));
	}
	return NULL;
}

struct error *unpack_debug_sections(Elf *elf, int fd, struct unpacked *out)
{
	*out = (struct unpacked){ 0 };
	size_t file_size = 0;
	elf_rawfile(elf, &file_size);
	size_t size = aligned(file_size), end = size;
	struct error *error = lay_out(elf, NULL, &size);
	if (error || size == end || gelf_getclass(elf) != ELFCLASS64)
		return error;

	char *view = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (view == MAP_FAILED)
		return error_from_errno("no room to unpack it");
	*out = (struct unpacked){ NULL, view, size };
	madvise(view, size, MADV_HUGEPAGE);
	if (mmap(view, file_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd, 0) ==
	    MAP_FAILED)
		return error_from_errno("it cannot be mapped");
	error = lay_out(elf, view, &end);
	if (!error)
		out->elf = elf_memory(view, size);
	return error;
}

void unpack_free(struct unpacked *unpacked)
{
	elf_end(unpacked->elf);
	if (unpacked->memory)
		munmap(unpacked->memory, unpacked->size);
}
