#include "count/dump.h"

#include "base/log.h"
#include "base/text.h"
#include "count/attribute.h"
#include "formats/event_table.h"
#include "formats/summary.h"
#include "count/part_file.h"
#include "count/sink.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define UNLIMITED_WIDTH 200

static size_t gather_slots(const struct subject *subject, uint32_t only, const struct slot ***slots)
{
	uint32_t count = subject->shared.session->slot_count;
	*slots = allocate(only == ALL_SLOTS ? count : 1, sizeof(const struct slot *));
	size_t found = 0;
	for (uint32_t i = 0; i < count; i++) {
		const struct slot *slot = shared_session_slot(&subject->shared, i);
		if ((only == ALL_SLOTS || only == i) && !slot->discarded)
			(*slots)[found++] = slot;
	}
	return found;
}

static struct namer namer_for(const struct subject *subject)
{
	return (struct namer){ subject->shared.session, subject->images.items,
			       subject->process->pid, subject->config->demangle };
}

static struct error *add_counts(struct subject *subject, uint32_t only, bool killed,
				struct profile *profile)
{
	const struct count_config *config = subject->config;
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(subject, only, &slots);
	CLEANUP(tally_free) struct tally tally = { 0 };
	struct error *error = tally_count(
		&(struct slot_set){ subject->shared.session, slots, count, killed }, &tally);
	if (error)
		return error;
	subject->blocks += MAX(tally.blocks, 0);
	CLEANUP(namer_free) struct namer namer = namer_for(subject);
	attribute_tally(&tally, &namer, config->style.addresses, config->style.lines, profile);
	return NULL;
}

bool dump_to_sink(const struct subject *subject, bool killed, int sign)
{
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(subject, ALL_SLOTS, &slots);
	return sink_add(subject->config->sink,
			&(struct slot_set){ subject->shared.session, slots, count, killed },
			&subject->images, sign);
}

uint64_t dump_recent_cost(const struct subject *subject)
{
	CLEANUP(free_memory) const struct slot **slots = NULL;
	size_t count = gather_slots(subject, ALL_SLOTS, &slots);
	return tally_running_total(
		&(struct slot_set){ subject->shared.session, slots, count, false });
}

static struct profile **absorbed_by(struct subject *subject, uint32_t slot)
{
	size_t index = slot == ALL_SLOTS ? 0 : slot;
	while (subject->absorbed.count <= index)
		ARRAY_ADD(subject->absorbed, NULL);
	return &subject->absorbed.items[index];
}

