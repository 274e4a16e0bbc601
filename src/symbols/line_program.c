// Follows section 6.2 of the DWARF 5 standard, which also covers versions 2 to 4.
#include "symbols/line_program.h"

#include <dwarf.h>

// Rows at rising addresses, of which the last marks the end.
struct sequence {
	uint64_t start;
	size_t first_row, row_count;
};

struct machine {
	const struct line_header *header;
	struct line_row row;
	line_rows rows;
	size_t first_row; // Of the sequence in hand.
	ARRAY_OF(struct sequence) sequences;
	bool keeps_only_ends; // Of each sequence: its first row and its last.
};

static const struct line_row initial_row = { .file = 1, .line = 1 };

// Of the rows at one address, the last describes the instruction.
static void append_row(line_rows *rows, size_t first, struct line_row row)
{
	if (rows->count > first && rows->items[rows->count - 1].address == row.address)
		rows->count--;
	ARRAY_ADD(*rows, row);
}

static void emit_row(struct machine *machine)
{
	if (!machine->keeps_only_ends || machine->rows.count == machine->first_row)
		append_row(&machine->rows, machine->first_row, machine->row);
	machine->row.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
	append_row(&machine->rows, machine->first_row,
		   (struct line_row){ machine->row.address, NO_LINE_FILE });
	uint64_t start = machine->rows.items[machine->first_row].address;
	if (!is_dropped_address(start) && start < machine->row.address)
		ARRAY_ADD(machine->sequences,
			  { start, machine->first_row, machine->rows.count - machine->first_row });
	machine->first_row = machine->rows.count;
	machine->row = initial_row;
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
	machine->row.address += instructions * machine->header->instruction_size;
}

static void run_standard(struct machine *machine, unsigned opcode, struct cursor *program)
{
	const struct line_header *header = machine->header;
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
	case DW_LNS_set_file:
		machine->row.file = read_leb128(program, false);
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
	const struct line_header *header = machine->header;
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

static bool find_rows(const struct line_header *header, line_rows *out)
{
	struct cursor program = header->program;
	struct machine machine = { header, initial_row };
	run(&machine, &program);
	join_sequences(&machine, out);
	free(machine.rows.items);
	free(machine.sequences.items);
	return !program.overran;
}

bool line_program_visit_sequences(const struct line_header *header, sequence_visitor *visit,
				  void *context)
{
	struct cursor program = header->program;
	struct machine machine = { header, initial_row, .keeps_only_ends = true };
	run(&machine, &program);
	ARRAY_FOR_EACH(sequence, machine.sequences)
		visit(context, sequence->start,
		      machine.rows.items[sequence->first_row + sequence->row_count - 1].address);
	free(machine.rows.items);
	free(machine.sequences.items);
	return !program.overran;
}

void line_program_read(struct debug_info *info, struct unit *unit, struct line_header *header,
		       line_rows *rows)
{
	if (!line_header_read(info, unit, header) || !find_rows(header, rows))
		debug_info_warn_of_damage(info, "a line table cannot be read");
}

struct line_row line_rows_find(const line_rows *rows, uint64_t address, uint64_t *end)
{
	size_t before = array_count_up_to(rows->items, rows->count, sizeof(*rows->items), address);
	if (before < rows->count)
		*end = MIN(*end, rows->items[before].address);
	return before ? rows->items[before - 1] : (struct line_row){ .file = NO_LINE_FILE };
}
