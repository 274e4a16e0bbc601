#include "count/dump.h"

#include "base/log.h"
#include "base/text.h"
#include "count/attribute.h"
#include "count/columns.h"
#include "count/part_file.h"
#include "count/sink.h"
#include "formats/event_table.h"
#include "formats/summary.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define UNLIMITED_WIDTH 200

static size_t gather_slots(const struct account *account, uint32_t only, const struct slot ***slots)
{
	uint32_t count = account->client->shared.session->slot_count;
	*slots = allocate(only == ALL_SLOTS ? count : 1, sizeof(const struct slot *));
	size_t found = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct slot *slot = shared_session_slot(&account->client->shared, i);
		if ((only == ALL_SLOTS || only == i) && !slot->discarded)
			(*slots)[found++] = slot;
	}
	return found;
}

static struct namer namer_for(const struct account *account)
{
	return (struct namer){ account->client->shared.session, account->client->images.items,
			       account->client->process->pid, account->config->demangle };
}

static struct error *add_counts(struct account *account, uint32_t only, bool killed,
				struct profile *profile)
{
	const struct count_config *config = account->config;
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(account, only, &slots);
	CLEANUP(tally_free) struct tally tally = { 0 };
	struct error *error = tally_count(
		&(struct slot_set){ account->client->shared.session, slots, count, killed },
		&tally);
	if (error)
		return error;
	account->blocks += MAX(tally.blocks, 0);
	CLEANUP(namer_free) struct namer namer = namer_for(account);
	attribute_tally(&tally, &namer, config->style.addresses, config->style.lines, profile);
	return NULL;
}

bool dump_to_sink(const struct account *account, bool killed, int sign)
{
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(account, ALL_SLOTS, &slots);
	return sink_add(account->config->sink,
			&(struct slot_set){ account->client->shared.session, slots, count, killed },
			&account->client->images, sign);
}

uint64_t dump_recent_cost(const struct account *account)
{
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(account, ALL_SLOTS, &slots);
	return tally_running_total(
		&(struct slot_set){ account->client->shared.session, slots, count, false });
}

static struct profile **absorbed_by(struct account *account, uint32_t slot)
{
	size_t index = slot == ALL_SLOTS ? 0 : slot;
	while (account->absorbed.count <= index)
		ARRAY_ADD(account->absorbed, NULL);
	return &account->absorbed.items[index];
}

// Steps a cursor, from 0, through the slots that have a profile each, or gives ALL_SLOTS once.
static bool next_profile(const struct account *account, uint32_t *cursor, uint32_t *slot)
{
	if (!account->config->settings.separate_threads) {
		*slot = ALL_SLOTS;
		return (*cursor)++ == 0;
	}
	while (*cursor < account->client->shared.session->slot_count) {
		*slot = (*cursor)++;
		const struct slot *candidate = shared_session_slot(&account->client->shared, *slot);
		if (candidate->thread_number && !candidate->discarded)
			return true;
	}
	return false;
}

static bool succeeded(struct error *error)
{
	bool well = !error;
	if (error)
		log_error(error);
	return well;
}

bool dump_absorb(struct account *account)
{
	if (account->config->sink)
		return dump_to_sink(account, false, 1);
	for (uint32_t cursor = 0, slot; next_profile(account, &cursor, &slot);) {
		struct profile **profile = absorbed_by(account, slot);
		*profile = *profile ?: columns_new_profile(&account->config->settings);
		account->is_spoiled |= !succeeded(add_counts(account, slot, false, *profile));
	}
	return !account->is_spoiled;
}

static void warn_of_value_limit(struct account *account)
{
	const struct session *session = account->client->shared.session;
	for (uint32_t i = 1; i < session->count.values && !account->has_warned_of_values; i++) {
		account->has_warned_of_values = session->values[i].kind == VALUE_OTHER;
		if (account->has_warned_of_values)
			log_warning("an argument had more than %" PRIu64
				    " distinct values, and the rest "
				    "share the name \"other\"; "
				    "raise --separate-par-limit or give borders",
				    session->settings.most_values);
	}
}

