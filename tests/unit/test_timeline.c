// Random event streams go through the writer, and every query is checked against a plain scan of
// the events themselves.
#include "unit.h"

#include "base/duration.h"
#include "timeline/chunk_builder.h"
#include "timeline/explain.h"
#include "timeline/matches.h"
#include "timeline/values.h"
#include "timeline/writer.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTIONS 140
#define TRACKS 3

typedef ARRAY_OF(struct trace_event) event_list;

struct sample {
	int fd;
	uint64_t size;
	event_list events[TRACKS];
	ARRAY_OF(struct written_chunk {
		uint32_t track;
		size_t event_count; // Of the track, with this chunk.
		uint64_t file_size;
	}) chunks;
};

static void succeed(struct error *error)
{
	if (error)
		fail_msg("%s", error_text(error));
}

static uint64_t random_time(uint64_t *seed)
{
	uint32_t choice = random_below(seed, 100);
	return choice < 20   ? 0
	       : choice < 90 ? random_below(seed, 100)
	       : choice < 99 ? random_below(seed, 30000)
			     : (uint64_t)random_below(seed, 1000) << 24;
}

// Lists of values, whose sizes take one, two and three bytes.
static const uint8_t small_list[1 + 5] = { 5, 1, 2 }, large_list[2 + 130] = { 0x82, 1, 3, 4 },
				    huge_list[3 + (1 << 14)] = { 0x80, 0x80, 1, 5, 6 };

static const uint8_t *random_values(uint64_t *seed)
{
	uint32_t choice = random_below(seed, 4000);
	return choice < 800    ? small_list
	       : choice < 900  ? large_list
	       : choice == 900 ? huge_list
			       : NULL;
}

// The one of those that a list from a file is a copy of.
static const uint8_t *original_values(const uint8_t *list)
{
	if (!list)
		return NULL;
	const uint8_t *original = list[0] == small_list[0]   ? small_list
				  : list[0] == large_list[0] ? large_list
							     : huge_list;
	assert_int_equal(memcmp(list, original, values_size(original)), 0);
	return original;
}

// Keeps its own account of the open calls, so that it checks the builder's.
struct generator {
	event_list open;
	uint64_t time;
};

static struct trace_event exit_event(struct generator *generator, uint32_t flags)
{
	struct trace_event exit = generator->open.items[--generator->open.count];
	exit.kind = TRACE_EXIT;
	exit.flags |= flags;
	exit.time = generator->time;
	exit.duration += exit.time - exit.start; // It held minus the overhead.
	return exit;
}

static struct trace_event random_event(uint64_t *seed, struct generator *generator)
{
	uint32_t choice = random_below(seed, 100), depth = generator->open.count;
	uint64_t time = generator->time += random_time(seed);
	struct trace_event event = { .depth = depth, .time = time, .start = time };
	if (choice < 2) {
		event.kind = TRACE_MARK;
		event.text = choice ? "a \"mark\"\n" : "";
	} else if (choice < 5) {
		event.kind = TRACE_PAUSE;
		event.pause = random_below(seed, PAUSE_KINDS);
		generator->time += event.duration = random_time(seed) + 1;
		ARRAY_FOR_EACH(call, generator->open)
			call->duration -= pause_is_overhead(event.pause) ? event.duration : 0;
	} else if (depth > 0 && choice < 48 + depth) {
		event = exit_event(generator, random_below(seed, 30) ? 0 : CALL_UNWOUND);
		event.results = random_values(seed);
	} else {
		event.function = 1 + random_below(seed, random_below(seed, 20) ? 3 : FUNCTIONS);
		event.flags = random_below(seed, 50) ? 0 : CALL_UNCOUNTED | CALL_UNTIMED;
		event.arguments = random_values(seed);
		ARRAY_ADD(generator->open, event);
	}
	return event;
}

static void fill_catalog(struct catalog *catalog)
{
	for (int i = 1; i <= FUNCTIONS; i++)
		ARRAY_ADD(catalog->functions, { format_text("f%d", i), format_text("s"),
						format_text("a.c"), .module = NO_MODULE });
	for (uint32_t i = 0; i < TRACKS; i++)
		ARRAY_ADD(catalog->tracks,
			  { 7, 7 + i, .name = format_text("t"), .command = format_text("c") });
}