// Steps a cursor, from 0, through the slots that have a profile each, or gives ALL_SLOTS once.
static bool next_profile(const struct subject *subject, uint32_t *cursor, uint32_t *slot)
{
	if (!subject->config->separate_threads) {
		*slot = ALL_SLOTS;
		return (*cursor)++ == 0;
	}
	while (*cursor < subject->shared.session->slot_count) {
		*slot = (*cursor)++;
		const struct slot *candidate = shared_session_slot(&subject->shared, *slot);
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

bool dump_absorb(struct subject *subject)
{
	if (subject->config->sink)
		return dump_to_sink(subject, false, 1);
	for (uint32_t cursor = 0, slot; next_profile(subject, &cursor, &slot);) {
		struct profile **profile = absorbed_by(subject, slot);
		*profile = *profile ?: columns_new_profile(&subject->config->columns);
		subject->is_spoiled |= !succeeded(add_counts(subject, slot, false, *profile));
	}
	return !subject->is_spoiled;
}

static void warn_of_value_limit(struct subject *subject)
{
	const struct session *session = subject->shared.session;
	for (uint32_t i = 1; i < session->count.values && !subject->has_warned_of_values; i++) {
		subject->has_warned_of_values = session->values[i].kind == VALUE_OTHER;
		if (subject->has_warned_of_values)
			log_warning("an argument had more than %u distinct values, and the rest "
				    "share the name \"other\"; "
				    "raise --separate-par-limit or give borders",
				    session->settings.most_values);
	}
}

static void announce(const struct subject *subject, const char *path, const struct profile *profile,
		     const char *ending, unsigned thread)
{
	if (log_is_quiet() || (subject->process->just_forked && subject->config->forks_are_silent))
		return;
	char digits[GROUPED_SIZE];
	if (!process_is_first(subject->process) || !ending || thread > 1) {
		log_note("wrote %s: %s instructions of %s", path,
			 text_grouped(profile_total(profile, INSTRUCTIONS), digits),
			 subject->process->command.count ? subject->process->command.items[0] : "");
		return;
	}
	struct winsize terminal = { 0 };
	ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
	flockfile(stderr);
	log_note("%s %s",
		 subject->process->command.count ? subject->process->command.items[0]
						 : "the program",
		 ending);
	summary_write(stderr, profile, terminal.ws_col ?: UNLIMITED_WIDTH);
	event_table_write(stderr, "  ", profile);
	log_note("wrote %s", path);
	funlockfile(stderr);
}

static void add_to_totals(struct subject *subject, const struct profile *profile)
{
	uint64_t *totals = profile_add_cost(subject->totals, (struct place){ 0 });
	for (size_t event = 0; event < profile->events.count; event++)
		totals[event] += profile_total(profile, event);
	subject->blocks_written = subject->blocks;
}

static bool dump_one(struct subject *subject, uint32_t slot, const struct dump_request *request,
		     word_list *files)
{
	unsigned thread =
		slot == ALL_SLOTS ? 0 : shared_session_slot(&subject->shared, slot)->thread_number;
	warn_of_value_limit(subject);
	const struct profile *absorbed = *absorbed_by(subject, slot);
	CLEANUP(free_profile)
	struct profile *profile =
		absorbed ? profile_copy(absorbed) : columns_new_profile(&subject->config->columns);
	uint64_t blocks_before = subject->blocks;
	if (subject->is_spoiled || !succeeded(add_counts(subject, slot, request->killed, profile)))
		return false;
	columns_round_times(profile, &subject->config->columns);
	CLEANUP(free_memory) char *path = NULL;
	if (!succeeded(part_file_write(subject, request, profile, thread, &path)))
		return false;
	announce(subject, path, profile, request->ending, thread);
	// The program goes on from here only if the part is taken back.
	if (request->apart)
		subject->blocks = blocks_before;
	else
		add_to_totals(subject, profile);
	if (files)
		ARRAY_ADD(*files, take(path));
	return true;
}

bool dump_thread(struct subject *subject, uint32_t slot)
{
	bool written = dump_one(subject, slot,
				&(struct dump_request){ .trigger = "Thread termination" }, NULL);
	profile_free(take(*absorbed_by(subject, slot)));
	return written;
}

static char *trigger_for(const struct subject *subject, enum dump_cause cause, uint32_t scope)
{
	const struct session *session = subject->shared.session;
	if (cause == DUMP_REQUESTED)
		return format_text("Client Request%s%s", *session->mailbox.text ? ": " : "",
				   session->mailbox.text);
	if (cause == DUMP_PERIODIC)
		return format_text("--dump-every-bb=%" PRIu64, subject->config->blocks_per_dump);
	if (cause == DUMP_CONTROLLED)
		return format_text("dump%s%s", *session->control_text ? " " : "",
				   session->control_text);
	CLEANUP(namer_free) struct namer namer = namer_for(subject);
	CLEANUP(free_memory) char *function = namer_function(&namer, &session->scopes[scope]);
	return format_text("--dump-%s=%s", cause == DUMP_BEFORE ? "before" : "after", function);
}

bool dump_and_zero(struct subject *subject, enum dump_cause cause, uint32_t slot, uint32_t scope)
{
	if (subject->config->sink)
		return dump_to_sink(subject, false, 1);
	bool written = true;
	if (cause != DUMP_NOTHING && cause != DUMP_CONTROLLED_NOTHING) {
		CLEANUP(free_memory) char *trigger = trigger_for(subject, cause, scope);
		struct dump_request request = { trigger, .numbered = true };
		written = slot == ALL_SLOTS ? dump_process(subject, &request, NULL)
					    : dump_one(subject, slot, &request, NULL);
		subject->process->parts++;
		words_clear(&subject->process->descriptions);
	}
	for (size_t i = 0; i < subject->absorbed.count; i++)
		if (slot == ALL_SLOTS || slot == i)
			profile_free(take(subject->absorbed.items[i]));
	return written;
}

bool dump_process(struct subject *subject, const struct dump_request *request, word_list *files)
{
	if (subject->config->sink)
		return dump_to_sink(subject, request->killed, 1);
	bool written = true;
	for (uint32_t cursor = 0, slot; next_profile(subject, &cursor, &slot);)
		written &= dump_one(subject, slot, request, files);
	return written;
}
