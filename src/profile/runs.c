#include "profile/runs.h"

#include "base/text.h"

#include <string.h>

#define DIGITS "0123456789"
#define MOST_NOTED_ENDINGS 10

// Whether the text is only the numbers of processes, dumps and threads: ".4711.2-01".
static bool is_numbering(const char *text)
{
	while (*text && strchr(".-+", *text) && strspn(text + 1, DIGITS))
		text += 1 + strspn(text + 1, DIGITS);
	return !*text;
}

char *runs_benchmark_of_file(const char *path)
{
	static const char *const extensions[] = { ".out", ".trace", ".folded" };
	char *name = format_text("%s", text_base_name(path));
	if (text_matches_any("?*.gz,?*.zst", name))
		*strrchr(name, '.') = 0;
	for (char *dot = strchr(name, 0); --dot > name;) {
		for (size_t i = 0; i < COUNT_OF(extensions); i++) {
			const char *rest = text_after(dot, extensions[i]);
			if (!rest || (*rest && !strchr(".-+", *rest)))
				continue;
			rest = is_numbering(rest) ? "" : rest;
			memmove(dot, rest, strlen(rest) + 1);
			return name;
		}
	}
	return name;
}

// The last part of a process has the file's plain name; its dumps have longer ones.
static bool names_run_better(const struct profile *profile, const struct part *a,
			     const struct part *b)
{
	const char *a_name = profile_text(profile, a->benchmark),
		   *b_name = profile_text(profile, b->benchmark);
	return (ORDER(a->process, b->process) ?: ORDER(strlen(a_name), strlen(b_name))) < 0;
}

void runs_share_benchmarks(struct profile *profile)
{
	CLEANUP(free_memory)
	const struct part **namers = allocate(profile->names.all.count, sizeof(*namers));
	ARRAY_FOR_EACH(part, profile->parts)
		if (!namers[part->run] || names_run_better(profile, part, namers[part->run]))
			namers[part->run] = part;
	ARRAY_FOR_EACH(part, profile->parts)
		if (part->run)
			part->benchmark = namers[part->run]->benchmark;
}

bool runs_is_killed(const char *ending)
{
	return ending && text_after(ending, "was killed");
}

// Programs end their own children with other signals, such as SIGTERM and SIGPIPE.
static bool is_crash(const char *ending)
{
	return runs_is_killed(ending) &&
	       text_matches_any("*SIGABRT*,*SIGSEGV*,*SIGBUS*,*SIGILL*,*SIGFPE*,*SIGSYS*,*SIGTRAP*",
				ending);
}

static void add_ending(struct run_facts *facts, const char *ending, bool is_first_process)
{
	if (is_first_process && ending && !runs_is_killed(facts->ending))
		facts->ending = ending;
	else if (!is_first_process && is_crash(ending))
		facts->child_crash = ending;
}

void runs_add_part(struct run_facts *facts, const struct profile *profile, const struct part *part)
{
	if (!facts->first || part->process < facts->first->process) {
		add_ending(facts, facts->ending, false);
		facts->ending = NULL;
		facts->has_several_runs |= facts->first && facts->first->run != part->run;
		facts->first = part;
	}
	facts->has_several_runs |= part->run && facts->first->run != part->run;
	add_ending(facts, part->ending ? profile_text(profile, part->ending) : NULL,
		   part->process == facts->first->process);
	if (part->options) {
		const char *options = profile_text(profile, part->options);
		facts->has_mixed_options |= facts->options && facts->options != options;
		facts->options = facts->options ?: options;
	}
}

struct run_facts runs_of_profile(const struct profile *profile)
{
	struct run_facts facts = { 0 };
	ARRAY_FOR_EACH(part, profile->parts)
		runs_add_part(&facts, profile, part);
	return facts;
}

static void note_ending(struct profile *profile, const char *subject, const char *ending)
{
	CLEANUP(free_memory) char *sentence = format_text("%s %s.", subject, ending);
	profile_note(profile, sentence);
}

void runs_add_notes(struct profile *profile)
{
	CLEANUP(free_memory)
	struct run_facts *of_benchmark = allocate(profile->names.all.count, sizeof(*of_benchmark));
	ARRAY_FOR_EACH(part, profile->parts)
		runs_add_part(&of_benchmark[part->benchmark], profile, part);
	size_t noted = 0;
	ARRAY_FOR_EACH(part, profile->parts) {
		const struct run_facts *facts = &of_benchmark[part->benchmark];
		bool is_killed = runs_is_killed(facts->ending);
		if (facts->first != part || (!is_killed && !facts->child_crash))
			continue;
		CLEANUP(free_memory)
		char *subject =
			format_text("%s of %s", is_killed ? "The run" : "A child in the run",
				    profile_text(profile, part->benchmark));
		if (++noted <= MOST_NOTED_ENDINGS)
			note_ending(profile, subject,
				    is_killed ? facts->ending : facts->child_crash);
		else
			profile_note(profile, "More runs were cut short.");
	}
}

// The lines that set the same option as `line` does, with blanks between them.
static char *settings_like(const char *options, const char *line)
{
	size_t length = strcspn(line, "=\n");
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	for (const char *other = options; *other; other = strchr(other, '\n') + 1)
		if (strncmp(other, line, length) == 0 && strchr("=\n", other[length]))
			fprintf(out, "%s%.*s", ftell(out) ? " " : "", (int)strcspn(other, "\n"),
				other);
	return text_stream_close(&stream);
}

void runs_compare_options(const char *old, const char *new, struct names *sentences)
{
	if (!old || !new || strcmp(old, new) == 0)
		return;
	CLEANUP(free_memory) char *both = format_text("%s%s", old, new);
	CLEANUP(names_free) struct names seen = { 0 };
	for (const char *line = both; *line; line = strchr(line, '\n') + 1) {
		size_t known = seen.all.count, length = strcspn(line, "=\n");
		if (names_add_bytes(&seen, line, length) < known)
			continue;
		CLEANUP(free_memory) char *in_old = settings_like(old, line);
		CLEANUP(free_memory) char *in_new = settings_like(new, line);
		CLEANUP(free_memory)
		char *sentence = format_text("The runs differ in %.*s, which changes counts: the "
					     "old has %s, and the new has %s.",
					     (int)length, line, *in_old ? in_old : "the default",
					     *in_new ? in_new : "the default");
		if (strcmp(in_old, in_new) != 0)
			names_add(sentences, sentence);
	}
}
