#include "formats/callgrind.h"

#include "base/text.h"
#include "formats/callgrind_extension.h"

#include <ctype.h>
#include <inttypes.h>

#define NONE UINT32_MAX

// Objects, files and functions are numbered apart. Two functions of one name need two numbers,
// since KCachegrind takes the number for the function.
enum table {
	OBJECTS,
	FILES,
	FUNCTIONS
};

struct writer {
	FILE *out;
	const struct profile *profile;
	const struct callgrind_style *style;
	uint8_t *defined; // For each number, a mask of the tables in which it has been spelled out.
	uint32_t function, object, function_file, file, inlined;
	uint32_t callee_object; // What gprof2dot takes for it: the last cob= since a self cost.
	struct location last;
	bool has_last;
	uint64_t numbers_used;
	size_t next_call, next_jump;
	struct extension_writer extension;
};

static void put_name(struct writer *writer, const char *key, enum table table, uint32_t id)
{
	uint32_t name = table == FUNCTIONS ? writer->profile->functions.items[id].name : id;
	const char *text = names_text(&writer->profile->names, name);
	// A name that looks like a number in brackets must come after a real one.
	bool numbered = writer->style->compress_names ||
			(text[0] == '(' && isdigit((unsigned char)text[1]));
	bool known = numbered && writer->defined[id] & 1 << table;
	writer->defined[id] |= 1 << table;
	fputs_unlocked(key, writer->out);
	if (numbered) {
		putc_unlocked('(', writer->out);
		put_number(writer->out, writer->numbers_used + id + 1, 10);
		fputs_unlocked(known ? ")" : ") ", writer->out);
	}
	if (!known)
		fputs_unlocked(text, writer->out);
	putc_unlocked('\n', writer->out);
}

static void put_column(const struct writer *writer, uint64_t value, uint64_t last, unsigned base)
{
	const uint64_t near = 100;
	uint64_t distance = value > last ? value - last : last - value;
	if (!writer->style->compress_positions || !writer->has_last || distance >= near || !value) {
		if (base == 16)
			fputs_unlocked("0x", writer->out);
		put_number(writer->out, value, base);
	} else if (distance) {
		putc_unlocked(value > last ? '+' : '-', writer->out);
		put_number(writer->out, distance, 10);
	} else {
		putc_unlocked('*', writer->out);
	}
}

static bool has_line_column(const struct callgrind_style *style)
{
	return style->lines || !style->addresses;
}

static void put_position(const struct writer *writer, const struct location *location)
{
	if (writer->style->addresses)
		put_column(writer, location->address, writer->last.address, 16);
	if (writer->style->addresses && has_line_column(writer->style))
		putc_unlocked(' ', writer->out);
	if (has_line_column(writer->style))
		put_column(writer, location->line, writer->last.line, 10);
}

// These names are never compressed.
static void put_inlined(struct writer *writer, uint32_t name)
{
	if (name != writer->inlined)
		fprintf(writer->out, "cfni=%s\n", names_text(&writer->profile->names, name));
	writer->inlined = name;
}

static void put_function(struct writer *writer, uint32_t number)
{
	const struct function *function = &writer->profile->functions.items[number];
	if (number == writer->function)
		return;
	writer->function = number;
	put_inlined(writer, 0); // For readers that would carry it into the next function.
	writer->extension.inlining = 0;
	putc_unlocked('\n', writer->out);
	if (function->object != writer->object)
		put_name(writer, "ob=", OBJECTS, function->object);
	if (function->file != writer->function_file || function->file != writer->file)
		put_name(writer, "fl=", FILES, function->file);
	put_name(writer, "fn=", FUNCTIONS, number);
	writer->object = function->object;
	writer->file = writer->function_file = function->file;
	writer->has_last = false;
}

static void put_origin(struct writer *writer, const struct place *place)
{
	uint32_t file = place->location.file;
	put_function(writer, place->function);
	if (file != writer->file)
		put_name(writer, file == writer->function_file ? "fe=" : "fi=", FILES, file);
	writer->file = file;
	put_inlined(writer, place->location.inlined);
	extension_put_inlining(&writer->extension, place->location.inlining);
}

static void put_cost(struct writer *writer, const struct place *place, uint32_t amounts)
{
	put_origin(writer, place);
	put_position(writer, &place->location);
	put_amounts(writer->out, profile_amounts(writer->profile, amounts),
		    writer->profile->events.count);
	writer->last = place->location;
	writer->has_last = true;
}

static void put_call(struct writer *writer, const struct call *call)
{
	const struct function *callee = &writer->profile->functions.items[call->callee];
	put_origin(writer, &call->from);
	if (callee->object != writer->object || callee->object != writer->callee_object)
		put_name(writer, "cob=", OBJECTS, callee->object);
	writer->callee_object = callee->object;
	// Readers differ on which of the two files is the default.
	if (callee->file != writer->file || callee->file != writer->function_file)
		put_name(writer, "cfi=", FILES, callee->file);
	put_name(writer, "cfn=", FUNCTIONS, call->callee);
	fputs_unlocked("calls=", writer->out);
	put_number(writer->out, call->count, 10);
	putc_unlocked(' ', writer->out);
	put_position(writer, &call->target);
	putc_unlocked('\n', writer->out);
	put_cost(writer, &call->from, call->amounts);
}

