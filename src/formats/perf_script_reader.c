// Reads the text of `perf script`. A sample has a first line (see perf_line.h) and then a line for
// each frame, the innermost first; or its one frame is on the first line.
#include "formats/reader.h"

#include "base/text.h"
#include "formats/perf_line.h"
#include "profile/stacks.h"

#include <string.h>

#define DIGITS "0123456789"
#define FRAME_WIDTH 16 // Of an address on a line of its own, with the blanks before it.

struct frame {
	uint64_t address;
	struct function function;
	bool is_inlined, has_object;
};

struct sample {
	bool is_open, has_frame_on_same_line;
	uint32_t part;
	size_t event; // NO_EVENT if it names none.
	uint64_t period;
	struct frame on_same_line;
	ARRAY_OF(struct frame) frames;
};

struct perf_reader {
	struct reading *reading;
	struct sample sample;
	bool has_objects, has_times, has_events, indents_with_tabs; // As far as it has read.
	struct names part_keys;
	ARRAY_OF(uint32_t) parts;
};

static bool is_tabbed_frame(const char *line)
{
	return *line == '\t' && perf_line_starts_with_address(line);
}

bool perf_script_is_start(const char *text)
{
	struct perf_line first = perf_line_split(text);
	const char *second = strchrnul(text, '\n');
	second += *second != 0;
	if (is_tabbed_frame(text) || is_tabbed_frame(second))
		return true;
	// Some of perf's lines end in a number, as those of folded stacks do.
	if (memmem(text, second - text, "PERF_RECORD_", strlen("PERF_RECORD_")) ||
	    (first.frame && text_matches_any("* ilen: *,* insn: *", first.frame)))
		return true;
	if (folded_is_start(text))
		return first.event && (first.time || first.frame);
	return first.time || first.frame || (first.event && perf_line_starts_with_address(second));
}

// Registers, branches and the bytes of the instruction may follow the frame on a sample's line.
static void cut_later_fields(char *frame)
{
	static const char *const starts[] = { " ilen: ", " insn: ", " ABI:" };
	for (size_t i = 0; i < COUNT_OF(starts); i++)
		*(strstr(frame, starts[i]) ?: strchr(frame, 0)) = 0;
	char *object = strstr(frame, " (/") ?: strstr(frame, " (["), *end = object;
	for (int depth = 0; end && *++end && (depth += (*end == '(') - (*end == ')'));)
		;
	if (end && *end)
		end[1] = 0;
	text_trim_end(frame);
}

// Cuts " (OBJECT)" off the text's end, and returns the object; or NULL.
static const char *cut_object(char *text)
{
	char *end = strchr(text, 0), *c = end;
	if (end == text || end[-1] != ')')
		return NULL;
	for (int depth = 0; c > text && (depth += (c[-1] == ')') - (c[-1] == '('));)
		c--;
	if (c == text || (c - 1 > text && c[-2] != ' '))
		return NULL;
	end[-1] = c[-1] = 0;
	return c;
}

// "ADDRESS SYMBOL+0xOFFSET (OBJECT)".
static struct frame read_frame(struct profile *profile, const char *text)
{
	struct frame frame = { 0 };
	text = skip_blanks(text);
	text_read_hexadecimal(&text, &frame.address);
	char *symbol = (char *)skip_blanks(text);
	const char *object = cut_object(symbol);
	char *offset = strrchr(text_trim_end(symbol), '+');
	if (offset && text_after(offset, "+0x"))
		*offset = 0;
	frame.has_object = object != NULL;
	frame.is_inlined = object && strcmp(object, "inlined") == 0;
	frame.function.object = object && !frame.is_inlined ? profile_name(profile, object) : 0;
	frame.function.name = profile_name(profile, symbol);
	return frame;
}

static struct error *charge(struct reading *reading, uint32_t stack, size_t event, uint64_t amount)
{
	stacks_amounts(reading->profile, stack)[event] += amount;
	return reading_add_to_total(reading, event, amount);
}

