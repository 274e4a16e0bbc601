#include "count/counts.h"

#include "base/log.h"
#include "count/attribute.h"
#include "count/columns.h"
#include "count/heap_history.h"
#include "count/heap_tally.h"
#include "count/sink.h"
#include "count/stack_balance.h"
#include "count/stack_tally.h"
#include "count/validation.h"
#include "profile/stacks.h"

#include <inttypes.h>

static bool spoil_on(struct account *account, struct error *error)
{
	account->is_spoiled |= error != NULL;
	if (error)
		log_error(error);
	return !account->is_spoiled;
}

static void free_slot_set(struct slot_set *set)
{
	free((void *)set->slots);
}

static bool is_among(uint32_t slot, uint32_t choice)
{
	return choice == ALL_SLOTS || choice == slot;
}

// A process that is killed during a dump or a flush leaves counts that have been taken already.
static bool is_stale(const struct account *account, uint32_t slot)
{
	return account->client->shared.session->is_clearing && is_among(slot, account->taken_slot);
}

void counts_note_taken(struct account *account, uint32_t slot)
{
	account->taken_slot = slot;
	account->client->shared.session->is_clearing = true;
}

// Returns whether the slots and the session's tables are fit to be read.
static bool gather_slots(struct account *account, uint32_t only, struct slot_set *set)
{
	const struct shared_session *shared = &account->client->shared;
	uint32_t count = shared_session_slot_count(shared);
	const struct slot **slots = allocate(only == ALL_SLOTS ? count : 1, sizeof(struct slot *));
	set->session = shared->session;
	set->slots = slots;
	if (account->is_spoiled)
		return false;
	struct error *error = validate_tables(account->client);
	for (uint32_t i = 0; !error && i < count; i++) {
		const struct slot *slot = shared_session_slot(shared, i);
		if (!is_among(i, only) || slot->discarded || is_stale(account, i))
			continue;
		slots[set->count++] = slot;
		error = validate_slot(account->client, i);
	}
	return spoil_on(account, error);
}

struct namer counts_namer(const struct account *account)
{
	const struct client *client = account->client;
	return (struct namer){ client->shared.session, client->images.items, client->process,
			       account->config->demangle };
}

static uint64_t instructions_since_start(struct account *account, bool killed)
{
	CLEANUP(free_slot_set) struct slot_set set = { .killed = killed };
	uint64_t total = gather_slots(account, ALL_SLOTS, &set) ? tally_running_total(&set) : 0;
	for (size_t i = 0; i < set.count; i++)
		total += set.slots[i]->cleared;
	return total;
}

static bool add_heap(struct account *account, uint32_t slot, enum counts_moment moment,
		     struct stack_tally *stacks)
{
	const struct client *client = account->client;
	const struct heap_table *table =
		heap_table_of(shared_session_slot(&client->shared, 0), &account->config->settings);
	if (!spoil_on(account, validate_heap(client, table, stacks->row_count)))
		return false;
	uint32_t cursor = 0, first_slot;
	bool has_rest = moment >= COUNTS_AT_END &&
			counts_next_slot(account, &cursor, &first_slot) && slot == first_slot;
	struct heap_choice choice = { slot, has_rest, &client->shared,
				      client->shared.session->is_clearing && !account->is_flushing,
				      account->taken_slot };
	heap_tally_add_to_profile(table, choice, stacks);
	if (!has_rest)
		return true;
	heap_history_add_to_profile(
		table, instructions_since_start(account, moment == COUNTS_AFTER_KILL), stacks);
	heap_tally_warn(table, client);
	return true;
}

static bool add_stacks(struct account *account, const struct slot_set *set, uint32_t slot,
		       enum counts_moment moment, struct attributor *attributor)
{
	const struct session_settings *settings = &account->config->settings;
	if (!spoil_on(account, validate_call_stacks(account->client, set, settings)))
		return false;
	const struct slot *first_slot = shared_session_slot(&account->client->shared, 0);
	CLEANUP(stack_tally_free)
	struct stack_tally tally = stack_tally_count(set, first_slot, settings, attributor);
	stack_tally_add_to_profile(&tally);
	// The heap's counts outlast a flush.
	return !settings->counts_heap || moment == COUNTS_AT_FLUSH ||
	       add_heap(account, slot, moment, &tally);
}

