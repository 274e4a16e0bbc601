#include "unit.h"

#include "profile/stacks.h"

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void merged_histograms_give_the_percentiles_of_sorted_values(void **state)
{
	uint64_t values[1000], random = 1;
	struct histogram halves[2] = { 0 };
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		random = random * 6364136223846793005ul + 1;
		values[i] = random >> (1 + i % 63);
		histogram_add(&halves[i % 2], values[i]);
	}
	histogram_merge(&halves[0], &halves[1]);
	qsort(values, COUNT_OF(values), sizeof(*values), ascending);

	assert_int_equal(histogram_percentile(&halves[0], 0), values[0]);
	assert_int_equal(histogram_percentile(&halves[0], 100), values[999]);
	for (unsigned percent = 1; percent < 100; percent++) {
		uint64_t exact = values[10 * percent - 1], error = exact / 100;
		assert_in_range(histogram_percentile(&halves[0], percent), exact - error,
				exact + error);
	}
	histogram_free(&halves[0]);
	histogram_free(&halves[1]);
}

static void known_values_take_their_places_in_a_bucket(void **state)
{
	const uint64_t values[] = { 256, 256, 257, 257, 259, 259, 300 }; // Six share a bucket.
	struct histogram histogram = { 0 };
	for (size_t i = 0; i < COUNT_OF(values); i++) {
		histogram_add(&histogram, values[i]);
		if (values[i] != 257)
			ARRAY_ADD(histogram.known, values[i]);
	}
	for (size_t i = 0; i < COUNT_OF(values); i++)
		assert_int_equal(histogram_percentile(&histogram, 100 * (i + 1) / COUNT_OF(values)),
				 values[i]);
	histogram_free(&histogram);
}

// Each letter is a function.
static void add_stack(struct profile *profile, const char *letters, uint64_t cost)
{
	uint32_t stack = NO_STACK;
	for (; *letters; letters++) {
		struct function function = { .name = profile_name(profile,
								  (char[]){ *letters, 0 }) };
		stack = stacks_push(profile, 0, stack, profile_function(profile, function));
	}
	*stacks_amounts(profile, stack) += cost;
}

static void a_new_event_leaves_earlier_costs_as_they_are(void **state)
{
	CLEANUP(free_profile) struct profile *profile = profile_new();
	profile_event(profile, "first", NULL);
	add_stack(profile, "ab", 3);
	CLEANUP(free_profile) struct profile *copy = profile_copy(profile);
	assert_int_equal(profile_event(copy, "second", NULL), 1);
	add_stack(copy, "ab", 4);

	assert_int_equal(copy->stacks.count, 2);
	assert_int_equal(profile_total(copy, 0), 7);
	assert_int_equal(profile_total(copy, 1), 0);
	assert_int_equal(profile_total(profile, 0), 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merged_histograms_give_the_percentiles_of_sorted_values),
		cmocka_unit_test(known_values_take_their_places_in_a_bucket),
		cmocka_unit_test(a_new_event_leaves_earlier_costs_as_they_are),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
