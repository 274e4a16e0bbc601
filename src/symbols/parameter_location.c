#include "symbols/parameter_location.h"

#include "symbols/parameter_types.h"

#include <string.h>

struct expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
	bool is_at_entry; // Otherwise it holds from the end of the prologue.
};

// GCC may list what a parameter was and what it has become at one address, so the first entry
// counts.
static struct expression expression_of(Dwarf_Die *entry, unsigned name, uint64_t address)
{
	struct expression next = { 0 };
	Dwarf_Addr base, start, end;
	for (ptrdiff_t offset = 0;
	     dwarf_attr(entry, name, &next.attribute) &&
	     (offset = dwarf_getlocations(&next.attribute, offset, &base, &start, &end,
					  &next.operations, &next.count)) > 0;) {
		next.is_at_entry = end != (Dwarf_Addr)-1;
		if (start == address || (start < address && address < end))
			return next;
	}
	return (struct expression){ 0 };
}

static bool is_register(const Dwarf_Op *operation, unsigned *number)
{
	*number = operation->atom == DW_OP_regx ? operation->number
						: operation->atom - DW_OP_reg0 + 0ul;
	return operation->atom == DW_OP_regx ||
	       (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31);
}

// Compilers give distances from the stack and frame pointers as they are after the prologue.
static struct origin stack_register(const struct location_context *context, unsigned number)
{
	struct origin origin = context->prologue.registers[MIN(number, DWARF_REGISTERS - 1)];
	return origin.path.word == WORD_STACK ? origin : (struct origin){ 0 };
}

// Unoptimized code may load one argument into the register of another before its location holds.
static struct origin register_in(const struct location_context *context,
				 const struct expression *expression, unsigned number)
{
	return expression->is_at_entry || number >= DWARF_REGISTERS
		       ? origin_at_entry(number)
		       : context->prologue.registers[number];
}

static struct origin base_register(const struct location_context *context,
				   const struct expression *expression, unsigned number)
{
	struct origin origin = register_in(context, expression, number);
	return origin.size && origin.path.word != WORD_STACK ? origin
							     : stack_register(context, number);
}

static struct origin frame_base(const struct location_context *context)
{
	struct expression base = expression_of(context->function, DW_AT_frame_base, context->entry);
	unsigned number;
	if (base.count == 1 && base.operations->atom == DW_OP_call_frame_cfa)
		return (struct origin){ sizeof(uint64_t),
					path_of_word(WORD_STACK, sizeof(uint64_t)) };
	return base.count == 1 && is_register(base.operations, &number)
		       ? stack_register(context, number)
		       : (struct origin){ 0 };
}

static struct origin first_value(const struct location_context *context,
				 const struct expression *expression)
{
	const Dwarf_Op *operation = expression->operations;
	unsigned atom = operation->atom;
	struct origin origin = { 0 };
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return (struct origin){ sizeof(uint64_t),
					path_of_word(WORD_ZERO, atom - DW_OP_lit0) };
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		origin = (struct origin){ sizeof(uint64_t), path_of_word(WORD_ZERO, 0) };
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		origin = base_register(context, expression, atom - DW_OP_breg0);
	else if (atom == DW_OP_fbreg)
		origin = frame_base(context);
	origin.path.addend += operation->number;
	return origin;
}

static bool is_on_stack(const struct value_path *path)
{
	return path->word == WORD_STACK && !path->load_count;
}

// A prologue that comes only after a branch would make a local variable pass for an argument.
static bool is_stack_argument(const struct location_context *context,
			      const struct value_path *address)
{
	struct expression base = expression_of(context->function, DW_AT_frame_base, context->entry);
	bool is_base_fixed = base.count == 1 && base.operations->atom == DW_OP_call_frame_cfa;
	return (int64_t)address->addend > 0 &&
	       (is_base_fixed || stack_register(context, STACK_POINTER).path.addend);
}

