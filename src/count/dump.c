#include "count/dump.h"

#include "base/log.h"
#include "base/text.h"
#include "count/attribute.h"
#include "count/part_file.h"
#include "count/sink.h"
#include "formats/event_table.h"
#include "formats/summary.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define UNLIMITED_WIDTH 200

static size_t gather_slots(const struct client *client, uint32_t only, const struct slot ***slots)
{
	uint32_t count = client->shared.session->slot_count;
	*slots = allocate(only == ALL_SLOTS ? count : 1, sizeof(const struct slot *));
	size_t found = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct slot *slot = shared_session_slot(&client->shared, i);
		if ((only == ALL_SLOTS || only == i) && !slot->discarded)
			(*slots)[found++] = slot;
	}
	return found;
}

static struct namer namer_for(const struct client *client)
{
	return (struct namer){ client->shared.session, client->images.items, client->process->pid,
			       client->config->demangle };
}

static struct error *add_counts(struct client *client, uint32_t only, bool killed,
				struct profile *profile)
{
	const struct count_config *config = client->config;
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(client, only, &slots);
	CLEANUP(tally_free) struct tally tally = { 0 };
	struct error *error = tally_count(
		&(struct slot_set){ client->shared.session, slots, count, killed }, &tally);
	if (error)
		return error;
	client->blocks += MAX(tally.blocks, 0);
	CLEANUP(namer_free) struct namer namer = namer_for(client);
	attribute_tally(&tally, &namer, config->style.addresses, config->style.lines, profile);
	return NULL;
}

bool dump_to_sink(const struct client *client, bool killed, int sign)
{
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(client, ALL_SLOTS, &slots);
	return sink_add(client->config->sink,
			&(struct slot_set){ client->shared.session, slots, count, killed },
			&client->images, sign);
}

uint64_t dump_recent_cost(const struct client *client)
{
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(client, ALL_SLOTS, &slots);
	return tally_running_total(
		&(struct slot_set){ client->shared.session, slots, count, false });
}

static struct profile **absorbed_by(struct client *client, uint32_t slot)
{
	size_t index = slot == ALL_SLOTS ? 0 : slot;
	while (client->absorbed.count <= index)
		ARRAY_ADD(client->absorbed, NULL);
	return &client->absorbed.items[index];
}

