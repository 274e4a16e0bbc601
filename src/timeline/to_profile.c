#include "timeline/to_profile.h"

#include "base/duration.h"
#include "base/text.h"
#include "profile/stacks.h"

#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>

#define MOST_NAMED_MUTED 12
#define MOST_NAMED_SNAPSHOTS 5
#define NOTABLE_WAITING 20 // As a fraction of the total.

enum share {
	SHARE_RUNNING,
	SHARE_BLOCKED,
	SHARE_PREEMPTED,
	SHARES,
};

static const struct {
	const char *name, *long_name;
} shares[SHARES] = {
	{ "running", "Time on a processor" },
	{ "blocked", "Time asleep, or waiting for a lock or a device" },
	{ "preempted", "Time waiting for a processor" },
};

bool timeline_is_share(const char *event)
{
	for (size_t i = 0; i < SHARES; i++)
		if (strcmp(event, shares[i].name) == 0)
			return true;
	return false;
}

bool timeline_is_time(const struct profile *profile, size_t event)
{
	const char *name = profile_event_name(profile, event);
	return profile_find_event(profile, "ns") != NO_EVENT &&
	       (strcmp(name, "ns") == 0 || timeline_is_share(name));
}

bool timeline_add_shares(const struct catalog *catalog, struct profile *profile)
{
	bool has_switches = catalog->run.flags & TRACED_SWITCHES;
	profile_event(profile, "ns", NULL);
	for (size_t i = 0; has_switches && i < SHARES; i++)
		profile_event(profile, shares[i].name, shares[i].long_name);
	return has_switches;
}

struct conversion {
	const struct catalog *catalog;
	struct profile *profile;
	size_t event;
	uint64_t subtracted_cost; // For each call, in picoseconds.
	struct names threads;	  // Numbers the profile's parts from `first_part` on.
	size_t first_part;
	struct names processes;
	size_t share_events[SHARES]; // Or NO_EVENT.

	uint64_t calls, unwound, unfinished, crossing;
	uint64_t total, blocked, preempted, translating;
	bool has_elisions;
};

static uint32_t name_or_unknown(struct profile *profile, const char *text)
{
	return profile_name(profile, *text ? text : UNKNOWN_NAME);
}

uint32_t timeline_function_in_profile(const struct catalog *catalog, uint32_t number,
				      struct profile *profile)
{
	const struct trace_function *function = &catalog->functions.items[number];
	const char *object =
		function->module == NO_MODULE ? "" : catalog->modules.items[function->module].path;
	return profile_function(profile,
				(struct function){ name_or_unknown(profile, object),
						   name_or_unknown(profile, function->file),
						   name_or_unknown(profile, function->name) });
}