static void write_chunk(struct sample *sample, struct trace_writer *writer,
			struct chunk_builder *builder, bool is_dropped)
{
	CLEANUP(bytes_free) struct bytes chunk = builder_take(builder, 0);
	uint32_t track = builder->header.track;
	if (is_dropped)
		return;
	succeed(writer_add_chunk(writer, &chunk));
	ARRAY_ADD(sample->chunks, { track, sample->events[track].count, writer->source.file.size });
}

// With `drops`, a third of the chunks are not written.
static struct sample write_sample(uint64_t seed, size_t event_count, uint32_t chunk_events,
				  bool drops)
{
	struct sample sample = { memfd_create("trace", 0) };
	struct trace_writer writer;
	struct chunk_builder builders[TRACKS];
	struct generator generators[TRACKS] = { 0 };
	succeed(writer_start(&writer, sample.fd, "sample", "command"));
	fill_catalog(&writer.source.catalog);
	for (uint32_t track = 0; track < TRACKS; track++)
		builder_init(&builders[track], track, generators[track].time = 1000 * track);
	for (size_t i = 0; i < event_count; i++) {
		uint32_t track = random_below(&seed, 4) ? 0 : random_below(&seed, TRACKS);
		struct trace_event event = random_event(&seed, &generators[track]);
		ARRAY_ADD(sample.events[track], event);
		builder_add(&builders[track], &event);
		if (!random_below(&seed, chunk_events))
			write_chunk(&sample, &writer, &builders[track],
				    drops && !random_below(&seed, 3));
	}
	for (uint32_t track = 0; track < TRACKS; track++) {
		write_chunk(&sample, &writer, &builders[track], false);
		while (generators[track].open.count)
			ARRAY_ADD(sample.events[track],
				  exit_event(&generators[track], CALL_UNFINISHED));
		free(generators[track].open.items);
		builder_free(&builders[track]);
	}
	succeed(writer_finish(&writer));
	sample.size = writer.source.file.size;
	writer_free(&writer);
	return sample;
}

static void free_sample(struct sample *sample)
{
	close(sample->fd);
	free(sample->chunks.items);
	for (size_t i = 0; i < TRACKS; i++)
		free(sample->events[i].items);
}

static struct timeline *open_sample(const struct sample *sample)
{
	struct timeline *timeline = NULL;
	succeed(timeline_open_descriptor(sample->fd, "sample", &timeline));
	return timeline;
}

static struct error *collect(void *list, const struct trace_event *event)
{
	struct trace_event copy = *event;
	copy.text = event->text && *event->text
			    ? (assert_string_equal(event->text, "a \"mark\"\n"), "mark")
			    : NULL;
	copy.arguments = original_values(event->arguments);
	copy.results = original_values(event->results);
	ARRAY_ADD(*(event_list *)list, copy);
	return NULL;
}

// Checks that the events are in order and balanced.
static event_list walk(const struct timeline *timeline, uint32_t track, struct window window,
		       uint64_t min_time)
{
	event_list events = { 0 };
	succeed(timeline_walk(timeline, track, window, min_time, collect, &events));
	uint64_t time = window.from, depth = 0;
	ARRAY_FOR_EACH(event, events) {
		assert_in_range(event->time, time, window.to);
		time = event->time + (event->kind == TRACE_PAUSE ? event->duration : 0);
		depth -= event->kind == TRACE_EXIT;
		assert_int_equal(event->depth, depth);
		depth += event->kind == TRACE_ENTER;
	}
	assert_true(depth == 0 && time <= window.to);
	return events;
}

static void assert_same_event(const struct trace_event *a, const struct trace_event *b)
{
	assert_true(a->kind == b->kind && a->flags == b->flags && a->function == b->function &&
		    a->pause == b->pause);
	assert_true(a->time == b->time && a->start == b->start && a->duration == b->duration);
	assert_true(a->arguments == b->arguments && a->results == b->results);
	assert_true((a->text && *a->text) == (b->text && *b->text));
}