static void announce(const struct account *account, const char *path, const struct profile *profile,
		     const char *ending, unsigned thread)
{
	if (log_is_quiet() ||
	    (account->client->process->just_forked && account->config->forks_are_silent))
		return;
	char digits[GROUPED_SIZE];
	if (!process_is_first(account->client->process) || !ending || thread > 1) {
		log_note("wrote %s: %s instructions of %s", path,
			 text_grouped(profile_total(profile, INSTRUCTIONS), digits),
			 account->client->process->command.count
				 ? account->client->process->command.items[0]
				 : "");
		return;
	}
	struct winsize terminal = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	flockfile(stderr);
	log_note("%s %s",
		 account->client->process->command.count
			 ? account->client->process->command.items[0]
			 : "the program",
		 ending);
	summary_write(stderr, profile, terminal.ws_col ?: UNLIMITED_WIDTH);
	event_table_write(stderr, "  ", profile);
	log_note("wrote %s", path);
	funlockfile(stderr);
}

static void add_to_totals(struct account *account, const struct profile *profile)
{
	uint64_t *totals = profile_add_cost(account->totals, (struct place){ 0 });
	for (size_t event = 0; event < profile->events.count; event++)
		totals[event] += profile_total(profile, event);
	account->blocks_written = account->blocks;
}

static bool dump_one(struct account *account, uint32_t slot, const struct dump_request *request,
		     word_list *files)
{
	unsigned thread =
		slot == ALL_SLOTS
			? 0
			: shared_session_slot(&account->client->shared, slot)->thread_number;
	warn_of_value_limit(account);
	const struct profile *absorbed = *absorbed_by(account, slot);
	CLEANUP(free_profile)
	struct profile *profile =
		absorbed ? profile_copy(absorbed) : columns_new_profile(&account->config->settings);
	uint64_t blocks_before = account->blocks;
	if (account->is_spoiled || !succeeded(add_counts(account, slot, request->killed, profile)))
		return false;
	columns_round_times(profile, &account->config->settings);
	CLEANUP(free_memory) char *path = NULL;
	if (!succeeded(part_file_write(account, request, profile, thread, &path)))
		return false;
	announce(account, path, profile, request->ending, thread);
	// The program goes on from here only if the part is taken back.
	if (request->apart)
		account->blocks = blocks_before;
	else
		add_to_totals(account, profile);
	if (files)
		ARRAY_ADD(*files, take(path));
	return true;
}

bool dump_thread(struct account *account, uint32_t slot)
{
	bool written = dump_one(account, slot,
				&(struct dump_request){ .trigger = "Thread termination" }, NULL);
	profile_free(take(*absorbed_by(account, slot)));
	return written;
}

static char *trigger_for(const struct account *account, enum dump_cause cause, uint32_t scope)
{
	const struct session *session = account->client->shared.session;
	if (cause == DUMP_REQUESTED)
		return format_text("Client Request%s%s", *session->mailbox.text ? ": " : "",
				   session->mailbox.text);
	if (cause == DUMP_PERIODIC)
		return format_text("--dump-every-bb=%" PRIu64,
				   account->config->settings.blocks_per_dump);
	if (cause == DUMP_CONTROLLED)
		return format_text("dump%s%s", *session->control_text ? " " : "",
				   session->control_text);
	CLEANUP(namer_free) struct namer namer = namer_for(account);
	CLEANUP(free_memory) char *function = namer_function(&namer, &session->scopes[scope]);
	return format_text("--dump-%s=%s", cause == DUMP_BEFORE ? "before" : "after", function);
}

bool dump_and_zero(struct account *account, enum dump_cause cause, uint32_t slot, uint32_t scope)
{
	if (account->config->sink)
		return dump_to_sink(account, false, 1);
	bool written = true;
	if (cause != DUMP_NOTHING && cause != DUMP_CONTROLLED_NOTHING) {
		CLEANUP(free_memory) char *trigger = trigger_for(account, cause, scope);
		struct dump_request request = { trigger, .numbered = true };
		written = slot == ALL_SLOTS ? dump_process(account, &request, NULL)
					    : dump_one(account, slot, &request, NULL);
		account->client->process->parts++;
		words_clear(&account->client->process->descriptions);
	}
	for (size_t i = 0; i < account->absorbed.count; i++)
		if (slot == ALL_SLOTS || slot == i)
			profile_free(take(account->absorbed.items[i]));
	return written;
}

bool dump_process(struct account *account, const struct dump_request *request, word_list *files)
{
	if (account->config->sink)
		return dump_to_sink(account, request->killed, 1);
	bool written = true;
	for (uint32_t cursor = 0, slot; next_profile(account, &cursor, &slot);)
		written &= dump_one(account, slot, request, files);
	return written;
}
