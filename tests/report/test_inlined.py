"""Inlined functions have their inclusive cost, are frames in trees, and can be focused and hidden."""

from collections import Counter

from report.scenario import Reports, Run, column, paths
from support import TESTS, needs


class InlinedRun(Run):
    """A run in which the functions with odd numbers were inlined."""
    def __init__(self, seed):
        super().__init__(seed, recursive=False)
        self.inlinings, self.definitions = {(): 0}, ""
        self.numbers = {name: number for number, name in enumerate(["main", *self.names], 1)}

    @staticmethod
    def is_inlined(name):
        return name[-1] in "13579"

    def _inlining(self, chain):
        if chain not in self.inlinings:
            outer = self._inlining(chain[:-1])
            number = self.inlinings[chain] = len(self.inlinings)
            name = self.numbers[chain[-1]]
            self.definitions += f"# inlining: {number} {outer} {name} 0 0 {100 + name}\n"
        return self.inlinings[chain]

    def frames(self, stack):
        """Each function that the compiler kept, with the number of the inlining that it is in."""
        starts = [depth for depth, name in enumerate(stack) if not self.is_inlined(name)]
        return [(stack[start], self._inlining(stack[start + 1:end]))
                for start, end in zip(starts, [*starts[1:], len(stack)])]

    def file(self, stacks):
        body, own = "", Counter()
        for stack, cost in self.calls:
            frames = self.frames(stack)
            body += "fn={}\n# in: {}\n".format(*frames[-1]) + f"1 {cost}\n"
            for depth, ((caller, inlining), (callee, _)) in enumerate(zip(frames, frames[1:]), 2):
                count = int(depth == len(frames) and callee == stack[-1])
                body += f"fn={caller}\n# in: {inlining}\ncfn={callee}\ncalls={count} 1\n2 {cost}\n"
            own[tuple(zip((name for name, _ in frames), (0, *(inlining for _, inlining in frames))))] += cost
        names = "".join(f"# name: {n} {name}\n# function: {n} 0 0 {n}\n" for name, n in self.numbers.items())
        lines = "".join(f"# {len(key) - 1} {self.numbers[key[-1][0]]}@{key[-1][1]} 1 {cost}\n"
                        for key, cost in sorted(own.items()))
        return (f"creator: everycall-1\nevents: Ir\nfn=main\n{names}{self.definitions}{body}" +
                f"# stacks: whole\n{lines}" * stacks + f"totals: {self.total()}\n")


def kept(stack):
    return tuple(name for name in stack if not InlinedRun.is_inlined(name))


def regroup(sums, key_of):
    found = Counter()
    for key, amount in sums.items():
        found[key_of(key)] += amount
    return found


class InventedChains(Reports):
    def runs(self):
        for seed in range(16):
            run = InlinedRun(seed)
            self.write("out", run.file(stacks=seed % 2))
            yield run, seed % 2

    def test_rows_have_true_own_and_inclusive_costs(self):
        for run, _ in self.runs():
            report = self.json("--by=inlined", "out")
            self.assertEqual(column(report, "self"), run.own())
            self.assertEqual(column(report, "inclusive"), run.inclusive())
            for row in report["functions"]:
                self.assertEqual(row.get("inlined", False), run.is_inlined(row["name"]))
            self.assertEqual(column(self.json("out"), "self"), run.tally(lambda stack: kept(stack)[-1:]))

    def test_frames_keep_the_sums_of_every_stack_and_of_every_function(self):
        for run, has_stacks in self.runs():
            own = paths(self.json("--tree", "out"), "self")
            self.assertEqual(regroup(own, lambda path: path[-1]), run.own())
            if has_stacks:
                expected = run.tally(lambda stack: [kept(stack)])
                self.assertEqual(regroup(own, kept), expected)
                self.assertEqual(paths(self.json("--tree", "--no-inlined", "out"), "self"), expected)

    def test_a_focus_keeps_all_of_an_inlined_functions_cost(self):
        for run, has_stacks in self.runs():
            if has_stacks:
                report = self.json("--focus=f1", "out")
                self.assertEqual(column(report, "self"),
                                 run.tally(lambda stack: kept(stack)[-1:] * ("f1" in stack)))

    def test_a_hidden_one_is_charged_to_its_caller(self):
        for run, _ in self.runs():
            self.assertEqual(column(self.json("--by=inlined", "--hide=f1", "out"), "self"),
                             run.tally(lambda stack: [name for name in stack if name != "f1"][-1:]))

    def test_the_calling_line_has_the_cost(self):
        for run, _ in self.runs():
            sites = [site for site in self.json("--annotate=*", "-n0", "out")["sites"]
                     if site.get("callee_is_inlined")]
            for name in filter(run.is_inlined, run.names):
                line = 100 + run.numbers[name]
                self.assertEqual(sum(site["cost"] for site in sites if site["line"] == line),
                                 run.inclusive()[name])


class RealChains(Reports):
    @needs("g++", "clang++")
    def test_each_compilers_chains_lead_to_the_line_that_copies(self):
        source = TESTS.parent / "examples/requests.cpp"
        line = 1 + source.read_text().splitlines().index("\tfor (auto rule : rules)")
        for compiler in "g++ -gdwarf-4", "clang++":
            self.shell(f"{compiler} -g -O2 '{source}' -o prog")
            self.profile("--stacks", "--read-inline-info=yes", "./prog")
            report = self.json("--by=inlined", "--annotate=is_blocked", "out")
            [row] = report["functions"]
            self.assertTrue(row["inlined"])
            self.assertGreater(row["inclusive"]["Ir"], report["totals"]["Ir"] * 0.7)
            self.assertEqual(self.json("--focus=is_blocked", "out")["totals"], row["inclusive"])
            self.assertEqual({(site["file"], site["line"]) for site in report["sites"]
                              if site.get("callee") == "Rule::Rule(Rule const&)"}, {(str(source), line)})
            self.assertRegex(self.output("export", "-f", "folded", "--libraries=hide", "out"),
                             r";report_security..;count_[^;]*;[^;]*;is_blocked[^;]*_\[i\] \d+\n")

    @needs("go")
    def test_pprof_knows_them_as_inlined(self):
        run = InlinedRun(1)
        self.output("export", "-o", "out.pb.gz", self.write("out", run.file(stacks=True)))
        top = self.shell("go tool pprof -top -nodefraction=0 out.pb.gz")
        rows = [line.split() for line in top.splitlines()]
        self.assertEqual({row[5]: int(row[3]) for row in rows if row[-1] == "(inline)"},
                         {name: cost for name, cost in run.inclusive().items() if run.is_inlined(name)})
