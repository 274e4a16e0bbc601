// A function's cost by line, by inlined function and by instruction. With two files, the new one's.
#include "server/values.h"

#include "profile/sites.h"
#include "report/disassembly.h"

#include <inttypes.h>
#include <string.h>

#define CONTEXT_LINES 3
#define LONGEST_FILLED_GAP 25 // In the function's own file.
#define LINES_WITHOUT_COSTS 40
#define LEFT_OUT "The code is left out of this file; export --with-source adds it."

struct listing {
	const struct question *question;
	const struct selected_side *side;
	const struct profile *profile;
	const char *own_file;
	site_list by_line, by_address; // Of all rows with the function's id.
	uint64_t inclusive;
};

static int compare_lines(const void *first, const void *second)
{
	const struct location *a = &((const struct site *)first)->location;
	const struct location *b = &((const struct site *)second)->location;
	return ORDER(a->file, b->file) ?: ORDER(a->line, b->line);
}

static int compare_addresses(const void *a, const void *b)
{
	return ORDER(((const struct site *)a)->location.address,
		     ((const struct site *)b)->location.address);
}

static void gather_sites(struct listing *listing)
{
	const struct selected_side *side = listing->side;
	CLEANUP(site_finder_free) struct site_finder finder = site_finder_new(side->graph);
	for (uint32_t row = 0; row < side->graph->rows.count; row++) {
		if (side->id_of_row[row] != listing->question->id)
			continue;
		site_list lines = sites_of(&finder, row, side->event, false);
		site_list addresses = sites_of(&finder, row, side->event, true);
		ARRAY_FOR_EACH(site, lines)
			ARRAY_ADD(listing->by_line, *site);
		ARRAY_FOR_EACH(site, addresses)
			if (site->location.address)
				ARRAY_ADD(listing->by_address, *site);
		free(lines.items);
		free(addresses.items);
		listing->inclusive += side->graph->rows.items[row].inclusive[side->event];
	}
	ARRAY_SORT(listing->by_line, compare_lines);
	ARRAY_SORT(listing->by_address, compare_addresses);
}

// Its cost is in other lines too.
static bool is_recursive(const struct listing *listing, const struct site *site)
{
	return site->callee < INLINED_CALLEE &&
	       listing->side->id_of_row[site->callee] == listing->question->id;
}

// As a lambda is that stands on the line which calls it.
static bool is_inlined_at_own_line(const struct listing *listing, const struct site *site)
{
	const struct location *location = &site->location;
	if (location->address || listing->profile->has_copies)
		return false;
	for (uint32_t at = location->inlining; at;) {
		const struct inlining *inlining = profile_inlining_at(listing->profile, at);
		if (inlining->call_file == location->file && inlining->call_line == location->line)
			return true;
		at = inlining->outer;
	}
	return false;
}

// The entries' ids are the profile's names, and 0 is an empty one. It frees them.
static json_t *inlined_costs_value(const struct listing *listing, entry_list *entries,
				   const char *key)
{
	json_t *array = json_array();
	ARRAY_FOR_EACH(entry, *entries) {
		json_t *value =
			name_value(entry->id ? profile_text(listing->profile, entry->id) : "");
		json_object_set_new(value, key, json_integer(wide(entry->amounts[NEW].inclusive)));
		json_array_append_new(array, value);
	}
	free(entries->items);
	return array;
}

// Adds up the sites from `*next` on that are at one place, and moves past them.
static json_t *take_place(const struct listing *listing, const site_list *sites, size_t *next,
			  int (*compare)(const void *, const void *))
{
	const struct site *first = &sites->items[*next];
	uint64_t self = 0, inclusive = 0;
	entry_list callees = { 0 }, inlined = { 0 };
	for (; *next < sites->count && compare(first, &sites->items[*next]) == 0; ++*next) {
		const struct site *site = &sites->items[*next];
		struct amounts amounts = { 0, site->cost, site->count };
		if (site->callee == NO_ROW)
			self += site->cost;
		else if (site->callee == INLINED_CALLEE)
			ARRAY_ADD(inlined, { site->inlined_callee, { [NEW] = amounts } });
		else
			ARRAY_ADD(callees,
				  { listing->side->id_of_row[site->callee], { [NEW] = amounts } });
		if (!is_recursive(listing, site) && !is_inlined_at_own_line(listing, site))
			inclusive = saturated_sum(inclusive, site->cost);
	}
	entries_rank(&inlined);
	return json_pack("{sI sI sI so so}", "line", wide(first->location.line), "self", wide(self),
			 "inclusive", wide(MIN(inclusive, listing->inclusive)), "calls",
			 ranked_entries_value(listing->question, &callees), "inlined",
			 inlined_costs_value(listing, &inlined, "inclusive"));
}

// Inlined code counts in its own file.
static uint64_t cost_of_file(const struct listing *listing, size_t first, size_t end)
{
	uint64_t cost = 0;
	for (const struct site *site = listing->by_line.items + first;
	     site < listing->by_line.items + end; site++)
		if (site->callee != INLINED_CALLEE && !is_recursive(listing, site))
			cost = saturated_sum(cost, site->cost);
	return MIN(cost, listing->inclusive);
}

static void add_text(json_t *text, const struct source *source, int64_t first, int64_t last)
{
	for (int64_t line = MAX(first, 1); line <= MIN(last, (int64_t)source->lines.count);
	     line++) {
		CLEANUP(free_memory) char *key = format_text("%" PRId64, line);
		CLEANUP(free_memory) char *value = source_line(source, line);
		json_object_set_new(text, key, text_value(value));
	}
}

