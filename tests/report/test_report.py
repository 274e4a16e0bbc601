"""The views and filters of report, against runs whose every call is known."""

import csv
import io
import os
import random
import re
from collections import Counter

from report.scenario import PLAIN, Reports, Run, calls_of, column
from support import EVERYCALL, TESTS, needs

SEEDS = range(25)

PARTS = "".join(
    f"part: {part}\nthread: {thread}\ndesc: Trigger: Client Request: {label}\n"
    f"events: Ir\nfn=f\n1 {cost}\ntotals: {cost}\n"
    for part, thread, label, cost in [(1, 1, "parse", 1), (1, 2, "parse", 2), (2, 1, "print", 4)])

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
VECTOR = f"std::vector<{STRING}, std::allocator<{STRING} > >"


class Properties(Reports):
    def test_stacks_give_exact_costs(self):
        for seed in SEEDS:
            run = Run(seed)
            report = self.json(self.write("out", run.folded()))
            self.assertEqual((column(report, "self"), column(report, "inclusive")),
                             (run.own(), run.inclusive()), seed)
            self.assertEqual({arc: cost for arc, (_, cost) in calls_of(report).items()},
                             run.tally(lambda stack: zip(stack, stack[1:])), seed)

    def test_recursion_levels_give_exact_costs_in_any_cycle(self):
        for seed in SEEDS:
            run = Run(seed)
            report = self.json(self.write("out", run.callgrind(callers=seed % 3)))
            self.assertEqual((column(report, "self"), column(report, "inclusive")),
                             (run.own(), run.inclusive()), seed)
            self.assertEqual(column(report, "calls"), Counter(stack[-1] for stack, _ in run.calls[1:]), seed)

    def test_without_levels_a_cost_is_exact_or_marked_as_a_bound(self):
        for seed in SEEDS:
            run = Run(seed)
            report = self.json(self.write("out", run.callgrind(levels=False)))
            for row in report["functions"]:
                true = run.inclusive()[row["name"]]
                self.assertIn(row["inclusive"]["Ir"],
                              range(true, 1 + (run.total() if row.get("inclusive_is_bound") else true)), seed)
            self.assertLessEqual(max(cost for _, cost in calls_of(report).values()), run.total(), seed)

    def test_the_order_of_a_merge_does_not_matter(self):
        for seed in SEEDS[::3]:
            runs = [Run(seed * 10 + i) for i in range(4)]
            files = [self.write(f"out{i}", run.callgrind()) for i, run in enumerate(runs)]
            report = self.json(*files)
            self.assertEqual(column(report, "inclusive"), sum((run.inclusive() for run in runs), Counter()),
                             seed)
            self.assertEqual(self.json(*random.Random(seed).sample(files, 4)), report, seed)

    def test_filters_are_exact_on_stacks(self):
        for seed in SEEDS:
            run = Run(seed)
            self.write("out", run.folded())
            self.assertEqual(column(self.json("--focus=f1", "out"), "self"),
                             run.tally(lambda stack: stack[-1:] * ("f1" in stack)), seed)
            self.assertEqual(
                column(self.json("--hide=f1", "--hide=f0", "out"), "self"),
                run.tally(lambda stack: [name for name in stack if name not in ("f0", "f1")][-1:]), seed)

    def test_filters_keep_the_right_total_on_calls(self):
        for seed in SEEDS:
            run = Run(seed, recursive=False)
            self.write("out", run.callgrind())
            self.assertEqual(self.json("--focus=f1", "out")["totals"]["Ir"], run.inclusive()["f1"], seed)
            run = Run(seed)
            hidden = self.json("--hide=f0", "--hide=f1", self.write("out", run.callgrind()))
            self.assertEqual(hidden["totals"]["Ir"], run.total(), seed)
            self.assertEqual(column(hidden, "inclusive").keys(), run.own().keys() - {"f0", "f1"}, seed)

    def test_an_estimated_tree_keeps_own_costs_and_is_true_with_whole_contexts(self):
        for seed in SEEDS:
            run = Run(seed)
            found = Counter()
            for node in self.json("--tree", self.write("out", run.callgrind(levels=seed % 2)))["tree"]:
                found[node["name"]] += node["self"]["Ir"]
            self.assertEqual(found, run.own(), seed)
            run = Run(seed, recursive=False)
            estimated = self.output("export", "--format=folded", self.write("out", run.callgrind(callers=9)))
            self.assertEqual(estimated,
                             self.output("export", "--format=folded", self.write("out", run.folded())), seed)


