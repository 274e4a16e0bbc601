#include "report/disassembly.h"

#include "symbols/segments.h"

#include <Zydis/Zydis.h>
#include <gelf.h>

struct disassembly disassembly_open(const char *path, time_t written)
{
	struct disassembly self = { 0 };
	self.fd = open_named_file(path, written, &self.state);
	elf_version(EV_CURRENT);
	self.elf = self.fd < 0 ? NULL : elf_begin(self.fd, ELF_C_READ_MMAP, NULL);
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

bool disassembly_at(const struct disassembly *disassembly, uint64_t address,
		    struct instruction_text *out)
{
	if (disassembly->state == FILE_MISSING)
		return false;
	struct code_bytes code = segments_code_at(disassembly->elf, address);
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code.size || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size,
							     &instruction, operands)))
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
