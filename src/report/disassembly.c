#include "report/disassembly.h"

#include <Zydis/Zydis.h>
#include <gelf.h>
#include <unistd.h>

struct disassembly disassembly_open(const char *path, time_t written)
{
	struct disassembly self = { 0 };
	self.fd = open_named_file(path, written, &self.state);
	elf_version(EV_CURRENT);
	self.elf = self.fd < 0 ? NULL : elf_begin(self.fd, ELF_C_READ, NULL);
	GElf_Ehdr header;
	if (!self.elf || !gelf_getehdr(self.elf, &header) || header.e_machine != EM_X86_64)
		self.state = FILE_MISSING;
	return self;
}

void disassembly_close(struct disassembly *disassembly)
{
	elf_end(disassembly->elf);
	close_fd(&disassembly->fd);
}

static ssize_t read_code(const struct disassembly *self, uint64_t address, void *bytes, size_t size)
{
	GElf_Phdr segment;
	for (int i = 0; self->state != FILE_MISSING && gelf_getphdr(self->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    address - segment.p_vaddr < segment.p_filesz)
			return pread(self->fd, bytes, size,
				     (off_t)(segment.p_offset + address - segment.p_vaddr));
	return -1;
}

bool disassembly_at(const struct disassembly *disassembly, uint64_t address,
		    struct instruction_text *out)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ssize_t size = read_code(disassembly, address, bytes, sizeof(bytes));
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (size <= 0 ||
	    ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction, operands)))
		return false;

	ZydisFormatter formatter;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	out->length = instruction.length;
	return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		&formatter, &instruction, operands, instruction.operand_count_visible, out->text,
		sizeof(out->text), address, NULL));
}
