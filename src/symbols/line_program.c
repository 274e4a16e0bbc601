// Follows section 6.2 of the DWARF 5 standard, which also covers versions 2 to 4.
#include "symbols/line_program.h"

#include "symbols/debug_info.h"
#include "symbols/sections.h"

#include <dwarf.h>
#include <string.h>

// After a read past the end, it stays there and gives zeros.
struct cursor {
	const uint8_t *next, *end;
	bool overran;
};

struct header {
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *argument_counts; // For the standard opcodes, from 1.
};

// Rows at rising addresses, of which the last marks the end.
struct sequence {
	uint64_t start;
	size_t first_row, row_count;
};

struct machine {
	struct header header;
	struct line_row row;
	line_rows rows;
	size_t first_row; // Of the sequence in hand.
	ARRAY_OF(struct sequence) sequences;
};

// Moves past the next bytes, and returns a cursor for them alone.
static struct cursor split_off(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->next;
	cursor->overran |= size > (size_t)(cursor->end - start);
	cursor->next = cursor->overran ? cursor->end : start + size;
	return (struct cursor){ start, cursor->next, cursor->overran };
}

static uint64_t read_fixed(struct cursor *cursor, size_t size)
{
	struct cursor bytes = split_off(cursor, size);
	uint64_t value = 0;
	memcpy(&value, bytes.next, MIN((size_t)(bytes.end - bytes.next), sizeof(value)));
	return value;
}

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte, shift = 0;
	do {
		byte = read_fixed(cursor, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

// Narrows the cursor from the rest of the section to the program.
static bool read_header(struct cursor *cursor, struct header *out)
{
	uint64_t length = read_fixed(cursor, 4);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;
	*cursor = split_off(cursor, offset_size == 8 ? read_fixed(cursor, 8) : length);
	unsigned version = read_fixed(cursor, 2);
	split_off(cursor, version >= 5 ? 2 : 0); // The sizes of an address and of a segment.
	struct cursor fields = split_off(cursor, read_fixed(cursor, offset_size));
	out->instruction_size = read_fixed(&fields, 1);
	split_off(&fields, version >= 4 ? 2 : 1); // Operations in an instruction; default_is_stmt.
	out->line_base = (int8_t)read_fixed(&fields, 1);
	out->line_range = read_fixed(&fields, 1);
	out->opcode_base = read_fixed(&fields, 1);
	out->argument_counts = split_off(&fields, out->opcode_base - 1ul).next;
	return !fields.overran && version >= 2 && version <= 5 && out->line_range;
}

// Of the rows at one address, the last describes the instruction.
static void append_row(line_rows *rows, size_t first, struct line_row row)
{
	if (rows->count > first && rows->items[rows->count - 1].address == row.address)
		rows->count--;
	ARRAY_ADD(*rows, row);
}

static void emit_row(struct machine *machine)
{
	append_row(&machine->rows, machine->first_row, machine->row);
	machine->row.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
	machine->row = (struct line_row){ machine->row.address };
	emit_row(machine);
	uint64_t start = machine->rows.items[machine->first_row].address;
	if (!is_dropped_address(start) && start < machine->row.address)
		ARRAY_ADD(machine->sequences,
			  { start, machine->first_row, machine->rows.count - machine->first_row });
	machine->first_row = machine->rows.count;
	machine->row = (struct line_row){ .line = 1 };
}

static void run_extended(struct machine *machine, struct cursor operation)
{
	unsigned opcode = read_fixed(&operation, 1);
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.address = read_fixed(&operation, operation.end - operation.next);
	else if (opcode == DW_LNE_set_discriminator)
		machine->row.discriminator = read_leb128(&operation, false);
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->header.instruction_size;
}

static void run_standard(struct machine *machine, unsigned opcode, struct cursor *program)
{
	const struct header *header = &machine->header;
	switch (opcode) {
	case DW_LNS_copy:
		emit_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, read_leb128(program, false));
		break;
	case DW_LNS_advance_line:
		machine->row.line += read_leb128(program, true);
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (UINT8_MAX - header->opcode_base) / header->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += read_fixed(program, 2);
		break;
	default:
		for (unsigned i = 0; i < header->argument_counts[opcode - 1]; i++)
			read_leb128(program, false);
	}
}

static void run(struct machine *machine, struct cursor *program)
{
	const struct header *header = &machine->header;
	while (program->next < program->end) {
		int opcode = *program->next++, special = opcode - header->opcode_base;
		if (special >= 0) {
			advance(machine, special / header->line_range);
			machine->row.line += header->line_base + special % header->line_range;
			emit_row(machine);
		} else if (opcode) {
			run_standard(machine, opcode, program);
		} else {
			run_extended(machine, split_off(program, read_leb128(program, false)));
		}
	}
}

static int by_start(const void *left, const void *right)
{
	const struct sequence *a = left, *b = right;
	return ORDER(a->start, b->start) ?: ORDER(a->first_row, b->first_row);
}

// Where the linker has folded equal functions, the first one's sequence stands for all.
static void join_sequences(struct machine *machine, line_rows *out)
{
	ARRAY_SORT(machine->sequences, by_start);
	ARRAY_FOR_EACH(sequence, machine->sequences) {
		if (out->count && sequence->start < out->items[out->count - 1].address)
			continue;
		for (size_t i = 0; i < sequence->row_count; i++)
			append_row(out, 0, machine->rows.items[sequence->first_row + i]);
	}
}

bool line_program_read(Dwarf *dwarf, Dwarf_Die *unit, line_rows *out)
{
	if (!dwarf_hasattr(unit, DW_AT_stmt_list))
		return true;
	Elf *elf = dwarf_getelf(dwarf);
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(section_named(elf, ".debug_line", &header)
					     ?: section_named(elf, ".zdebug_line", &header),
				     NULL);
	if (!data || !data->d_buf)
		return false;
	struct cursor program = { data->d_buf, (const uint8_t *)data->d_buf + data->d_size };
	split_off(&program, debug_info_number(unit, DW_AT_stmt_list));
	struct machine machine = { .row.line = 1 };
	if (!read_header(&program, &machine.header))
		return false;
	run(&machine, &program);
	join_sequences(&machine, out);
	free(machine.rows.items);
	free(machine.sequences.items);
	return !program.overran;
}

struct line_row line_rows_find(const line_rows *rows, uint64_t address, uint64_t *end)
{
	size_t before = array_count_up_to(rows->items, rows->count, sizeof(*rows->items), address);
	if (before < rows->count)
		*end = MIN(*end, rows->items[before].address);
	return before ? rows->items[before - 1] : (struct line_row){ 0 };
}
