"""Skipped functions and objects, and inlined functions."""

import random
import re
from collections import Counter
from os.path import basename

from support import TESTS, Scenario, arcs, needs, self_costs


def inlined_in(part, host):
    return {name: cost["Ir"] for (function, name), cost in part.inlined_cost.items()
            if function.name == host}


class Skipping(Scenario):
    def test_an_object_is_named_by_path_link_name_or_pattern(self):
        self.compile("../../examples/words.c", "-g -O1 -fno-inline")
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
        self.assertIn("--obj-skip=libc.so.7 matched no object; the nearest is libc.so.6", done.stderr)

    def test_any_choice_of_skipped_functions_gives_the_models_costs(self):
        for seed in range(15):
            chance, size = random.Random(seed), 8
            callees = [[chance.randrange(n + 1, size) for _ in range(chance.randrange(4) * (n < size - 1))]
                       for n in range(size)]
            tail = [bool(called) and chance.random() < 0.4 for called in callees]
            skipped = {n for n in range(1, size) if chance.random() < 0.5}
            source = ".globl f0\n"
            for n, called in enumerate(callees):
                lines = ["nop"] * n + [f"call f{callee}" for callee in called] + ["ret"]
                if tail[n]:
                    lines[-2:] = [f"jmp f{called[-1]}"]
                if n == 0:
                    lines = ["call f1", *(f"call f{callee}" for callee in called),
                             "mov $60, %eax", "xor %edi, %edi", "syscall"]
                source += f".type f{n}, @function\nf{n}: {'; '.join(lines)}\n.size f{n}, . - f{n}\n"
            costs, calls = Counter(), Counter()

            def run(n, payer):
                called = [1] * (n == 0) + callees[n]
                costs[f"f{payer}"] += len(called) + (n + (not tail[n]) if n else 3)
                for callee in called:
                    if callee not in skipped:
                        calls[f"f{payer}", f"f{callee}"] += 1
                    run(callee, payer if callee in skipped else callee)

            with self.subTest(seed=seed):
                run(0, 0)
                (self.directory / "prog.s").write_text(source)
                self.shell("gcc -nostdlib -static -Wl,-e,f0,-z,noexecstack prog.s -o prog")
                part = self.profile(*(f"--fn-skip=f{n}" for n in skipped), "./prog")
                self.assertEqual(self_costs(part), costs)
                self.assertEqual({arc: count for arc, (count, _) in arcs(part).items()}, calls)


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
                    self.shell(f"{compiler} -O2 {form} -I'{TESTS}/cases' -c a.cpp; {compiler} a.o -o prog")
                    part = self.profile("--read-inline-info=yes", "./prog")
                    self.assertEqual(inlined_in(part, "app::host()"), {"app::inner(int)": 6, "app::outer()": 5})
        self.shell("rm a.dwo")
        done = self.count("-q", "-o", "out", "--read-inline-info=yes", "./prog")
        self.assertIn(".dwo file of", done.stderr)

    @needs("rustc")
    def test_the_innermost_function_is_marked_in_rust(self):
        self.shell(f"rustc -g -O --crate-name app '{TESTS}/programs/inlined.rs' -o prog")
        self.assertEqual(inlined_in(self.profile("--read-inline-info=yes", "./prog"), "app::host"),
                         {"app::inner": 6, "app::outer": 5})

    def test_markers_change_no_cost_and_are_off_by_default(self):
        self.compile("shapes.cpp", "-g -O2", "g++")
        plain = self.profile("./prog")
        self.assertFalse(re.search("(?m)^cfni=", (self.directory / "out").read_text()))
        marked = self.profile("--read-inline-info=yes", "./prog")
        self.assertEqual((marked.line_cost, arcs(marked)), (plain.line_cost, arcs(plain)))
        self.assertTrue([name for name in inlined_in(marked, "main") if name.startswith("std::vector<")])
