#include "timeline/min_time_filter.h"

#include <string.h>

// A call with more marks and pauses than this is kept, however short it is.
#define MOST_HELD_OTHERS 4096

void sieve_free(struct sieve *sieve)
{
	ARRAY_FOR_EACH(event, sieve->held)
		free((char *)event->text);
	free(sieve->held.items);
}

struct error *sieve_release(struct sieve *sieve, uint64_t now)
{
	struct error *error = NULL;
	size_t passed = 0;
	for (; passed < sieve->held.count && !error; passed++) {
		struct trace_event *event = &sieve->held.items[passed];
		if (event->kind == TRACE_ENTER && now - event->start < sieve->min_time)
			break;
		sieve->held_entries -= event->kind == TRACE_ENTER;
		error = sieve->pass(sieve->context, event);
		free((char *)event->text);
	}
	sieve->held.count -= passed;
	if (passed)
		memmove(sieve->held.items, sieve->held.items + passed,
			sieve->held.count * sizeof(*sieve->held.items));
	return error;
}

// What was inside the call moves to its caller.
static void drop_last_entry(struct sieve *sieve)
{
	struct trace_event *end = sieve->held.items + --sieve->held.count, *entry = end;
	while (entry->kind != TRACE_ENTER)
		entry--;
	for (; entry < end; entry++) {
		entry[0] = entry[1];
		entry->depth--;
	}
	sieve->held_entries--;
}

struct error *sieve_add(struct sieve *sieve, const struct trace_event *event)
{
	if (event->kind == TRACE_EXIT) {
		if (!sieve->held_entries || event->duration >= sieve->min_time ||
		    event->flags & CALL_CLIPPED)
			return sieve_release(sieve, UINT64_MAX)
				       ?: sieve->pass(sieve->context, event);
		drop_last_entry(sieve);
	} else {
		struct trace_event copy = *event;
		copy.text = event->text ? format_text("%s", event->text) : NULL;
		ARRAY_ADD(sieve->held, copy);
		sieve->held_entries += event->kind == TRACE_ENTER;
	}
	size_t others = sieve->held.count - sieve->held_entries;
	return (others && !sieve->held_entries) || others > MOST_HELD_OTHERS
		       ? sieve_release(sieve, UINT64_MAX)
		       : NULL;
}
