#include "symbols/parameter_code.h"

#include "symbols/parameter_abi.h"
#include "symbols/parameter_globals.h"
#include "symbols/segments.h"

#include <Zydis/Zydis.h>
#include <dwarf.h>
#include <string.h>

#define MOST_FOLLOWED 400
#define MOST_PASSING_CALLERS 2
#define CALL_RELATIVE 0xe8
#define JUMP_RELATIVE 0xe9
#define BRANCH_SIZE 5

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct image *image, uint64_t address, struct decoded *out)
{
	struct code_bytes code = segments_code_at(image_elf(image), address);
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return code.size && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size,
								&out->instruction, out->operands));
}

static unsigned number_of(ZydisRegister name)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
	if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15)
		return FIRST_VECTOR + whole - ZYDIS_REGISTER_ZMM0;
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	unsigned encoding = whole - ZYDIS_REGISTER_RAX;
	return encoding < COUNT_OF(first_eight) ? first_eight[encoding] : encoding;
}

struct origin origin_at_entry(unsigned number)
{
	static const uint8_t arguments[ARGUMENT_REGISTERS] = { 5, 4, 1, 2, 8, 9 };
	unsigned word = number == STACK_POINTER ? WORD_STACK : WORD_ZERO;
	if (number - FIRST_VECTOR < VECTOR_ARGUMENTS)
		word = WORD_VECTORS + number - FIRST_VECTOR;
	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		word = arguments[i] == number ? WORD_ARGUMENTS + i : word;
	return (struct origin){ word == WORD_ZERO ? 0 : sizeof(uint64_t), path_of_word(word, 0) };
}

static bool is_branch(const struct decoded *decoded)
{
	return decoded->instruction.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
}

static bool is_stack_pointer(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operand->reg.value == ZYDIS_REGISTER_RSP;
}

// Returns false unless the operand lies at a known distance from the entry's stack pointer.
static bool stack_offset(const struct prologue *prologue, const ZydisDecodedOperand *operand,
			 int64_t *out)
{
	unsigned base = operand->type == ZYDIS_OPERAND_TYPE_MEMORY ? number_of(operand->mem.base)
								   : NO_REGISTER;
	if (base == NO_REGISTER || operand->mem.index != ZYDIS_REGISTER_NONE)
		return false;
	const struct origin *address = &prologue->registers[base];
	*out = (int64_t)address->path.addend + operand->mem.disp.value;
	return address->size == sizeof(uint64_t) && address->path.word == WORD_STACK &&
	       !address->path.load_count;
}

static struct origin origin_on_stack(const struct prologue *prologue, int64_t offset, unsigned size)
{
	for (size_t i = prologue->stores.count; i-- > 0;) {
		const struct stack_store *store = &prologue->stores.items[i];
		if (store->offset < offset + size && offset < store->offset + store->size)
			return store->offset == offset ? store->origin : (struct origin){ 0 };
	}
	struct origin argument = { offset > 0 ? MIN(size, sizeof(uint64_t)) : 0,
				   path_of_word(WORD_STACK, offset) };
	path_load(&argument.path, argument.size);
	return argument;
}

static struct origin origin_of(const struct prologue *prologue, const ZydisDecodedOperand *operand)
{
	struct origin origin = { 0 };
	int64_t offset;
	if (stack_offset(prologue, operand, &offset))
		origin = origin_on_stack(prologue, offset, operand->size / 8);
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 number_of(operand->reg.value) != NO_REGISTER &&
		 (operand->reg.value < ZYDIS_REGISTER_AH || operand->reg.value > ZYDIS_REGISTER_BH))
		origin = prologue->registers[number_of(operand->reg.value)];
	origin.size = MIN(origin.size, operand->size / 8u);
	return origin;
}

