// A sample is one line: any columns, then entries 0xFROM/0xTO/..., the newest first. With call
// stacks, the columns have a line of their own, and so has each frame. A number alone on a line
// multiplies the next sample.
#include "pgo/branch_samples.h"

#include "base/log.h"
#include "base/text.h"
#include "pgo/line_cursor.h"
#include "pgo/perf_events.h"

#include <string.h>

#define HOW_TO_PRINT "perf script --show-mmap-events -F pid,ip,brstack"
#define ENTRY_FORM "a branch, as 0xFROM/0xTO/..."

// Far beyond any recording, and low enough that sums stay within 64 bits.
#define MOST_REPEATS (1ul << 40)

// Hardware loses a record now and then, but not this many.
#define MISFIT_SHARE_TO_WARN_OF 0.1

struct reader {
	struct input *input;
	struct code *code;
	struct recorded_maps maps;
	struct pair_counts ranges, branches;

	// For the next sample.
	const address_space *process; // Or NULL.
	uint64_t repeats;

	uint64_t samples, samples_in_binary, samples_of_unknown_process;
	uint64_t addresses_in_code, addresses_between_instructions;
	uint64_t damaged_lines;
	struct error *first_damage;
};

static void note_damage(struct reader *reader, const char *expected)
{
	if (!reader->damaged_lines++)
		reader->first_damage = input_fault(reader->input, "expected %s", expected);
}

static inline uint64_t instruction_at(struct reader *reader, uint64_t run_address)
{
	uint64_t address = recorded_maps_translate(&reader->maps, reader->process, run_address);
	if (address == EXTERNAL)
		return EXTERNAL;
	struct code_mark mark = code_at(reader->code, address);
	reader->addresses_in_code += mark.kind != CODE_OUTSIDE;
	reader->addresses_between_instructions += mark.kind == CODE_BETWEEN;
	return mark.length ? address : EXTERNAL;
}

static void end_sample(struct reader *reader)
{
	reader->process = NULL;
	reader->repeats = 1;
}

// Code ran straight from each entry's target to the source of the next newer entry.
static void read_sample(struct reader *reader, struct line_cursor entries)
{
	uint64_t source, target, newer_source = EXTERNAL;
	bool is_in_binary = false;
	while (cursor_read_entry(&entries, &source, &target)) {
		source = instruction_at(reader, source);
		target = instruction_at(reader, target);
		if (source == EXTERNAL && target == EXTERNAL)
			continue;
		if (target != EXTERNAL)
			pair_counts_add(&reader->branches, source, target, reader->repeats);
		if (target != EXTERNAL && newer_source != EXTERNAL)
			pair_counts_add(&reader->ranges, target, newer_source, reader->repeats);
		newer_source = source;
		is_in_binary = true;
	}
	// Further fields of perf's may follow, each with a label such as "insn:".
	if (*entries.next && entries.next[strcspn(entries.next, ": ")] != ':')
		note_damage(reader, ENTRY_FORM);
	reader->samples++;
	reader->samples_in_binary += is_in_binary ? reader->repeats : 0;
	reader->samples_of_unknown_process += is_in_binary && !reader->process;
	end_sample(reader);
}

// The id is a column PID, TID or PID/TID. The command before it may hold digits and spaces, so only
// an id that the events have told of is believed.
static void read_column(struct reader *reader, const char *word)
{
	uint64_t id;
	if (!reader->process && text_read_decimal(&word, &id) && id <= UINT32_MAX &&
	    (*word == ' ' || *word == '/'))
		reader->process = recorded_maps_process(&reader->maps, id);
}

static void read_columns(struct reader *reader, char *line)
{
	struct line_cursor word = { line, line + strlen(line) };
	cursor_skip_blanks(&word);
	// Branches with no columns before them belong to the columns above their call stack.
	if (!text_after(word.next, "0x"))
		reader->process = NULL;
	for (; *word.next; cursor_skip_word(&word)) {
		struct line_cursor probe = word;
		uint64_t source, target;
		if (cursor_read_entry(&probe, &source, &target)) {
			read_sample(reader, word);
			return;
		}
		if (cursor_read_address(&probe, &source) && *probe.next == '/') {
			note_damage(reader, ENTRY_FORM);
			end_sample(reader);
			return;
		}
		const char *event = text_after(word.next, PERF_EVENT_PREFIX);
		if (event) {
			reader->process = NULL;
			if (!perf_event_read(line + (event - line), &reader->maps))
				note_damage(reader, "an event as perf prints it");
			return;
		}
		read_column(reader, word.next);
	}
}

