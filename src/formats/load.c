#include "formats/load.h"

#include "base/log.h"
#include "base/text.h"
#include "formats/detect.h"
#include "formats/directory.h"
#include "profile/runs.h"
#include "profile/stacks.h"
#include "timeline/to_profile.h"

#include <string.h>
#include <sys/stat.h>

static struct error *unknown_format(struct input *input, const char *bytes)
{
	static const char *const packers[][2] = { { "\3757zXZ", "xz" },
						  { "BZh91AY", "bzip2" },
						  { "\4\"M\30", "lz4" },
						  { "PK\3\4", "zip" } };
	const char *name = input_name(input);
	for (size_t i = 0; i < COUNT_OF(packers); i++)
		if (text_after(bytes, packers[i][0]))
			return error_new(
				"%s is packed with %s; unpack it, or pack it with gzip or zstd",
				name, packers[i][1]);
	if (text_after(bytes, "PERFILE"))
		return error_new(
			"%s is perf's own file; try: perf script -i %s | everycall report -", name,
			name);
	if (text_after(bytes, "\177ELF"))
		return error_new("%s is a program; profile it with: everycall count %s%s", name,
				 strchr(name, '/') ? "" : "./", name);
	for (const char *line; (line = input_line(input)) && !*detect_first_line(line);)
		;
	return input_finish(input)
		       ?: input_fault(input,
				      "not a Callgrind or Cachegrind profile, a trace, folded "
				      "stacks or the output of perf script");
}

static struct error *open_trace(struct input *input, const struct trace_splits *splits,
				struct timeline **out)
{
	CLEANUP(close_fd) int fd = -1;
	const char *name = input_name(input);
	struct error *error = input_as_file(input, &fd) ?: timeline_open_descriptor(fd, name, out);
	return error ?: trace_splits_apply(splits, name, out);
}

static struct error *add_shares(struct reading *reading, const struct load_options *options,
				const struct timeline *timeline)
{
	const char *asked = NULL;
	ARRAY_FOR_EACH(event, reading->derived_events)
		asked = timeline_is_share(*event) ? *event : asked;
	bool is_wanted = asked || options->offers_all;
	if (is_wanted && !timeline_add_shares(timeline_catalog(timeline), reading->profile) &&
	    asked)
		return error_new(
			"%s has no event %s, since it was recorded without context switches",
			input_name(reading->input), asked);
	return NULL;
}

static struct error *add_trace(struct reading *reading, const struct load_options *options,
			       bool is_alone)
{
	CLEANUP(close_timeline) struct timeline *timeline = NULL;
	struct error *error = open_trace(reading->input, options->splits, &timeline);
	struct window window = options->window ? *options->window : WHOLE_TRACE;
	error = error ?: add_shares(reading, options, timeline);
	error = error
			?: timeline_to_profile(timeline, ALL_TRACKS, window,
					       options->subtract_hooks, reading->profile);
	for (size_t event = 0; !error && event < reading->profile->events.count; event++)
		if (timeline_is_time(reading->profile, event))
			reading->totals[event] = profile_total(reading->profile, event);
	if (!error && options->kept_timeline && is_alone)
		*options->kept_timeline = take(timeline);
	return error;
}

// One that the user has given; or NULL.
static const char *option_for_traces(const struct load_options *options)
{
	if (options->splits && options->splits->all.count)
		return "--separate-par";
	if (options->window)
		return "--window";
	return options->subtract_hooks ? "--subtract-hooks" : NULL;
}

static struct error *add_input(struct reading *reading, const struct load_options *options,
			       bool is_alone)
{
	const char *bytes, *name = input_name(reading->input);
	size_t size;
	struct error *error = input_peek(reading->input, &bytes, &size);
	if (error)
		return error;
	enum format format = detect_format(bytes, size);
	if (format > FORMAT_TRACE && option_for_traces(options))
		return error_new("%s needs a trace, and %s is a profile",
				 option_for_traces(options), name);
	if (format == FORMAT_TRACE || format == FORMAT_PERF_SCRIPT || format == FORMAT_FOLDED)
		reading_skip_stacks(reading);
	switch (format) {
	case FORMAT_TRACE:
		return add_trace(reading, options, is_alone);
	case FORMAT_CALLGRIND:
		return callgrind_read(reading);
	case FORMAT_PERF_SCRIPT:
		return perf_script_read(reading);
	case FORMAT_FOLDED:
		return folded_read(reading);
	case FORMAT_EMPTY:
		// Valgrind leaves one beside the files of separate threads.
		if (is_alone)
			return error_new("%s is empty", name);
		log_warning("%s is empty", name);
		if (options->keeps_empty_files)
			reading_add_part(reading, (struct part){ 0 });
		return NULL;
	default:
		return unknown_format(reading->input, bytes);
	}
}

static void note_age(struct profile *profile, const char *path)
{
	struct stat status;
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
	    (!profile->written || status.st_mtime < profile->written))
		profile->written = status.st_mtime;
}