static void assign(struct prologue *prologue, const ZydisDecodedOperand *operand,
		   struct origin origin)
{
	int64_t offset;
	origin.size = MIN(origin.size, operand->size / 8u);
	if (stack_offset(prologue, operand, &offset))
		ARRAY_ADD(prologue->stores, { offset, operand->size / 8, origin });
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 number_of(operand->reg.value) != NO_REGISTER)
		prologue->registers[number_of(operand->reg.value)] = origin;
}

static bool is_move(const struct decoded *decoded)
{
	static const ZydisMnemonic moves[] = {
		ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX,   ZYDIS_MNEMONIC_MOVSX,
		ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_MOVSS,   ZYDIS_MNEMONIC_MOVSD,
		ZYDIS_MNEMONIC_MOVAPS, ZYDIS_MNEMONIC_MOVQ,    ZYDIS_MNEMONIC_VMOVSS,
		ZYDIS_MNEMONIC_VMOVSD, ZYDIS_MNEMONIC_VMOVAPS, ZYDIS_MNEMONIC_VMOVQ,
	};
	for (size_t i = 0; i < COUNT_OF(moves); i++)
		if (decoded->instruction.mnemonic == moves[i])
			return decoded->instruction.operand_count_visible == 2;
	return false;
}

static void follow_instruction(struct prologue *prologue, const struct decoded *decoded)
{
	const ZydisDecodedOperand *target = &decoded->operands[0], *source = &decoded->operands[1];
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	bool has_constant = decoded->instruction.operand_count_visible == 2 &&
			    source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	uint64_t *stack = &prologue->registers[STACK_POINTER].path.addend;
	if (is_move(decoded)) {
		assign(prologue, target, origin_of(prologue, source));
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		*stack -= sizeof(uint64_t);
	} else if (mnemonic == ZYDIS_MNEMONIC_SUB && has_constant && is_stack_pointer(target)) {
		*stack -= source->imm.value.u;
	} else if (mnemonic == ZYDIS_MNEMONIC_AND && has_constant && target->size == 8 &&
		   source->imm.value.u == 1) {
		// LLVM does this to a bool before it stores it.
	} else {
		for (unsigned i = 0; i < decoded->instruction.operand_count; i++)
			if (decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				assign(prologue, &decoded->operands[i], (struct origin){ 0 });
	}
}

// A function with no branch goes straight on to take its frame down.
static bool ends_prologue(const struct decoded *decoded)
{
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	return is_branch(decoded) || mnemonic == ZYDIS_MNEMONIC_POP ||
	       mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	       (mnemonic == ZYDIS_MNEMONIC_ADD && is_stack_pointer(&decoded->operands[0]));
}

struct prologue prologue_follow(struct image *image, uint64_t entry)
{
	struct prologue prologue = { 0 };
	for (unsigned number = 0; number < DWARF_REGISTERS; number++)
		prologue.registers[number] = origin_at_entry(number);
	struct decoded decoded;
	for (int i = 0;
	     i < MOST_FOLLOWED && decode(image, entry, &decoded) && !ends_prologue(&decoded); i++) {
		follow_instruction(&prologue, &decoded);
		entry += decoded.instruction.length;
	}
	return prologue;
}

bool code_returns_at(struct image *image, uint64_t address)
{
	struct decoded decoded;
	return decode(image, address, &decoded) &&
	       decoded.instruction.mnemonic == ZYDIS_MNEMONIC_RET;
}

enum use {
	USE_NONE,
	USE_READ,
	USE_OVERWRITTEN,
};

static enum use use_of(const struct decoded *decoded, unsigned number)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
	bool is_cleared = (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_XORPS ||
			   mnemonic == ZYDIS_MNEMONIC_PXOR) &&
			  operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
			  operands[0].reg.value == operands[1].reg.value;
	enum use use = USE_NONE;
	for (unsigned i = 0;
	     i < decoded->instruction.operand_count && mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (number_of(operand->mem.base) == number ||
		     number_of(operand->mem.index) == number))
			return USE_READ;
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    number_of(operand->reg.value) != number)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !is_cleared)
			return USE_READ;
		use = USE_OVERWRITTEN;
	}
	return use;
}

