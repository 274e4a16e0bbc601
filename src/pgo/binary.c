#include "pgo/binary.h"

#include "symbols/sections.h"
#include "symbols/suffix.h"

#include <fcntl.h>
#include <string.h>

#define PAGE_SIZE 4096ul

static uint64_t preferred_base_of(Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			return segment.p_vaddr & -PAGE_SIZE;
	return 0;
}

struct error *binary_open(const char *path, bool needs_debug_info, struct binary **out)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return error_from_errno("cannot open %s", path);
	CLEANUP(binary_close) struct binary *binary = allocate(1, sizeof(*binary));
	binary->path = path;
	binary->image = image_open(fd, path, false);
	Elf *elf = binary->image ? image_elf(binary->image) : NULL;
	GElf_Ehdr file;
	if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64 ||
	    (file.e_type != ET_EXEC && file.e_type != ET_DYN))
		return error_new("%s is not an x86-64 executable or shared library; --binary names "
				 "the file that is to be optimized",
				 path);
	code_open(binary->image, &binary->code);
	if (!binary->code.sections.count)
		return error_new(
			"%s has no sections with code; if it holds only debug information, "
			"name the file that links to it",
			path);
	if (needs_debug_info && !sections_have_debug_info(image_debug_elf(binary->image)))
		return error_new("%s has no debug information; " DEBUG_FLAGS_ADVICE, path);

	GElf_Shdr section;
	binary->preferred_base = preferred_base_of(elf);
	binary->is_relocatable = file.e_type == ET_DYN;
	binary->has_pseudo_probes = section_named(elf, ".pseudo_probe", &section);
	*out = take(binary);
	return NULL;
}

void binary_close(struct binary **pointer)
{
	struct binary *binary = take(*pointer);
	if (!binary)
		return;
	subprograms_close(binary->subprograms);
	code_close(&binary->code);
	if (binary->image)
		image_close(binary->image);
	free(binary->entries.items);
	free(binary);
}

// Among several ranges, the symbols tell the function itself from its cold parts and its clones.
static void note_symbol(struct binary *binary, const char *name, uint64_t address)
{
	binary->has_flow_sensitive_discriminators |= strcmp(name, "__llvm_fs_discriminator__") == 0;
	const struct subprogram_range *range = subprograms_find(binary->subprograms, address);
	if (!range)
		return;
	size_t length = symbol_length_for_llvm(name);
	if (range->is_sole || (strncmp(range->name, name, length) == 0 && !range->name[length]))
		ARRAY_ADD(binary->entries, range->start);
}

static bool read_symbols(struct binary *binary, Elf *elf, unsigned type)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *table = elf_getdata(section_of_type(elf, type, &header), NULL);
	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (name && symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_TLS)
			note_symbol(binary, name, symbol.st_value);
	}
	return table;
}

static int by_value(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

void binary_read_functions(struct binary *binary)
{
	if (binary->subprograms)
		return;
	binary->subprograms = image_open_subprograms(binary->image);
	if (!read_symbols(binary, image_debug_elf(binary->image), SHT_SYMTAB) &&
	    !read_symbols(binary, image_elf(binary->image), SHT_SYMTAB))
		read_symbols(binary, image_elf(binary->image), SHT_DYNSYM);
	ARRAY_SORT(binary->entries, by_value);
}

void binary_prepare(struct binary *binary, uint64_t address)
{
	code_at(&binary->code, address);
	if (binary->subprograms)
		subprograms_prepare(binary->subprograms, address);
}

const char *binary_entry_at(const struct binary *binary, uint64_t address)
{
	const uint64_t *entries = binary->entries.items;
	size_t before =
		array_count_up_to(entries, binary->entries.count, sizeof(*entries), address);
	return before && entries[before - 1] == address
		       ? subprograms_find(binary->subprograms, address)->name
		       : NULL;
}
