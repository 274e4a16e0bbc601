#include "pgo/code.h"

#include "symbols/debug_info.h"
#include "symbols/sections.h"

#include <Zydis/Zydis.h>

static int by_start(const void *a, const void *b)
{
	return ORDER(((const struct code_section *)a)->start,
		     ((const struct code_section *)b)->start);
}

static bool holds_stubs(const struct functions *functions, const GElf_Shdr *section)
{
	const struct piece *first = functions_find(functions, section->sh_addr);
	return first && first->kind == PIECE_STUB;
}

void code_open(const struct image *image, struct code *out)
{
	*out = (struct code){ image_functions(image) };
	Elf *elf = image_elf(image);
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !section_is_code(elf, &header) ||
		    is_dropped_address(header.sh_addr) || holds_stubs(out->functions, &header))
			continue;
		Elf_Data *data = elf_rawdata(section, NULL);
		if (data && data->d_buf && data->d_size)
			ARRAY_ADD(out->sections,
				  { header.sh_addr, data->d_size, data->d_buf,
				    allocate(data->d_size, sizeof(struct code_mark)) });
	}
	ARRAY_SORT(out->sections, by_start);
}

void code_close(struct code *code)
{
	ARRAY_FOR_EACH(section, code->sections)
		free(section->marks);
	free(code->sections.items);
}

static bool decode(const struct code_section *section, uint64_t offset,
		   ZydisDecodedInstruction *out)
{
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, section->bytes + offset,
							  section->size - offset, out));
}

static enum code_kind kind_of(const ZydisDecodedInstruction *instruction)
{
	bool is_direct = instruction->raw.imm[0].is_relative;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return is_direct ? CODE_JUMP : CODE_INDIRECT_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return is_direct ? CODE_CALL : CODE_INDIRECT_CALL;
	case ZYDIS_MNEMONIC_RET:
		return CODE_RETURN;
	default:
		return is_direct ? CODE_CONDITIONAL_JUMP : CODE_PLAIN;
	}
}

static void mark_function_around(const struct code *code, const struct code_section *section,
				 uint64_t address)
{
	const struct piece *pieces = code->functions->pieces.items;
	size_t count = code->functions->pieces.count,
	       before = array_count_up_to(pieces, count, sizeof(*pieces), address);
	uint64_t start = MAX(before ? pieces[before - 1].start : 0, section->start) -
			 section->start,
		 end = MIN(before < count ? pieces[before].start - section->start : UINT64_MAX,
			   section->size);
	for (uint64_t offset = start, next = start; offset < end; offset++) {
		ZydisDecodedInstruction instruction;
		section->marks[offset] = (struct code_mark){ CODE_BETWEEN };
		if (offset < next || !decode(section, offset, &instruction))
			continue;
		section->marks[offset] =
			(struct code_mark){ kind_of(&instruction), instruction.length };
		next = offset + instruction.length;
	}
}

static const struct code_section *section_at(const struct code *code, uint64_t address)
{
	ARRAY_FOR_EACH(section, code->sections)
		if (address - section->start < section->size)
			return section;
	return NULL;
}

struct code_mark code_at(struct code *code, uint64_t address)
{
	const struct code_section *section = section_at(code, address);
	if (!section)
		return (struct code_mark){ CODE_OUTSIDE };
	const struct code_mark *mark = &section->marks[address - section->start];
	if (!mark->kind)
		mark_function_around(code, section, address);
	return *mark;
}

uint64_t code_next(struct code *code, uint64_t address)
{
	ARRAY_FOR_EACH(section, code->sections)
		for (address = MAX(address, section->start);
		     address - section->start < section->size; address++)
			if (code_at(code, address).length)
				return address;
	return UINT64_MAX;
}

uint64_t code_call_before(struct code *code, uint64_t address)
{
	for (unsigned length = 1; length <= ZYDIS_MAX_INSTRUCTION_LENGTH; length++) {
		struct code_mark mark = code_at(code, address - length);
		if (mark.length == length &&
		    (mark.kind == CODE_CALL || mark.kind == CODE_INDIRECT_CALL))
			return address - length;
	}
	return 0;
}

uint64_t code_target(struct code *code, uint64_t address)
{
	const struct code_section *section = section_at(code, address);
	ZydisDecodedInstruction instruction;
	if (!section || !decode(section, address - section->start, &instruction) ||
	    !instruction.raw.imm[0].is_relative)
		return 0;
	return address + instruction.length + instruction.raw.imm[0].value.s;
}

// An indirect jump may lead to the next instruction, and llvm-profgen lets it pass.
static bool always_branches(enum code_kind kind)
{
	return kind == CODE_JUMP || kind == CODE_CALL || kind == CODE_INDIRECT_CALL ||
	       kind == CODE_RETURN;
}

bool code_runs_straight(struct code *code, uint64_t first, uint64_t last)
{
	while (first < last) {
		struct code_mark mark = code_at(code, first);
		if (always_branches(mark.kind))
			return false;
		first = code_next(code, first + MAX(mark.length, 1));
	}
	return first == last;
}