static bool add_counts(struct account *account, uint32_t slot, enum counts_moment moment,
		       struct profile *profile)
{
	const struct callgrind_style *style = &account->config->style;
	CLEANUP(free_slot_set) struct slot_set set = { .killed = moment == COUNTS_AFTER_KILL };
	CLEANUP(tally_free) struct tally tally = { 0 };
	if (!gather_slots(account, slot, &set) || !spoil_on(account, tally_count(&set, &tally)))
		return false;
	account->blocks += MAX(tally.blocks, 0);
	saved_code_note_use(&account->saved_code, set.session, &tally);
	CLEANUP(namer_free) struct namer namer = counts_namer(account);
	CLEANUP(free_attributor)
	struct attributor *attributor =
		attributor_new(&namer, style->addresses, style->lines, profile);
	attribute_tally(attributor, &tally);
	return !account->config->settings.most_stacks ||
	       !shared_session_slot_count(&account->client->shared) ||
	       add_stacks(account, &set, slot, moment, attributor);
}

bool counts_give_to_sink(struct account *account, bool killed, int sign)
{
	CLEANUP(free_slot_set) struct slot_set set = { .killed = killed };
	if (gather_slots(account, ALL_SLOTS, &set))
		return sink_add(account->config->sink, &set, &account->client->images, sign);
	sink_spoil();
	return false;
}

uint64_t counts_total(struct account *account)
{
	CLEANUP(free_slot_set) struct slot_set set = { 0 };
	uint64_t total = gather_slots(account, ALL_SLOTS, &set) ? tally_running_total(&set) : 0;
	ARRAY_FOR_EACH(profile, account->absorbed)
		total += *profile ? profile_total(*profile, INSTRUCTIONS) : 0;
	return total;
}

bool counts_next_slot(const struct account *account, uint32_t *cursor, uint32_t *slot)
{
	const struct shared_session *shared = &account->client->shared;
	if (!account->config->settings.separate_threads) {
		*slot = ALL_SLOTS;
		return (*cursor)++ == 0;
	}
	while (*cursor < shared_session_slot_count(shared)) {
		*slot = (*cursor)++;
		const struct slot *candidate = shared_session_slot(shared, *slot);
		if (candidate->thread_number && !candidate->discarded)
			return true;
	}
	return false;
}

static struct profile **absorbed_by(struct account *account, uint32_t slot)
{
	size_t index = slot == ALL_SLOTS ? 0 : slot;
	ARRAY_EXTEND(account->absorbed, index + 1, NULL);
	return &account->absorbed.items[index];
}

void counts_absorb(struct account *account)
{
	account->is_flushing = true;
	if (account->config->sink) {
		counts_give_to_sink(account, false, 1);
		return;
	}
	for (uint32_t cursor = 0, slot; counts_next_slot(account, &cursor, &slot);) {
		struct profile **profile = absorbed_by(account, slot);
		*profile = *profile ?: columns_new_profile(&account->config->settings);
		add_counts(account, slot, COUNTS_AT_FLUSH, *profile);
	}
}

void counts_forget(struct account *account, uint32_t slot)
{
	account->is_flushing = false;
	for (size_t i = 0; i < account->absorbed.count; i++)
		if (is_among(i, slot))
			profile_free(take(account->absorbed.items[i]));
}

static void warn_of_value_limit(struct account *account)
{
	const struct session *session = account->client->shared.session;
	for (uint32_t i = 1; i < session->count.values && !account->has_warned_of_values; i++) {
		account->has_warned_of_values = session->values[i].kind == VALUE_OTHER;
		if (account->has_warned_of_values)
			log_warning("an argument had more than %" PRIu64 " distinct values, and "
				    "the rest share the name \"other\"; raise "
				    "--separate-par-limit or give borders",
				    account->config->settings.most_values);
	}
}

static void check_stacks(struct account *account, struct profile *profile, bool killed)
{
	if (!stack_balance(profile) && !killed && !profile->has_folded_stacks)
		log_warning(
			"internal error: the costs of the stacks and of the functions differ, so "
			"some may be under the wrong callers");
	if (profile->has_folded_stacks && !account->has_warned_of_stacks)
		log_warning("there were more than %" PRIu64
			    " call stacks, and later ones have " ELISION_NAME
			    " for their middle; each function's figures are exact; raise "
			    "--stacks-limit",
			    account->config->settings.most_stacks);
	account->has_warned_of_stacks |= profile->has_folded_stacks;
}

struct profile *counts_profile(struct account *account, uint32_t slot, enum counts_moment moment)
{
	const struct session_settings *settings = &account->config->settings;
	const struct profile *absorbed = *absorbed_by(account, slot);
	CLEANUP(free_profile)
	struct profile *profile = absorbed ? profile_copy(absorbed) : columns_new_profile(settings);
	if (!add_counts(account, slot, moment, profile))
		return NULL;
	warn_of_value_limit(account);
	if (settings->most_stacks)
		check_stacks(account, profile, moment == COUNTS_AFTER_KILL);
	columns_round_times(profile, settings);
	if (settings->most_stacks)
		stack_balance(profile);
	return take(profile);
}