static void set_problem(json_t *value, enum file_state state, const char *path)
{
	if (state == FILE_FOUND)
		return;
	CLEANUP(free_memory)
	char *problem = format_text(
		state == FILE_MISSING
			? "Cannot read %s."
			: "%s is newer than the recording, so this may not be what ran.",
		path);
	json_object_set_new(value, "problem", text_value(problem));
}

// Opens the source, and gives the file's value an empty text.
static json_t *begin_file(const struct listing *listing, const char *path, struct source *source)
{
	json_t *file = json_pack("{so si s[] s{}}", "path", text_value(path), "inclusive", 0,
				 "lines", "text");
	if (strcmp(path, UNKNOWN_NAME) == 0)
		return file;
	if (!listing->question->with_source_text) {
		json_object_set_new(file, "problem", json_string(LEFT_OUT));
		return file;
	}
	const struct document *document = &listing->question->viewer->documents[NEW];
	*source = source_open(path, &document->source_directories, document->profile->written);
	set_problem(file, source->state, path);
	return file;
}

static void take_file(const struct listing *listing, size_t *next, json_t *files)
{
	const site_list *sites = &listing->by_line;
	uint32_t name = sites->items[*next].location.file;
	const char *path = profile_text(listing->profile, name);
	bool is_own = strcmp(path, listing->own_file) == 0;
	CLEANUP(source_close) struct source source = { 0 };
	json_t *file = begin_file(listing, path, &source);
	size_t first = *next;
	json_array_insert_new(files, is_own ? 0 : json_array_size(files), file);
	for (int64_t last = 0; *next < sites->count && sites->items[*next].location.file == name;) {
		int64_t line = sites->items[*next].location.line;
		bool fills_gap = is_own && last && line - last <= LONGEST_FILLED_GAP;
		if (line)
			add_text(json_object_get(file, "text"), &source,
				 fills_gap ? last : line - CONTEXT_LINES, line + CONTEXT_LINES);
		json_array_append_new(json_object_get(file, "lines"),
				      take_place(listing, sites, next, compare_lines));
		last = line;
	}
	json_object_set_new(file, "inclusive",
			    json_integer(wide(cost_of_file(listing, first, *next))));
}

// A trace has no costs for lines, but knows where the function begins.
static void add_traced_file(const struct listing *listing, json_t *files)
{
	const struct viewer *viewer = listing->question->viewer;
	const struct catalog *catalog = timeline_catalog(viewer->documents[NEW].timeline);
	for (size_t i = 0; i < catalog->functions.count; i++) {
		const struct trace_function *function = &catalog->functions.items[i];
		if (viewer->trace_ids[i] != listing->question->id || !function->line)
			continue;
		CLEANUP(source_close) struct source source = { 0 };
		json_t *file = begin_file(listing, function->file, &source);
		add_text(json_object_get(file, "text"), &source,
			 (int64_t)function->line - CONTEXT_LINES,
			 (int64_t)function->line + LINES_WITHOUT_COSTS);
		json_array_append_new(json_object_get(file, "lines"),
				      json_pack("{sI si si s[] s[]}", "line", wide(function->line),
						"self", 0, "inclusive", 0, "calls", "inlined"));
		json_array_append_new(files, file);
		return;
	}
}

static json_t *files_value(const struct listing *listing)
{
	json_t *files = json_array();
	for (size_t next = 0; next < listing->by_line.count;)
		take_file(listing, &next, files);
	if (listing->question->viewer->documents[NEW].timeline)
		add_traced_file(listing, files);
	return files;
}

// The function's own code has an empty name.
static json_t *inlined_value(const struct listing *listing)
{
	entry_list shares = { 0 }; // Their ids are the profile's names.
	ARRAY_FOR_EACH(site, listing->by_line)
		if (site->callee == NO_ROW)
			ARRAY_ADD(shares, { site->location.inlined,
					    { [NEW] = { .inclusive = site->cost } } });
	entries_rank(&shares);
	if (shares.count == 1 && !shares.items[0].id)
		shares.count = 0;
	return inlined_costs_value(listing, &shares, "self");
}

static void add_instructions(const struct listing *listing, const char *object, json_t *out)
{
	const site_list *sites = &listing->by_address;
	json_t *instructions = json_array();
	json_object_set_new(out, "instructions", instructions);
	if (!sites->count)
		return;
	if (!listing->question->with_source_text) {
		json_object_set_new(out, "problem", json_string(LEFT_OUT));
		return;
	}
	CLEANUP(disassembly_close)
	struct disassembly code = disassembly_open(object, listing->profile->written);
	set_problem(out, code.state, object);
	for (size_t next = 0; next < sites->count;) {
		const struct location *location = &sites->items[next].location;
		struct instruction_text decoded;
		bool is_known = disassembly_at(&code, location->address, &decoded);
		CLEANUP(free_memory) char *address = format_text("%" PRIx64, location->address);
		json_t *value = take_place(listing, sites, &next, compare_addresses);
		json_object_update_new(value, json_pack("{ss ss so}", "address", address, "text",
							is_known ? decoded.text : "", "file",
							text_value(profile_text(listing->profile,
										location->file))));
		json_array_append_new(instructions, value);
	}
}

struct error *answer_source(const struct question *question, json_t *out)
{
	struct selection *selection;
	struct error *error = selection_find(question->viewer, &question->filters, &selection);
	if (error)
		return error;
	struct folded_function function = viewer_function(question->viewer, question->id);
	const struct selected_side *side = &selection->sides[NEW];
	struct listing listing = { question, side, side->graph->profile, function.file };
	gather_sites(&listing);
	json_object_set_new(out, "files", files_value(&listing));
	json_object_set_new(out, "inlined", inlined_value(&listing));
	add_instructions(&listing, function.object, out);
	free(listing.by_line.items);
	free(listing.by_address.items);
	return NULL;
}
