"""Skipping, contexts, regions and inlined functions."""

import random
import re
from collections import Counter
from os.path import basename

from support import callgrind_format
from count.oracle import call_graph
from support import TESTS, TIERS, Scenario, arcs, needs, self_costs


def inlined_in(part, host):
    return {name: cost["Ir"] for (function, name), cost in part.inlined_cost.items()
            if function.name == host}


class Skipping(Scenario):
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


class Options(Scenario):
    def test_any_mix_of_options_gives_the_models_profile(self):
        for seed in range(80):
            graph, options = call_graph.Graph(seed), call_graph.Options.at_random(random.Random(-seed))
            (self.directory / "prog.s").write_text(graph.source())
            self.shell("gcc -nostdlib -static -Wl,-e,f0,-z,noexecstack prog.s -o prog")
            for tier in TIERS:
                self.check_against_model(graph, options, tier, seed)

    def check_against_model(self, graph, options, tier, seed):
        with self.subTest(seed=seed, options=options.words(), tier=tier):
            done = self.count("-q", "-o", "out", "--combine-dumps=yes", tier, *options.words(), "./prog")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            parts = callgrind_format.read(self.directory / "out")
            costs, calls, inclusive = Counter(), Counter(), Counter()
            for part in parts:
                costs += self_costs(part)
                calls += Counter({arc: count for arc, (count, _) in arcs(part).items()})
                inclusive += Counter({arc: cost for arc, (_, cost) in arcs(part).items()})
            self.assertEqual((costs, calls, inclusive, len(parts)), graph.expect(options))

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

    def test_time_in_a_system_call_is_in_its_callers_inclusive_cost(self):
        self.shell("echo '#include <unistd.h>\nint main() { return usleep(50000); }' | gcc -xc - -o prog")
        for unit, least in ("msec", 50), ("usec", 50000):
            part = self.profile(f"--collect-systime={unit}", "./prog")
            [cost] = [arc.inclusive for (caller, callee), arc in part.arcs.items()
                      if (caller.name, callee.name) == ("main", "usleep")]
            self.assertEqual((part.header["events"], cost["sysCount"]), ("Ir sysCount sysTime", 1))
            self.assertTrue(least <= cost["sysTime"] < 900 * least, cost)

    def test_direct_recursion_can_add_no_level(self):
        self.compile("shapes.cpp", compiler="g++")
        part = self.profile("--skip-direct-rec=yes", "./prog")
        self.assertEqual(arcs(part)["shapes::fibonacci(int)", "shapes::fibonacci(int)"][0], 1972)

    def test_passing_the_limit_on_values_draws_a_warning(self):
        self.compile("shapes.cpp", compiler="g++")
        done = self.count("-q", "-o", "out", "--separate-par=*fibonacci:1", "--separate-par-limit=3",
                          "./prog")
        self.assertIn("more than 3 distinct values", done.stderr)


class Inlining(Scenario):
    @needs("clang++")
    def test_the_innermost_function_is_marked_in_cpp(self):
        (self.directory / "a.cpp").write_text(
            '#include "case.h"\nnamespace app {\n'
            "__attribute__((always_inline)) inline void inner(int) { NOPS(3); }\n"
            "__attribute__((always_inline)) inline void outer() { inner(1); NOPS(5); inner(2); }\n"
            "__attribute__((noinline)) void host() { outer(); NOPS(7); }\n}\n"
            "int main() { app::host(); }\n")
        for compiler in "g++", "clang++":
            for form in "-gdwarf-4", "-gdwarf-5 -gz", "-gdwarf-4 -gsplit-dwarf", "-gdwarf-5 -gsplit-dwarf":
                with self.subTest(compiler=compiler, form=form):
                    self.shell(f"{compiler} -O2 {form} -I'{TESTS}/count/cases' -c a.cpp; "
                               f"{compiler} a.o -o prog")
                    part = self.profile("--read-inline-info=yes", "./prog")
                    self.assertEqual(inlined_in(part, "app::host()"),
                                     {"app::inner(int)": 6, "app::outer()": 5})
        self.shell("rm a.dwo")
        done = self.count("-q", "-o", "out", "--read-inline-info=yes", "./prog")
        self.assertIn(".dwo file of", done.stderr)

    @needs("rustc")
    def test_the_innermost_function_is_marked_in_rust(self):
        self.shell(f"rustc -g -O --crate-name app '{TESTS}/count/programs/inlined.rs' -o prog")
        self.assertEqual(inlined_in(self.profile("--read-inline-info=yes", "./prog"), "app::host"),
                         {"app::inner": 6, "app::outer": 5})

    def test_markers_change_no_cost_and_are_off_by_default(self):
        self.compile("shapes.cpp", "-g -O2", "g++")
        plain = self.profile("./prog")
        self.assertFalse(re.search("(?m)^cfni=", (self.directory / "out").read_text()))
        marked = self.profile("--read-inline-info=yes", "./prog")
        self.assertEqual((marked.line_cost, arcs(marked)), (plain.line_cost, arcs(plain)))
        self.assertIn("shapes::Polygon<3>::Polygon(long)", inlined_in(marked, "main"))
