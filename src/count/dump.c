#include "count/dump.h"

#include "base/log.h"
#include "base/text.h"
#include "count/columns.h"
#include "count/counts.h"
#include "count/file_name.h"
#include "count/part_file.h"
#include "count/process_files.h"
#include "count/run.h"
#include "count/run_summary.h"
#include "count/validation.h"

#include <inttypes.h>
#include <unistd.h>

static void announce(const struct account *account, const char *path, const struct profile *profile)
{
	const struct process *process = account->client->process;
	char digits[GROUPED_SIZE];
	if (!log_is_quiet() && !(process->just_forked && account->config->forks_are_silent))
		log_note("wrote %s: %s instructions of %s", path,
			 text_grouped(profile_total(profile, INSTRUCTIONS), digits),
			 process_program(process));
}

static void add_to_totals(struct account *account, const struct profile *profile)
{
	uint64_t *totals = profile_add_cost(account->totals, (struct place){ 0 });
	for (size_t event = 0; event < profile->events.count; event++)
		totals[event] += profile_total(profile, event);
	account->blocks_written = account->blocks;
}

// The profile is NULL if it could not be made.
static void write_part(struct account *account, const struct part_request *request,
		       const struct profile *profile, unsigned thread)
{
	CLEANUP(free_memory) char *path = NULL;
	struct error *error =
		profile ? part_file_write(account, request, profile, thread, &path) : NULL;
	bool is_written = profile && !error;
	if (error)
		log_error(error);
	if (request->is_provisional)
		ARRAY_ADD(account->provisional_parts,
			  { format_text("%s", path ?: ""),
			    is_written ? profile_copy(profile) : NULL });
	if (!is_written) {
		run_add_lost_file(1);
		return;
	}
	run_summary_add_file(account->client->process, path, profile, 1);
	// The summary speaks of the last parts.
	if (!request->ending)
		announce(account, path, profile);
	if (!request->is_provisional)
		add_to_totals(account, profile);
}

static unsigned thread_number_of(const struct account *account, uint32_t slot)
{
	return slot == ALL_SLOTS
		       ? 0
		       : shared_session_slot(&account->client->shared, slot)->thread_number;
}

static void write_slot(struct account *account, const struct part_request *request, uint32_t slot)
{
	CLEANUP(free_profile)
	struct profile *profile = counts_profile(account, slot, COUNTS_AT_DUMP);
	write_part(account, request, profile, thread_number_of(account, slot));
}

static enum counts_moment moment_of(const struct part_request *request)
{
	if (request->killed)
		return COUNTS_AFTER_KILL;
	return request->ending || request->is_provisional ? COUNTS_AT_END : COUNTS_AT_DUMP;
}

// By CodSpeed's rule a thread with no costs is left out, but every dump leaves at least one part.
static void write_all_threads(struct account *account, const struct part_request *request)
{
	bool skips_idle = account->config->settings.dumps_all_threads;
	bool has_written = account->ended_threads.count;
	CLEANUP(free_profile) struct profile *idle = NULL;
	unsigned idle_thread = 0;
	for (uint32_t cursor = 0, slot; counts_next_slot(account, &cursor, &slot);) {
		CLEANUP(free_profile)
		struct profile *profile = counts_profile(account, slot, moment_of(request));
		if (!profile || !skips_idle || profile_total(profile, INSTRUCTIONS)) {
			write_part(account, request, profile, thread_number_of(account, slot));
			has_written = true;
		} else if (!idle) {
			idle = take(profile);
			idle_thread = thread_number_of(account, slot);
		}
	}
	ARRAY_FOR_EACH(thread, account->ended_threads)
		write_part(account, request, thread->profile, thread->number);
	if (!has_written && idle)
		write_part(account, request, idle, idle_thread);
}

static void give_to_sink(struct account *account, bool killed, int sign)
{
	if (!counts_give_to_sink(account, killed, sign))
		run_add_lost_file(1);
}

// The number comes from memory that the program can write.
static bool has_slot(const struct account *account, uint32_t slot)
{
	return slot < shared_session_slot_count(&account->client->shared);
}

