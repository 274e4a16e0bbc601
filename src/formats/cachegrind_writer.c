#include "formats/cachegrind_writer.h"

#include "base/text.h"

#include <inttypes.h>

static const char *const event_order[] = { "Ir",   "I1mr", "ILmr", "Dr",  "D1mr", "DLmr", "Dw",
					   "D1mw", "DLmw", "Bc",   "Bcm", "Bi",	  "Bim" };

// The profile's events, in that order.
struct columns {
	size_t events[COUNT_OF(event_order)];
	size_t count;
};

static struct columns put_events(FILE *out, const struct profile *profile)
{
	struct columns columns = { 0 };
	fputs("events:", out);
	for (size_t i = 0; i < COUNT_OF(event_order); i++) {
		size_t event = profile_find_event(profile, event_order[i]);
		if (event == NO_EVENT)
			continue;
		columns.events[columns.count++] = event;
		fprintf(out, " %s", event_order[i]);
	}
	fputc('\n', out);
	return columns;
}

static void put_costs(FILE *out, const struct profile *profile, const struct columns *columns)
{
	const struct place *last = NULL;
	ARRAY_FOR_EACH(cost, profile->costs) {
		const struct place *place = &cost->place;
		bool is_new_file = !last || last->location.file != place->location.file;
		if (is_new_file)
			fprintf(out, "fl=%s\n", profile_text(profile, place->location.file));
		if (is_new_file || last->function != place->function)
			fprintf(out, "fn=%s\n",
				profile_text(profile,
					     profile->functions.items[place->function].name));
		fprintf(out, "%" PRIu32, place->location.line);
		for (size_t i = 0; i < columns->count; i++)
			fprintf(out, " %" PRIu64,
				profile_amounts(profile, cost->amounts)[columns->events[i]]);
		fputc('\n', out);
		last = place;
	}
}

void cachegrind_write(FILE *out, const struct profile *profile,
		      const struct callgrind_header *header)
{
	CLEANUP(free_memory) char *command = text_single_line(header->command);
	for (size_t i = 0; i < header->setup_count; i++)
		fprintf(out, "desc: %s\n", header->setup[i]);
	fprintf(out, "cmd: %s\n", command);
	struct columns columns = put_events(out, profile);
	put_costs(out, profile, &columns);
	fputs("summary:", out);
	for (size_t i = 0; i < columns.count; i++)
		fprintf(out, " %" PRIu64, profile_total(profile, columns.events[i]));
	fputc('\n', out);
}
