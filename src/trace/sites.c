#include "trace/sites.h"

#include "base/text.h"
#include "profile/code_pattern.h"
#include "runtime/lock.h"
#include "symbols/demangle.h"
#include "symbols/parameter_code.h"
#include "symbols/suffix.h"
#include "trace/watch.h"

#include <string.h>

#define MOST_BLOCK_NAMES 100000
#define OTHER_BLOCKS "(other blocks)"

// The start of a function's code, or of one of its clones.
struct known_start {
	uint32_t function;	       // 0 until it is needed.
	uint64_t entry_hook;	       // The first enter hook that ran in it, which is its own.
	const struct value_plan *plan; // NULL until it is needed.
};

static struct pattern *make_patterns(const text_list *texts)
{
	struct pattern *patterns = allocate(texts->count + 1, sizeof(*patterns));
	for (size_t i = 0; i < texts->count; i++)
		patterns[i].text = texts->items[i];
	return patterns;
}

void sites_init(struct sites *sites, const struct trace_config *config,
		struct trace_channel *channel, struct catalog *catalog)
{
	*sites = (struct sites){ config,
				 { channel, catalog },
				 channel->site_capacity,
				 .only = make_patterns(&config->only),
				 .skip = make_patterns(&config->skip),
				 .triggers = allocate(config->triggers.count + 1,
						      sizeof(struct pattern)) };
	for (size_t i = 0; i < config->triggers.count; i++)
		sites->triggers[i].text = config->triggers.items[i].pattern;
	value_planner_init(&sites->planner, config, &sites->modules);
	names_add(&sites->function_keys, "");
	ARRAY_ADD(sites->rules, { NO_ALARM });
}

static void finish_patterns(struct pattern *patterns, const char *option)
{
	for (struct pattern *pattern = patterns; pattern->text; pattern++)
		pattern_finish(pattern, option);
	free(patterns);
}

void sites_report_patterns(struct sites *sites)
{
	finish_patterns(sites->only, "--only");
	finish_patterns(sites->skip, "--skip");
	finish_patterns(sites->triggers, "--trigger");
	value_planner_report_patterns(&sites->planner);
}

static bool try_all(struct pattern *patterns, const char *name, const char *object)
{
	bool matches = false;
	for (struct pattern *pattern = patterns; pattern->text; pattern++)
		matches |= code_pattern_try(pattern, name, object);
	return matches;
}

static struct function_rule rule_for(struct sites *sites, const char *name, const char *object,
				     bool is_block)
{
	const struct trace_config *config = sites->config;
	// Its first call starts the count.
	struct function_rule rule = { NO_ALARM, .calls = JUDGED_CALLS };
	for (size_t i = 0; i < config->triggers.count; i++)
		if (code_pattern_try(&sites->triggers[i], name, object))
			rule.alarm = MIN(rule.alarm, config->triggers.items[i].time);
	rule.has_values = !is_block && value_planner_try(&sites->planner, name);
	bool is_watched = rule.alarm != NO_ALARM || rule.has_values;
	bool is_chosen = try_all(sites->only, name, object) || !config->only.count || is_watched;
	rule.is_recorded = !try_all(sites->skip, name, object) && is_chosen;
	rule.may_be_muted = config->mute_hot && !is_watched && !is_block;
	return rule;
}

// Adds the function if its key is new. A block has no address.
static uint32_t function_of_key(struct sites *sites, const char *key, const char *symbol,
				struct code_place code)
{
	struct catalog *catalog = sites->modules.catalog;
	uint32_t number = names_add(&sites->function_keys, key);
	if (number < catalog->functions.count)
		return number;
	bool is_block = !code.address;
	char *name = is_block ? format_text("%s", symbol) : demangle(symbol);
	ARRAY_ADD(catalog->functions,
		  { name, format_text("%s", is_block ? "" : symbol), format_text("%s", ""),
		    .module = code.module, .address = code.address });
	const char *object =
		code.module == NO_MODULE ? NULL : catalog->modules.items[code.module].path;
	ARRAY_ADD(sites->rules, rule_for(sites, name, object, is_block));
	return number;
}

static uint32_t add_block_function(struct sites *sites, const char *name)
{
	CLEANUP(free_memory) char *key = format_text("block %s", name);
	return function_of_key(sites, key, *name ? name : "(unnamed)",
			       (struct code_place){ NO_MODULE });
}

