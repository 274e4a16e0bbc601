// The parts that run outside the profiled process.
#include "base/names.h"
#include "base/text.h"
#include "formats/callgrind.h"
#include "symbols/demangle.h"
#include "symbols/perf_map.h"
#include "unit.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static void assert_text(char *actual, const char *expected)
{
	assert_string_equal(actual, expected);
	free(actual);
}

static void patterns_match_as_the_shells_do(void **state)
{
	uint64_t seed = 1;
	for (int round = 0; round < 20000; round++) {
		char pattern[8] = "", text[8] = "";
		for (uint32_t i = random_below(&seed, 8); i--;)
			pattern[i] = "ab*?"[random_below(&seed, 4)];
		for (uint32_t i = random_below(&seed, 8); i--;)
			text[i] = "ab"[random_below(&seed, 2)];
		assert_int_equal(text_matches(pattern, text), fnmatch(pattern, text, 0) == 0);
	}
	assert_true(text_matches_any("x,,*/true", "/bin/true"));
	assert_false(text_matches_any("x,", ""));
}

static void numbers_and_control_characters_are_spelled_out(void **state)
{
	char digits[GROUPED_SIZE];
	assert_string_equal(text_grouped(0, digits), "0");
	assert_string_equal(text_grouped(UINT64_MAX, digits), "18,446,744,073,709,551,615");
	assert_text(text_printable("a\n\xc3\xa9\xc2\x9b"), "a\\x0a\xc3\xa9\\xc2\\x9b");
	assert_int_equal(text_distance("kitten", "sitting"), 3);
	assert_int_equal(text_distance("sotr", "sort"), 1);
}

static void equal_names_get_equal_numbers(void **state)
{
	struct names names = { 0 };
	for (uint32_t i = 0; i < 3000; i++) {
		uint32_t key = i % 1000;
		assert_int_equal(names_add_bytes(&names, &key, sizeof(key)), key);
	}
	names_free(&names);
}

static void cpp_and_both_rust_schemes_are_demangled(void **state)
{
	assert_text(demangle("_Znwm@@GLIBCXX_3.4"), "operator new(unsigned long)@@GLIBCXX_3.4");
	assert_text(demangle("_ZN3app4leaf17h0123456789abcdefE"), "app::leaf");
	assert_text(demangle("_RNvCs1234_3app4leaf"), "app::leaf");
	assert_text(demangle("_Zebra"), "_Zebra");
	assert_text(demangle_drop_parameters("A::operator()(void (*)(int)) const"),
		    "A::operator()");
	assert_null(demangle_drop_parameters("(below main)"));
}

static void code_is_named_by_the_perf_map_as_it_was_then(void **state)
{
	static const char text[] =
		"1000 100 old\r\nnonsense\n\n0x1040 0x10 new one\n2000 0 empty\n"
		"4000 8 JS:~f a.js\n4008 8 JS:*f a.js\n4010 8 JS:~g a.js\n"
		"5000 8 Function:^h a.js\n5008 8 LazyCompile:*h a.js\n3000 8 last";
	CLEANUP(perf_map_free) struct perf_map map = { getpid() };
	CLEANUP(free_memory) char *path = format_text("/tmp/perf-%d.map", map.pid);
	FILE *file = fopen(path, "w");
	fputs(text, file);
	fclose(file);
	perf_map_update(&map);
	unlink(path);

	assert_text(perf_map_name(&map, 0x1044, sizeof(text)), "new one");
	assert_text(perf_map_name(&map, 0x1044, strlen("1000 100 old\r\n")), "old");
	assert_text(perf_map_name(&map, 0x1044, 0), "old");
	assert_text(perf_map_name(&map, 0x1050, sizeof(text)), "old");
	assert_text(perf_map_name(&map, 0x3007, 0), "last");
	assert_null(perf_map_name(&map, 0x2000, sizeof(text)));
	assert_text(perf_map_name(&map, 0x4000, 0), "JS:f a.js");
	assert_text(perf_map_name(&map, 0x4008, 0), "JS:f a.js");
	assert_text(perf_map_name(&map, 0x4010, 0), "JS:~g a.js");
	assert_text(perf_map_name(&map, 0x5000, 0), "JS:h a.js");
	assert_text(perf_map_name(&map, 0x5008, 0), "JS:h a.js");
}

static void alike_costs_are_merged_and_written_in_order(void **state)
{
	struct profile *profile = profile_new();
	uint32_t file = profile_name(profile, "a.c"), header = profile_name(profile, "a.h");
	uint32_t caller =
		profile_function(profile, (struct function){ 0, file, profile_name(profile, "f") });
	uint32_t callee = profile_function(
		profile, (struct function){ 0, header, profile_name(profile, "(1) g") });
	profile_event(profile, "Ir", NULL);
	*profile_add_cost(profile, (struct place){ caller, 0, { 0, file, 10 } }) += 2;
	*profile_add_cost(profile, (struct place){ callee, 0, { 0, header, 7 } }) += 5;
	*profile_add_cost(profile, (struct place){ caller, 0, { 0, header, 2 } }) += 1;
	*profile_add_cost(profile, (struct place){ caller, 0, { 0, file, 10 } }) += 3;
	*profile_add_call(profile, (struct call){ { caller, 0, { 0, file, 10 } },
						  .callee = callee,
						  .target = { 0, header, 7 },
						  .count = 1 }) += 5;
	profile_normalize(profile);

	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	callgrind_write(out, profile, &(struct callgrind_header){ 1, 1, 0, "prog", "Test" },
			&(struct callgrind_style){ .lines = true, .compress_positions = true });
	fclose(out);
	assert_string_equal(strstr(text, "summary"),
			    "summary: 11\n\nob=???\nfl=a.c\nfn=f\n10 5\n"
			    "cfi=a.h\ncfn=(2) (1) g\ncalls=1 -3\n* 5\nfi=a.h\n-8 1\n"
			    "\nfl=a.h\nfn=(2)\n7 5\n\ntotals: 11\n");
	free(text);
	profile_free(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_match_as_the_shells_do),
		cmocka_unit_test(numbers_and_control_characters_are_spelled_out),
		cmocka_unit_test(equal_names_get_equal_numbers),
		cmocka_unit_test(cpp_and_both_rust_schemes_are_demangled),
		cmocka_unit_test(code_is_named_by_the_perf_map_as_it_was_then),
		cmocka_unit_test(alike_costs_are_merged_and_written_in_order),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
