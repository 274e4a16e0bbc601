#include "report/gate.h"

#include "base/log.h"
#include "base/text.h"

#include <string.h>

struct judge {
	const struct gate *gate;
	const struct comparison *comparison;
	struct verdict *verdict;
};

const char *growth_format(const uint64_t values[SIDES], char buffer[GROWTH_SIZE])
{
	if (!values[OLD] || values[OLD] == values[NEW])
		return values[NEW] == values[OLD] ? "0%" : "from 0";
	double percent = 100.0 * (double)difference(values) / (double)values[OLD];
	snprintf(buffer, GROWTH_SIZE, percent > -0.01 && percent < 0.01 ? "%+.1g%%" : "%+.2f%%",
		 percent);
	return buffer;
}

void gate_free(struct gate *gate)
{
	ARRAY_FOR_EACH(limit, gate->limits) {
		free(limit->pattern);
		free(limit->event);
	}
	free(gate->limits.items);
}

void verdict_free(struct verdict *verdict)
{
	ARRAY_FOR_EACH(failure, verdict->failures)
		free(failure->reason);
	free(verdict->failures.items);
	free(verdict->causes);
}

static size_t index_of(const struct comparison *comparison, const struct change_set *set)
{
	return set->label ? set - comparison->parts.items + 1 : 0;
}

unsigned verdict_causes(const struct verdict *verdict, const struct comparison *comparison,
			const struct change_set *set)
{
	return verdict->causes ? verdict->causes[index_of(comparison, set)] : 0;
}

// Takes the reason.
static void fail(const struct judge *judge, const struct change_set *set, enum failure_cause cause,
		 char *reason)
{
	ARRAY_ADD(judge->verdict->failures, { set, cause, reason });
	judge->verdict->causes[index_of(judge->comparison, set)] |= 1u << cause;
}

static char *subject_of(const struct judge *judge, const struct change_set *set, const char *whole)
{
	if (!set->label)
		return format_text("%s", whole);
	return format_text("the %s %s", comparison_part_word(judge->comparison), set->label);
}

static void check_run(const struct judge *judge, const struct change_set *set)
{
	const struct run_facts *old = &set->runs[OLD], *new = &set->runs[NEW];
	CLEANUP(free_memory) char *subject = subject_of(judge, set, "the new run");
	bool is_filtered_out = judge->gate->is_filtered && set->label && !set->has_cost[OLD];
	if (runs_is_killed(new->ending))
		fail(judge, set, FAILED_KILLED, format_text("%s %s", subject, new->ending));
	else if (new->child_crash && !old->child_crash)
		fail(judge, set, FAILED_KILLED,
		     format_text("a child of %s %s", subject, new->child_crash));
	else if (set->is_in[NEW] && !set->has_cost[NEW] && !is_filtered_out)
		fail(judge, set, FAILED_EMPTY, format_text("%s measured nothing", subject));
}

static uint64_t limit_for(const struct judge *judge, const struct change_set *set, size_t event)
{
	const struct profile *profile = judge->comparison->graphs[NEW]->profile;
	uint64_t found =
		event == judge->comparison->events[NEW] ? judge->gate->usual_limit : NO_LIMIT;
	ARRAY_FOR_EACH(limit, judge->gate->limits)
		if (set->label && strcmp(limit->event, profile_event_name(profile, event)) == 0 &&
		    text_matches(limit->pattern, set->label))
			found = limit->growth;
	return found;
}

// The event is the new profile's.
static void check_growth(const struct judge *judge, const struct change_set *set, size_t event)
{
	const struct comparison *comparison = judge->comparison;
	uint64_t limit = limit_for(judge, set, event);
	if (limit == NO_LIMIT || !set->is_in[OLD] || !set->is_in[NEW])
		return;
	const char *name = profile_event_name(comparison->graphs[NEW]->profile, event);
	const uint64_t totals[SIDES] = {
		set->event_totals[OLD][profile_find_event(comparison->graphs[OLD]->profile, name)],
		set->event_totals[NEW][event],
	};
	__int128 growth = difference(totals);
	if (growth < judge->gate->floor ||
	    (unsigned __int128)growth * 100 * PERCENT <= (unsigned __int128)totals[OLD] * limit)
		return;
	CLEANUP(free_memory) char *subject = subject_of(judge, set, "the total");
	char percent[GROWTH_SIZE];
	fail(judge, set, FAILED_GROWTH,
	     format_text("%s grew (%s) by more than the limit of %g%% for %s", subject,
			 growth_format(totals, percent), (double)limit / PERCENT, name));
}

static struct error *check_limit(const struct comparison *comparison, const struct limit *limit)
{
	if (!comparison->parts.count)
		return error_new(
			"--limit is for benchmarks and named parts, and these profiles have none; "
			"use --fail-above with --event, or compare two directories");
	for (enum side side = OLD; side < SIDES; side++)
		if (profile_find_event(comparison->graphs[side]->profile, limit->event) == NO_EVENT)
			return error_new("--limit names the event %s, which the %s profile lacks",
					 limit->event, side == OLD ? "old" : "new");
	ARRAY_FOR_EACH(part, comparison->parts)
		if (text_matches(limit->pattern, part->label))
			return NULL;
	log_warning("--limit=%s matched no %s", limit->pattern, comparison_part_word(comparison));
	return NULL;
}

static int gravest_first(const void *left, const void *right)
{
	const struct failure *a = left, *b = right;
	int order = ORDER(a->cause, b->cause) ?: ORDER(!b->set->label, !a->set->label);
	return order ?: strverscmp(a->reason, b->reason);
}

static void check_part(const struct judge *judge, const struct change_set *part)
{
	if (judge->comparison->is_suite)
		check_run(judge, part);
	if (judge->gate->fails_on_missing && !part->is_in[NEW]) {
		CLEANUP(free_memory) char *subject = subject_of(judge, part, "");
		fail(judge, part, FAILED_MISSING, format_text("%s is gone", subject));
	}
	for (size_t event = 0; event < judge->comparison->graphs[NEW]->profile->events.count;
	     event++)
		check_growth(judge, part, event);
}

struct error *gate_judge(const struct gate *gate, const struct comparison *comparison,
			 struct verdict *out)
{
	*out = (struct verdict){ 0 };
	if (!gate_is_set(gate))
		return NULL;
	ARRAY_FOR_EACH(limit, gate->limits) {
		struct error *error = check_limit(comparison, limit);
		if (error)
			return error;
	}
	out->causes = allocate(comparison->parts.count + 1, sizeof(*out->causes));
	struct judge judge = { gate, comparison, out };
	ARRAY_FOR_EACH(part, comparison->parts)
		check_part(&judge, part);
	if (!comparison->is_suite) {
		check_run(&judge, &comparison->whole);
		check_growth(&judge, &comparison->whole, comparison->events[NEW]);
	} else if (!comparison->whole.has_cost[NEW] && !out->failures.count) {
		fail(&judge, &comparison->whole, FAILED_EMPTY,
		     format_text("the new suite measured nothing"));
	}
	ARRAY_SORT(out->failures, gravest_first);
	return NULL;
}