uint32_t sites_block_function(struct sites *sites, const char *name)
{
	if (sites->block_functions.count >= MOST_BLOCK_NAMES &&
	    !names_contain(&sites->block_names, name))
		name = OTHER_BLOCKS;
	uint32_t index = names_add(&sites->block_names, name);
	if (index < sites->block_functions.count)
		return sites->block_functions.items[index];
	if (index == MOST_BLOCK_NAMES)
		catalog_note(sites->modules.catalog,
			     format_text("Blocks have over %d different names; the later ones are "
					 "called %s.",
					 MOST_BLOCK_NAMES, name));
	return ARRAY_ADD(sites->block_functions, add_block_function(sites, name));
}

// Clones are part of their function, but two static functions of one name are not the same.
static uint32_t name_function(struct sites *sites, struct code_place code)
{
	bool is_clone = false;
	const char *full = code.piece ? code.piece->name : NULL;
	CLEANUP(free_memory)
	char *symbol = full ? copy_bytes(full, symbol_length_without_suffixes(full, &is_clone))
			    : format_text("0x%016lx", code.address);
	CLEANUP(free_memory) char *key = format_text("%u %s", code.module, symbol);
	uint32_t number = function_of_key(sites, key, symbol, code);
	struct function_rule *rule = &sites->rules.items[number];
	if (is_clone)
		return number;
	if (rule->has_original) {
		CLEANUP(free_memory) char *own_key = format_text("%s %lx", key, code.address);
		return function_of_key(sites, own_key, symbol, code);
	}
	rule->has_original = true;
	sites->modules.catalog->functions.items[number].address = code.address;
	return number;
}

static struct known_start *know(struct sites *sites, struct code_place *code)
{
	if (code->piece)
		code->address = code->piece->function;
	uint64_t key[] = { code->module, code->address };
	uint32_t index = names_add_bytes(&sites->starts, key, sizeof(key));
	if (index == sites->known_starts.count)
		ARRAY_ADD(sites->known_starts, { 0 });
	return &sites->known_starts.items[index];
}

static uint32_t function_at(struct sites *sites, struct code_place code)
{
	struct known_start *known = know(sites, &code);
	return known->function ?: (known->function = name_function(sites, code));
}

static bool has_same_name(const struct sites *sites, uint32_t a, uint32_t b)
{
	const struct trace_function *functions = sites->modules.catalog->functions.items;
	return strcmp(functions[a].name, functions[b].name) == 0;
}

static struct site_meaning resolve_enter_hook(struct sites *sites, const struct site *site,
					      struct code_place code)
{
	struct code_place container = code;
	struct known_start *known = know(sites, &container);
	known->entry_hook = known->entry_hook ?: code.address;
	bool is_first = known->entry_hook == code.address;

	// A PLT stub gives its address to an IFUNC, and in a program that is not
	// position-independent also to a library's function.
	struct code_place target =
		modules_locate(&sites->modules, site->function_module, site->function);
	if (is_first && target.piece && target.piece->kind == PIECE_STUB) {
		uint32_t function = function_at(sites, container);
		know(sites, &target)->function = function;
	}
	uint32_t function = function_at(sites, target);
	if (!is_first || !code.piece ||
	    !has_same_name(sites, function, function_at(sites, container)))
		return (struct site_meaning){ ACTION_ENTER_INLINED, function };
	struct hooked_code *file = &sites->modules.files.items[code.module];
	return (struct site_meaning){ ACTION_ENTER, function,
				      hooked_frame_size(file, code.address, site->frame_pointer) };
}

static enum site_action action_of(const struct site *site, const struct piece *piece)
{
	switch (site->kind) {
	case SITE_ENTER:
		return piece && piece->name && strstr(piece->name, ".part.") ? ACTION_ENTER_PART
									     : ACTION_ENTER;
	case SITE_TAIL_ENTER:
		return ACTION_ENTER_TAIL;
	case SITE_EXIT:
		return ACTION_EXIT;
	default:
		return ACTION_EXIT_HOOK;
	}
}

// Those of one name are one function. One with no name yet is recorded only if --only chooses it.
static uint32_t generated_function(struct sites *sites, uint32_t map, struct code_place code,
				   uint64_t map_size)
{
	struct generated_code *generated = &sites->modules.generated;
	CLEANUP(free_memory) char *name = generated_name(generated, map, code.address, map_size);
	CLEANUP(free_memory) char *address = format_text("0x%016lx", code.address);
	CLEANUP(free_memory)
	char *key = name ? format_text("generated %s", name)
			 : format_text("nameless %u %s %lu", map, address, map_size);
	size_t known = sites->rules.count;
	uint32_t function = function_of_key(sites, key, name ?: address, code);
	if (!name && function == known) {
		sites->rules.items[function].is_recorded &= sites->config->only.count > 0;
		ARRAY_ADD(generated->nameless, { function, map, map_size });
	}
	return function;
}

