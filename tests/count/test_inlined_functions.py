"""--read-inline-info marks the costs of inlined functions."""

import re

from support import TESTS, Scenario, arcs, needs


def inlined_in(part, host):
    return {name: cost["Ir"] for (function, name), cost in part.inlined_cost.items()
            if function.name == host}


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
