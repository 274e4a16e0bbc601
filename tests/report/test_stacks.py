"""A Callgrind file that holds true stacks gives exact trees and filters, and stays a Callgrind file."""

import shutil
from collections import Counter
from itertools import groupby

from report.scenario import Reports, Run, calls_of, column, paths

FOLDED = """creator: everycall-1
events: Ir
fn=main
1 1
cfn=middle
calls=1 1
2 30
fn=middle
1 10
cfn=leaf
calls=2 1
2 20
fn=leaf
1 20
# name: 1 main
# name: 2 middle
# name: 3 leaf
# name: 4 (more callers)
# function: 1 0 0 1
# function: 2 0 0 2
# function: 3 0 0 3
# function: 4 0 0 4
# stacks: folded
# 0 1 0 1
# 1 2 1 10
# 1 4 0 0
# 2 3 2 20
totals: 31
"""


def own_costs(run, keeps=lambda stack: True, hidden=()):
    sums = Counter()
    for stack, cost in run.calls:
        if keeps(stack):
            sums[tuple(name for name in stack if name not in hidden)] += cost
    return sums


class RecordedStacks(Reports):
    def test_callgrinds_own_reader_and_the_rows_do_not_notice_them(self):
        rows = []
        for options in [], ["--stacks"]:
            self.profile("--repeatable", *options, "sh", "-c", "f() { [ $1 = 0 ] || f $(($1 - 1)); }; f 9")
            rows.append(self.json("out")["functions"])
        self.assertEqual(*rows)
        if shutil.which("callgrind_annotate"):
            self.assertEqual(self.run_here("callgrind_annotate", "--auto=no", "out").stderr, "")


class ChangedCallers(Reports):
    def callers(self, *options):
        return {
            function["name"]: [(caller["depth"], caller["name"], caller["old"], caller["new"])
                               for caller in function["callers"]]
            for function in self.json(*options, "old", "new", command="diff")["under_callers"]
        }

    def test_diff_climbs_to_the_caller_that_tells_and_no_further(self):
        for name, cost in ("old", 100), ("new", 400):
            self.write(name, f"main;run;reads;send;copy 100\nmain;run;writes;send;copy;copy {cost}\n")
        expected = {"copy": [(0, "send", 200, 500), (1, "writes", 100, 400)]}
        self.assertEqual(self.callers(), expected)
        self.assertEqual(self.callers("--sort=inclusive", "--callers=copy"), expected)
        self.assertRegex(self.output("diff", "old", "new"),
                         r"under which callers\n.* copy\n.* send\n.* writes\n")

    def test_cost_that_has_only_moved_is_shown_on_request(self):
        self.write("old", "main;a;f 7\nmain;b;f 2\n")
        self.write("new", "main;a;f 1\nmain;b;f 8\n")
        self.assertEqual(self.callers(), {})
        self.assertEqual(sorted(self.callers("--callers=f")["f"]), [(0, "a", 7, 1), (0, "b", 2, 8)])

    def test_every_listed_figure_is_that_of_its_stacks(self):
        for seed in range(10):
            runs = {"old": Run(seed), "new": Run(seed + 1)}
            for name, run in runs.items():
                self.write(name, run.callgrind(stacks=True))
            listed = self.callers("--callers=f*")
            self.assertTrue(any(listed.values()))
            for function, callers in listed.items():
                path = [function]
                for depth, name, *costs in callers:
                    path[depth + 1:] = [name]
                    self.assertEqual(costs, [
                        sum(cost for stack, cost in run.calls
                            if [name for name, _ in groupby(stack[::-1])][:len(path)] == path)
                        for run in runs.values()
                    ])

    def test_without_stacks_the_request_is_refused(self):
        self.write("old", Run(1).callgrind())
        self.assertIn("count --stacks", self.refusal("diff", "--callers=f0", "old", "old"))


