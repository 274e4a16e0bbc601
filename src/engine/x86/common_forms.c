#include "engine/x86/common_forms.h"

#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8
#define OPERAND_SIZE_PREFIX 0x66
#define REPEAT_PREFIX 0xf3
#define FIRST_BORROWED_VECTOR 14

// Where an operand is named, and what it is if that is not a whole general register.
enum operand_code {
	NONE,
	RM,
	REG,
	IN_OPCODE,
	ACCUMULATOR,
	PLACE_MASK = 7,
	BYTE = 8,
	VECTOR = 16,
};

enum form_flag {
	KNOWN = 1,
	WRITES_FIRST = 2,
	POPS = 4,
	PUSHES = 8,
	ALWAYS_WIDE = 16,
	ADDRESS_ONLY = 32, // lea.
	// For an instruction with no access to memory: see the traits of these names.
	KILLS_FLAGS = 64,
	IGNORES_FLAGS = 128,
};

enum immediate {
	IMMEDIATE_NONE,
	IMMEDIATE_BYTE,
	IMMEDIATE_UP_TO_32, // Of the operand's size.
	IMMEDIATE_UP_TO_64,
};

// Opcodes for which the reg field of the ModRM byte chooses the operation.
enum group {
	NO_GROUP,
	GROUP_ARITHMETIC,
	GROUP_SHIFT,
	GROUP_TEST,
	GROUP_MOVE,
	GROUP_INCREMENT,
	GROUP_COUNT
};

struct form {
	uint8_t flags, first, second, immediate, kind, group;
	bool takes_repeat_prefix;
};

#define ARITHMETIC (KNOWN | WRITES_FIRST | KILLS_FLAGS)
#define COMPARISON (KNOWN | KILLS_FLAGS)
#define MOVE (KNOWN | WRITES_FIRST | IGNORES_FLAGS)
#define OTHER (KNOWN | WRITES_FIRST)
#define BRANCH (KNOWN | ALWAYS_WIDE)

// NOLINTBEGIN(bugprone-macro-parentheses): these are designators.
#define SIX_FORMS(opcode, flags)                                                            \
	[opcode] = { flags, RM | BYTE, REG | BYTE }, [opcode + 1] = { flags, RM, REG },     \
	[opcode + 2] = { flags, REG | BYTE, RM | BYTE }, [opcode + 3] = { flags, REG, RM }, \
	[opcode + 4] = { flags, ACCUMULATOR | BYTE, NONE, IMMEDIATE_BYTE },                 \
	[opcode + 5] = { flags, ACCUMULATOR, NONE, IMMEDIATE_UP_TO_32 }
// NOLINTEND(bugprone-macro-parentheses)

#define AFTER_0F 0x100

