"""What the tests of report, diff and export share, with a generator of runs whose costs are known."""

import json
import os
import random
from collections import Counter, defaultdict

from support import EVERYCALL, Scenario

PLAIN = {"PATH": os.environ["PATH"]}


class Reports(Scenario):
    def write(self, name, content):
        (self.directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def everycall(self, *words, **options):
        return self.run_here(EVERYCALL, *words, **{"env": PLAIN, **options})

    def output(self, *words, **options):
        done = self.everycall(*words, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def json(self, *words, command="report"):
        return json.loads(self.output(command, "--format=json", *words))

    def refusal(self, *words):
        done = self.everycall(*words)
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        return done.stderr


def column(report, key, event=None):
    """Adds up one member of a report's rows by name, leaving out zeros."""
    sums = Counter()
    for row in report["functions"]:
        sums[row["name"]] += row[key] if key == "calls" else row[key][event or report["events"][0]]
    return +sums


def calls_of(report):
    event = report["events"][0]
    return {(call["caller"], call["callee"]): (call["count"], call["inclusive"][event])
            for call in report["calls"]}


def paths(report, key="inclusive", event=None):
    """One member of each node of a tree, by the names that lead to it."""
    found, path = Counter(), []
    for node in report["tree"]:
        path[node["depth"]:] = [node["name"]]
        found[tuple(path)] += node[key] if key == "calls" else node[key][event or report["events"][0]]
    return +found


class Run:
    """Every call of an invented run, as its stack and its own cost."""
    def __init__(self, seed, recursive=True):
        self.random = random.Random(seed)
        self.recursive = recursive
        self.names = [f"f{number}" for number in range(self.random.randint(2, 9))]
        self.calls = []
        self._call(("main", ))

    def _call(self, stack):
        self.calls.append((stack, self.random.randint(1, 1000)))
        callees = [name for name in self.names if self.recursive or stack[-1] == "main" or name > stack[-1]]
        for _ in range(self.random.randint(len(stack) < 3, 3) if callees and len(stack) < 7 else 0):
            self._call((*stack, self.random.choice(callees)))

    def total(self):
        return sum(cost for _, cost in self.calls)

    def tally(self, keys_of):
        sums = Counter()
        for stack, cost in self.calls:
            for key in set(keys_of(stack)):
                sums[key] += cost
        return sums

    def own(self):
        return self.tally(lambda stack: stack[-1:])

    def inclusive(self):
        return self.tally(lambda stack: stack)

    def folded(self):
        return "".join(f"{';'.join(stack)} {cost}\n" for stack, cost in self.calls)

    def callgrind(self, levels=True, callers=0, stacks=False):
        own, counts, costs = Counter(), Counter(), Counter()
        stack_lines = ""
        for stack, cost in self.calls:
            names = [
                name + "'2" * (levels and name in stack[:depth]) +
                "".join("'" + caller
                        for caller in stack[:depth][::-1][:callers])
                for depth, name in enumerate(stack)
            ]
            own[names[-1]] += cost
            function = list(own).index(names[-1]) + 1
            stack_lines += f"# {len(stack) - 1} {function} {int(len(stack) > 1)} {cost}\n"
            counts[tuple(names[-2:])] += 1
            for arc in zip(names, names[1:]):
                costs[arc] += cost
        lines = defaultdict(str)
        for (caller, callee), cost in costs.items():
            lines[caller] += f"cfn={callee}\ncalls={counts[caller, callee]} 1\n2 {cost}\n"
        body = "".join(f"fn={name}\n1 {cost}\n{lines[name]}" for name, cost in own.items())
        if stacks:
            body += "# name: 1 /bin/prog\n# name: 2 prog.c\n" + "".join(
                f"# name: {number + 2} {name}\n# function: {number} 1 2 {number + 2}\n"
                for number, name in enumerate(own, 1)) + f"# stacks: whole\n{stack_lines}"
        creator = "creator: everycall-1\n" * stacks
        return f"{creator}events: Ir\nob=/bin/prog\nfl=prog.c\n{body}totals: {self.total()}\n"
