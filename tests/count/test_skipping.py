"""Skipped code that call sites share gives the same profile as a copy for each site.

Sharing starts the sooner, the smaller the code cache is.
"""

import random
import re
from collections import Counter

from count.oracle import call_graph
from support import TIERS, Scenario, arcs, callgrind_format, self_costs

KNOWN_FROM_CODE = ["Ir", "Dr", "Dw", "Bc", "Ct", "Cl", "sysCount", "Ge"]


class SharedCode(Scenario):
    def test_random_call_graphs_give_the_models_profile(self):
        for seed in range(60):
            graph, options = call_graph.Graph(seed), call_graph.Options.at_random(random.Random(-seed))
            if not any("skip=" in word for word in options.words()):
                continue
            with self.subTest(seed=seed, options=options.words()):
                (self.directory / "prog.s").write_text(graph.source())
                self.shell("gcc -nostdlib -static -Wl,-e,f0,-z,noexecstack prog.s -o prog")
                self.count("-q", "-o", "out", "--combine-dumps=yes", "--code-cache-size=16K",
                           TIERS[seed % len(TIERS)], *options.words(), "./prog")
                parts = callgrind_format.read(self.directory / "out")
                calls, inclusive = Counter(), Counter()
                for part in parts:
                    calls += Counter({arc: count for arc, (count, _) in arcs(part).items()})
                    inclusive += Counter({arc: cost for arc, (_, cost) in arcs(part).items()})
                costs = sum(map(self_costs, parts), Counter())
                self.assertEqual((costs, calls, inclusive, len(parts)), graph.expect(options))

    def by_instruction(self, *words):
        """Each line of costs, with its function and its call, and only the events that cannot vary."""
        self.profile("--dump-instr=yes", "--compress-pos=no", "--compress-strings=no", *words)
        text = (self.directory / "out").read_text()
        events = re.search("events: (.*)", text)[1].split()
        lines = []
        for line in text[text.index("\nfn="):text.index("totals:")].splitlines():
            fields = line.split()
            if line.startswith("0x"):
                amounts = dict(zip(events, fields[2:]))
                line = (*fields[:2], *(amounts.get(event, "0") for event in KNOWN_FROM_CODE))
            lines.append(line)
        return Counter(line for line in lines if isinstance(line, tuple) or re.match("c?fn=|calls=", line))

    def test_each_instruction_and_call_costs_the_same(self):
        everything = ["--cache-sim=yes", "--branch-sim=yes", "--cycle-estimation=yes", "--rep-bulk-cost=no",
                      "--collect-systime=yes", "--collect-bus=yes"]
        for binding in "lazy", "now":
            self.compile("callbacks.cpp", f"-g -O1 -fno-inline -Wl,-z,{binding}", compiler="g++")
            for options in [], everything, ["--instr-atstart=no"], ["--separate-callers=2"], [TIERS[1]]:
                with self.subTest(binding=binding, options=options):
                    copied, shared = (self.by_instruction(f"--code-cache-size={size}", "--obj-skip=libc.so.6",
                                                          "--obj-skip=libgcc_s.so.1", *options, "./prog")
                                      for size in ("256M", "512K"))
                    self.assertEqual((copied - shared, shared - copied), (Counter(), Counter()))