static uint32_t name_of_ending(struct profile *profile, uint32_t ending)
{
	if (!ending)
		return 0;
	int status = (int)ending - 1;
	CLEANUP(free_memory)
	char *text =
		WIFSIGNALED(status)
			? format_text("was killed by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "RT")
			: format_text("exited with status %d", WEXITSTATUS(status));
	return profile_name(profile, text);
}

// A thread's fibers are in its part.
static uint32_t part_of(struct conversion *conversion, const struct trace_track *track)
{
	struct profile *profile = conversion->profile;
	struct part part = { .pid = track->pid,
			     .thread = track->tid,
			     .command = name_or_unknown(profile, track->command),
			     .process = 1 + names_add_bytes(&conversion->processes, &track->pid,
							    sizeof(track->pid)) };
	if (part.process == 1)
		part.ending = name_of_ending(profile, conversion->catalog->run.ending);
	size_t index =
		conversion->first_part + names_add_bytes(&conversion->threads, &part, sizeof(part));
	part.thread_name = name_or_unknown(profile, track->name);
	if (index == profile->parts.count)
		ARRAY_ADD(profile->parts, part);
	return index;
}

static uint64_t running_time(const struct summary_node *node)
{
	return node->self - MIN(node->self, node->blocked + node->preempted);
}

// Half of a call's hooks runs inside it, and half in its caller.
static void subtract_hook_cost(struct summary *summary, uint64_t call_cost)
{
	ARRAY_FOR_EACH(node, summary->nodes) {
		uint64_t half = (unsigned __int128)node->calls * call_cost / 2000;
		node->self -= MIN(running_time(node), half);
		if (node->parent != NO_NODE) {
			struct summary_node *caller = &summary->nodes.items[node->parent];
			caller->self -= MIN(running_time(caller), half);
		}
	}
}

static void add_stacks(struct conversion *conversion, const struct summary *summary, uint32_t part)
{
	struct profile *profile = conversion->profile;
	CLEANUP(free_memory)
	uint32_t *functions = allocate(summary->timings.count, sizeof(*functions));
	CLEANUP(free_memory) uint32_t *stacks = allocate(summary->nodes.count, sizeof(*stacks));
	for (size_t i = 0; i < summary->timings.count; i++)
		functions[i] = timeline_function_in_profile(conversion->catalog,
							    summary->timings.items[i].function,
							    conversion->profile);
	for (size_t i = 0; i < summary->nodes.count; i++) {
		const struct summary_node *node = &summary->nodes.items[i];
		stacks[i] = stacks_push(profile, part,
					node->parent == NO_NODE ? NO_STACK : stacks[node->parent],
					functions[node->timing]);
		profile->stacks.items[stacks[i]].calls += node->calls;
		stacks_amounts(profile, stacks[i])[conversion->event] += node->self;
		uint64_t times[SHARES] = { running_time(node), node->blocked, node->preempted };
		for (size_t share = 0; share < SHARES; share++)
			if (conversion->share_events[share] != NO_EVENT)
				stacks_amounts(profile,
					       stacks[i])[conversion->share_events[share]] +=
					times[share];
		conversion->calls += node->calls;
		conversion->total += node->self;
		conversion->blocked += node->blocked;
		conversion->preempted += node->preempted;
		conversion->has_elisions |= node->function == ELIDED_CALLERS;
	}
}

static void add_summary(struct conversion *conversion, struct summary *summary, uint32_t part)
{
	subtract_hook_cost(summary, conversion->subtracted_cost);
	add_stacks(conversion, summary, part);
	conversion->crossing += summary->crossing_calls;
	ARRAY_FOR_EACH(timing, summary->timings) {
		conversion->unwound += timing->durations.unwound;
		conversion->unfinished += timing->durations.unfinished;
		if (timing->durations.histogram.count)
			ARRAY_ADD(conversion->profile->timings,
				  { timeline_function_in_profile(conversion->catalog,
								 timing->function,
								 conversion->profile),
				    part, durations_copy_histogram(&timing->durations) });
	}
}

__attribute__((format(printf, 2, 3))) static void note(struct profile *profile, const char *format,
						       ...)
{
	char sentence[4096];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	profile_note(profile, sentence);
}

static void note_muted(const struct catalog *catalog, struct profile *profile)
{
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	size_t count = 0;
	ARRAY_FOR_EACH(function, catalog->functions)
		if (function->muted && ++count <= MOST_NAMED_MUTED)
			fprintf(out, "%s%.200s", count > 1 ? ", " : "", function->name);
	if (count > MOST_NAMED_MUTED)
		fprintf(out, " and %zu more (see --muted)", count - MOST_NAMED_MUTED);
	CLEANUP(free_memory) char *names = text_stream_close(&list);
	if (count)
		note(profile,
		     "These were muted as tiny and frequent, so only their first calls count, and "
		     "the rest is their callers' self time: %s.",
		     names);
}

static void note_snapshots(const struct catalog *catalog, struct profile *profile)
{
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	char time[DURATION_SIZE];
	for (size_t i = 0; i < MIN(catalog->snapshots.count, MOST_NAMED_SNAPSHOTS); i++)
		fprintf(out, "%s at %s, %.200s", i ? ";" : ":",
			duration_format(catalog->snapshots.items[i].time, time),
			catalog->snapshots.items[i].reason);
	if (catalog->snapshots.count > MOST_NAMED_SNAPSHOTS)
		fprintf(out, "; and %zu more", catalog->snapshots.count - MOST_NAMED_SNAPSHOTS);
	CLEANUP(free_memory) char *snapshots = text_stream_close(&list);
	note(profile, "This flight recording has only the calls shortly before its snapshots%s.",
	     snapshots);
}

void timeline_add_notes(const struct catalog *catalog, struct profile *profile)
{
	const struct trace_run *run = &catalog->run;
	char number[GROUPED_SIZE], time[DURATION_SIZE];
	ARRAY_FOR_EACH(sentence, catalog->notes)
		profile_note(profile, *sentence);
	if (run->lost_events)
		note(profile, "%s events were lost, so calls are missing.",
		     text_grouped(run->lost_events, number));
	if (run->flags & TRACED_SOME_FUNCTIONS)
		note(profile, "Only some functions were recorded: self time includes the others.");
	if (run->min_time)
		note(profile,
		     "Only calls of at least %s were recorded: self time includes the others.",
		     duration_format(run->min_time, time));
	if (run->flight_size)
		note_snapshots(catalog, profile);
	note_muted(catalog, profile);
}

static void note_sums(const struct conversion *conversion)
{
	struct profile *profile = conversion->profile;
	uint64_t call_cost = conversion->catalog->run.call_cost;
	char number[GROUPED_SIZE], time[DURATION_SIZE], other_time[DURATION_SIZE];
	if (conversion->crossing)
		note(profile,
		     "Calls that cross an edge of the window: %s. Self and inclusive time end at "
		     "the edge, but each counts as a call, with its whole duration.",
		     text_grouped(conversion->crossing, number));
	if (conversion->unfinished)
		note(profile, "Unfinished calls, which count up to the end of their recording: %s.",
		     text_grouped(conversion->unfinished, number));
	if (conversion->unwound)
		note(profile,
		     "Calls left by an exception or a jump, which count up to the next event: %s.",
		     text_grouped(conversion->unwound, number));
	if (conversion->has_elisions)
		note(profile,
		     "There are too many different call stacks. Under %s, calls and self time are "
		     "right, but callers are missing, and so is their inclusive time.",
		     conversion->catalog->functions.items[ELIDED_CALLERS].name);
	if (conversion->blocked + conversion->preempted > conversion->total / NOTABLE_WAITING)
		note(profile,
		     "Of the total, threads were blocked for %s and preempted for %s; -e running "
		     "leaves that out.",
		     duration_format(conversion->blocked, time),
		     duration_format(conversion->preempted, other_time));
	if (conversion->translating)
		note(profile, "Translating took %s, which is not counted.",
		     duration_format(conversion->translating, time));
	if (call_cost && conversion->calls)
		note(profile, "The hooks cost about %.1f ns a call, %s for these calls, which %s.",
		     (double)call_cost / 1000,
		     duration_format((unsigned __int128)conversion->calls * call_cost / 1000, time),
		     conversion->subtracted_cost ? "is subtracted from self and inclusive time"
						 : "--subtract-hooks takes out");
}

struct error *timeline_to_profile(const struct timeline *timeline, uint32_t track,
				  struct window window, bool subtract_hooks,
				  struct profile *profile)
{
	const struct catalog *catalog = timeline_catalog(timeline);
	struct conversion conversion = { catalog, profile, profile_event(profile, "ns", NULL),
					 subtract_hooks ? catalog->run.call_cost : 0,
					 .first_part = profile->parts.count };
	for (size_t i = 0; i < SHARES; i++)
		conversion.share_events[i] = profile_find_event(profile, shares[i].name);
	struct error *error = NULL;
	for (uint32_t i = 0; i < catalog->tracks.count && !error; i++) {
		CLEANUP(summary_free) struct summary summary = { 0 };
		if (track == ALL_TRACKS || track == i)
			error = timeline_sum(timeline, i, window, &summary);
		if (!error && summary.nodes.count)
			add_summary(&conversion, &summary,
				    part_of(&conversion, &catalog->tracks.items[i]));
		conversion.translating += summary.paused[PAUSE_TRANSLATING];
	}
	names_free(&conversion.threads);
	names_free(&conversion.processes);
	profile->is_trace = true;
	profile->lost_events += catalog->run.lost_events;
	timeline_add_notes(catalog, profile);
	note_sums(&conversion);
	if (subtract_hooks && !catalog->run.call_cost)
		note(profile,
		     "--subtract-hooks took nothing out: no hooks ran, and the cost of the "
		     "translator's recording is not measured.");
	return error;
}
