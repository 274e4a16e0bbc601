"""`everycall trace` on programs that have no hooks."""

import json
import re

from support import EVERYCALL, TESTS, Scenario
from trace.scenario import KEEP_CALLS, check_cases

MILLISECOND = 1_000_000


class Translated(Scenario):
    def trace(self, *words):
        done = self.run_here(EVERYCALL, "trace", "-q", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        report = json.loads(self.run_here(EVERYCALL, "report", "--format=json", "everycall.trace").stdout)
        self.assertEqual(report["lost_events"], 0)
        self.functions = {function["name"]: function for function in report["functions"]}
        self.calls = {(call["caller"], call["callee"]): call["count"] for call in report["calls"]}
        return done.stderr

    def duration(self, name, which):
        return self.functions[name]["duration"][which] / MILLISECOND

    def test_the_cases_give_the_same_calls_without_hooks(self):
        check_cases(self, KEEP_CALLS, "--translate", without={"blocks.c"})

    def test_tail_calls_nest_and_every_call_ends_in_time(self):
        self.compile(TESTS / "trace/programs/untraced.c", "-g -O2")
        self.assertEqual(self.trace("./prog"), "")
        self.assertEqual([self.calls[arc] for arc in [("main", "forward"), ("on_signal", "forward"),
                                                      ("in_thread", "forward"), ("forward", "relay"),
                                                      ("relay", "nap"), ("main", "leap")]],
                         [1, 1, 1, 3, 3, 1])
        self.assertLess(max(self.duration(name, "max") for name in ("forward", "leap", "on_signal")), 300)

    def test_subtracting_hooks_says_that_there_were_none(self):
        self.trace("true")
        plain, subtracted = (self.run_here(EVERYCALL, "report", *options, "everycall.trace").stdout
                             for options in ([], ["--subtract-hooks"]))
        self.assertNotIn("--subtract-hooks", plain)
        self.assertIn("--subtract-hooks took nothing out", subtracted)

    def test_a_chosen_function_lasts_through_the_others_that_it_jumps_to(self):
        self.compile(TESTS / "trace/programs/untraced.c", "-g -O2")
        for clock in "auto", "system":
            warning = self.trace("--only=forward", "--only=leap", "--only=on_signal", "--only=in_tread",
                                 f"--clock={clock}", "./prog")
            self.assertRegex(warning, "in_tread.*in_thread")
            self.assertEqual({name: row["calls"] for name, row in self.functions.items()},
                             {"forward": 3, "leap": 1, "on_signal": 1})
            self.assertGreater(self.duration("forward", "min"), 19)
            self.assertLess(max(self.duration(name, "max") for name in self.functions), 300)

    def test_a_child_with_hooks_uses_them_unless_translation_is_asked_for(self):
        (self.directory / "inlined.c").write_text(
            "__attribute__((always_inline)) static inline int tiny(int x) { return x + 1; }\n"
            "int main(void) { return tiny(-1); }\n")
        self.shell("gcc -O2 -finstrument-functions inlined.c -o prog")
        self.trace("sh", "-c", "./prog; exec ./prog")
        self.assertEqual(self.calls["main", "tiny"], 2)
        self.trace("--translate", "sh", "-c", "./prog; exec ./prog")
        self.assertEqual(self.functions["main"]["calls"], 2)
        self.assertEqual([name for name in self.functions if re.match("tiny|__cyg_profile", name)], [])

    def test_a_stripped_library_is_traced_by_its_unwind_tables(self):
        (self.directory / "library.c").write_text(
            "#include <pthread.h>\n"
            "__attribute__((noipa)) static void step(void) {}\n"
            "static void *worker(void *none) { for (int i = 0; i < 7; i++) step(); return none; }\n"
            "int run(void) { pthread_t t; return pthread_create(&t, 0, worker, 0) || pthread_join(t, 0); }\n")
        (self.directory / "main.c").write_text("int run(void); int main(void) { return run(); }")
        symbols = self.shell("gcc -O1 -shared -fPIC library.c -o library.so; nm library.so; "
                             "strip library.so; "
                             "gcc main.c ./library.so -o prog")
        worker, step = ("0x" + re.search(rf"(\w+) t {name}$", symbols, re.M)[1]
                        for name in ("worker", "step"))
        self.trace("./prog")
        self.assertEqual(self.calls[worker, step], 7)
        self.assertRegex(self.functions[step]["object"], "library.so$")
