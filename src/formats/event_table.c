#include "formats/event_table.h"

#include "base/text.h"

#include <string.h>

struct table {
	FILE *out;
	const char *prefix;
	const struct profile *profile;
	int width;
};

// Reads and writes, or conditional and indirect branches.
struct pair {
	uint64_t first, second;
};

static uint64_t total_of(const struct table *table, const char *event)
{
	return profile_total(table->profile, profile_find_event(table->profile, event));
}

static struct pair pair_of(const struct table *table, const char *first, const char *second)
{
	return (struct pair){ total_of(table, first), total_of(table, second) };
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void put_gap(const struct table *table)
{
	fprintf(table->out, "%s\n", table->prefix);
}

static void put_count(const struct table *table, const char *label, uint64_t count,
		      const char *rest)
{
	char digits[GROUPED_SIZE];
	fprintf(table->out, "%s%-15s%*s%s\n", table->prefix, label, table->width,
		text_grouped(count, digits), rest);
}

static void put_counts(const struct table *table, const char *label, struct pair pair,
		       const char *first_unit, const char *second_unit)
{
	char first[GROUPED_SIZE], second[GROUPED_SIZE];
	CLEANUP(free_memory)
	char *rest = format_text("  (%*s %s + %*s %s)", table->width,
				 text_grouped(pair.first, first), first_unit, table->width,
				 text_grouped(pair.second, second), second_unit);
	put_count(table, label, pair.first + pair.second, rest);
}

static void put_rate(const struct table *table, const char *label, uint64_t misses, uint64_t all)
{
	fprintf(table->out, "%s%-15s%*.2f%%\n", table->prefix, label, table->width,
		percent(misses, all));
}

static void put_rates(const struct table *table, const char *label, struct pair misses,
		      struct pair all)
{
	int width = table->width;
	fprintf(table->out, "%s%-15s%*.1f%% (%*.1f%%   + %*.1f%%  )\n", table->prefix, label, width,
		percent(misses.first + misses.second, all.first + all.second), width,
		percent(misses.first, all.first), width, percent(misses.second, all.second));
}

static void put_caches(const struct table *table)
{
	uint64_t fetches = total_of(table, "Ir");
	uint64_t first_fetches = total_of(table, "I1mr"), last_fetches = total_of(table, "ILmr");
	put_count(table, "I1  misses:", first_fetches, "");
	put_count(table, "LLi misses:", last_fetches, "");
	put_rate(table, "I1  miss rate:", first_fetches, fetches);
	put_rate(table, "LLi miss rate:", last_fetches, fetches);

	struct pair all = pair_of(table, "Dr", "Dw"), first = pair_of(table, "D1mr", "D1mw"),
		    last = pair_of(table, "DLmr", "DLmw");
	put_gap(table);
	put_counts(table, "D   refs:", all, "rd", "wr");
	put_counts(table, "D1  misses:", first, "rd", "wr");
	put_counts(table, "LLd misses:", last, "rd", "wr");
	put_rates(table, "D1  miss rate:", first, all);
	put_rates(table, "LLd miss rate:", last, all);

	all.first += fetches;
	first.first += first_fetches;
	last.first += last_fetches;
	put_gap(table);
	put_counts(table, "LL refs:", first, "rd", "wr");
	put_counts(table, "LL misses:", last, "rd", "wr");
	put_rates(table, "LL miss rate:", last, all);
}

static void put_branches(const struct table *table)
{
	struct pair all = pair_of(table, "Bc", "Bi"), missed = pair_of(table, "Bcm", "Bim");
	put_gap(table);
	put_counts(table, "Branches:", all, "cond", "ind");
	put_counts(table, "Mispredicts:", missed, "cond", "ind");
	put_rates(table, "Mispred rate:", missed, all);
}

static void put_cycles(const struct table *table)
{
	static const char *const parts[] = { "Executing", "Waiting", "Mispredicting" };
	put_gap(table);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		uint64_t cycles = total_of(table, parts[i]);
		CLEANUP(free_memory) char *label = format_text("%s:", parts[i]);
		CLEANUP(free_memory)
		char *share = format_text("  %5.1f%%", percent(cycles, total_of(table, "Cycles")));
		put_count(table, label, cycles, share);
	}
}

void event_table_write(FILE *out, const char *prefix, const struct profile *profile)
{
	struct table table = { out, prefix, profile };
	char digits[GROUPED_SIZE];
	bool has_cycles = profile_find_event(profile, "Cycles") != NO_EVENT;
	table.width = (int)strlen(text_grouped(
		MAX(total_of(&table, "Ir"), has_cycles ? total_of(&table, "Cycles") : 0), digits));
	if (profile_find_event(profile, "Dr") != NO_EVENT)
		put_caches(&table);
	if (profile_find_event(profile, "Bc") != NO_EVENT)
		put_branches(&table);
	if (has_cycles)
		put_cycles(&table);
}