// A local variable starts as what the prologue first stores in it.
static void add_memory(const struct location_context *context, struct storage_part part,
		       struct storage *storage)
{
	if (!is_on_stack(&part.path) || is_stack_argument(context, &part.path)) {
		storage_add(storage, part);
		return;
	}
	ARRAY_FOR_EACH(store, context->prologue.stores) {
		uint64_t offset = store->offset - part.path.addend;
		bool is_first = offset < part.size && store->origin.size;
		for (const struct stack_store *earlier = context->prologue.stores.items;
		     earlier < store; earlier++)
			is_first &= earlier->offset != store->offset;
		if (is_first)
			storage_add(storage,
				    (struct storage_part){ part.offset + offset, store->origin.size,
							   false, store->origin.path });
	}
}

static bool load_pointer(const struct location_context *context, struct value_path *path)
{
	struct storage storage = { 0 };
	add_memory(context, (struct storage_part){ 0, sizeof(uint64_t), true, *path }, &storage);
	const struct storage_part *part = &storage.parts[0];
	*path = part->path;
	return storage.count == 1 && part->size == sizeof(uint64_t) &&
	       (!part->is_in_memory || path_load(path, part->size));
}

static void add_constant(const Dwarf_Block *bytes, uint32_t offset, struct storage *storage)
{
	uint64_t number = 0;
	if (bytes->length > sizeof(number))
		return;
	memcpy(&number, bytes->data, bytes->length);
	storage_add(storage, (struct storage_part){ offset, bytes->length, false,
						    path_of_word(WORD_ZERO, number) });
}

// The operations are those of one piece of the object.
static void add_piece(const struct location_context *context, struct expression piece,
		      struct storage_part part, struct storage *storage)
{
	unsigned number;
	Dwarf_Block bytes;
	if (piece.count == 1 && piece.operations->atom == DW_OP_implicit_value) {
		if (dwarf_getlocation_implicit_value(&piece.attribute, piece.operations, &bytes) ==
		    0)
			add_constant(&bytes, part.offset, storage);
		return;
	}
	if (piece.count == 1 && is_register(piece.operations, &number)) {
		struct origin origin = register_in(context, &piece, number);
		if (origin.size)
			storage_add(storage,
				    (struct storage_part){ part.offset, MIN(part.size, origin.size),
							   false, origin.path });
		return;
	}
	struct origin origin = piece.count ? first_value(context, &piece) : (struct origin){ 0 };
	bool is_known = origin.size;
	part.is_in_memory = true;
	for (const Dwarf_Op *operation = piece.operations + 1;
	     is_known && operation < piece.operations + piece.count; operation++) {
		if (operation->atom == DW_OP_plus_uconst)
			origin.path.addend += operation->number;
		else if (operation->atom == DW_OP_stack_value)
			part.is_in_memory = false;
		else
			is_known = operation->atom == DW_OP_deref &&
				   load_pointer(context, &origin.path);
	}
	part.path = origin.path;
	if (is_known && part.is_in_memory)
		add_memory(context, part, storage);
	else if (is_known)
		storage_add(storage,
			    (struct storage_part){ part.offset, MIN(part.size, origin.size), false,
						   part.path });
}

static struct storage constant_of(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Word number;
	struct storage storage = { 0 };
	if (!dwarf_attr(parameter, DW_AT_const_value, &attribute))
		return storage;
	if (dwarf_formblock(&attribute, &block) == 0)
		add_constant(&block, 0, &storage);
	else if (dwarf_formudata(&attribute, &number) == 0)
		add_constant(&(Dwarf_Block){ sizeof(number), (uint8_t *)&number }, 0, &storage);
	return storage;
}

struct storage location_at_entry(const struct location_context *context, Dwarf_Die *parameter)
{
	struct storage storage = constant_of(parameter);
	struct expression whole = expression_of(parameter, DW_AT_location, context->entry),
			  piece = whole;
	uint32_t offset = 0;
	piece.count = 0;
	for (size_t i = 0; i < whole.count; i++) {
		if (whole.operations[i].atom != DW_OP_piece) {
			piece.count++;
			continue;
		}
		add_piece(context, piece,
			  (struct storage_part){ offset, whole.operations[i].number }, &storage);
		offset += whole.operations[i].number;
		piece.operations += piece.count + 1;
		piece.count = 0;
	}
	Dwarf_Die type;
	if (piece.count && !offset && type_of(parameter, &type))
		add_piece(context, piece,
			  (struct storage_part){ 0, MIN(type_size(&type), WHOLE_OBJECT)
							    ?: WHOLE_OBJECT },
			  &storage);
	return storage;
}
