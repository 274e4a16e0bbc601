"""A Callgrind file that holds true stacks gives exact trees and filters, and stays a Callgrind file."""

from collections import Counter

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
        self.assertIn("--stacks-limit", self.output("report", "out"))

    def test_a_damaged_line_is_refused_by_its_number(self):
        for line, cause in (("# 3 3 2 20", "no stack of depth 2"), ("# 2 5 2 20", "defines the number 5"),
                            ("# 2 3@1 2 20", "defines the number 1"), ("# 2 3", "expected a number")):
            self.write("out", FOLDED.replace("# 1 4 0 0\n# 2 3 2 20", f"# 1 4 0 0\n{line}"))
            self.assertRegex(self.refusal("report", "out"), f"out:27: .*{cause}")

    def test_other_producers_comments_mean_nothing(self):
        self.write("out", "creator: other\nevents: Ir\nfn=f\n1 5\n# name: none\n# stacks: whole\n# 7 up\n")
        self.assertEqual(column(self.json("out"), "self"), {"f": 5})