static const struct form forms[2 * AFTER_0F] = {
	SIX_FORMS(0x00, ARITHMETIC), // add
	SIX_FORMS(0x08, ARITHMETIC), // or
	SIX_FORMS(0x10, OTHER),	     // adc
	SIX_FORMS(0x18, OTHER),	     // sbb
	SIX_FORMS(0x20, ARITHMETIC), // and
	SIX_FORMS(0x28, ARITHMETIC), // sub
	SIX_FORMS(0x30, ARITHMETIC), // xor
	SIX_FORMS(0x38, COMPARISON), // cmp
	[0x50 ... 0x57] = { KNOWN | PUSHES | ALWAYS_WIDE, IN_OPCODE },
	[0x58 ... 0x5f] = { OTHER | POPS | ALWAYS_WIDE, IN_OPCODE },
	[0x63] = { MOVE, REG, RM },			 // movsxd
	[0x69] = { OTHER, REG, RM, IMMEDIATE_UP_TO_32 }, // imul
	[0x6b] = { OTHER, REG, RM, IMMEDIATE_BYTE },
	[0x70 ... 0x7f] = { BRANCH, NONE, NONE, IMMEDIATE_BYTE, INSTRUCTION_BRANCH },
	[0x80] = { 0, RM | BYTE, NONE, IMMEDIATE_BYTE, .group = GROUP_ARITHMETIC },
	[0x81] = { 0, RM, NONE, IMMEDIATE_UP_TO_32, .group = GROUP_ARITHMETIC },
	[0x83] = { 0, RM, NONE, IMMEDIATE_BYTE, .group = GROUP_ARITHMETIC },
	[0x84] = { COMPARISON, RM | BYTE, REG | BYTE }, // test
	[0x85] = { COMPARISON, RM, REG },
	[0x88] = { MOVE, RM | BYTE, REG | BYTE },
	[0x89] = { MOVE, RM, REG },
	[0x8a] = { MOVE, REG | BYTE, RM | BYTE },
	[0x8b] = { MOVE, REG, RM },
	[0x8d] = { MOVE | ADDRESS_ONLY, REG, RM },
	[0xa8] = { COMPARISON, ACCUMULATOR | BYTE, NONE, IMMEDIATE_BYTE }, // test
	[0xa9] = { COMPARISON, ACCUMULATOR, NONE, IMMEDIATE_UP_TO_32 },
	[0xb0 ... 0xb7] = { MOVE, IN_OPCODE | BYTE, NONE, IMMEDIATE_BYTE },
	[0xb8 ... 0xbf] = { MOVE, IN_OPCODE, NONE, IMMEDIATE_UP_TO_64 },
	[0xc0] = { 0, RM | BYTE, NONE, IMMEDIATE_BYTE, .group = GROUP_SHIFT },
	[0xc1] = { 0, RM, NONE, IMMEDIATE_BYTE, .group = GROUP_SHIFT },
	[0xc6] = { 0, RM | BYTE, NONE, IMMEDIATE_BYTE, .group = GROUP_MOVE },
	[0xc7] = { 0, RM, NONE, IMMEDIATE_UP_TO_32, .group = GROUP_MOVE },
	[0xd1] = { 0, RM, .group = GROUP_SHIFT },
	[0xe8] = { BRANCH | PUSHES, NONE, NONE, IMMEDIATE_UP_TO_32, INSTRUCTION_CALL },
	[0xe9] = { BRANCH, NONE, NONE, IMMEDIATE_UP_TO_32, INSTRUCTION_JUMP },
	[0xeb] = { BRANCH, NONE, NONE, IMMEDIATE_BYTE, INSTRUCTION_JUMP },
	[0xf6] = { 0, RM | BYTE, NONE, IMMEDIATE_BYTE, .group = GROUP_TEST },
	[0xf7] = { 0, RM, NONE, IMMEDIATE_UP_TO_32, .group = GROUP_TEST },
	[0xff] = { 0, RM, .group = GROUP_INCREMENT },

	// movups, movaps, movdqa and their kin, and pxor.
	[AFTER_0F | 0x10] = { OTHER, REG | VECTOR, RM | VECTOR, .takes_repeat_prefix = true },
	[AFTER_0F | 0x11] = { OTHER, RM | VECTOR, REG | VECTOR, .takes_repeat_prefix = true },
	[AFTER_0F | 0x28] = { OTHER, REG | VECTOR, RM | VECTOR },
	[AFTER_0F | 0x29] = { OTHER, RM | VECTOR, REG | VECTOR },
	[AFTER_0F | 0x6f] = { OTHER, REG | VECTOR, RM | VECTOR, .takes_repeat_prefix = true },
	[AFTER_0F | 0x7f] = { OTHER, RM | VECTOR, REG | VECTOR, .takes_repeat_prefix = true },
	[AFTER_0F | 0xef] = { OTHER, REG | VECTOR, RM | VECTOR },

	[AFTER_0F | 0x40 ... AFTER_0F | 0x4f] = { OTHER, REG, RM }, // cmov
	[AFTER_0F | 0x80 ... AFTER_0F | 0x8f] = { BRANCH, NONE, NONE, IMMEDIATE_UP_TO_32,
						  INSTRUCTION_BRANCH },
	[AFTER_0F | 0x90 ... AFTER_0F | 0x9f] = { OTHER, RM | BYTE }, // set
	[AFTER_0F | 0xaf] = { OTHER, REG, RM },			      // imul
	[AFTER_0F | 0xb6] = { MOVE, REG, RM | BYTE },		      // movzx
	[AFTER_0F | 0xb7] = { MOVE, REG, RM },
	[AFTER_0F | 0xbe] = { MOVE, REG, RM | BYTE }, // movsx
	[AFTER_0F | 0xbf] = { MOVE, REG, RM },
};

