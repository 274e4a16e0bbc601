#include "timeline/min_time_filter.h"

#include "timeline/values.h"

#include <string.h>

// A call with more marks and pauses than this is kept, however short it is.
#define MOST_HELD_OTHERS 4096

static void free_event(const struct trace_event *event)
{
	free((void *)event->text);
	free((void *)event->arguments);
}

void min_time_filter_free(struct min_time_filter *filter)
{
	ARRAY_FOR_EACH(event, filter->held)
		free_event(event);
	free(filter->held.items);
}

struct error *min_time_filter_release(struct min_time_filter *filter, uint64_t now)
{
	struct error *error = NULL;
	size_t passed = 0;
	for (; passed < filter->held.count && !error; passed++) {
		struct trace_event *event = &filter->held.items[passed];
		if (event->kind == TRACE_ENTER && now - event->start < filter->min_time)
			break;
		filter->held_entries -= event->kind == TRACE_ENTER;
		error = filter->pass(filter->context, event);
		free_event(event);
	}
	filter->held.count -= passed;
	if (passed)
		memmove(filter->held.items, filter->held.items + passed,
			filter->held.count * sizeof(*filter->held.items));
	return error;
}

// What was inside the call moves to its caller.
static void drop_last_entry(struct min_time_filter *filter)
{
	struct trace_event *end = filter->held.items + --filter->held.count, *entry = end;
	while (entry->kind != TRACE_ENTER)
		entry--;
	free_event(entry);
	for (; entry < end; entry++) {
		entry[0] = entry[1];
		entry->depth--;
	}
	filter->held_entries--;
}

struct error *min_time_filter_add(struct min_time_filter *filter, const struct trace_event *event)
{
	if (event->kind == TRACE_EXIT) {
		if (!filter->held_entries || event->duration >= filter->min_time ||
		    event->flags & CALL_CLIPPED)
			return min_time_filter_release(filter, UINT64_MAX)
				       ?: filter->pass(filter->context, event);
		drop_last_entry(filter);
	} else {
		struct trace_event copy = *event;
		copy.text = event->text ? format_text("%s", event->text) : NULL;
		copy.arguments = values_copy(event->arguments);
		ARRAY_ADD(filter->held, copy);
		filter->held_entries += event->kind == TRACE_ENTER;
	}
	size_t others = filter->held.count - filter->held_entries;
	return (others && !filter->held_entries) || others > MOST_HELD_OTHERS
		       ? min_time_filter_release(filter, UINT64_MAX)
		       : NULL;
}