// Steps a cursor, from 0, through the slots that have a profile each, or gives ALL_SLOTS once.
static bool next_profile(const struct client *client, uint32_t *cursor, uint32_t *slot)
{
	if (!client->config->separate_threads) {
		*slot = ALL_SLOTS;
		return (*cursor)++ == 0;
	}
	while (*cursor < client->shared.session->slot_count) {
		*slot = (*cursor)++;
		const struct slot *candidate = shared_session_slot(&client->shared, *slot);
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

bool dump_absorb(struct client *client)
{
	if (client->config->sink)
		return dump_to_sink(client, false, 1);
	for (uint32_t cursor = 0, slot; next_profile(client, &cursor, &slot);) {
		struct profile **profile = absorbed_by(client, slot);
		*profile = *profile ?: columns_new_profile(&client->config->columns);
		client->is_spoiled |= !succeeded(add_counts(client, slot, false, *profile));
	}
	return !client->is_spoiled;
}

static void warn_of_value_limit(struct client *client)
{
	const struct session *session = client->shared.session;
	for (uint32_t i = 1; i < session->count.values && !client->has_warned_of_values; i++) {
		client->has_warned_of_values = session->values[i].kind == VALUE_OTHER;
		if (client->has_warned_of_values)
			log_warning("an argument had more than %u distinct values, and the rest "
				    "share the name \"other\"; "
				    "raise --separate-par-limit or give borders",
				    session->settings.most_values);
	}
}

static void announce(const struct client *client, const char *path, const struct profile *profile,
		     const char *ending, unsigned thread)
{
	if (log_is_quiet() || (client->process->just_forked && client->config->forks_are_silent))
		return;
	char digits[GROUPED_SIZE];
	if (!process_is_first(client->process) || !ending || thread > 1) {
		log_note("wrote %s: %s instructions of %s", path,
			 text_grouped(profile_total(profile, INSTRUCTIONS), digits),
			 client->process->command.count ? client->process->command.items[0] : "");
		return;
	}
	struct winsize terminal = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	flockfile(stderr);
	log_note("%s %s",
		 client->process->command.count ? client->process->command.items[0] : "the program",
		 ending);
	summary_write(stderr, profile, terminal.ws_col ?: UNLIMITED_WIDTH);
	event_table_write(stderr, "  ", profile);
	log_note("wrote %s", path);
	funlockfile(stderr);
}

static void add_to_totals(struct client *client, const struct profile *profile)
{
	uint64_t *totals = profile_add_cost(client->totals, (struct place){ 0 });
	for (size_t event = 0; event < profile->events.count; event++)
		totals[event] += profile_total(profile, event);
	client->blocks_written = client->blocks;
}

static bool dump_one(struct client *client, uint32_t slot, const struct dump_request *request,
		     word_list *files)
{
	unsigned thread =
		slot == ALL_SLOTS ? 0 : shared_session_slot(&client->shared, slot)->thread_number;
	warn_of_value_limit(client);
	const struct profile *absorbed = *absorbed_by(client, slot);
	CLEANUP(free_profile)
	struct profile *profile =
		absorbed ? profile_copy(absorbed) : columns_new_profile(&client->config->columns);
	uint64_t blocks_before = client->blocks;
	if (client->is_spoiled || !succeeded(add_counts(client, slot, request->killed, profile)))
		return false;
	columns_round_times(profile, &client->config->columns);
	CLEANUP(free_memory) char *path = NULL;
	if (!succeeded(part_file_write(client, request, profile, thread, &path)))
		return false;
	announce(client, path, profile, request->ending, thread);
	// The program goes on from here only if the part is taken back.
	if (request->apart)
		client->blocks = blocks_before;
	else
		add_to_totals(client, profile);
	if (files)
		ARRAY_ADD(*files, take(path));
	return true;
}

bool dump_thread(struct client *client, uint32_t slot)
{
	bool written = dump_one(client, slot,
				&(struct dump_request){ .trigger = "Thread termination" }, NULL);
	profile_free(take(*absorbed_by(client, slot)));
	return written;
}

static char *trigger_for(const struct client *client, enum dump_cause cause, uint32_t scope)
{
	const struct session *session = client->shared.session;
	if (cause == DUMP_REQUESTED)
		return format_text("Client Request%s%s", *session->mailbox.text ? ": " : "",
				   session->mailbox.text);
	if (cause == DUMP_PERIODIC)
		return format_text("--dump-every-bb=%" PRIu64, client->config->blocks_per_dump);
	if (cause == DUMP_CONTROLLED)
		return format_text("dump%s%s", *session->control_text ? " " : "",
				   session->control_text);
	CLEANUP(namer_free) struct namer namer = namer_for(client);
	CLEANUP(free_memory) char *function = namer_function(&namer, &session->scopes[scope]);
	return format_text("--dump-%s=%s", cause == DUMP_BEFORE ? "before" : "after", function);
}

bool dump_and_zero(struct client *client, enum dump_cause cause, uint32_t slot, uint32_t scope)
{
	if (client->config->sink)
		return dump_to_sink(client, false, 1);
	bool written = true;
	if (cause != DUMP_NOTHING && cause != DUMP_CONTROLLED_NOTHING) {
		CLEANUP(free_memory) char *trigger = trigger_for(client, cause, scope);
		struct dump_request request = { trigger, .numbered = true };
		written = slot == ALL_SLOTS ? dump_process(client, &request, NULL)
					    : dump_one(client, slot, &request, NULL);
		client->process->parts++;
		words_clear(&client->process->descriptions);
	}
	for (size_t i = 0; i < client->absorbed.count; i++)
		if (slot == ALL_SLOTS || slot == i)
			profile_free(take(client->absorbed.items[i]));
	return written;
}

bool dump_process(struct client *client, const struct dump_request *request, word_list *files)
{
	if (client->config->sink)
		return dump_to_sink(client, request->killed, 1);
	bool written = true;
	for (uint32_t cursor = 0, slot; next_profile(client, &cursor, &slot);)
		written &= dump_one(client, slot, request, files);
	return written;
}