static struct site_meaning resolve(struct sites *sites, const struct site *site)
{
	uint64_t address = site->key & ~SITE_FLAGS;
	if (!address)
		return (struct site_meaning){ site->kind == SITE_EXIT ? ACTION_EXIT
								      : ACTION_IGNORE };
	struct code_place code = modules_locate(&sites->modules, site->module, address);
	uint32_t map;
	if (generated_find_map(&sites->modules.generated, site->module, &map))
		return (struct site_meaning){
			action_of(site, NULL), generated_function(sites, map, code, site->function)
		};
	if ((site->kind == SITE_ENTER || site->kind == SITE_HOOK_ENTER) && code.piece)
		sites->modules.files.items[code.module].entry_hook = code.address;
	if (site->kind == SITE_HOOK_ENTER)
		return resolve_enter_hook(sites, site, code);
	return (struct site_meaning){ action_of(site, code.piece), function_at(sites, code) };
}

// GCC also calls its exit hook before a tail call, when there is no result yet.
static bool sees_result(const struct sites *sites, struct code_place code)
{
	return !strstr(code.piece->name ?: "", ".part.") &&
	       (code.address == code.piece->function ||
		code_returns_at(sites->modules.files.items[code.module].image, code.address));
}

static void add_values(struct sites *sites, uint32_t number, const struct site_meaning *meaning)
{
	struct site *site = channel_site(sites->modules.channel, number);
	const char *function = sites->modules.catalog->functions.items[meaning->function].name;
	if (site->kind >= SITE_HOOK_ENTER) {
		value_planner_refuse(&sites->planner, function,
				     "the hooks of -finstrument-functions cannot see arguments; "
				     "add --translate");
		return;
	}
	struct code_place code = modules_locate(&sites->modules, site->module,
						site->key & ~SITE_FLAGS),
			  start = code;
	struct known_start *known = know(sites, &start);
	const struct value_plan *plan =
		known->plan
			?: (known->plan = value_plan_new(&sites->planner, site, code, function));
	bool is_exit = meaning->action == ACTION_EXIT;
	if (!plan || (is_exit && !sees_result(sites, code)))
		return;
	const struct value_group *group = is_exit ? &plan->results : &plan->arguments;
	site->first_recipe = group->first_recipe;
	site->plain_words = group->plain_words;
	site->has_result = plan->results.first_recipe;
	ARRAY_EXTEND(sites->values, number + 1, { 0 });
	sites->values.items[number] =
		(struct site_values){ group->readers.count ? group : NULL,
				      plan->results.readers.count ? &plan->results : NULL };
}

static void add_meaning(struct sites *sites, uint32_t number)
{
	ARRAY_EXTEND(sites->meanings, number + 1, { ACTION_UNKNOWN });
	struct site_meaning meaning = resolve(sites, channel_site(sites->modules.channel, number));
	struct function_rule *rule = &sites->rules.items[meaning.function];
	meaning.next = rule->first_site;
	if (rule->has_values && rule->is_recorded)
		add_values(sites, number, &meaning);
	sites->meanings.items[number] = meaning;
	if (!meaning.function)
		return;
	rule->first_site = number;
	if (!rule->is_recorded)
		sites_mute(sites, meaning.function);
}

const struct site_meaning *sites_judge(struct sites *sites, uint32_t number)
{
	if (number < FIRST_SITE ||
	    number >= MIN(sites->modules.channel->site_count, sites->capacity))
		return NULL;
	if (number >= sites->meanings.count ||
	    sites->meanings.items[number].action == ACTION_UNKNOWN)
		add_meaning(sites, number);
	return &sites->meanings.items[number];
}

void sites_answer(struct sites *sites)
{
	_Atomic uint32_t *asked = &sites->modules.channel->asked_site;
	modules_open_new(&sites->modules);
	if (!*asked)
		return;
	sites_judge(sites, *asked);
	*asked = 0;
	futex_wake_all(asked);
}

void sites_mute(struct sites *sites, uint32_t function)
{
	struct function_rule *rule = &sites->rules.items[function];
	rule->is_recorded = rule->may_be_muted = false;
	for (; rule->first_site; rule->first_site = sites->meanings.items[rule->first_site].next) {
		sites->meanings.items[rule->first_site].action = ACTION_IGNORE;
		channel_site(sites->modules.channel, rule->first_site)->key |= SITE_MUTED;
	}
}
