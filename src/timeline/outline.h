// A stretch of one track as it is drawn: calls that are too short to tell apart are merged.
#pragma once

#include "base/array.h"
#include "timeline/bytes.h"
#include "timeline/event.h"

// A row for marks, one for each kind of pause, and one for each depth. Deeper calls are left out.
enum {
	MARK_ROW,
	FIRST_PAUSE_ROW,
	FIRST_CALL_ROW = 16,
	MOST_ROWS = FIRST_CALL_ROW + 1024,
};

// One call, pause or mark, or several neighbours in a row. The longest of them is always told
// exactly, so that one slow call shows however far the view is zoomed out.
struct span {
	uint64_t start, end;
	uint64_t count;
	uint64_t busy; // The sum of their lengths.
	struct {
		uint64_t start, end;
		uint64_t duration; // Less overhead.
		uint32_t function, flags;
	} longest;
};

typedef ARRAY_OF(struct span) span_row;

// A zeroed one with a resolution is empty.
struct outline {
	uint64_t resolution;	 // What is merged lies within about so many nanoseconds.
	ARRAY_OF(span_row) rows; // Each in the order of time.
};

void outline_free(struct outline *outline);

void outline_append(struct outline *outline, uint32_t row, struct span span);

// In each row, spans must come in the order of time.
static inline __attribute__((always_inline)) void outline_add(struct outline *outline, uint32_t row,
							      struct span span)
{
	span_row *spans = row < outline->rows.count ? &outline->rows.items[row] : NULL;
	struct span *last = spans && spans->count ? &spans->items[spans->count - 1] : NULL;
	if (!last || span.end - last->start > outline->resolution) {
		outline_append(outline, row, span);
		return;
	}
	last->end = span.end;
	last->count += span.count;
	last->busy += span.busy;
	if (span.longest.duration > last->longest.duration)
		last->longest = span.longest;
}

// Takes any event but an entry: a call is added when it ends.
static inline __attribute__((always_inline)) void outline_add_event(struct outline *outline,
								    const struct trace_event *event)
{
	uint32_t row = event->kind == TRACE_EXIT    ? FIRST_CALL_ROW + event->depth
		       : event->kind == TRACE_PAUSE ? FIRST_PAUSE_ROW + event->pause
						    : MARK_ROW;
	uint64_t end = event->time + (event->kind == TRACE_PAUSE ? event->duration : 0);
	outline_add(outline, row,
		    (struct span){ event->start,
				   end,
				   1,
				   end - event->start,
				   { event->start, end, event->duration, event->function,
				     event->flags } });
}

// Decoding adds the spans that touch the window.
void outline_encode(const struct outline *outline, struct bytes *out);
void outline_decode(struct byte_reader *reader, struct window window, uint32_t function_count,
		    struct outline *sum);
