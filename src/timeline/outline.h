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

// Takes any event but an entry: a call is added when it ends. In each row, they must come in order.
// Returns the span that holds it, which lasts until the next in its row; or NULL if it is left out.
struct span *outline_add_event(struct outline *outline, const struct trace_event *event);

// Decoding adds the spans that touch the window.
void outline_encode(const struct outline *outline, struct bytes *out);
void outline_decode(struct byte_reader *reader, struct window window, uint32_t function_count,
		    struct outline *sum);