static struct error *add_file(struct reading *reading, const char *path,
			      const struct load_options *options, bool is_alone)
{
	struct profile *profile = reading->profile;
	size_t first_part = profile->parts.count;
	struct error *error =
		input_open(path, &reading->input) ?: add_input(reading, options, is_alone);
	if (!error) {
		CLEANUP(free_memory)
		char *benchmark = runs_benchmark_of_file(input_name(reading->input));
		for (size_t i = first_part; i < profile->parts.count; i++)
			profile->parts.items[i].benchmark = profile_name(profile, benchmark);
		note_age(profile, path);
	}
	input_close(&reading->input);
	return error;
}

static struct error *add_files(const char *const *paths, size_t count,
			       const struct load_options *options, struct profile *profile)
{
	struct reading reading = { .profile = profile, .detail = options->detail };
	if (options->event)
		ARRAY_ADD(reading.derived_events, options->event);
	ARRAY_FOR_EACH(event, options->more_events)
		ARRAY_ADD(reading.derived_events, *event);
	CLEANUP(path_list_free) path_list files = { 0 };
	struct error *error = directory_expand(paths, count, &files);
	for (size_t i = 0; i < files.count && !error; i++)
		error = add_file(&reading, files.items[i], options, files.count == 1);
	free(reading.derived_events.items);
	if (!error && reading.skips_stacks && profile->stacks.count && profile_has_places(profile))
		stacks_flatten(profile);
	if (reading.skips_stacks && reading.has_met_stacks)
		profile_note(profile, "The stacks are not used, since some of the cost has none.");
	return error;
}

static bool is_wanted(const struct load_options *options, const char *event)
{
	ARRAY_FOR_EACH(other, options->more_events)
		if (strcmp(*other, event) == 0)
			return true;
	return options->offers_all || (options->event && strcmp(options->event, event) == 0);
}

// The simulator counts reads and writes apart, and mostly both matter.
static void add_data_misses(const struct load_options *options, struct profile *profile)
{
	static const struct {
		const char *name, *long_name, *reads, *writes;
	} sums[] = { { "D1m", "First-level data misses", "D1mr", "D1mw" },
		     { "DLm", "Last-level data misses", "DLmr", "DLmw" } };
	for (size_t i = 0; i < COUNT_OF(sums); i++) {
		size_t reads = profile_find_event(profile, sums[i].reads);
		size_t writes = profile_find_event(profile, sums[i].writes);
		if (!is_wanted(options, sums[i].name) || reads == NO_EVENT || writes == NO_EVENT ||
		    profile_find_event(profile, sums[i].name) != NO_EVENT ||
		    profile->events.count == MOST_EVENTS)
			continue;
		size_t event = profile_event(profile, sums[i].name, sums[i].long_name);
		for (uint32_t row = 0; row < profile->amounts.count; row++) {
			uint64_t *amounts = profile_amounts(profile, row);
			amounts[event] = saturated_sum(amounts[reads], amounts[writes]);
		}
	}
}

struct error *load_profile(const char *const *paths, size_t count,
			   const struct load_options *options, struct profile **out)
{
	CLEANUP(free_profile) struct profile *profile = profile_new();
	struct error *error = add_files(paths, count, options, profile);
	if (error)
		return error;
	if (!profile->events.count)
		return error_new("all of the files are empty");
	if (!profile->parts.count)
		ARRAY_ADD(profile->parts, { 0 });
	profile->has_lines = options->detail.lines;
	profile_normalize(profile);
	add_data_misses(options, profile);
	runs_share_benchmarks(profile);
	runs_add_notes(profile);
	*out = take(profile);
	return NULL;
}

struct error *load_trace(const char *path, const char *purpose, const struct trace_splits *splits,
			 struct timeline **out)
{
	CLEANUP(input_close) struct input *input = NULL;
	const char *bytes;
	size_t size;
	CLEANUP(path_list_free) path_list files = { 0 };
	struct error *error = directory_expand(&path, 1, &files);
	if (!error && files.count > 1)
		return error_new("%s takes one trace, and %s has %zu files", purpose, path,
				 files.count);
	error = error ?: input_open(files.items[0], &input) ?: input_peek(input, &bytes, &size);
	if (!error && !timeline_has_magic(bytes, size))
		return error_new("%s needs a trace, and %s is none", purpose, input_name(input));
	return error ?: open_trace(input, splits, out);
}

struct error *load_choose_event(const struct profile *profile, const char *name, size_t *event)
{
	*event = name ? profile_find_event(profile, name) : 0;
	if (*event != NO_EVENT)
		return NULL;
	struct text_stream stream;
	FILE *list = text_stream_open(&stream);
	ARRAY_FOR_EACH(known, profile->events)
		fprintf(list, " %s", profile_text(profile, known->name));
	CLEANUP(free_memory) char *events = text_stream_close(&stream);
	return error_new("the profile has no event %s; it has:%s", name, events);
}