class Views(Reports):
    def test_namesakes_and_buckets_stay_apart(self):
        self.write(
            "out", "events: Ir\nfl=a.c\nfn=init\n1 1\nfn=f:p1=1\n1 2\nfn=f:p1=2\n1 4\nfl=b.c\nfn=init\n1 8\n")
        self.assertEqual([(row["name"], row["file"]) for row in self.json("out")["functions"]],
                         [("init", "b.c"), ("f:p1=2", "a.c"), ("f:p1=1", "a.c"), ("init", "a.c")])
        self.assertEqual(self.json("--focus=f", "out")["totals"], {"Ir": 6})

    def test_parts_and_threads(self):
        self.write("out", PARTS)
        for option, total in ("--part=1", 3), ("--part=print", 4), ("--part=p*", 7), ("--thread=1", 5):
            self.assertEqual(self.json(option, "out")["totals"], {"Ir": total})
        self.assertEqual(column(self.json("--by=part", "out"), "self"), {
            "part 1: parse": 3,
            "part 2: print": 4
        })
        self.assertEqual(column(self.json("--by=thread", "out"), "self"), {"thread 1": 5, "thread 2": 2})
        self.assertIn("the profile has part 1: parse; part 2: print",
                      self.refusal("report", "--part=3", "out"))

    def test_sorting_and_top(self):
        self.write(
            "out",
            "events: Ir Dr\nfn=a\n1 1 9\ncfn=b\ncalls=1 1\n1 8\nfn=b\n1 5\ncfn=c\ncalls=7 1\n1 3\nfn=c\n1 3\n"
        )
        for option, first in ("--sort=self", "b"), ("--sort=inclusive", "a"), ("--sort=calls",
                                                                               "c"), ("--event=Dr", "a"):
            self.assertEqual([row["name"] for row in self.json("out", option, "--top=1")["functions"]],
                             [first])
        self.assertEqual(calls_of(self.json("--callers=c", "out")), {("b", "c"): (7, 3)})
        self.assertRegex(self.output("report", "--callers=b", "out"),
                         r"Caller\n +8 .* 1  a\n\n.*Callee\n +3 .* 7  c\n")

    def test_the_rows_left_out_are_those_that_top_would_add(self):
        self.write("out", "_start;main;f 70\n_start;main;g 20\n_start;main 10\n")
        self.assertIn("2 more rows have 30.0% of the cost", self.output("report", "--top=1", "out"))
        self.assertNotIn("more rows", self.output("report", "--top=3", "out"))

    def test_source_lines_end_as_they_do_for_a_compiler_and_tabs_follow_characters(self):
        self.write("out", "events: Ir\nfl=a.c\nfn=f\n2 5\n")
        for ending in "\n", "\r\n", "\r":
            self.write("a.c", ending.join(["first", "\u00e9\tsecond", "third"]))
            self.assertRegex(self.output("report", "--annotate=f", "out"),
                             " 1  first\n +5 .* 2  \u00e9   second\n +3  third\n")

    def test_the_tree_is_indented_and_starts_at_main(self):
        self.write(
            "out",
            "_start;__libc_start_main;main;a;b 600\n_start;__libc_start_main;main;c 399\n"
            "_start;__libc_start_main;main;d 1\n"
        )
        lines = self.output("report", "--tree", "out").splitlines()
        start = lines[2].index("Function")
        self.assertEqual([line[start:] for line in lines[3:8]], ["main", "  a", "    b", "  c", ""])
        self.assertNotIn("_start", self.output("report", "out"))
        self.assertIn("_start", self.output("report", "--startup", "out"))
        self.assertEqual([node["name"] for node in self.json("--tree", "--top=4", "out")["tree"]],
                         ["_start", "__libc_start_main", "main", "a"])

    def test_a_deep_tree_fits_and_says_its_depths(self):
        self.write("out", ";".join(f"function_{depth}" for depth in range(60)) + " 1\n")
        lines = self.output("report", "--tree", "out", env={**PLAIN, "COLUMNS": "80"}).splitlines()
        self.assertLessEqual(max(map(len, lines)), 80)
        self.assertRegex(lines[62], r" 59 +function_59$")
        starts = [line.index("function_") for line in lines[3:63]]
        self.assertEqual(starts, sorted(starts))

    def test_long_names_lose_their_least_telling_parts(self):
        name = f"void app::Index<{VECTOR} >::insert<{STRING} >({VECTOR} const&, int) [clone .isra.0]"
        self.write("out", f"events: Ir\nfn={name}\n1 1\nfn={'幅' * 200}\n1 1\n")
        for columns, expected in ((
                110, "app::Index<...>::insert<...>(std::vector<...> const&, int) [clone .isra.0]"),
                                  (70, "app::Index<...>::insert<...>(...) [clone .isra.0]"),
                                  (50, "app::Index<...>::insert<...>"), (40, "...Index<...>::insert<...>")):
            text = self.output("report", "out", env={**PLAIN, "COLUMNS": str(columns)})
            self.assertIn(f"  {expected}\n", text)
            self.assertLessEqual(max(len(line) + line.count("幅") for line in text.splitlines()), columns)
        self.assertIn(name, self.output("report", "--full-names", "out"))

    def test_names_stay_text(self):
        self.write("out", b"events: Ir\nfn==SUM(A1), \"x\"\n1 3\nfn=\x1b[2J\x9b\xe9\n1 2\nfn=a|b`<i>\n1 1\n")
        names = ['=SUM(A1), "x"', r"\x1b[2J\x9b\xe9", "a|b`<i>"]
        self.assertEqual([row["name"] for row in self.json("out")["functions"]], names)
        self.assertEqual(
            [row["name"] for row in csv.DictReader(io.StringIO(self.output("report", "-f", "csv", "out")))],
            ["'" + names[0], *names[1:]])
        self.assertIn(r"| `` a\|b`<i> `` |", self.output("report", "-f", "markdown", "out"))
        self.assertIn(names[1], self.output("report", "out"))

    def test_colour_is_for_terminals_and_yields_to_no_color(self):
        self.write("out", "a;b 1\n")
        for setting, is_coloured in ({}, True), ({"NO_COLOR": "1"}, False):
            ours, theirs = os.openpty()
            self.everycall("report", "out", stdout=theirs, capture_output=False, env={**PLAIN, **setting})
            self.assertEqual(b"\x1b[" in os.read(ours, 4096), is_coloured)
            os.close(ours)
            os.close(theirs)

    def test_mistakes_are_explained(self):
        self.write("out", "events: Ir\nfn=parse\n1 1\n")
        self.assertIn("--callers=prase matched no function; the nearest: parse",
                      self.everycall("report", "--callers=prase", "out").stderr)
        for option, message in (("--event=Dr", "it has: Ir"), ("--by=lines", "one of function"),
                                ("--top=x", "a number"), ("--tre", "did you mean --tree"),
                                ("--window=1s..2s", "needs a trace"), ("--asm", "--annotate")):
            self.assertIn(message, self.refusal("report", option, "out"))
        with open("/dev/full", "w") as full:
            self.assertEqual(
                self.everycall("report", "out", stdout=full, stderr=full, capture_output=False).returncode, 2)


