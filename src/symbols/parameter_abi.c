#include "symbols/parameter_abi.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/debug_info.h"

#define EIGHTBYTE 8ul
#define LARGEST_IN_REGISTERS (2 * EIGHTBYTE)

// Of one eightbyte. Where two members share one, the later class in this list holds.
enum abi_class {
	CLASS_NONE,
	CLASS_VECTOR_TOP, // It goes in the register of the eightbyte before.
	CLASS_VECTOR,
	CLASS_X87,
	CLASS_INTEGER,
	CLASS_MEMORY,
	CLASS_UNKNOWN,
};

struct layout {
	enum abi_class classes[2];
	uint64_t size, alignment;
	bool is_by_address;
	struct member_walk walk;
};

static void mark(struct layout *layout, uint64_t offset, uint64_t size, enum abi_class class)
{
	for (uint64_t i = offset / EIGHTBYTE; i < 2 && i * EIGHTBYTE < offset + size; i++)
		layout->classes[i] = MAX(layout->classes[i], class);
}

static bool is_vector(Dwarf_Die *type)
{
	return dwarf_hasattr(type, DW_AT_GNU_vector);
}

static bool is_complex(Dwarf_Die *type)
{
	return debug_info_number(type, DW_AT_encoding) == DW_ATE_complex_float;
}

static bool is_aggregate(Dwarf_Die *type)
{
	return type_is_class(type) || (dwarf_tag(type) == DW_TAG_array_type && !is_vector(type));
}

static uint64_t alignment_of(Dwarf_Die *type, struct member_walk *walk, int depth)
{
	uint64_t alignment = debug_info_number(type, DW_AT_alignment);
	Dwarf_Die element;
	if (!is_aggregate(type))
		return alignment
			       ?: MAX(MIN(type_size(type) >> is_complex(type),
					  LARGEST_IN_REGISTERS),
				      1);
	if (!member_walk_enters(walk, depth))
		return 1;
	if (!type_is_class(type))
		return type_of(type, &element) ? alignment_of(&element, walk, depth + 1) : 1;
	FOR_EACH_CHILD(child, type) {
		struct member member;
		uint64_t own =
			member_of(child, &member) ? alignment_of(&member.type, walk, depth + 1) : 0;
		// A member that is out of line shows that the class is packed.
		if (own && !member.bits && member.offset % own)
			return 1;
		alignment = MAX(alignment, own);
	}
	return MAX(alignment, 1);
}

static void classify_scalar(struct layout *layout, Dwarf_Die *type, uint64_t offset)
{
	uint64_t size = type_size(type);
	if (offset % alignment_of(type, &layout->walk, 0)) {
		mark(layout, 0, 1, CLASS_MEMORY);
	} else if (text_matches_any("long double,_Float64x", type_name(type))) {
		mark(layout, offset, size, CLASS_X87);
	} else if (is_complex(type)) {
		mark(layout, offset, size, CLASS_VECTOR);
	} else if (type_is_real(type) || is_vector(type)) {
		mark(layout, offset, size, CLASS_VECTOR_TOP);
		mark(layout, offset, MIN(size, EIGHTBYTE),
		     size < EIGHTBYTE && is_vector(type) ? CLASS_UNKNOWN : CLASS_VECTOR);
	} else {
		mark(layout, offset, MAX(size, 1), size ? CLASS_INTEGER : CLASS_UNKNOWN);
	}
}

static void classify(struct layout *layout, Dwarf_Die *type, uint64_t offset, int depth)
{
	Dwarf_Die element;
	if (!member_walk_enters(&layout->walk, depth) || !type_complete(type)) {
		mark(layout, 0, 1, CLASS_UNKNOWN);
	} else if (!is_aggregate(type)) {
		classify_scalar(layout, type, offset);
	} else if (type_is_class(type)) {
		FOR_EACH_CHILD(child, type) {
			struct member member;
			if (!member_of(child, &member))
				continue;
			if (member.bits)
				mark(layout, offset + member.offset,
				     (member.shift + member.bits + 7) / 8, CLASS_INTEGER);
			else
				classify(layout, &member.type, offset + member.offset, depth + 1);
		}
	} else if (type_of(type, &element) && type_size(&element)) {
		uint64_t size = MIN(type_size(type), LARGEST_IN_REGISTERS);
		for (uint64_t at = 0; at < size; at += type_size(&element))
			classify(layout, &element, offset + at, depth + 1);
	}
}

