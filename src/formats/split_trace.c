#include "formats/split_trace.h"

#include "base/names.h"
#include "profile/name_match.h"
#include "timeline/chunk_builder.h"
#include "timeline/values.h"
#include "timeline/writer.h"

#include <string.h>
#include <sys/mman.h>

#define CHUNK_SIZE (128ul << 10)
#define MOST_SPLITS 64

struct splitting {
	const struct trace_splits *splits;
	const struct catalog *catalog;
	struct trace_writer writer;
	uint64_t *splits_of;  // For each function, a mask of those that name it.
	uint64_t used_splits; // Those that have found their argument.

	struct names variants; // By function and suffix, numbered from the first new function on.
	struct names admitted; // By function, split and value.
	struct names value_counters; // By function and split; numbers the next array.
	ARRAY_OF(uint64_t) value_counts;

	// A result is known only at the exit, so a first walk of the track names its calls.
	ARRAY_OF(uint32_t) named; // The new function of each call that is split, by entry.
	ARRAY_OF(size_t) open;	  // Indexes in that.
	size_t next_named;
	struct chunk_builder builder;
};

struct error *trace_splits_parse(const char *name, const char *value, void *field)
{
	struct trace_splits *splits = field;
	if (splits->all.count == MOST_SPLITS)
		return error_new("--%s may be given %d times", name, MOST_SPLITS);
	ARRAY_ADD(splits->all, { 0 });
	return split_parse(name, value, &splits->all.items[splits->all.count - 1]);
}

void trace_splits_free(struct trace_splits *splits)
{
	ARRAY_FOR_EACH(split, splits->all)
		split_free(split);
	free(splits->all.items);
}

static bool find_value(const struct splitting *splitting, const struct trace_event *exit,
		       const char *argument, struct value *out)
{
	struct value_cursor at = values_open(
		argument_is_result(argument) ? exit->results : exit->arguments, splitting->catalog);
	while (values_next(&at)) {
		*out = at.value;
		if (strcmp(at.name, argument) == 0)
			return true;
	}
	return false;
}

static bool is_within_limit(struct splitting *splitting, uint32_t function, size_t split,
			    const char *spelled)
{
	CLEANUP(free_memory) char *key = format_text("%u %zu %s", function, split, spelled);
	if (names_contain(&splitting->admitted, key))
		return true;
	uint32_t counter = names_add_bytes(&splitting->value_counters,
					   (uint64_t[]){ function, split }, 2 * sizeof(uint64_t));
	ARRAY_EXTEND(splitting->value_counts, counter + 1, 0);
	uint64_t count = splitting->value_counts.items[counter]++;
	if (count < splitting->splits->most_values)
		names_add(&splitting->admitted, key);
	else if (count == splitting->splits->most_values)
		catalog_note(
			&splitting->writer.source.catalog,
			format_text("%s has over %lu values of %s, and the later ones are called "
				    "other; give borders, or raise --separate-par-limit.",
				    splitting->catalog->functions.items[function].name, count,
				    splitting->splits->all.items[split].argument));
	return count < splitting->splits->most_values;
}

static struct error *put_suffix(FILE *out, struct splitting *splitting, size_t index,
				const struct trace_event *exit)
{
	const struct split *split = &splitting->splits->all.items[index];
	struct value value;
	if (!find_value(splitting, exit, split->argument, &value))
		return NULL;
	if (split->border_count && value.type == TYPE_TEXT)
		return error_new("--separate-par=%s:%s: a string has no borders", split->pattern,
				 split->argument);
	splitting->used_splits |= 1ul << index;
	fputc(':', out);
	int64_t number;
	if (split->border_count && value_as_integer(&value, &number)) {
		unsigned reached = 0;
		while (reached < split->border_count && number >= split->borders[reached])
			reached++;
		split_put_bucket(out, split, value.type, reached);
		return NULL;
	}
	CLEANUP(free_memory)
	char *label = split_label(split->argument), *spelled = value_spell(&value);
	fprintf(out, "%s=%s", label,
		is_within_limit(splitting, exit->function, index, spelled) ? spelled : "other");
	return NULL;
}

static uint32_t variant_of(struct splitting *splitting, uint32_t function, const char *suffix)
{
	CLEANUP(free_memory) char *key = format_text("%u%s", function, suffix);
	struct catalog *catalog = &splitting->writer.source.catalog;
	uint32_t variant =
		splitting->catalog->functions.count + names_add(&splitting->variants, key);
	const struct trace_function *own = &splitting->catalog->functions.items[function];
	if (variant == catalog->functions.count)
		ARRAY_ADD(catalog->functions,
			  { format_text("%s%s", own->name, suffix), format_text("%s", own->symbol),
			    format_text("%s", own->file), own->line, own->module, own->address });
	return variant;
}

static struct error *name_call(void *context, const struct trace_event *event)
{
	struct splitting *splitting = context;
	uint64_t splits = event->kind <= TRACE_EXIT ? splitting->splits_of[event->function] : 0;
	if (splits && event->kind == TRACE_ENTER) {
		ARRAY_ADD(splitting->open, splitting->named.count);
		ARRAY_ADD(splitting->named, event->function);
	}
	if (!splits || event->kind == TRACE_ENTER || !splitting->open.count)
		return NULL;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	struct error *error = NULL;
	for (; splits && !error; splits &= splits - 1)
		error = put_suffix(out, splitting, __builtin_ctzl(splits), event);
	CLEANUP(free_memory) char *suffix = text_stream_close(&stream);
	size_t index = splitting->open.items[--splitting->open.count];
	if (*suffix)
		splitting->named.items[index] = variant_of(splitting, event->function, suffix);
	return error;
}