static struct error *close_sample(struct perf_reader *reader)
{
	struct sample *sample = &reader->sample;
	struct profile *profile = reader->reading->profile;
	if (!sample->is_open)
		return NULL;
	sample->is_open = false;
	if (!sample->frames.count)
		ARRAY_ADD(sample->frames, sample->on_same_line);

	uint32_t stack = NO_STACK;
	for (size_t i = sample->frames.count; i--;) {
		struct frame *frame = &sample->frames.items[i];
		if (frame->is_inlined && stack != NO_STACK && frame[1].address == frame->address)
			frame->function.object = frame[1].function.object;
		stack = stacks_push(profile, sample->part, stack,
				    profile_function(profile, frame->function));
	}
	size_t samples;
	struct error *error = reading_event(reader->reading, "samples", &samples);
	if (!error && sample->event != NO_EVENT && sample->event != samples)
		error = charge(reader->reading, stack, sample->event, sample->period);
	return error ?: charge(reader->reading, stack, samples, 1);
}

// Removes the text's last word if it has only these characters, and returns it; or NULL.
static const char *cut_word(char *text, const char *characters)
{
	char *word = strrchr(text_trim_end(text), ' ');
	if (!word || word[1 + strspn(word + 1, characters)])
		return NULL;
	*word = 0;
	return word + 1;
}

// Letters such as U for user mode, which follow a number.
static void cut_mode(char *text)
{
	char *word = strrchr(text_trim_end(text), ' '), *before = word;
	while (before && before > text && *before == ' ')
		before--;
	if (before && strchr(DIGITS "]", *before))
		cut_word(text, "KUHGgMESp");
}

// " NAME [PID/]TID [CPU] [MODE] [DATE TIME]".
static uint32_t read_thread(struct perf_reader *reader, char *text)
{
	if (text_matches("* *-*-* ??:??:??.*", text) && cut_word(text, ":." DIGITS))
		cut_word(text, "-" DIGITS);
	cut_mode(text);
	if (text_ends_with(text_trim_end(text), "]"))
		cut_word(text, "[]" DIGITS);
	const char *ids = cut_word(text, "-/" DIGITS) ?: "", *slash = strchr(ids, '/');
	struct part part = {
		.pid = slash ? strtoul(ids, NULL, 10) : 0,
		.thread = strtoul(slash ? slash + 1 : ids, NULL, 10),
		.thread_name =
			profile_name(reader->reading->profile, skip_blanks(text_trim_end(text))),
	};
	uint32_t number = names_add_bytes(&reader->part_keys, &part, sizeof(part));
	if (number == reader->parts.count)
		ARRAY_ADD(reader->parts, reading_add_part(reader->reading, part));
	return reader->parts.items[number];
}

static void open_sample(struct perf_reader *reader, char *thread)
{
	struct sample *sample = &reader->sample;
	sample->is_open = true;
	sample->part = read_thread(reader, thread);
	sample->event = NO_EVENT;
	sample->on_same_line = (struct frame){ 0 };
	sample->has_frame_on_same_line = false;
	sample->frames.count = 0;
}

static struct error *add_frame(struct perf_reader *reader, const char *line)
{
	struct sample *sample = &reader->sample;
	if (!sample->is_open)
		open_sample(reader, (char[]){ "" });
	if (sample->frames.count == DEEPEST_STACK)
		return reading_too_deep(reader->reading);
	struct frame frame = read_frame(reader->reading->profile, line);
	if (reader->has_objects && !frame.has_object &&
	    input_line_is_ragged(reader->reading->input))
		return input_fault(reader->reading->input, "the frame is truncated");
	reader->has_objects |= frame.has_object;
	ARRAY_ADD(sample->frames, frame);
	return NULL;
}