static const uint8_t group_flags[GROUP_COUNT][8] = {
	[GROUP_ARITHMETIC] = { ARITHMETIC, ARITHMETIC, OTHER, OTHER, ARITHMETIC, ARITHMETIC,
			       ARITHMETIC, COMPARISON },
	[GROUP_SHIFT] = { OTHER, OTHER, [4] = OTHER, OTHER, [7] = OTHER },
	[GROUP_TEST] = { COMPARISON },
	[GROUP_MOVE] = { MOVE },
	[GROUP_INCREMENT] = { ARITHMETIC, ARITHMETIC },
};

// An instruction's bytes, up to its opcode.
struct head {
	unsigned prefix, rex, opcode;
	const uint8_t *next;
};

static struct head read_head(const uint8_t *bytes, struct instruction *out)
{
	struct head head = { .next = bytes };
	if (*bytes == OPERAND_SIZE_PREFIX || *bytes == REPEAT_PREFIX)
		head.prefix = *head.next++;
	// This and the next are too irregular for a branch.
	bool has_rex = (*head.next & 0xf0) == 0x40;
	head.rex = *head.next & -has_rex;
	head.next += has_rex;
	out->extension_is_rex = has_rex;
	out->extension_offset = (head.next - bytes) & -has_rex;
	bool is_escaped = *head.next == 0x0f;
	head.opcode = head.next[is_escaped] + is_escaped * AFTER_0F;
	head.next += 1 + is_escaped;
	return head;
}

struct address {
	enum gpr base, index;
	unsigned scale;
};

// Reads from the ModRM byte up to the displacement.
static struct address read_address(struct head *head, struct instruction *out)
{
	unsigned mode = *head->next >> 6, base = *head->next++ & 7;
	struct address address = { .index = NO_GPR };
	if (base == RSP) {
		unsigned sib = *head->next++, index = (sib >> 3 & 7) | (head->rex & REX_X) << 2;
		base = sib & 7;
		address.index = index == RSP ? NO_GPR : index;
		address.scale = index == RSP ? 0 : sib >> 6;
	} else if (!mode && base == RBP) {
		out->traits |= TRAIT_RIP_RELATIVE;
	}
	bool has_base = mode || base != RBP;
	address.base = has_base ? base | (head->rex & REX_B) << 3 : NO_GPR;
	out->displacement_size = has_base ? mode * mode : 4;
	return address;
}

// NO_GPR if the operand is none. `numbers` has the register for each place.
static enum gpr gpr_named(unsigned code, const uint8_t *numbers, unsigned rex)
{
	unsigned number = numbers[code & PLACE_MASK];
	// Without a REX prefix, 4 to 7 are ah, ch, dh and bh.
	return code & BYTE && !rex ? number & ~4 : number;
}

// A mask with NO_GPR's bit falls off the end.
static uint16_t mask_of(enum gpr gpr)
{
	return 1u << gpr;
}