static struct window random_window(uint64_t *seed, const event_list *events)
{
	size_t first = random_below(seed, events->count),
	       span = random_below(seed, 2) ? 50 : events->count;
	size_t last = first + random_below(seed, MIN(span, events->count - first));
	uint64_t from = events->items[first].time + random_below(seed, 2),
		 to = events->items[last].time + random_below(seed, 3);
	return (struct window){ from, MAX(from, to) };
}

static void every_event_comes_back(void **state)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		CLEANUP(free_sample)
		struct sample sample = write_sample(seed, seed * seed * 10, 1 + seed * 3, false);
		CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
		assert_int_equal(timeline_catalog(timeline)->notes.count, 0);
		for (uint32_t track = 0; track < TRACKS; track++) {
			event_list events = walk(timeline, track, WHOLE_TRACE, 0);
			assert_int_equal(events.count, sample.events[track].count);
			for (size_t i = 0; i < events.count; i++)
				assert_same_event(&events.items[i], &sample.events[track].items[i]);
			free(events.items);
		}
	}
}

struct totals {
	uint64_t calls, self, blocked, timed, least, greatest;
};

static uint64_t overlap(struct window window, uint64_t from, uint64_t to)
{
	return MAX(MIN(to, window.to), MAX(from, window.from)) - MAX(from, window.from);
}

static void scan_totals(const event_list *events, struct window window,
			struct totals totals[FUNCTIONS + 1])
{
	uint32_t open[1000] = { 0 };
	uint64_t time = 0;
	ARRAY_FOR_EACH(event, *events) {
		struct totals *running = &totals[open[event->depth + (event->kind == TRACE_EXIT)]];
		running->self += overlap(window, time, event->time);
		time = event->time;
		if (event->kind == TRACE_ENTER)
			open[event->depth + 1] = event->function;
		if (event->kind == TRACE_PAUSE) {
			uint64_t length = overlap(window, event->time, time += event->duration);
			running->self += pause_is_cost(event->pause) ? length : 0;
			running->blocked += event->pause == PAUSE_BLOCKED ? length : 0;
		}
		if (event->kind != TRACE_EXIT || time < window.from || event->start > window.to)
			continue;
		running->calls += !(event->flags & CALL_UNCOUNTED);
		if (!(event->flags & CALL_UNTIMED)) {
			running->least = running->timed++ ? MIN(running->least, event->duration)
							  : event->duration;
			running->greatest = MAX(running->greatest, event->duration);
		}
	}
}

static void a_windows_sum_is_that_of_its_events(void **state)
{
	uint64_t seed = 1;
	CLEANUP(free_sample) struct sample sample = write_sample(seed, 20000, 100, false);
	CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
	for (int round = 0; round < 150; round++) {
		struct window window =
			round ? random_window(&seed, &sample.events[0]) : WHOLE_TRACE;
		struct totals expected[FUNCTIONS + 1] = { 0 }, found[FUNCTIONS + 1] = { 0 };
		CLEANUP(summary_free) struct summary summary = { 0 };
		for (uint32_t track = 0; track < TRACKS; track++)
			scan_totals(&sample.events[track], window, expected);
		succeed(timeline_sum(timeline, ALL_TRACKS, window, &summary));
		ARRAY_FOR_EACH(node, summary.nodes) {
			const struct durations *durations =
				summary_durations(&summary, node->function);
			struct totals *sum = &found[node->function];
			*sum = (struct totals){
				sum->calls + node->calls,     sum->self + node->self,
				sum->blocked + node->blocked, durations->histogram.count,
				durations->histogram.least,   durations->histogram.greatest
			};
		}
		assert_memory_equal(found + 1, expected + 1, FUNCTIONS * sizeof(*found));
	}
}