static bool is_frame(const char *line)
{
	return *line == '\t' && !strstr(line, "/0x") && !strstr(line, PERF_EVENT_PREFIX);
}

static void read_line(struct reader *reader, char *line)
{
	const char *rest = line;
	uint64_t repeats;
	if (text_read_decimal(&rest, &repeats) && !*rest) {
		if (repeats > MOST_REPEATS)
			note_damage(reader, "a smaller number of repeats");
		reader->repeats = repeats <= MOST_REPEATS ? repeats : 0;
	} else if (*line != '#' && !is_frame(line)) {
		read_columns(reader, line);
	}
}

static struct error *read_lines(struct reader *reader)
{
	const char *start;
	size_t size;
	struct error *error = input_peek(reader->input, &start, &size);
	if (error)
		return error;
	if (text_after(start, "PERFILE2"))
		return error_new("%s is perf's own recording; turn it into text with " HOW_TO_PRINT,
				 input_name(reader->input));
	for (char *line; (line = input_line(reader->input));)
		read_line(reader, line);
	return input_finish(reader->input);
}

// A range that no processor could have run comes of a lost record, or of another binary. Returns
// the share of those.
static double keep_possible_ranges(struct code *code, pair_list *ranges)
{
	double all = 0, dropped = 0;
	size_t kept = 0;
	ARRAY_FOR_EACH(range, *ranges) {
		all += (double)range->count;
		if (code_runs_straight(code, range->from, range->to))
			ranges->items[kept++] = *range;
		else
			dropped += (double)range->count;
	}
	ranges->count = kept;
	return dropped > 0 ? dropped / all : 0;
}

static void warn_of_doubts(const struct reader *reader, double impossible_share)
{
	const char *name = input_name(reader->input), *path = reader->maps.binary->path;
	double between_share = (double)reader->addresses_between_instructions /
			       (double)MAX(reader->addresses_in_code, 1);
	if (between_share >= MISFIT_SHARE_TO_WARN_OF)
		log_warning(
			"%.0f%% of the addresses that %s has in %s start no instruction; is it the "
			"build that was recorded?",
			100 * between_share, name, path);
	else if (impossible_share >= MISFIT_SHARE_TO_WARN_OF)
		log_warning(
			"%.0f%% of the ranges in %s skip a branch of %s, and are left out; record "
			"all kinds of branches, with perf record -b",
			100 * impossible_share, name, path);
	if (reader->samples_of_unknown_process && recorded_maps_collide(&reader->maps))
		log_warning("other code was mapped at the addresses of %s, and its samples may be "
			    "mixed in; tell the processes apart with " HOW_TO_PRINT
			    " --show-task-events",
			    path);
}

static struct error *conclude(struct reader *reader, struct traffic *out)
{
	const char *name = input_name(reader->input);
	char digits[GROUPED_SIZE];
	if (reader->first_damage)
		log_warning("%s; the rest of the line is left out (damaged lines in all: %s)",
			    error_text(reader->first_damage),
			    text_grouped(reader->damaged_lines, digits));
	if (!reader->samples)
		return error_new("%s has no branch stacks; record with perf record -b, and print "
				 "with " HOW_TO_PRINT ". Where the processor keeps none, count a "
				 "run instead: everycall pgo ... -- PROGRAM",
				 name);
	struct error *error = recorded_maps_check(&reader->maps, name);
	if (error)
		return error;
	*out = (struct traffic){ pair_counts_list(&reader->ranges),
				 pair_counts_list(&reader->branches) };
	warn_of_doubts(reader, keep_possible_ranges(reader->code, &out->ranges));
	if (!out->ranges.count)
		return error_new(
			"none of the %s samples in %s shows code of %s running; record that very "
			"file for longer, with perf record -b",
			text_grouped(reader->samples, digits), name, reader->maps.binary->path);
	return NULL;
}

struct error *branch_samples_read(struct input *input, struct binary *binary, const char *mapped_as,
				  struct traffic *out, uint64_t *samples)
{
	struct reader reader = { input, &binary->code, .repeats = 1 };
	recorded_maps_start(&reader.maps, binary, mapped_as);
	struct error *error = read_lines(&reader) ?: conclude(&reader, out);
	*samples = reader.samples_in_binary;
	recorded_maps_free(&reader.maps);
	pair_counts_free(&reader.ranges);
	pair_counts_free(&reader.branches);
	error_free(reader.first_damage);
	return error;
}
