"""Regions and dumps, also where coroutines and threads meet them."""

import re
from collections import Counter

from support import Scenario, arcs, callgrind_format, self_costs

LEAVES = ["before_yield", "after_yield", "between", "outside"]


class Regions(Scenario):
    def test_a_region_lasts_while_its_coroutine_is_suspended(self):
        self.compile("coroutine.c")
        part = self.profile("--toggle-collect=step", "./prog")
        self.assertEqual([self_costs(part)[name] for name in LEAVES], [30, 300, 3000, 0])
        self.assertEqual(arcs(part)["body", "step"][0], 3)

    def test_a_dump_follows_the_return_of_a_function_that_yielded(self):
        self.compile("coroutine.c")
        self.profile("--zero-before=step", "--dump-after=step", "./prog")
        self.assertEqual(self.files("out.*"), ["out.1", "out.2", "out.3"])
        for name in self.files("out.*"):
            self.assertEqual([self_costs(self.read(name))[leaf] for leaf in LEAVES], [10, 100, 1000, 0])

    def test_one_jump_out_of_many_functions_dumps_after_each(self):
        depth = 300
        lines = ["#include <setjmp.h>", "jmp_buf back;", "void f0(void) { longjmp(back, 1); }",
                 *(f"void f{n}(void) {{ f{n - 1}(); }}" for n in range(1, depth)),
                 f"int main(void) {{ if (!setjmp(back)) f{depth - 1}(); }}"]
        (self.directory / "prog.c").write_text("\n".join(lines))
        self.shell("gcc prog.c -o prog")
        self.count("-q", "-o", "out", "--combine-dumps=yes", "--dump-after=f?", "--dump-after=f??",
                   "--dump-after=f1??", "--dump-after=f2??", "./prog")
        triggers = re.findall(r"Trigger: --dump-after=(f\d+)\n", (self.directory / "out").read_text())
        self.assertEqual(triggers, [f"f{n}" for n in range(depth)])

    def test_zeroing_before_and_dumping_after_give_a_part_for_each_call(self):
        self.compile("threads.c", "-g -O1 -pthread")
        self.count("-q", "-o", "out", "--separate-threads=yes", "--zero-before=worker", "--dump-after=worker",
                   "./prog", 4)
        parts = [self.read(name) for name in self.files("out.*")]
        self.assertEqual(sorted(self_costs(part)["leaf"] for part in parts), [50, 100, 150, 200])
        for part in parts:
            self.assertEqual(part.descriptions, ["Trigger: --dump-after=worker"])
            self.assertEqual(arcs(part)["start_thread", "worker"], (0, part.totals["Ir"]))

    def test_a_later_collect_atstart_makes_a_toggled_function_the_part_left_out(self):
        self.compile("shapes.cpp", compiler="g++")
        whole = self.profile("./prog")
        rest = self.profile("--toggle-collect=shapes::fibonacci", "--collect-atstart=yes", "./prog")
        self.assertEqual(whole.totals["Ir"] - rest.totals["Ir"],
                         arcs(whole)["main", "shapes::fibonacci(int)"][1])

    def test_periodic_dumps_add_up_to_the_whole_run(self):
        self.compile("shapes.cpp", compiler="g++")
        whole = self.profile("./prog")
        self.count("-q", "-o", "out", "--dump-every-bb=50000", "--combine-dumps=yes", "./prog")
        parts = callgrind_format.read(self.directory / "out")
        self.assertEqual(parts[0].descriptions, ["Trigger: --dump-every-bb=50000"])
        self.assertGreater(len(parts), whole.totals["Ir"] // 50000 // 10)
        self.assertEqual(sum(map(self_costs, parts), Counter()), self_costs(whole))