static void a_walk_keeps_the_long_calls_of_its_window(void **state)
{
	uint64_t seed = 2;
	CLEANUP(free_sample) struct sample sample = write_sample(seed, 5000, 40, false);
	CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
	for (int round = 0; round < 200; round++) {
		struct window window = random_window(&seed, &sample.events[0]);
		uint64_t min_time = random_time(&seed), expected = 0, found = 0;
		ARRAY_FOR_EACH(event, sample.events[0])
			if (event->kind == TRACE_EXIT && event->time >= window.from &&
			    event->start <= window.to &&
			    (event->duration >= min_time || event->time > window.to))
				expected += event->start + event->function;
		event_list events = walk(timeline, 0, window, min_time);
		ARRAY_FOR_EACH(event, events)
			found += event->kind == TRACE_EXIT ? event->start + event->function : 0;
		assert_int_equal(found, expected);
		free(events.items);
	}
}

static bool outline_shows(const struct outline *outline, const struct trace_event *exit)
{
	ARRAY_FOR_EACH(span, outline->rows.items[FIRST_CALL_ROW + exit->depth])
		if (span->start <= exit->start && exit->time <= span->end &&
		    span->longest.duration >= exit->duration &&
		    (span->count == 1 || span->end - span->start <= outline->resolution))
			return true;
	return false;
}

static void an_outline_covers_every_call_and_hides_no_slow_one(void **state)
{
	uint64_t seed = 3;
	CLEANUP(free_sample) struct sample sample = write_sample(seed, 10000, 20, false);
	CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
	for (int round = 0; round < 60; round++) {
		struct window window =
			round ? random_window(&seed, &sample.events[0]) : WHOLE_TRACE;
		uint32_t columns = 1 + random_below(&seed, 600);
		CLEANUP(outline_free) struct outline outline = { 0 };
		succeed(timeline_outline(timeline, 0, window, columns, &outline));
		ARRAY_FOR_EACH(event, sample.events[0])
			if (event->kind == TRACE_EXIT && event->time >= window.from &&
			    event->start <= window.to)
				assert_true(FIRST_CALL_ROW + event->depth < outline.rows.count &&
					    outline_shows(&outline, event));
		ARRAY_FOR_EACH(row, outline.rows)
			assert_true(!outline.resolution || row->count <= 4 * columns + 4);
	}
}

static int by_end(const void *left, const void *right)
{
	const struct timed_call *a = left, *b = right;
	return ORDER(a->end, b->end)
		?: ORDER(a->track, b->track) ?: ORDER(a->start, b->start) ?: ORDER(a->depth, b->depth);
}

static struct timed_call step(const struct timeline *timeline, const bool *is_sought,
			      struct timed_call from, bool is_backward)
{
	struct timed_call nearest = { 0 };
	for (uint32_t track = 0; track < TRACKS; track++)
		succeed(matches_find_next(timeline, track, is_sought, &from, is_backward,
					  &nearest));
	return nearest;
}

static void matches_are_counted_and_stepped_through_both_ways(void **state)
{
	CLEANUP(free_sample) struct sample sample = write_sample(5, 20000, 30, false);
	CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
	bool is_sought[FUNCTIONS + 1] = { [20 ... 40] = true };
	call_list calls = { 0 };
	uint64_t count = 0;
	for (uint32_t track = 0; track < TRACKS; track++) {
		succeed(matches_count(timeline, track, is_sought, &count));
		ARRAY_FOR_EACH(event, sample.events[track])
			if (event->kind == TRACE_EXIT && is_sought[event->function] &&
			    !(event->flags & CALL_UNTIMED))
				ARRAY_ADD(calls, call_of_exit(event, track));
	}
	assert_true(count == calls.count && count > 20);
	ARRAY_SORT(calls, by_end);
	for (size_t i = 0; i + 1 < count; i++) {
		struct timed_call next = step(timeline, is_sought, calls.items[i], false),
				  previous = step(timeline, is_sought, calls.items[i + 1], true);
		assert_true(!by_end(&next, &calls.items[i + 1]) &&
			    !by_end(&previous, &calls.items[i]));
	}
	assert_false(step(timeline, is_sought, calls.items[0], true).function);
	free(calls.items);
}