class Annotation(Reports):
    def setUp(self):
        super().setUp()
        self.write(
            "p.c",
            "int next(int n)\n{\n\treturn n + 1;\n}\n"
            "int main(void)\n{\n\tfor (int i = 0; i < 1000;)\n\t\ti = next(i);\n}\n"
        )
        self.shell("gcc -g p.c -o prog")
        self.part = self.profile("--dump-instr=yes", "./prog")

    def test_source_lines_have_their_costs_and_calls(self):
        [cost] = [
            cost["Ir"]
            for (function, line), cost in self.part.line_cost.items()
            if (function.name, line.number) == ("main", 8)
        ]
        self.assertRegex(self.output("report", "--annotate=main", "out"),
                         rf"{cost:,} .* 8 +i = next\(i\);\n +-> .* in 1,000 calls: next\n")

    def test_missing_moved_and_newer_source(self):
        self.shell("mkdir moved; mv p.c moved")
        self.assertIn("the source is missing", self.output("report", "--annotate=next", "--full-names",
                                                           "out"))
        self.assertIn("return n + 1;", self.output("report", "--annotate=next", "--source-dir=moved", "out"))
        self.shell("touch -d tomorrow moved/p.c")
        self.assertIn("newer than the profile",
                      self.output("report", "--annotate=next", "--source-dir=moved", "--full-names", "out"))

    @needs("objdump")
    def test_instructions_are_those_of_objdump(self):
        expected = re.findall(r"^ +(\w+):\t(\w{3})",
                              self.shell("objdump --disassemble=next --no-show-raw-insn prog"), re.M)
        self.assertEqual(
            re.findall(r"^1,000 .* (\w+)    (\w{3})", self.output("report", "--annotate=next", "--asm",
                                                                  "out"), re.M), expected)