static bool note_operands(const struct form *form, unsigned flags, struct head *head,
			  struct instruction *out)
{
	unsigned modrm = *head->next, rex = head->rex;
	uint8_t numbers[] = { [NONE] = NO_GPR,
			      [RM] = (modrm & 7) | (rex & REX_B) << 3,
			      [REG] = (modrm >> 3 & 7) | (rex & REX_R) << 1,
			      [IN_OPCODE] = (head->opcode & 7) | (rex & REX_B) << 3,
			      [ACCUMULATOR] = RAX };
	bool is_first_rm = (form->first & PLACE_MASK) == RM;
	bool has_modrm = is_first_rm || (form->second & PLACE_MASK) == RM;
	bool has_address = has_modrm && modrm < 0xc0;
	struct address address = { NO_GPR, NO_GPR };
	if (has_address) {
		address = read_address(head, out);
		numbers[RM] = NO_GPR;
	} else {
		head->next += has_modrm;
	}
	if (form->first & VECTOR) {
		if (numbers[REG] >= FIRST_BORROWED_VECTOR ||
		    (!has_address && numbers[RM] >= FIRST_BORROWED_VECTOR))
			return false;
		numbers[REG] = numbers[RM] = NO_GPR;
	}

	enum gpr first = gpr_named(form->first, numbers, rex);
	uint16_t written = flags & WRITES_FIRST ? mask_of(first) : 0;
	uint16_t stack = flags & (PUSHES | POPS) ? mask_of(RSP) : 0;
	out->gprs = mask_of(first) | mask_of(gpr_named(form->second, numbers, rex)) |
		    mask_of(address.base) | mask_of(address.index) | stack;
	out->gprs_written = written | stack;
	out->in_memory = has_address & is_first_rm;
	out->base = out->in_memory ? address.base : form->first ? first : 0;
	out->index = out->in_memory ? address.index : 0;
	out->scale = out->in_memory ? address.scale : 0;

	bool accesses = has_address && !(flags & ADDRESS_ONLY);
	out->traits |=
		(flags & PUSHES || (out->in_memory && flags & WRITES_FIRST) ? TRAIT_STORES : 0) |
		(flags & KILLS_FLAGS && !accesses ? TRAIT_KILLS_FLAGS : 0) |
		(flags & IGNORES_FLAGS && !accesses ? TRAIT_IGNORES_FLAGS : 0);
	// Whether a new rsp is another stack's needs a closer look.
	return !(written & mask_of(RSP)) && (has_address || !(flags & ADDRESS_ONLY));
}

static unsigned immediate_size(const struct form *form, const struct head *head)
{
	static const uint8_t sizes[][3] = { [IMMEDIATE_BYTE] = { 1, 1, 1 },
					    [IMMEDIATE_UP_TO_32] = { 2, 4, 4 },
					    [IMMEDIATE_UP_TO_64] = { 2, 4, 8 } };
	return sizes[form->immediate][head->rex & REX_W ? 2 : head->prefix != OPERAND_SIZE_PREFIX];
}

static bool takes_prefix(const struct form *form, unsigned prefix)
{
	return prefix == REPEAT_PREFIX ? form->takes_repeat_prefix : !(form->flags & ALWAYS_WIDE);
}

bool decode_common_form(const uint8_t *bytes, struct instruction *out)
{
	*out = (struct instruction){ 0 };
	struct head head = read_head(bytes, out);
	const struct form *form = &forms[head.opcode];
	unsigned flags = form->flags | group_flags[form->group][*head.next >> 3 & 7];
	const uint8_t *after_opcode = head.next;
	if (!flags || (head.prefix && !takes_prefix(form, head.prefix)) ||
	    !note_operands(form, flags, &head, out))
		return false;
	out->kind = form->kind;
	out->condition = head.opcode & 15;
	out->modrm_offset = head.next == after_opcode ? 0 : after_opcode - bytes;
	out->immediate_size = immediate_size(form, &head);
	out->length = head.next - bytes + out->displacement_size + out->immediate_size;
	if (flags & ALWAYS_WIDE || (head.rex & REX_W && !(form->first & BYTE)))
		out->traits |= TRAIT_WIDE;
	return true;
}