class StoredStacks(Reports):
    def runs(self, count=12):
        for seed in range(count):
            run = Run(seed)
            self.write("out", run.callgrind(levels=seed % 3, callers=seed % 2, stacks=True))
            yield run

    def test_the_tree_has_every_stack_and_no_other(self):
        for run in self.runs():
            tree = self.json("--tree", "out")
            self.assertFalse(tree["tree_is_estimated"])
            self.assertEqual(paths(tree, "self"), own_costs(run))
            self.assertEqual(paths(tree, "calls"), Counter(stack for stack, _ in run.calls[1:]))
            self.assertEqual(column(tree, "inclusive"), run.inclusive())
            self.assertEqual({arc: cost for arc, (_, cost) in calls_of(tree).items()},
                             run.tally(lambda stack: zip(stack, stack[1:])))

    def test_filters_are_exact_and_the_lines_follow_them(self):
        for run in self.runs():
            for option, stacks in (("--focus=f1", own_costs(run, lambda stack: "f1" in stack)),
                                   ("--hide=f1", own_costs(run, hidden={"f1"}))):
                self.assertEqual(paths(self.json("--tree", option, "out"), "self"), stacks)
                by_function, by_line = Counter(), Counter()
                for stack, cost in stacks.items():
                    by_function[stack[-1]] += cost
                for row in self.json("--by=line", option, "out")["functions"]:
                    by_line[row["function"]] += row["self"]["Ir"]
                self.assertEqual(+by_line, by_function)

    def test_stacks_survive_a_merge(self):
        for run in self.runs(4):
            other = Run(99)
            self.write("other", other.callgrind(stacks=True))
            self.output("export", "-o", "both.out", "out", "other")
            merged = self.json("--tree", "both.out")
            self.assertEqual(paths(merged, "self"), own_costs(run) + own_costs(other))

    def test_cost_without_stacks_makes_the_tree_an_estimate_and_is_not_lost(self):
        run = Run(3)
        self.write("with", run.callgrind(stacks=True))
        for text in run.callgrind(), run.folded():
            self.write("without", text)
            for files in ("with", "without"), ("without", "with"):
                tree = self.json("--tree", *files)
                self.assertTrue(tree["tree_is_estimated"])
                own = sum((column(tree, "self", event) for event in tree["events"]), Counter())
                self.assertEqual(own, run.own() + run.own())
                self.assertIn("The stacks are not used", self.output("report", *files))

    def test_stacks_that_disagree_with_the_costs_are_not_used(self):
        self.write("out", FOLDED.replace("# 2 3 2 20", "# 2 3 2 21"))
        self.assertIn("do not add up to its costs", self.output("report", "out"))
        self.assertTrue(self.json("--tree", "out")["tree_is_estimated"])

    def test_folded_stacks_are_noted_and_leave_each_functions_figures_exact(self):
        tree = self.json("--tree", self.write("out", FOLDED))
        self.assertEqual(column(tree, "inclusive"), {"main": 31, "middle": 30, "leaf": 20})
        self.assertEqual(paths(tree)["main", "(more callers)", "leaf"], 20)
        self.assertEqual(column(self.json("--hide=leaf", "out"), "self"), {"main": 1, "middle": 30})
        self.assertEqual(len(self.json("out")["functions"]), 3)
        self.assertIn("--stacks-limit", self.output("report", "out"))

    def test_every_estimate_names_the_option_that_makes_it_exact(self):
        self.write("out", Run(5).callgrind(levels=False))
        for option in "--tree", "--focus=f1", "--hide=f1", "--sort=inclusive":
            self.assertRegex(self.output("report", option, "out"), r"count\s--stacks")

    def test_a_damaged_line_is_refused_by_its_number(self):
        for line, cause in (("# 3 3 2 20", "no stack of depth 2"), ("# 2 5 2 20", "defines the number 5"),
                            ("# 2 3@1 2 20", "defines the number 1"), ("# 2 3", "expected a number")):
            self.write("out", FOLDED.replace("# 1 4 0 0\n# 2 3 2 20", f"# 1 4 0 0\n{line}"))
            self.assertRegex(self.refusal("report", "out"), f"out:27: .*{cause}")

    def test_other_producers_comments_mean_nothing(self):
        self.write("out", "creator: other\nevents: Ir\nfn=f\n1 5\n# name: none\n# stacks: whole\n# 7 up\n")
        self.assertEqual(column(self.json("out"), "self"), {"f": 5})