static struct error *read_fields(struct perf_reader *reader, char *line,
				 const struct perf_line *fields)
{
	struct sample *sample = &reader->sample;
	CLEANUP(free_memory) char *thread = format_text(" %.*s", (int)fields->thread_length, line);
	open_sample(reader, thread);
	if (fields->frame) {
		cut_later_fields((char *)fields->frame);
		sample->on_same_line = read_frame(reader->reading->profile, fields->frame);
		sample->has_frame_on_same_line = true;
		reader->has_objects |= sample->on_same_line.has_object;
	}
	if (!fields->event && !fields->has_period)
		return NULL;
	sample->period = fields->has_period ? fields->period : 1;
	CLEANUP(free_memory)
	char *name = fields->event ? copy_bytes(fields->event, fields->event_length)
				   : format_text("period");
	return reading_event(reader->reading, name, &sample->event);
}

static struct error *read_first_line(struct perf_reader *reader, char *line,
				     const struct perf_line *fields)
{
	struct reading *reading = reader->reading;
	const char *record = strstr(line, "PERF_RECORD_");
	if (record && (!fields->frame || record < fields->frame)) {
		if (text_after(record, "PERF_RECORD_LOST"))
			profile_note(reading->profile, "perf lost some samples.");
		return NULL;
	}
	if ((reader->has_times && !fields->time) ||
	    (reader->has_events && !fields->time && !fields->event))
		return input_fault(reading->input, "neither a sample nor a frame: %.40s", line);
	if (reader->has_objects && input_line_is_ragged(reading->input) && !strchr(line, ')'))
		return input_fault(reading->input, "the sample is truncated");
	reader->has_times |= fields->time != NULL;
	reader->has_events |= fields->event != NULL;
	return read_fields(reader, line, fields);
}

// Older versions of perf indent a frame with blanks, or not at all.
static bool is_untabbed_frame(const struct perf_reader *reader, const char *line,
			      const struct perf_line *fields)
{
	const struct sample *sample = &reader->sample;
	if (fields->time || fields->event || !perf_line_starts_with_address(line))
		return false;
	if (reader->has_times || reader->has_events)
		return sample->is_open;
	if (reader->indents_with_tabs)
		return false;
	if (sample->is_open)
		return !sample->has_frame_on_same_line;
	const char *address = skip_blanks(line);
	return !fields->frame && address + strcspn(address, " ") - line == FRAME_WIDTH &&
	       address > line;
}

// Source lines, registers and instructions say more about the sample above them.
static bool is_annotation(const struct perf_reader *reader, const char *line,
			  const struct perf_line *fields)
{
	if (*line == '|' && strspn(line + 1, DIGITS))
		return true;
	if (line == skip_blanks(line) || !reader->sample.is_open || fields->time)
		return false;
	if (reader->has_times)
		return true;
	return reader->has_events ? !fields->event
				  : !fields->frame && (reader->sample.frames.count ||
						       reader->sample.has_frame_on_same_line);
}

static struct error *read_line(struct perf_reader *reader, char *line)
{
	// Where samples have times or events, a blank line need not end one.
	if (!*text_trim_end(line) || is_comment(line))
		return reader->has_times || reader->has_events || !reader->sample.frames.count
			       ? NULL
			       : close_sample(reader);
	if (is_tabbed_frame(line)) {
		// What came before was a sample's first line, with only the address of its data.
		if (!reader->indents_with_tabs)
			reader->sample.frames.count = 0;
		reader->indents_with_tabs = true;
		return add_frame(reader, line);
	}
	struct perf_line fields = perf_line_split(line);
	if (is_untabbed_frame(reader, line, &fields))
		return add_frame(reader, line);
	if (is_annotation(reader, line, &fields))
		return NULL;
	return close_sample(reader) ?: read_first_line(reader, line, &fields);
}

struct error *perf_script_read(struct reading *reading)
{
	struct perf_reader reader = { reading };
	struct error *error = NULL;
	for (char *line; !error && (line = input_line(reading->input));)
		error = read_line(&reader, line);
	error = error ?: input_finish(reading->input) ?: close_sample(&reader);
	if (!error && !reader.parts.count)
		error = input_fault(reading->input, "the file has no samples");
	names_free(&reader.part_keys);
	free(reader.parts.items);
	free(reader.sample.frames.items);
	return error;
}