static void put_jump(struct writer *writer, const struct jump *jump)
{
	put_origin(writer, &jump->from);
	if (jump->target.file != writer->file)
		put_name(writer, "jfi=", FILES, jump->target.file);
	if (jump->is_conditional)
		fprintf(writer->out, "jcnd=%" PRIu64 "/%" PRIu64 " ", jump->taken,
			MAX(jump->executed, jump->taken));
	else
		fprintf(writer->out, "jump=%" PRIu64 " ", jump->taken);
	put_position(writer, &jump->target);
	putc_unlocked('\n', writer->out);
	put_position(writer, &jump->from.location);
	putc_unlocked('\n', writer->out);
	writer->callee_object = NONE;
	writer->last = jump->from.location;
	writer->has_last = true;
}

// Writes those that come before the place, or all that are left if that is NULL.
static void put_transfers(struct writer *writer, const struct place *limit)
{
	const struct profile *profile = writer->profile;
	for (; writer->next_jump < profile->jumps.count &&
	       (!limit || place_order(&profile->jumps.items[writer->next_jump].from, limit) < 0);
	     writer->next_jump++)
		put_jump(writer, &profile->jumps.items[writer->next_jump]);
	for (; writer->next_call < profile->calls.count &&
	       (!limit || place_order(&profile->calls.items[writer->next_call].from, limit) < 0);
	     writer->next_call++)
		put_call(writer, &profile->calls.items[writer->next_call]);
}

// A call or a jump follows the cost of its own site.
static void put_body(struct writer *writer)
{
	ARRAY_FOR_EACH(cost, writer->profile->costs) {
		put_transfers(writer, &cost->place);
		put_cost(writer, &cost->place, cost->amounts);
		writer->callee_object = writer->object;
	}
	put_transfers(writer, NULL);
}

static void put_events(FILE *out, const struct profile *profile)
{
	ARRAY_FOR_EACH(event, profile->events)
		if (event->long_name)
			fprintf(out, "event: %s : %s\n", profile_text(profile, event->name),
				profile_text(profile, event->long_name));
	fputs("events:", out);
	ARRAY_FOR_EACH(event, profile->events)
		fprintf(out, " %s", profile_text(profile, event->name));
	fputc('\n', out);
}

static void put_descriptions(FILE *out, char *const *descriptions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		CLEANUP(free_memory) char *line = text_single_line(descriptions[i]);
		fprintf(out, "desc: %s\n", line);
	}
}

static void put_header(FILE *out, const struct callgrind_header *header,
		       const struct callgrind_style *style)
{
	CLEANUP(free_memory) char *command = text_single_line(header->command);
	CLEANUP(free_memory) char *trigger = text_single_line(header->trigger);
	if (!header->continues_file) {
		fputs("# callgrind format\nversion: 1\ncreator: everycall-" EVERYCALL_VERSION "\n",
		      out);
		if (header->pid)
			fprintf(out, "pid: %d\n", header->pid);
		fprintf(out, "cmd:  %s", command);
	}
	fprintf(out, "\npart: %u\n", header->part);
	if (header->thread)
		fprintf(out, "thread: %u\n", header->thread);
	fputc('\n', out);
	put_descriptions(out, header->setup, header->setup_count);
	fprintf(out, "desc: Trigger: %s\n", trigger);
	if (header->ending)
		fprintf(out, "desc: Ending: %s\n", header->ending);
	put_descriptions(out, header->descriptions, header->description_count);
	fprintf(out, "\npositions:%s%s\n", style->addresses ? " instr" : "",
		has_line_column(style) ? " line" : "");
}

uint64_t callgrind_write(FILE *out, const struct profile *profile,
			 const struct callgrind_header *header, const struct callgrind_style *style)
{
	size_t numbers = MAX(profile->names.all.count, profile->functions.count);
	CLEANUP(free_memory) uint8_t *defined = allocate(numbers, 1);
	struct writer writer = {
		.out = out,
		.profile = profile,
		.style = style,
		.defined = defined,
		.function = NONE,
		.object = NONE,
		.function_file = NONE,
		.file = NONE,
		.callee_object = NONE,
		.numbers_used = header->numbers_used,
		.extension = extension_writer_new(out, profile),
	};
	uint64_t totals[MOST_EVENTS] = { 0 };
	ARRAY_FOR_EACH(cost, profile->costs)
		amounts_add(totals, profile_amounts(profile, cost->amounts), profile->events.count);
	put_header(out, header, style);
	put_events(out, profile);
	fputs("summary:", out);
	put_amounts(out, totals, profile->events.count);
	put_body(&writer);
	extension_put_stacks(&writer.extension);
	extension_writer_free(&writer.extension);
	fputs("\ntotals:", out);
	put_amounts(out, totals, profile->events.count);
	return header->numbers_used + numbers;
}
