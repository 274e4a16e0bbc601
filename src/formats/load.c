#include "formats/load.h"

#include "base/log.h"
#include "base/text.h"
#include "profile/stacks.h"
#include "timeline/to_profile.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

enum format {
	FORMAT_UNKNOWN,
	FORMAT_EMPTY,
	FORMAT_TRACE,
	FORMAT_CALLGRIND,
	FORMAT_PERF_SCRIPT,
	FORMAT_FOLDED,
};

static const char *first_telling_line(const char *text)
{
	text = text_after(text, BYTE_ORDER_MARK) ?: text;
	for (;;) {
		const char *end = strchrnul(text, '\n');
		if (text + strspn(text, " \t\r") != end && !is_comment(text))
			return text;
		if (!*end)
			return end;
		text = end + 1;
	}
}

static enum format tell_format(const char *bytes, size_t size)
{
	if (timeline_has_magic(bytes, size))
		return FORMAT_TRACE;
	const char *line = first_telling_line(bytes);
	if (callgrind_is_start(line))
		return FORMAT_CALLGRIND;
	if (perf_script_is_start(line))
		return FORMAT_PERF_SCRIPT;
	if (folded_is_start(line))
		return FORMAT_FOLDED;
	if (*line || line != bytes + size)
		return strstr(bytes, "\nevents:") ? FORMAT_CALLGRIND : FORMAT_UNKNOWN;
	// There are only comments and blank lines, as far as can be seen.
	return text_after(bytes, "# ========") ? FORMAT_PERF_SCRIPT
	       : size			       ? FORMAT_CALLGRIND
					       : FORMAT_EMPTY;
}

static struct error *unknown_format(struct input *input, const char *bytes)
{
	const char *name = input_name(input);
	if (text_after(bytes, "PERFILE"))
		return error_new(
			"%s is perf's own file; try: perf script -i %s | everycall report -", name,
			name);
	if (text_after(bytes, "\177ELF"))
		return error_new("%s is a program; profile it with: everycall count %s%s", name,
				 strchr(name, '/') ? "" : "./", name);
	for (const char *line; (line = input_line(input)) && !*first_telling_line(line);)
		;
	return input_finish(input)
		       ?: input_fault(input,
				      "not a Callgrind or Cachegrind profile, a trace, folded "
				      "stacks or the output of perf script");
}

static struct error *open_trace(struct input *input, struct timeline **out)
{
	CLEANUP(close_fd) int fd = -1;
	return input_as_file(input, &fd) ?: timeline_open_descriptor(fd, input_name(input), out);
}

static struct error *add_trace(struct reading *reading, const struct load_options *options)
{
	CLEANUP(close_timeline) struct timeline *timeline = NULL;
	struct error *error =
		open_trace(reading->input, &timeline)
			?: timeline_to_profile(timeline, ALL_TRACKS,
					       options->window ? *options->window : WHOLE_TRACE,
					       options->subtract_hooks, reading->profile);
	if (!error) {
		size_t event = profile_find_event(reading->profile, "ns");
		reading->totals[event] = profile_total(reading->profile, event);
	}
	if (!error && options->kept_timeline && !*options->kept_timeline)
		*options->kept_timeline = take(timeline);
	return error;
}

static struct error *add_input(struct reading *reading, const struct load_options *options,
			       bool is_alone)
{
	const char *bytes, *name = input_name(reading->input);
	size_t size;
	struct error *error = input_peek(reading->input, &bytes, &size);
	if (error)
		return error;
	enum format format = tell_format(bytes, size);
	if (format > FORMAT_TRACE && (options->window || options->subtract_hooks))
		return error_new("%s needs a trace, and %s is a profile",
				 options->window ? "--window" : "--subtract-hooks", name);
	switch (format) {
	case FORMAT_TRACE:
		return add_trace(reading, options);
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

struct error *load_profile(const char *const *paths, size_t count,
			   const struct load_options *options, struct profile **out)
{
	CLEANUP(free_profile) struct profile *profile = profile_new();
	struct reading reading = { NULL, profile, options->detail, options->event };
	for (size_t i = 0; i < count; i++) {
		struct error *error = input_open(paths[i], &reading.input)
					      ?: add_input(&reading, options, count == 1);
		input_close(&reading.input);
		if (error)
			return error;
		note_age(profile, paths[i]);
	}
	if (!profile->events.count)
		return error_new("all of the files are empty");
	if (!profile->parts.count)
		ARRAY_ADD(profile->parts, { 0 });
	if (profile->stacks.count && (profile->costs.count || profile->calls.count))
		stacks_flatten(profile);
	profile_normalize(profile);
	*out = take(profile);
	return NULL;
}

struct error *load_trace(const char *path, const char *purpose, struct timeline **out)
{
	CLEANUP(input_close) struct input *input = NULL;
	const char *bytes;
	size_t size;
	struct error *error = input_open(path, &input) ?: input_peek(input, &bytes, &size);
	if (!error && !timeline_has_magic(bytes, size))
		return error_new("%s needs a trace, and %s is none", purpose, input_name(input));
	return error ?: open_trace(input, out);
}

// Stricter than for a file that the user names: much text has a line that ends in a number.
static bool is_surely_readable(const char *path)
{
	CLEANUP(input_close) struct input *input = NULL;
	const char *bytes;
	size_t size;
	struct error *error = input_open(path, &input) ?: input_peek(input, &bytes, &size);
	error_free(error);
	if (error)
		return false;
	const char *line = first_telling_line(bytes);
	switch (tell_format(bytes, size)) {
	case FORMAT_TRACE:
		return true;
	case FORMAT_CALLGRIND:
		return callgrind_is_start(line) &&
		       (text_after(line, "events:") || strstr(line, "\nevents:"));
	case FORMAT_PERF_SCRIPT:
		return strstr(line, "+0x") || strstr(line, "[unknown]");
	case FORMAT_FOLDED:
		return strchr(line, '\n') && strchr(line, ';') && !strstr(line, ";\n");
	default:
		return false;
	}
}

struct candidate {
	char *name;
	struct timespec time;
};

static int newest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return ORDER(b->time.tv_sec, a->time.tv_sec) ?: ORDER(b->time.tv_nsec, a->time.tv_nsec) ?: strcmp(a->name, b->name);
}

struct error *load_find_newest(char **name)
{
	DIR *directory = opendir(".");
	if (!directory)
		return error_from_errno("cannot list the current directory");
	ARRAY_OF(struct candidate) candidates = { 0 };
	for (const struct dirent *entry; (entry = readdir(directory));) {
		struct stat status;
		if (entry->d_name[0] != '.' && strcmp(entry->d_name, "-") != 0 &&
		    stat(entry->d_name, &status) == 0 && S_ISREG(status.st_mode))
			ARRAY_ADD(candidates, { format_text("%s", entry->d_name), status.st_mtim });
	}
	closedir(directory);
	ARRAY_SORT(candidates, newest_first);
	*name = NULL;
	ARRAY_FOR_EACH(candidate, candidates) {
		if (!*name && is_surely_readable(candidate->name))
			*name = take(candidate->name);
		free(candidate->name);
	}
	free(candidates.items);
	return *name ? NULL
		     : error_new("the current directory has no profile or trace; name one, or make "
				 "one with everycall count");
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