// Such a vector goes in a register only if the unit was compiled for one that wide.
static bool is_wide_vector(Dwarf_Die *type, int depth)
{
	if (depth < DEEPEST_MEMBER && type_is_class(type)) {
		FOR_EACH_CHILD(child, type) {
			struct member member;
			if (member_of(child, &member) && type_size(&member.type) == type_size(type))
				return is_wide_vector(&member.type, depth + 1);
		}
	}
	return is_vector(type);
}

static struct layout layout_of(const struct abi_call *call, Dwarf_Die *type)
{
	// Clang may leave a class undescribed for reasons that say nothing of how it is passed.
	bool is_string = type_is_std_string(type);
	if (call->is_clang && !is_string && !type_complete(type))
		return (struct layout){ { CLASS_UNKNOWN } };
	struct layout layout = { .size = type_size(type) };
	if (is_string || (type_is_class(type) && type_is_nontrivial(type, &layout.walk)))
		return (struct layout){ { CLASS_INTEGER }, EIGHTBYTE, EIGHTBYTE, true };
	layout.alignment = alignment_of(type, &layout.walk, 0);
	if (layout.size > LARGEST_IN_REGISTERS)
		mark(&layout, 0, 1, is_wide_vector(type, 0) ? CLASS_UNKNOWN : CLASS_MEMORY);
	else
		classify(&layout, type, 0, 0);
	return layout.walk.is_cut ? (struct layout){ { CLASS_UNKNOWN } } : layout;
}

static unsigned count_class(const struct layout *layout, enum abi_class class)
{
	return (layout->classes[0] == class) + (layout->classes[1] == class);
}

static struct storage take_registers(const struct layout *layout, unsigned first_word,
				     struct abi_call *call)
{
	struct storage storage = { 0 };
	for (unsigned i = 0; i < 2; i++) {
		bool is_integer = layout->classes[i] == CLASS_INTEGER;
		if (!is_integer && layout->classes[i] != CLASS_VECTOR)
			continue;
		unsigned word =
			is_integer ? first_word + call->integers++ : WORD_VECTORS + call->vectors++;
		storage_add(&storage, (struct storage_part){ i * EIGHTBYTE, EIGHTBYTE, false,
							     path_of_word(word, 0) });
	}
	return storage;
}

struct storage abi_take_result(struct abi_call *call, Dwarf_Die type)
{
	struct layout layout = layout_of(call, &type);
	call->is_lost = count_class(&layout, CLASS_UNKNOWN);
	// A complex long double comes back on the x87's stack.
	if (call->is_lost || (is_complex(&type) && layout.size > LARGEST_IN_REGISTERS))
		return (struct storage){ 0 };
	if (!layout.is_by_address && !count_class(&layout, CLASS_MEMORY))
		return take_registers(&layout, WORD_RESULTS, &(struct abi_call){ 0 });
	// The caller passes the result's address, and the function returns it.
	call->integers++;
	return storage_at(path_of_word(WORD_RESULTS, 0));
}

static struct storage take_stack(const struct layout *layout, struct abi_call *call)
{
	uint64_t unit = MAX(layout->alignment, EIGHTBYTE);
	uint64_t offset = (call->stack + unit - 1) / unit * unit;
	call->stack = offset + layout->size;
	return storage_at(path_of_word(WORD_STACK, EIGHTBYTE + offset));
}

struct storage abi_take_argument(struct abi_call *call, Dwarf_Die type)
{
	struct layout layout = layout_of(call, &type);
	bool fits = !count_class(&layout, CLASS_MEMORY) && !count_class(&layout, CLASS_X87) &&
		    call->integers + count_class(&layout, CLASS_INTEGER) <= ARGUMENT_REGISTERS &&
		    call->vectors + count_class(&layout, CLASS_VECTOR) <= VECTOR_ARGUMENTS;
	// Versions of Clang differ in how they put a 128-bit integer on the stack.
	bool is_disputed = call->is_clang && !fits && !is_aggregate(&type) &&
			   count_class(&layout, CLASS_INTEGER) == 2;
	call->is_lost |= count_class(&layout, CLASS_UNKNOWN) || is_disputed;
	if (call->is_lost)
		return (struct storage){ 0 };
	struct storage storage =
		fits ? take_registers(&layout, WORD_ARGUMENTS, call) : take_stack(&layout, call);
	struct value_path address = storage.parts[0].path;
	if (layout.is_by_address && !fits)
		path_load(&address, EIGHTBYTE);
	return layout.is_by_address ? storage_at(address) : storage;
}