void dump_ending_thread(struct account *account, uint32_t slot)
{
	if (!has_slot(account, slot))
		return;
	if (account->config->settings.dumps_all_threads) {
		CLEANUP(free_profile)
		struct profile *profile = counts_profile(account, slot, COUNTS_AT_DUMP);
		if (profile && profile_total(profile, INSTRUCTIONS))
			ARRAY_ADD(account->ended_threads,
				  { thread_number_of(account, slot), take(profile) });
	} else {
		write_slot(account, &(struct part_request){ "Thread termination" }, slot);
	}
	counts_forget(account, slot);
}

static char *name_of_scope(const struct account *account, uint32_t scope)
{
	const struct session *session = account->client->shared.session;
	struct error *error = validate_tables(account->client);
	bool is_known = !error && scope < session->count.scopes;
	error_free(error);
	CLEANUP(namer_free) struct namer namer = counts_namer(account);
	return is_known ? namer_function(&namer, &session->scopes[scope])
			: format_text(UNKNOWN_NAME);
}

static char *trigger_for(const struct account *account, struct dump_arguments arguments)
{
	const struct session *session = account->client->shared.session;
	if (arguments.cause == DUMP_REQUESTED)
		return format_text("Client Request%s%s", *session->mailbox.text ? ": " : "",
				   session->mailbox.text);
	if (arguments.cause == DUMP_PERIODIC)
		return format_text("--dump-every-bb=%" PRIu64,
				   account->config->settings.blocks_per_dump);
	if (arguments.cause == DUMP_CONTROLLED)
		return format_text("dump%s%s", *session->control_text ? " " : "",
				   session->control_text);
	CLEANUP(free_memory) char *function = name_of_scope(account, arguments.scope);
	return format_text("--dump-%s=%s", arguments.cause == DUMP_BEFORE ? "before" : "after",
			   function);
}

void dump_and_zero(struct account *account, struct dump_arguments arguments)
{
	if (account->config->sink) {
		give_to_sink(account, false, 1);
		return;
	}
	if (arguments.slot != ALL_SLOTS && !has_slot(account, arguments.slot))
		return;
	if (arguments.cause != DUMP_NOTHING && arguments.cause != DUMP_CONTROLLED_NOTHING) {
		CLEANUP(free_memory) char *trigger = trigger_for(account, arguments);
		struct part_request request = { trigger, .is_numbered = true };
		if (arguments.slot == ALL_SLOTS)
			write_all_threads(account, &request);
		else
			write_slot(account, &request, arguments.slot);
		process_files_of(account->client->process)->parts++;
		words_clear(&account->descriptions);
	}
	counts_forget(account, arguments.slot);
	account_drop_ended_threads(account);
}

void dump_last_part(struct account *account, const char *ending, bool killed)
{
	struct part_request request = { "Program termination", ending, .killed = killed };
	if (account->config->sink)
		give_to_sink(account, killed, 1);
	else
		write_all_threads(account, &request);
}

void dump_before_exec(struct account *account, const char *path)
{
	if (account->config->sink) {
		give_to_sink(account, false, 1);
		return;
	}
	CLEANUP(free_memory) char *trigger = format_text("execve %s", path);
	struct part_request request = { trigger, .is_numbered = true, .is_provisional = true };
	// If the exec fails, the same blocks are counted again.
	uint64_t blocks = account->blocks;
	write_all_threads(account, &request);
	account->blocks = blocks;
	process_files_of(account->client->process)->parts++;
}

static void remove_part(const struct account *account, const struct provisional_part *part)
{
	const struct process *process = account->client->process;
	struct stat status;
	file_name_reserve(part->path, process);
	if (!part->profile) {
		run_add_lost_file(-1);
		return;
	}
	run_summary_add_file(process, part->path, part->profile, -1);
	if (account->output_fd < 0 && stat(part->path, &status) == 0 && S_ISREG(status.st_mode))
		unlink(part->path);
}

void dump_take_back(struct account *account)
{
	if (account->config->sink) {
		give_to_sink(account, false, -1);
		return;
	}
	ARRAY_FOR_EACH(part, account->provisional_parts)
		remove_part(account, part);
	account_drop_provisional_parts(account);
	process_files_of(account->client->process)->parts--;
}