class Traces(Reports):
    def setUp(self):
        super().setUp()
        self.write(
            "p.c", "#include <unistd.h>\nvoid nap(int us) { usleep(us); }\n"
            "int main(int count, char **words)\n{\n"
            "\tfor (int i = 0; i < 10 * count; i++)\n\t\tnap(100);\n\tnap(50000);\n}\n")
        self.shell("gcc -finstrument-functions p.c -o prog")
        self.output("trace", "-q", "-o", "out", "./prog")

    def test_functions_have_durations(self):
        report = self.json("out")
        [nap] = [row for row in report["functions"] if row["name"] == "nap"]
        self.assertEqual((report["events"], report["lost_events"], nap["calls"]), (["ns"], 0, 11))
        durations = [nap["duration"][key] for key in ("min", "median", "p99", "max")]
        self.assertEqual(durations, sorted(durations))
        self.assertGreater(durations[0], 90_000)
        self.assertIn(durations[3], range(49_000_000, nap["self"]["ns"]))
        self.assertRegex(self.output("report", "out"), r"Median +p99 +Max +Function\n.* ms  nap")
        self.assertEqual(self.shell(f"gzip -c out | '{EVERYCALL}' report -f csv -"),
                         self.output("report", "-f", "csv", "out"))

    def test_windows_divide_the_time(self):
        halves = [self.json(f"--window={window}", "out")["totals"]["ns"] for window in ("..25ms", "25ms..")]
        self.assertEqual(sum(halves), self.json("out")["totals"]["ns"])
        self.assertLessEqual(halves[0], 25_000_000)

    def test_traces_compare_and_export(self):
        self.output("trace", "-q", "-o", "new", "./prog", "twice")
        [nap] = [row for row in self.json("out", "new", command="diff")["functions"] if row["name"] == "nap"]
        self.assertEqual((nap["old_calls"], nap["new_calls"]), (11, 21))
        self.output("export", "--format=callgrind", "-o", "flat", "out")
        self.assertEqual(calls_of(self.json("flat")), calls_of(self.json("out")))

    def test_the_slowest_calls_of_a_thread_that_is_not_there_are_an_error(self):
        trace = TESTS / "fuzz/seeds/trace/arguments"
        self.assertEqual(len(self.json("--slowest=main", "--thread=pr*", trace)["slowest"]), 1)
        self.assertIn("matched no thread", self.refusal("report", "--slowest=main", "--thread=8", trace))