static void the_columns_with_a_match_are_marked_and_none_far_from_one(void **state)
{
	enum {
		COLUMNS = 50
	};
	uint64_t seed = 6;
	CLEANUP(free_sample) struct sample sample = write_sample(seed, 20000, 20, false);
	CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
	for (int round = 0; round < 100; round++) {
		bool is_sought[FUNCTIONS + 1] = { 0 }, expected[COLUMNS] = { 0 },
					   found[COLUMNS] = { 0 };
		is_sought[1 + random_below(&seed, round % 2 ? 3 : FUNCTIONS)] = true;
		struct window window = random_window(&seed, &sample.events[0]);
		uint64_t length = window.to - window.from + 1;
		ARRAY_FOR_EACH(event, sample.events[0]) {
			if (event->kind != TRACE_EXIT || !is_sought[event->function] ||
			    event->time < window.from || event->start > window.to)
				continue;
			uint64_t first = (MAX(event->start, window.from) - window.from) * COLUMNS /
					 length,
				 last = (MIN(event->time, window.to) - window.from) * COLUMNS /
					length;
			memset(expected + first, true, last - first + 1);
		}
		succeed(matches_mark(timeline, 0, is_sought, window, COLUMNS, found));
		for (int i = 0; i < COLUMNS; i++) {
			bool is_near = expected[MAX(i - 1, 0)] || expected[MIN(i + 1, COLUMNS - 1)];
			assert_true(found[i] == expected[i] || (found[i] && is_near));
		}
	}
}

static int longest_first(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)right, *(const uint64_t *)left);
}

static void the_slowest_and_the_median_call_are_found(void **state)
{
	CLEANUP(free_sample) struct sample sample = write_sample(4, 20000, 100, false);
	CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
	CLEANUP(summary_free) struct summary summary = { 0 };
	succeed(timeline_sum(timeline, 0, WHOLE_TRACE, &summary));
	const struct durations *durations = summary_durations(&summary, 1);
	ARRAY_OF(uint64_t) sorted = { 0 };
	ARRAY_FOR_EACH(event, sample.events[0])
		if (event->kind == TRACE_EXIT && event->function == 1 &&
		    !(event->flags & CALL_UNTIMED))
			ARRAY_ADD(sorted, event->duration);
	ARRAY_SORT(sorted, longest_first);

	assert_true(sorted.count > 1000);
	for (size_t most = 1; most < MIN(sorted.count, 1000); most *= 5) {
		call_list calls = { 0 };
		succeed(explain_add_slowest(timeline, 0, WHOLE_TRACE, 1, durations, most, &calls));
		assert_int_equal(calls.count, most);
		for (size_t i = 0; i < most; i++)
			assert_int_equal(calls.items[i].duration, sorted.items[i]);
		free(calls.items);
	}
	struct timed_call median;
	succeed(timeline_find_call(timeline, 0, WHOLE_TRACE, 1,
				   histogram_percentile_bucket(&durations->histogram, 50),
				   &median));
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): there are many.
	uint64_t middle = sorted.items[sorted.count / 2];
	assert_int_equal(histogram_bucket(median.duration), histogram_bucket(middle));
	free(sorted.items);
}

static void a_file_cut_at_any_byte_keeps_its_whole_chunks_and_says_so(void **state)
{
	CLEANUP(free_sample) struct sample sample = write_sample(5, 130, 10, false);
	for (uint64_t size = sample.size - 1; size >= sizeof(struct file_header); size--) {
		assert_int_equal(ftruncate(sample.fd, size), 0);
		CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
		const struct catalog *catalog = timeline_catalog(timeline);
		assert_true(catalog->notes.count == 1 &&
			    strstr(catalog->notes.items[0], "truncated"));
		size_t kept[TRACKS] = { 0 };
		ARRAY_FOR_EACH(chunk, sample.chunks)
			if (chunk->file_size <= size)
				kept[chunk->track] = chunk->event_count;
		for (uint32_t track = 0; track < catalog->tracks.count; track++) {
			event_list events = walk(timeline, track, WHOLE_TRACE, 0);
			assert_true(events.count >= kept[track]);
			for (size_t i = 0; i < events.count; i++)
				if (i < kept[track] || !(events.items[i].flags & CALL_UNFINISHED))
					assert_same_event(&events.items[i],
							  &sample.events[track].items[i]);
			free(events.items);
		}
	}
}

