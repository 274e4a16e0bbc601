"""Callgrind itself as the oracle, and its reader as the judge of our files."""

import itertools
import re
from collections import Counter
from os.path import basename

from support import Scenario, needs


def own_lines(part):
    """The program's own cost for each line. Callgrind keeps a cold part apart, so names are left out."""
    costs = Counter()
    for (function, line), cost in part.line_cost.items():
        if basename(function.obj) == "prog" and line.number:
            costs[basename(line.file), line.number] += cost["Ir"]
    return costs


def own_calls(part):
    return {(caller.name, callee.name): (arc.calls, arc.inclusive["Ir"])
            for (caller, callee), arc in part.arcs.items()
            if re.search("fibonacci|Polygon<4>::area", callee.name)}


@needs("valgrind", "callgrind_annotate")
class Callgrind(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("shapes.cpp", "-gdwarf-4 -O1", "g++")

    def test_lines_and_calls_are_callgrinds(self):
        self.shell("valgrind -q --tool=callgrind --skip-plt=no --callgrind-out-file=peer ./prog")
        ours, peer = self.profile("--skip-plt=no", "./prog"), self.read("peer")
        self.assertGreater(len(own_lines(peer)), 50)
        self.assertEqual(own_lines(ours), own_lines(peer))
        self.assertEqual(len(own_calls(peer)), 4)
        self.assertEqual(own_calls(ours), own_calls(peer))

    def test_callgrind_annotate_reads_every_style_with_no_warning(self):
        names = "dump-instr", "dump-line", "compress-strings", "compress-pos"
        tables = set()
        for values in itertools.product(["yes", "no"], repeat=len(names)):
            with self.subTest(values):
                part = self.profile(*(f"--{name}={value}" for name, value in zip(names, values)), "./prog")
                done = self.run_here("callgrind_annotate", "--auto=no", "--tree=both", "out")
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertRegex(done.stdout, f"{part.totals['Ir']:,} .* PROGRAM TOTALS")
                tables.add(tuple(sorted(done.stdout.split("PROGRAM TOTALS")[1].splitlines())))
        self.assertEqual(len(tables), 1)

    def test_functions_of_one_name_have_numbers_of_their_own(self):
        self.profile("./prog")
        numbers = re.findall(r"fn=\((\d+)\) \(below main\)", (self.directory / "out").read_text())
        self.assertEqual(len(set(numbers)), 2)

    def test_callgrind_annotate_finds_the_source(self):
        self.profile("./prog")
        done = self.run_here("callgrind_annotate", "--auto=yes", "out")
        self.assertEqual(done.stderr, "")
        self.assertRegex(done.stdout, r"[\d,]+ \(.*%\)\s+return n < 2 \?")