struct result_search {
	struct image *image;
	Dwarf_Die *unit;
	unsigned word, number;	 // Of the register.
	unsigned depth;		 // How many callers have passed it on.
	uint64_t return_address; // In the caller that is looked at.
	bool caller_has_result;
};

static int examine_caller(Dwarf_Die *function, void *context)
{
	struct result_search *search = context;
	if (dwarf_haspc(function, search->return_address - 1) != 1)
		return DWARF_CB_OK;
	Dwarf_Die type;
	struct storage result = type_of(function, &type)
					? abi_take_result(&(struct abi_call){ 0 }, type)
					: (struct storage){ 0 };
	for (unsigned i = 0; i < result.count; i++)
		search->caller_has_result |= result.parts[i].path.word == search->word;
	return DWARF_CB_ABORT;
}

static bool is_used(struct result_search search, uint64_t entry, bool otherwise);

// The caller returns with the register untouched. Its own result may have been removed too.
static bool is_passed_on(struct result_search search)
{
	dwarf_getfuncs(search.unit, examine_caller, &search, 0);
	const struct piece *caller =
		functions_find(image_functions(search.image), search.return_address - 1);
	if (!search.caller_has_result || !caller)
		return false;
	return globals_have_function(search.image, caller->function) ||
	       (search.depth++ < MOST_PASSING_CALLERS && is_used(search, caller->function, true));
}

// Follows every path from the address, as long as the budget of instructions lasts.
static bool is_read_from(const struct result_search *search, uint64_t address, int *budget)
{
	struct decoded decoded;
	while (--*budget > 0 && decode(search->image, address, &decoded)) {
		enum use use = use_of(&decoded, search->number);
		ZydisInstructionCategory category = decoded.instruction.meta.category;
		if (use != USE_NONE || category == ZYDIS_CATEGORY_CALL)
			return use == USE_READ;
		if (category == ZYDIS_CATEGORY_RET)
			return is_passed_on(*search);
		address += decoded.instruction.length;
		if (!is_branch(&decoded))
			continue;
		if (decoded.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return false;
		if (category == ZYDIS_CATEGORY_COND_BR && is_read_from(search, address, budget))
			return true;
		address += decoded.operands[0].imm.value.s;
	}
	return false;
}

// Counts the calls that it finds.
static bool is_read_in(struct result_search *search, uint64_t start, uint64_t end, uint64_t entry,
		       unsigned *calls)
{
	struct code_bytes code = segments_code_at(image_elf(search->image), start);
	for (size_t at = 0; at + BRANCH_SIZE <= MIN(code.size, end - start); at++) {
		int32_t distance;
		memcpy(&distance, code.bytes + at + 1, sizeof(distance));
		search->return_address = start + at + BRANCH_SIZE;
		uint8_t opcode = code.bytes[at];
		if ((opcode != CALL_RELATIVE && opcode != JUMP_RELATIVE) ||
		    search->return_address + distance != entry)
			continue;
		++*calls;
		if (opcode == JUMP_RELATIVE
			    ? is_passed_on(*search)
			    : is_read_from(search, search->return_address, &(int){ MOST_FOLLOWED }))
			return true;
	}
	return false;
}

static bool is_used(struct result_search search, uint64_t entry, bool otherwise)
{
	unsigned calls = 0;
	Dwarf_Addr base, start, end;
	search.caller_has_result = false;
	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(search.unit, offset, &base, &start, &end)) > 0;)
		if (start < end && is_read_in(&search, start, end, entry, &calls))
			return true;
	return !calls && otherwise;
}

bool code_uses_result(struct image *image, Dwarf_Die *unit, uint64_t entry, unsigned word,
		      bool otherwise)
{
	// DWARF's first two registers are those of results.
	unsigned number =
		word < WORD_VECTORS ? word - WORD_RESULTS : FIRST_VECTOR + word - WORD_VECTORS;
	return is_used((struct result_search){ image, unit, word, number }, entry, otherwise);
}
