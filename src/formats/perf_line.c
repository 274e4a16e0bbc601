#include "formats/perf_line.h"

#include "base/text.h"
#include "formats/reader.h"

#include <string.h>

#define DIGITS "0123456789"
#define LONGEST_THREAD_NAME 15
#define TIME_DECIMALS 6	 // Or 9.
#define ADDRESS_WIDTH 17 // These include the blanks before the number.
#define PERIOD_WIDTH 10

struct word {
	const char *blanks, *start, *end;
};

// The word is empty at the end of the line.
static struct word word_after(const char *blanks)
{
	const char *start = skip_blanks(blanks);
	return (struct word){ blanks, start, start + strcspn(start, " \t\r\n") };
}

#define FOR_EACH_WORD(each, text, limit)          \
	for (struct word each = word_after(text); \
	     (each).end > (each).start && (each).start < (limit); (each) = word_after((each).end))

static bool has_only(struct word word, const char *characters)
{
	return word.end > word.start && word.start + strspn(word.start, characters) >= word.end;
}

static bool is_address(struct word word)
{
	return has_only(word, DIGITS "abcdef");
}

bool perf_line_starts_with_address(const char *text)
{
	return is_address(word_after(text));
}

// Of a word like "1234.567890:"; or 0.
static size_t time_decimals(struct word word)
{
	const char *point = word.start + strspn(word.start, DIGITS);
	size_t decimals = point > word.start && *point == '.' ? strspn(point + 1, DIGITS) : 0;
	return decimals && point[1 + decimals] == ':' ? decimals : 0;
}

static bool may_be_in_thread_name(const char *line, struct word word)
{
	return word.end - skip_blanks(line) <= LONGEST_THREAD_NAME;
}

// A thread's name may hold what looks like a time, and so may the arguments of a tracepoint.
static struct word find_time(const char *line, const char *end)
{
	struct word found = { 0 };
	FOR_EACH_WORD(word, line, end) {
		size_t decimals = time_decimals(word);
		if (decimals >= TIME_DECIMALS || (decimals && !found.start))
			found = word;
		if (found.start && !may_be_in_thread_name(line, found))
			break;
	}
	return found;
}

static bool is_padded_address(struct word word)
{
	return is_address(word) && word.end - word.blanks >= ADDRESS_WIDTH;
}

// The data's address may come before the code's, and physical ones after it.
static const char *find_padded_address(const char *text, const char *end)
{
	const char *found = NULL;
	FOR_EACH_WORD(word, text, end) {
		struct word next = word_after(word.end);
		bool has_symbol = next.end > next.start && !is_padded_address(next);
		if (is_padded_address(word) && (has_symbol || !found))
			found = word.start;
	}
	return found;
}

static bool is_event(struct word word)
{
	return word.end - word.start > 1 && word.end[-1] == ':' &&
	       !text_after(word.start, "ilen:") && !text_after(word.start, "insn:");
}

// With no time to go by. A word of the thread's name gives way to a later one.
static struct word find_event(const char *line, const char *end)
{
	struct word found = { 0 };
	FOR_EACH_WORD(word, line, end)
		if (is_event(word) && (!found.start || may_be_in_thread_name(line, found)))
			found = word;
	return found;
}

static void take_period(struct word word, struct perf_line *fields)
{
	fields->has_period =
		has_only(word, DIGITS) && text_read_decimal(&word.start, &fields->period);
}

// "[PERIOD] [EVENT:]". Returns where those end.
static const char *split_after_time(struct word time, struct perf_line *fields)
{
	const char *rest = strchr(time.start, ':') + 1;
	struct word first = word_after(rest), second = word_after(first.end);
	bool is_padded = first.end - first.blanks >= PERIOD_WIDTH && first.start != fields->frame;
	if (is_event(second) || is_padded)
		take_period(first, fields);
	struct word event = fields->has_period ? second : first;
	if (!is_event(event))
		return event.blanks;
	fields->event = event.start;
	fields->event_length = event.end - event.start - 1;
	return event.end;
}

// "THREAD [PERIOD] [EVENT:]". Returns where those end.
static const char *split_without_time(const char *line, const char *end, struct perf_line *fields)
{
	struct word event = find_event(line, end), last = { line, line, line };
	const char *thread_end = event.start ?: end;
	FOR_EACH_WORD(word, line, thread_end)
		last = word;
	if (last.end - last.blanks >= PERIOD_WIDTH)
		take_period(last, fields);
	fields->thread_length = (fields->has_period ? last.start : thread_end) - line;
	fields->event = event.start;
	fields->event_length = event.start ? event.end - event.start - 1 : 0;
	return event.end ?: end;
}

struct perf_line perf_line_split(const char *line)
{
	const char *end = strchrnul(line, '\n'), *rest;
	struct word time = find_time(line, end);
	struct perf_line fields = { .time = time.start,
				    .frame = find_padded_address(time.end ?: line, end) };
	if (time.start) {
		fields.thread_length = time.start - line;
		rest = split_after_time(time, &fields);
	} else {
		rest = split_without_time(line, fields.frame ?: end, &fields);
	}
	if (!fields.frame && perf_line_starts_with_address(rest))
		fields.frame = rest;
	return fields;
}
