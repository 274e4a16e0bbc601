"""Regions and system call time, where coroutines and threads meet them."""

import re

from support import Scenario, arcs, self_costs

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

    def test_each_thread_has_its_own_system_calls(self):
        self.compile("sleepers.c")
        self.count("-o", "out", "--collect-systime=usec", "--separate-threads=yes", "./prog")
        for name in "out-01", "out-02":
            calls = self.read(name).arcs
            [cost] = [arc.inclusive for (_, callee), arc in calls.items() if callee.name == "nap"]
            self.assertEqual(cost["sysCount"], 5)
            self.assertGreaterEqual(cost["sysTime"], 50000)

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
