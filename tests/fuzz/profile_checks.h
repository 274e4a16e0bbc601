// Takes whatever a reader accepts through the rest of the library, and checks what must always
// hold.
#pragma once

#include "view_checks.h"

#include "formats/callgrind.h"
#include "formats/flame_graph.h"
#include "formats/load.h"
#include "formats/pprof.h"
#include "profile/changed_callers.h"
#include "profile/filter.h"
#include "profile/inlined.h"
#include "profile/invert.h"
#include "profile/owner.h"
#include "profile/sites.h"

static void check_graph(const struct graph *graph, uint64_t total)
{
	uint64_t sum = 0;
	ARRAY_FOR_EACH(row, graph->rows) {
		require(row->self[0] <= row->inclusive[0] && row->inclusive[0] <= total);
		sum += row->self[0];
	}
	require(sum == total);
}

static void check_views(const struct profile *profile, enum grouping grouping)
{
	uint64_t total = profile_total(profile, 0);
	CLEANUP(graph_free) struct graph *graph = graph_new(profile, grouping);
	check_graph(graph, total);
	CLEANUP(comparison_free)
	struct comparison *same = comparison_new((const struct graph *[]){ graph, graph },
						 (size_t[]){ 0, 0 }, RANK_SELF, false);
	require(!same->whole.changes.count);
	if (grouping != BY_FUNCTION)
		return;
	CLEANUP(tree_free) struct tree *tree = tree_new(graph, 0);
	require(tree_inclusive(tree, TREE_ROOT)[0] == total);
	CLEANUP(tree_free) struct tree *inverted = NULL;
	error_free(tree_invert(tree, 0, 0, 4, &inverted));
	CLEANUP(site_finder_free) struct site_finder finder = site_finder_new(graph);
	if (graph->rows.count)
		free(sites_of(&finder, 0, 0, false).items);
	if (changed_callers_are_known(same))
		free(changed_callers_find(same, same->matching.matches.items).items);
	error_free(flame_graph_write(fuzz_nowhere(), tree, 0));
	error_free(pprof_write(fuzz_nowhere(), tree, 0));
}

static void check_filters(struct profile *profile, size_t seed)
{
	uint64_t total = profile_total(profile, 0);
	CLEANUP(free_memory) bool *flags = allocate(profile->functions.count + 1, sizeof(*flags));
	for (size_t i = 0; i < profile->functions.count; i++)
		flags[i] = seed >> i % 8 & 1;
	CLEANUP(free_profile) struct profile *focused = profile_copy(profile);
	filter_focus(focused, flags);
	require(profile_total(focused, 0) <= total);
	filter_hide(profile, flags);
	require(profile_total(profile, 0) == total);
}

static void check_inlined(const struct profile *profile, size_t seed)
{
	CLEANUP(free_profile) struct profile *expanded = profile_copy(profile);
	inlined_expand(expanded);
	check_views(expanded, BY_FUNCTION);
	CLEANUP(free_profile) struct profile *collapsed = profile_copy(expanded);
	inlined_collapse(collapsed);
	owner_hide_libraries(collapsed);
	require(profile_total(collapsed, 0) == profile_total(profile, 0));
	check_filters(expanded, seed);
}

static void check_reader(struct error *(*read)(struct reading *), const uint8_t *bytes, size_t size)
{
	const char *path = fuzz_file(bytes, size);
	check_commands(path, size);
	// With no detail, a reader takes shortcuts.
	CLEANUP(free_profile) struct profile *plain = NULL;
	error_free(load_profile(&path, 1, &(struct load_options){ 0 }, &plain));

	CLEANUP(free_profile) struct profile *profile = profile_new();
	struct reading reading = { NULL, profile, FULL_DETAIL, { (const char *[]){ "Sum" }, 1 } };
	struct error *error = input_open(path, &reading.input) ?: read(&reading);
	input_close(&reading.input);
	error_free(error);
	if (error)
		return;
	profile_normalize(profile);
	check_views(profile, BY_FUNCTION);
	check_views(profile, BY_INLINED + size % BY_BENCHMARK);
	if (profile->inlinings.count)
		check_inlined(profile, size);
	check_filters(profile, size);
	callgrind_export(fuzz_nowhere(), profile);
}
