#include "count/run_summary.h"

#include "base/log.h"
#include "base/text.h"
#include "count/columns.h"
#include "formats/cost_summary.h"
#include "formats/event_table.h"
#include "formats/heap_summary.h"

#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define UNLIMITED_WIDTH 200
#define MOST_COMMAND_ROWS 20
#define MOST_UNPROFILED_NAMES 5
#define LARGE_SHARE_OF_REPEATS 20 // Percent.

// All processes that ran programs of one name.
struct command {
	const char *name;
	uint64_t cost;
	unsigned processes, unprofiled;
};

static const struct count_config *config;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cost_summary costs;
static struct heap_summary heap;
static struct profile *totals; // Has one cost.
static struct names command_names, memberships, paths;
static ARRAY_OF(struct command) commands;
static ARRAY_OF(int) parts_by_path;
static uint32_t main_path; // The first process's latest.
static bool has_children;

void run_summary_start(const struct count_config *given)
{
	config = given;
	totals = columns_new_profile(&config->settings);
	costs.total_label = "instructions in all";
	if (config->settings.simulation.cycles) {
		costs.event = profile_find_event(totals, CYCLES_NAME);
		costs.total_label = "estimated cycles in all";
	}
	profile_add_cost(totals, (struct place){ 0 });
}

static struct command *command_of(const char *path)
{
	uint32_t number = names_add(&command_names, text_base_name(path));
	if (number == commands.count)
		ARRAY_ADD(commands, { names_text(&command_names, number) });
	return &commands.items[number];
}

static void add_to_command(const struct process *process, uint64_t cost)
{
	struct command *command = command_of(process_program(process));
	uint32_t membership[] = { command - commands.items, process->number };
	size_t known = memberships.all.count;
	command->processes +=
		names_add_bytes(&memberships, membership, sizeof(membership)) == known;
	command->cost += cost;
}

void run_summary_add_file(const struct process *process, const char *path,
			  const struct profile *profile, int sign)
{
	if (log_is_quiet())
		return;
	pthread_mutex_lock(&lock);
	cost_summary_add(&costs, profile, sign);
	if (config->settings.counts_heap)
		heap_summary_add(&heap, profile, sign);
	uint64_t *amounts = profile_amounts(totals, totals->costs.items[0].amounts);
	for (size_t event = 0; event < totals->events.count; event++)
		amounts[event] += sign * profile_total(profile, event);
	add_to_command(process, sign * profile_total(profile, costs.event));
	totals->repeats += sign * profile->repeats;

	uint32_t number = names_add(&paths, path);
	ARRAY_EXTEND(parts_by_path, number + 1, 0);
	parts_by_path.items[number] += sign;
	if (process_is_first(process))
		main_path = number;
	else
		has_children = true;
	pthread_mutex_unlock(&lock);
}

void run_summary_add_unprofiled_child(const char *path, int sign)
{
	pthread_mutex_lock(&lock);
	command_of(path)->unprofiled += sign;
	pthread_mutex_unlock(&lock);
}

bool run_summary_has_children(void)
{
	pthread_mutex_lock(&lock);
	bool has = has_children;
	pthread_mutex_unlock(&lock);
	return has;
}

static int costliest_first(const void *left, const void *right)
{
	const struct command *a = left, *b = right;
	return ORDER(b->cost, a->cost) ?: strcmp(a->name, b->name);
}

static void write_commands(void)
{
	ARRAY_OF(struct command) rows = { 0 };
	ARRAY_FOR_EACH(command, commands)
		if (command->processes)
			ARRAY_ADD(rows, *command);
	ARRAY_SORT(rows, costliest_first);
	if (has_children || rows.count > 1) {
		log_note("by command:");
		uint64_t rest = costs.total;
		for (size_t i = 0; i < MIN(rows.count, MOST_COMMAND_ROWS); i++) {
			const struct command *row = &rows.items[i];
			CLEANUP(free_memory)
			char *label = format_text("%s (%u process%s)", row->name, row->processes,
						  row->processes == 1 ? "" : "es");
			cost_summary_write_share(stderr, &costs, row->cost, label);
			rest -= row->cost;
		}
		if (rows.count > MOST_COMMAND_ROWS)
			cost_summary_write_share(stderr, &costs, rest, "the other commands");
	}
	free(rows.items);
}

static void note_unprofiled_children(void)
{
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	unsigned children = 0, names = 0;
	ARRAY_FOR_EACH(command, commands) {
		children += command->unprofiled;
		if (command->unprofiled && names++ < MOST_UNPROFILED_NAMES)
			fprintf(out, "%s%s", names > 1 ? ", " : "", command->name);
	}
	fputs(names > MOST_UNPROFILED_NAMES ? " and others" : "", out);
	CLEANUP(free_memory) char *text = text_stream_close(&list);
	if (children)
		log_note("%u %s unprofiled (%s)%s", children,
			 children == 1 ? "child ran" : "children ran", text,
			 config->settings.trace_children
				 ? ""
				 : "; to profile children too, add --trace-children=yes");
}

// Callgrind counts each iteration as an instruction, and so do we.
static void note_repeats(void)
{
	double share = percent_of(totals->repeats, profile_total(totals, INSTRUCTIONS));
	if (share >= LARGE_SHARE_OF_REPEATS && !config->settings.simulation.cycles)
		log_note("%.0f%% of the instructions are iterations of rep, as in memset, "
			 "which take far less time than others; --cycles ranks by estimated time",
			 share);
}

static void note_files(void)
{
	size_t others = 0;
	ARRAY_FOR_EACH(parts, parts_by_path)
		others += *parts && parts != &parts_by_path.items[main_path];
	const char *path = names_text(&paths, main_path);
	if (others)
		log_note("wrote %s and %zu other file%s", path, others, others == 1 ? "" : "s");
	else
		log_note("wrote %s", path);
}

void run_summary_write(const struct process *first, const char *ending, bool children_live)
{
	struct winsize terminal = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	pthread_mutex_lock(&lock);
	flockfile(stderr);
	if (paths.all.count) {
		log_note("%s %s", process_program(first), ending);
		cost_summary_write(stderr, &costs, terminal.ws_col ?: UNLIMITED_WIDTH);
		event_table_write(stderr, "  ", totals);
		if (config->settings.counts_heap) {
			log_note("the heap, by the function that allocated:");
			heap_summary_write(stderr, &heap, terminal.ws_col ?: UNLIMITED_WIDTH);
		}
		write_commands();
		note_repeats();
		note_unprofiled_children();
		if (children_live)
			log_note("children that still run are not in these figures; each writes "
				 "its file when it ends");
		note_files();
	}
	funlockfile(stderr);
	pthread_mutex_unlock(&lock);
}