static struct error *cut_chunk(struct splitting *splitting)
{
	CLEANUP(bytes_free) struct bytes chunk = builder_take(&splitting->builder, 0);
	return writer_add_chunk(&splitting->writer, &chunk);
}

static struct error *copy_event(void *context, const struct trace_event *original)
{
	struct splitting *splitting = context;
	struct trace_event event = *original;
	event.flags &= ~CALL_CLIPPED;
	if (event.kind == TRACE_ENTER && splitting->splits_of[event.function] &&
	    splitting->next_named < splitting->named.count)
		event.function = splitting->named.items[splitting->next_named++];
	builder_add(&splitting->builder, &event);
	return builder_size(&splitting->builder) <
			       MAX(CHUNK_SIZE, splitting->builder.open_calls.count)
		       ? NULL
		       : cut_chunk(splitting);
}

static struct error *copy_track(struct splitting *splitting, const struct timeline *timeline,
				uint32_t track)
{
	splitting->named.count = splitting->open.count = splitting->next_named = 0;
	splitting->writer.source.catalog.tracks.items[track].root = (struct stretch){ 0 };
	builder_init(&splitting->builder, track,
		     splitting->catalog->tracks.items[track].root.start);
	struct error *error = timeline_walk(timeline, track, WHOLE_TRACE, 0, name_call, splitting);
	error = error ?: timeline_walk(timeline, track, WHOLE_TRACE, 0, copy_event, splitting);
	if (!error && builder_size(&splitting->builder))
		error = cut_chunk(splitting);
	builder_free(&splitting->builder);
	return error ?: indexer_end_track(&splitting->writer.indexer, track);
}

static struct error *missing_argument(const struct split *split, const struct catalog *catalog,
				      const char *name)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	ARRAY_FOR_EACH(argument, catalog->argument_names)
		fprintf(out, "%s%s", argument == catalog->argument_names.items ? "; it has " : ", ",
			*argument);
	CLEANUP(free_memory) char *recorded = text_stream_close(&stream);
	return error_new("%s has no argument %s of %s%.2000s; record it with trace --args=%s:%s",
			 name, split->argument, split->pattern, recorded, split->pattern,
			 split->argument);
}

// Returns the splits that name any function.
static uint64_t match_functions(struct splitting *splitting)
{
	uint64_t matched = 0;
	ARRAY_FOR_EACH(split, splitting->splits->all) {
		uint64_t bit = 1ul << (split - splitting->splits->all.items);
		struct pattern pattern = { split->pattern };
		for (size_t i = ELIDED_CALLERS + 1; i < splitting->catalog->functions.count; i++)
			if (name_try(&pattern, splitting->catalog->functions.items[i].name, NULL))
				splitting->splits_of[i] |= bit;
		matched |= pattern.has_matched ? bit : 0;
		pattern_finish(&pattern, "--separate-par");
	}
	return matched;
}

static struct error *write_split(struct splitting *splitting, const struct timeline *timeline,
				 int fd, const char *name)
{
	struct error *error = writer_start(&splitting->writer, fd, name, "");
	CLEANUP(bytes_free) struct bytes catalog = { 0 };
	catalog_encode(splitting->catalog, (struct catalog_counts){ 0 }, &catalog);
	catalog_decode(&catalog, &splitting->writer.source.catalog);
	uint64_t matched = match_functions(splitting);
	for (uint32_t track = 0; track < splitting->catalog->tracks.count && !error; track++)
		error = copy_track(splitting, timeline, track);
	uint64_t unused = matched & ~splitting->used_splits;
	if (!error && unused)
		return missing_argument(&splitting->splits->all.items[__builtin_ctzl(unused)],
					splitting->catalog, name);
	return error ?: writer_finish(&splitting->writer);
}

static void splitting_free(struct splitting *splitting)
{
	writer_free(&splitting->writer);
	names_free(&splitting->variants);
	names_free(&splitting->admitted);
	names_free(&splitting->value_counters);
	free(splitting->value_counts.items);
	free(splitting->named.items);
	free(splitting->open.items);
	free(splitting->splits_of);
}

struct error *trace_splits_apply(const struct trace_splits *splits, const char *name,
				 struct timeline **timeline)
{
	if (!splits || !splits->all.count)
		return NULL;
	CLEANUP(close_fd) int fd = memfd_create("split trace", MFD_CLOEXEC);
	if (fd < 0)
		return error_from_errno("cannot make a file in memory");
	const struct catalog *catalog = timeline_catalog(*timeline);
	CLEANUP(splitting_free)
	struct splitting splitting = {
		splits, catalog, .splits_of = allocate(catalog->functions.count, sizeof(uint64_t))
	};
	struct timeline *split = NULL;
	struct error *error = write_split(&splitting, *timeline, fd, name)
				      ?: timeline_open_descriptor(fd, name, &split);
	if (!error) {
		timeline_close(*timeline);
		*timeline = split;
	}
	return error;
}
