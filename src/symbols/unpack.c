#include "symbols/unpack.h"

#include "symbols/sections.h"

#include <libdeflate.h>
#include <lzma.h>
#include <string.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD 2

// No format packs better than this, so a larger claim is damage.
#define BEST_RATIO 40000

// Far beyond any symbol table. It keeps a damaged file from exhausting memory.
#define LARGEST_MINI_DEBUG_INFO (1ul << 30)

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

// Returns NULL if the section is damaged.
static void *plain_bytes(const Elf_Data *packed, size_t *size)
{
	Elf64_Chdr packing;
	if (!packed || packed->d_size < sizeof(packing))
		return NULL;
	memcpy(&packing, packed->d_buf, sizeof(packing));
	*size = packing.ch_size;
	CLEANUP(free_memory)
	void *bytes = *size / BEST_RATIO > packed->d_size ? NULL : malloc(*size);
	return bytes && decompress(packing.ch_type, (const char *)packed->d_buf + sizeof(packing),
				   packed->d_size - sizeof(packing), bytes, *size)
		       ? take(bytes)
		       : NULL;
}

static void hide(Elf_Scn *section, GElf_Shdr *header)
{
	header->sh_type = SHT_NOBITS;
	header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

struct error *unpack_section(struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = section_named(file->elf, name, &header);
	if (!section || !(header.sh_flags & SHF_COMPRESSED))
		return NULL;
	// libelf keeps two descriptions of a section's data, and libdw's releases differ in which
	// they ask for.
	Elf_Data *converted = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
	size_t size;
	void *bytes = converted ? plain_bytes(raw, &size) : NULL;
	if (!bytes) {
		hide(section, &header);
		return error_new("%s cannot be unpacked", name);
	}
	ARRAY_ADD(file->buffers, bytes);
	*converted = *raw = (Elf_Data){ bytes, ELF_T_BYTE, EV_CURRENT, size, .d_align = 1 };
	header.sh_size = size;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
	return NULL;
}

struct error *unpack_for_libdw(struct elf_file *file)
{
	static const char *const needed[] = {
		".debug_info",	   ".debug_abbrev", ".debug_line",     ".debug_line_str",
		".debug_str",	   ".debug_addr",   ".debug_ranges",   ".debug_str_offsets",
		".debug_rnglists", ".debug_loc",    ".debug_loclists", ".debug_types",
	};
	for (size_t i = 0; i < COUNT_OF(needed); i++) {
		struct error *error = unpack_section(file, needed[i]);
		if (error)
			return error;
	}
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
			hide(section, &header);
	return NULL;
}

struct error *unpack_mini_debug_info(Elf *elf, struct elf_file *out)
{
	*out = NO_ELF_FILE;
	GElf_Shdr header;
	const Elf_Data *packed = elf_rawdata(section_named(elf, ".gnu_debugdata", &header), NULL);
	if (!packed)
		return NULL;
	CLEANUP(lzma_end) lzma_stream stream = { packed->d_buf, packed->d_size };
	CLEANUP(free_memory) uint8_t *bytes = NULL;
	lzma_ret status = lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_INFO, 0);
	for (size_t room = 8 * packed->d_size + 1;
	     status == LZMA_OK && room <= LARGEST_MINI_DEBUG_INFO; room *= 2) {
		bytes = reallocate(bytes, room, 1);
		stream.next_out = bytes + stream.total_out;
		stream.avail_out = room - stream.total_out;
		status = lzma_code(&stream, LZMA_FINISH);
	}
	if (status != LZMA_STREAM_END)
		return error_new(".gnu_debugdata cannot be unpacked");
	*out = elf_file_of_memory(take(bytes), stream.total_out);
	return NULL;
}
