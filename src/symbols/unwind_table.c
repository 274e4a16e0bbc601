#include "symbols/unwind_table.h"

#include "symbols/sections.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

struct reader {
	const uint8_t *next, *end;
	const uint8_t *section;
	uint64_t section_address;
};

// What an entry takes from its common part.
struct common {
	Dwarf_Off offset;
	uint8_t encoding;
	bool has_augmentation, is_signal_frame;
};

static bool read_pointer(struct reader *reader, uint8_t encoding, uint64_t *out)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };
	unsigned size = sizes[encoding & 7];
	if (!size || reader->end - reader->next < size)
		return false;
	*out = 0;
	memcpy(out, reader->next, size);
	if (encoding & DW_EH_PE_signed)
		*out = (int64_t)(*out << (64 - 8 * size)) >> (64 - 8 * size);
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		*out += reader->section_address + (reader->next - reader->section);
	reader->next += size;
	return true;
}

static struct common read_common(const Dwarf_CIE *cie, Dwarf_Off offset)
{
	struct common common = { offset, DW_EH_PE_absptr, cie->augmentation[0] == 'z',
				 strchr(cie->augmentation, 'S') };
	if (!common.has_augmentation || !cie->augmentation_data)
		return common;
	const uint8_t *data = cie->augmentation_data;
	struct reader reader = { data, data + cie->augmentation_data_size, data, 0 };
	for (const char *letter = cie->augmentation + 1; *letter && reader.next < reader.end;
	     letter++) {
		uint8_t encoding = strchr("RPL", *letter) ? *reader.next++ : 0;
		uint64_t personality;
		if (*letter == 'R')
			common.encoding = encoding;
		if (*letter == 'P' && !read_pointer(&reader, encoding, &personality))
			break;
	}
	return common;
}

static bool defines_frame_at_once(struct reader *reader, const struct common *common)
{
	if (common->has_augmentation && reader->next < reader->end &&
	    *reader->next < reader->end - reader->next)
		reader->next += 1 + *reader->next;
	if (reader->end - reader->next < 2)
		return false;
	uint8_t operation = reader->next[0];
	return operation == DW_CFA_def_cfa_register || operation == DW_CFA_def_cfa_expression ||
	       (operation == DW_CFA_def_cfa && reader->next[1] != 7) ||
	       (operation == DW_CFA_def_cfa_offset && reader->next[1] != 8);
}

void unwind_table_read(Elf *elf, unwind_visitor *visit, void *context)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(section_named(elf, ".eh_frame", &header), NULL);
	const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
	if (!data || !data->d_buf || !identity)
		return;

	struct common common = { .offset = -1 };
	Dwarf_CFI_Entry entry, parent;
	for (Dwarf_Off offset = 0, next, unused;
	     dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0; offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != common.offset) {
			if (entry.fde.CIE_pointer >= data->d_size ||
			    dwarf_next_cfi(identity, data, true, entry.fde.CIE_pointer, &unused,
					   &parent) != 0 ||
			    !dwarf_cfi_cie_p(&parent))
				continue;
			common = read_common(&parent.cie, entry.fde.CIE_pointer);
		}
		struct reader reader = { entry.fde.start, entry.fde.end, data->d_buf,
					 header.sh_addr };
		uint64_t start, size;
		if (!read_pointer(&reader, common.encoding, &start) ||
		    !read_pointer(&reader, common.encoding & 0x0f, &size) ||
		    size < 1u + common.is_signal_frame || (start | size) >> 47)
			continue;
		// A signal's return code is described from one byte early, for the unwinder's sake.
		visit(context, start + common.is_signal_frame, size - common.is_signal_frame,
		      !common.is_signal_frame && defines_frame_at_once(&reader, &common));
	}
}
