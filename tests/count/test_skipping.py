"""--fn-skip and --obj-skip."""

import random
import re
from collections import Counter
from os.path import basename

from count.oracle import call_graph
from support import TIERS, Scenario, arcs, callgrind_format

KNOWN_FROM_CODE = ["Ir", "Dr", "Dw", "Bc", "Ct", "Cl", "sysCount", "Ge"]


class Objects(Scenario):
    def test_an_object_is_named_by_path_link_name_or_pattern(self):
        self.compile("../../../examples/words.c", "-g -O1 -fno-inline")
        self.shell("ln -s $(gcc -print-file-name=libc.so.6) link")
        whole = self.profile("./prog")
        for wanted in "./link", "libc.so.6", "libc.so*", "*/libc.so.6":
            with self.subTest(wanted):
                part = self.profile(f"--obj-skip={wanted}", "./prog")
                self.assertEqual(part.totals, whole.totals)
                self.assertNotIn("libc.so.6", {basename(function.obj) for function in part.self_cost})
                # qsort's calls to the comparison are now those of its caller.
                sorting = sum(calls for (caller, callee), (calls, _) in arcs(whole).items()
                              if callee == "compare_words" and caller != "commonest_word")
                self.assertEqual(arcs(part)["main", "compare_words"][0], sorting)

    def test_an_object_that_never_loads_names_a_near_miss(self):
        done = self.count("-q", "-o", "out", "--obj-skip=libc.so.7", "true")
        self.assertIn("--obj-skip=libc.so.7 matched no object; the nearest: libc.so.6", done.stderr)


class SharedCode(Scenario):
    """Code that call sites share gives the same profile as a copy for each. A small cache shares sooner."""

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
                self.assertEqual(call_graph.found_in(parts), graph.expect(options))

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
