// Reads the text of `perf script`. A sample is a line like
//
//	my thread  4711/4712 [003] 1234.567890:     250000 cpu-clock:
//
// and then a line for each frame, the innermost first; or its one frame on the same line. Any of
// the fields may be missing.
#include "formats/reader.h"

#include "base/text.h"
#include "profile/stacks.h"

#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

struct frame {
	uint64_t address;
	struct function function;
	bool is_inlined, has_object;
};

struct sample {
	bool is_open;
	uint32_t part;
	size_t event; // NO_EVENT if it names none.
	uint64_t period;
	struct frame on_same_line;
	ARRAY_OF(struct frame) frames;
};

struct perf_reader {
	struct reading *reading;
	struct sample sample;
	bool has_objects, has_times;
	struct names part_keys;
	ARRAY_OF(uint32_t) parts;
};

// Finds a word like "1234.567890:" in the line, and returns its start.
static const char *find_time(const char *line)
{
	for (const char *word = skip_blanks(line); *word && *word != '\n';) {
		size_t whole = strspn(word, DIGITS);
		size_t fraction =
			whole && word[whole] == '.' ? strspn(word + whole + 1, DIGITS) : 0;
		if (fraction && word[whole + 1 + fraction] == ':')
			return word;
		word = skip_blanks(word + strcspn(word, BLANKS "\n"));
	}
	return NULL;
}

static bool starts_with_address(const char *text)
{
	text = skip_blanks(text);
	return text_read_hexadecimal(&text, &(uint64_t){ 0 }) && strchr(BLANKS "\r\n", *text);
}

static bool is_frame(const char *line)
{
	return (*line == '\t' || (*line == ' ' && !find_time(line))) && starts_with_address(line);
}

bool perf_script_is_start(const char *text)
{
	const char *second = strchr(text, '\n');
	return find_time(text) || (*text == '\t' && is_frame(text)) ||
	       (second && second[1] == '\t' && is_frame(second + 1));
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
	char *offset = strrchr(trim_end(symbol), '+');
	if (offset && text_after(offset, "+0x"))
		*offset = 0;
	frame.has_object = object != NULL;
	frame.is_inlined = object && strcmp(object, "inlined") == 0;
	frame.function.object = object && !frame.is_inlined ? profile_name(profile, object) : 0;
	frame.function.name = profile_name(profile, symbol);
	return frame;
}

static struct error *add_frame(struct perf_reader *reader, const char *line)
{
	struct sample *sample = &reader->sample;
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
	char *word = strrchr(trim_end(text), ' ');
	if (!word || word[1 + strspn(word + 1, characters)])
		return NULL;
	*word = 0;
	return word + 1;
}

// "NAME [PID/]TID [CPU]".
static uint32_t read_thread(struct perf_reader *reader, char *text)
{
	if (text_ends_with(trim_end(text), "]"))
		cut_word(text, "[]" DIGITS);
	const char *ids = cut_word(text, "-/" DIGITS) ?: "", *slash = strchr(ids, '/');
	struct part part = {
		.pid = slash ? strtoul(ids, NULL, 10) : 0,
		.thread = strtoul(slash ? slash + 1 : ids, NULL, 10),
		.thread_name = profile_name(reader->reading->profile, skip_blanks(trim_end(text))),
	};
	uint32_t number = names_add_bytes(&reader->part_keys, &part, sizeof(part));
	if (number == reader->parts.count)
		ARRAY_ADD(reader->parts, reading_add_part(reader->reading, part));
	return reader->parts.items[number];
}

// "[PERIOD] [EVENT:] [FRAME]". A tracepoint has its arguments in place of a frame.
static struct error *read_event(struct perf_reader *reader, const char *text)
{
	struct sample *sample = &reader->sample;
	const char *word = text = skip_blanks(text);
	uint64_t period = 1;
	if (strchr(BLANKS, word[strspn(word, DIGITS)]) && text_read_decimal(&word, &period))
		word = skip_blanks(word);
	size_t length = strcspn(word, BLANKS);
	bool has_event = length > 1 && word[length - 1] == ':';
	const char *frame = has_event ? word + length : text;
	if (starts_with_address(frame))
		sample->on_same_line = read_frame(reader->reading->profile, frame);
	if (!has_event)
		return NULL;
	sample->period = period;
	CLEANUP(free_memory) char *name = copy_bytes(word, length - 1);
	return reading_event(reader->reading, name, &sample->event);
}

static void open_sample(struct perf_reader *reader, char *thread)
{
	struct sample *sample = &reader->sample;
	sample->is_open = true;
	sample->part = read_thread(reader, thread);
	sample->event = NO_EVENT;
	sample->on_same_line = (struct frame){ 0 };
	sample->frames.count = 0;
}

// With no time, the event is the first word that ends in a colon.
static char *find_event(char *line)
{
	char *end = strstr(line, ": ") ?: strchr(line, 0) - text_ends_with(line, ":");
	while (*end && end > line && end[-1] != ' ')
		end--;
	return end;
}

static struct error *read_header(struct perf_reader *reader, char *line)
{
	struct reading *reading = reader->reading;
	char *time = (char *)find_time(line), *end = time ?: find_event(line);
	if (strstr(end, " PERF_RECORD_")) {
		if (strstr(end, " PERF_RECORD_LOST"))
			profile_note(reading->profile, "perf lost some samples.");
		return NULL;
	}
	if (reader->has_times && !time)
		return input_fault(reading->input, "neither a sample nor a frame: %.40s", line);
	if (reader->has_objects && input_line_is_ragged(reading->input) &&
	    !text_ends_with(line, ")"))
		return input_fault(reading->input, "the sample is truncated");
	reader->has_times |= time != NULL;
	CLEANUP(free_memory) char *thread = copy_bytes(line, end - line);
	open_sample(reader, thread);
	struct error *error = read_event(reader, time ? strchr(time, ':') + 1 : end);
	reader->has_objects |= reader->sample.on_same_line.has_object;
	return error;
}

static struct error *read_line(struct perf_reader *reader, char *line)
{
	// Where samples have times, a blank line need not end one.
	if (!*trim_end(line) || is_comment(line))
		return reader->has_times || !reader->sample.frames.count ? NULL
									 : close_sample(reader);
	if (is_frame(line)) {
		if (!reader->sample.is_open)
			open_sample(reader, (char[]){ "" });
		return add_frame(reader, line);
	}
	// Source lines and registers are indented too.
	if (line != skip_blanks(line) && reader->sample.is_open && !find_time(line))
		return NULL;
	return close_sample(reader) ?: read_header(reader, line);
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
