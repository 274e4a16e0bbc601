"""A shortened name tells its row from the others, and works as a pattern."""

import json
import random
import re

from report.scenario import PLAIN, Reports, column
from support import TESTS

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
NAMES = [
    f"{STRING}::swap({STRING}&)",
    f"{STRING}::append(char const*, unsigned long)",
    f"{STRING}::append({STRING} const&, unsigned long)",
    *(f"void app::detail::Index<std::pair<{STRING}, {value}> >::insert<int>(int&&) [clone .isra.0]"
      for value in ("int", "long", "double")),
    *(f"pthread_mutex_lock@@GLIBC_2.2.5:p1=0x55d0c0de4{digit}40" for digit in range(3)),
    *(f'app::(anonymous namespace)::find({STRING} const&):p1="{"long/" * 9}{key}"' for key in "ab"),
    "<core::hash::sip::Hasher<S> as core::hash::Hasher>::write",
    "<std::io::stdio::Stdout as std::io::Write>::write",
    "<core::slice::iter::Iter<T> as core::iter::traits::iterator::Iterator>::next",
    "<a::B as a::C>::a_method_with_a_name_that_is_far_too_long_for_any_column::{{closure}}",
    "größe_" * 20 + "eins",
    "größe_" * 20 + "zwei",
    "escape\x1b_" + "x" * 80,
]


class PrintedNames(Reports):
    def printed(self, names, columns):
        """Each name's cost is its place in the list."""
        self.write("out", "events: Ir\n" + "".join(f"fn={name}\n1 {i}\n" for i, name in enumerate(names, 1)))
        text = self.output("report", "--top=0", "out", env={**PLAIN, "COLUMNS": str(columns)})
        self.assertLessEqual(max(map(len, text.splitlines())), columns)
        return {int(cost): name for cost, name in re.findall(r"^ *(\d+) +\S+% +#* *(.*)", text, re.M)}

    def test_each_row_has_a_name_of_its_own_that_finds_it(self):
        for columns in 44, 60, 75, 110:
            rows = self.printed(NAMES, columns)
            self.assertEqual(len(set(rows.values())), len(NAMES), rows)
            for cost, name in rows.items():
                self.assertIn(cost, column(self.json(f"--focus={name}", "out"), "self").values(), name)

    def test_random_instances_of_a_template_stay_apart(self):
        for seed in range(10):
            chance = random.Random(seed)
            names = {"std::map<%s, std::vector<%s>, std::less<%s> >::find(int)" %
                     tuple(chance.choices(["int", "long", STRING, "app::Key", "app::Keys"], k=3))
                     for _ in range(8)}
            self.assertEqual(len(set(self.printed(sorted(names), 60).values())), len(names), seed)

    def test_a_rust_method_keeps_its_type_and_a_split_function_its_value(self):
        for columns, expected in ((60, "<...Hasher<S> as ...Hasher>::write"),
                                  (44, "<...Hasher<S> as ...>::write"),
                                  (40, "...Hasher...::write")):
            self.assertEqual(self.printed([NAMES[11]], columns)[1], expected)
        self.assertEqual(self.printed([NAMES[6]], 52)[1], "pthread_mutex_lock:p1=0x55d0c0de4040")

    def test_a_function_with_no_symbol_is_found_by_each_of_its_labels(self):
        self.write("out", "events: Ir\nob=/lib/libm.so.6\nfn=0x0000000000001a40\n1 3\nfn=sin\n1 4\n")
        for pattern in "0x0000000000001a40", "libm.so.6+0x1a40", "(no symbol)":
            self.assertEqual(self.json(f"--focus={pattern}", "out")["totals"], {"Ir": 3})
        self.assertEqual(self.json("--focus=lib*", "out")["totals"], {"Ir": 0})

    def test_a_timeline_and_a_split_take_the_same_patterns_as_a_table(self):
        trace = TESTS / "fuzz/seeds/trace/arguments"
        name = "void ns::get<int>(Key const&)"
        for pattern in name, "ns::get<int>", "ns::get<...>(Key const&)":
            exported = json.loads(self.output("export", "--format=chrome", f"--focus={pattern}", trace))
            self.assertEqual(sum(event["ph"] == "B" and event["name"] == name
                                 for event in exported["traceEvents"]), 4, pattern)
            calls = column(self.json(f"--separate-par={pattern}:size", trace), "calls")
            self.assertEqual(calls[f"{name}:size=70"], 1, pattern)
        done = self.everycall("export", "--format=chrome", "--hide-object=porg", trace)
        self.assertIn("--hide-object=porg matched no object; the nearest: prog", done.stderr)

    def test_the_summary_of_a_run_has_the_rows_of_a_report(self):
        self.write("prog.c", "int f(int n) { return n ? 1 + f(n - 1) : 0; } int main() { return !f(9999); }")
        self.shell("gcc prog.c -o prog")
        summary = self.count("--separate-recs=4", "--separate-callers=1", "-o", "out", "./prog").stderr
        self.assertRegex(summary, rf" {column(self.json('out'), 'self')['f']:,} .*%  f  \[prog\]\n")
