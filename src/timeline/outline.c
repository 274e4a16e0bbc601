#include "timeline/outline.h"

void outline_free(struct outline *outline)
{
	ARRAY_FOR_EACH(row, outline->rows)
		free(row->items);
	free(outline->rows.items);
	*outline = (struct outline){ 0 };
}

static struct span *merge_into(struct span *last, const struct span *span)
{
	last->end = span->end;
	last->count += span->count;
	last->busy += span->busy;
	if (span->longest.duration > last->longest.duration)
		last->longest = span->longest;
	return last;
}

static struct span *add_span(struct outline *outline, uint32_t row, struct span span)
{
	if (row >= MOST_ROWS)
		return NULL;
	ARRAY_EXTEND(outline->rows, row + 1, { 0 });
	span_row *spans = &outline->rows.items[row];
	if (spans->count) {
		struct span *last = &spans->items[spans->count - 1];
		if (span.end - last->start <= outline->resolution)
			return merge_into(last, &span);
		// A block that outlives its function goes on in the function's row.
		span.start = MIN(MAX(span.start, last->end), span.end);
	}
	ARRAY_ADD(*spans, span);
	return &spans->items[spans->count - 1];
}

struct span *outline_add_event(struct outline *outline, const struct trace_event *event)
{
	uint32_t row = event->kind == TRACE_EXIT    ? FIRST_CALL_ROW + event->depth
		       : event->kind == TRACE_PAUSE ? FIRST_PAUSE_ROW + event->pause
						    : MARK_ROW;
	uint64_t end = event->time + (event->kind == TRACE_PAUSE ? event->duration : 0);
	return add_span(outline, row,
			(struct span){ event->start,
				       end,
				       1,
				       end - event->start,
				       { event->start, end, event->duration, event->function,
					 event->flags } });
}

void outline_encode(const struct outline *outline, struct bytes *out)
{
	bytes_add_number(out, outline->rows.count);
	ARRAY_FOR_EACH(row, outline->rows) {
		uint64_t previous = 0;
		bytes_add_number(out, row->count);
		ARRAY_FOR_EACH(span, *row) {
			uint64_t longest = span->longest.end - span->longest.start;
			BYTES_ADD_NUMBERS(out, span->end - previous, span->end - span->start,
					  span->count, span->busy - longest,
					  span->end - span->longest.end, longest,
					  longest - span->longest.duration, span->longest.function,
					  span->longest.flags);
			previous = span->end;
		}
	}
}

static struct span decode_span(struct byte_reader *reader, uint64_t previous,
			       uint32_t function_count)
{
	struct span span = { .end = previous + read_below(reader, TIME_LIMIT - previous) };
	span.start = span.end - read_below(reader, span.end + 1);
	span.count = read_number(reader);
	span.busy = read_number(reader);
	span.longest.end = span.end - read_below(reader, span.end + 1);
	uint64_t longest = read_below(reader, span.longest.end + 1);
	span.busy += longest;
	span.longest.start = span.longest.end - longest;
	span.longest.duration = longest - read_below(reader, longest + 1);
	span.longest.function = read_below(reader, function_count);
	span.longest.flags = read_number(reader);
	return span;
}

void outline_decode(struct byte_reader *reader, struct window window, uint32_t function_count,
		    struct outline *sum)
{
	uint32_t row_count = read_below(reader, MOST_ROWS + 1);
	for (uint32_t row = 0; row < row_count; row++) {
		struct span span = { 0 };
		for (size_t count = read_count(reader); count > 0 && !reader->failed; count--) {
			span = decode_span(reader, span.end, function_count);
			if (span.end >= window.from && span.start <= window.to)
				add_span(sum, row, span);
		}
	}
}