static void no_changed_byte_goes_unnoticed(void **state)
{
	CLEANUP(free_sample) struct sample sample = write_sample(6, 90, 10, false);
	uint8_t *bytes = mmap(NULL, sample.size, PROT_READ | PROT_WRITE, MAP_SHARED, sample.fd, 0);
	for (uint64_t offset = 0; offset < sample.size; offset++) {
		CLEANUP(close_timeline) struct timeline *timeline = NULL;
		bytes[offset] ^= 1 << offset % 8;
		struct error *error = timeline_open_descriptor(sample.fd, "sample", &timeline);
		assert_true(error || timeline_catalog(timeline)->notes.count > 0);
		for (uint32_t track = 0; !error && track < timeline_catalog(timeline)->tracks.count;
		     track++)
			free(walk(timeline, track, WHOLE_TRACE, 0).items);
		error_free(error);
		bytes[offset] ^= 1 << offset % 8;
	}
	munmap(bytes, sample.size);
}

static void calls_keep_their_times_across_missing_chunks(void **state)
{
	for (uint64_t seed = 10; seed < 30; seed++) {
		CLEANUP(free_sample) struct sample sample = write_sample(seed, 1500, 15, true);
		CLEANUP(close_timeline) struct timeline *timeline = open_sample(&sample);
		event_list events = walk(timeline, 0, WHOLE_TRACE, 0);
		const struct trace_event *original = sample.events[0].items,
					 *end = original + sample.events[0].count;
		assert_in_range(events.count, sample.events[0].count / 4, sample.events[0].count);
		ARRAY_FOR_EACH(event, events) {
			if (event->kind != TRACE_EXIT || event->flags & CALL_UNFINISHED)
				continue;
			while (original < end &&
			       (original->kind != TRACE_EXIT || original->time != event->time ||
				original->start != event->start ||
				original->function != event->function ||
				original->flags != event->flags))
				original++;
			assert_true(original < end);
			assert_same_event(event, original++);
		}
		free(events.items);
	}
}

static void buckets_hold_their_durations_to_two_percent(void **state)
{
	uint64_t seed = 7;
	for (int i = 0; i < 10000; i++) {
		uint64_t duration = i < 1000 ? (uint64_t)i
					     : (uint64_t)random_below(&seed, 1 << 20)
						       << random_below(&seed, 32);
		struct bucket_range range = histogram_range(histogram_bucket(duration));
		assert_in_range(duration, range.from, range.to);
		assert_true(range.to - range.from <= duration / 64);
	}
}

static void times_are_read_and_written_with_units(void **state)
{
	uint64_t time;
	char text[DURATION_SIZE];
	assert_true(duration_parse("1.5ms", &time) && time == 1500000);
	assert_true(duration_parse("0", &time) && time == 0);
	const char *const refused[] = { "",	"5",   "ms",	 "-1s",		"1e3s",
					"0x1s", "1 s", "1.2.3s", "99999999999s" };
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_false(duration_parse(refused[i], &time));
	assert_string_equal(duration_format(999, text), "999 ns");
	assert_string_equal(duration_format(999999, text), "1.00 ms");
	assert_string_equal(duration_format(30120000, text), "30.1 ms");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_comes_back),
		cmocka_unit_test(a_windows_sum_is_that_of_its_events),
		cmocka_unit_test(a_walk_keeps_the_long_calls_of_its_window),
		cmocka_unit_test(an_outline_covers_every_call_and_hides_no_slow_one),
		cmocka_unit_test(matches_are_counted_and_stepped_through_both_ways),
		cmocka_unit_test(the_columns_with_a_match_are_marked_and_none_far_from_one),
		cmocka_unit_test(the_slowest_and_the_median_call_are_found),
		cmocka_unit_test(a_file_cut_at_any_byte_keeps_its_whole_chunks_and_says_so),
		cmocka_unit_test(no_changed_byte_goes_unnoticed),
		cmocka_unit_test(calls_keep_their_times_across_missing_chunks),
		cmocka_unit_test(buckets_hold_their_durations_to_two_percent),
		cmocka_unit_test(times_are_read_and_written_with_units),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
