"""Generated code has the names in its perf map, so Python, Node and Java show their own functions."""

import functools
import json
import os
import subprocess
import unittest
from pathlib import Path

from support import EVERYCALL, arcs, needs, self_costs
from trace.scenario import TraceScenario, arcs_of, calls_of

PYTHON_WORK = """
def heavy():
    total = 0
    for i in range(50000): total += i % 7
def main():
    for _ in range(3): heavy()
main()
"""

NODE_WORK = """
function heavy(n) { let t = 0; for (let i = 0; i < n; i++) t = (t * 31 + i) | 0; return t; }
function main() { let t = 0; for (let i = 0; i < 100; i++) t += heavy(1000000); return t; }
main();
"""
NODE = ["node", "--perf-basic-prof", "--always-sparkplug", "--no-turbo-inlining", "work.js"]

JAVA_WORK = """
public class Work {
    static int heavy(int n) { int t = 0; for (int i = 0; i < n; i++) t = t * 31 + (i ^ t >> 3); return t; }
    public static void main(String[] words) { for (int i = 0; i < 100; i++) heavy(1000000); }
}
"""
JAVA = ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "-Xbatch",
        "-XX:TieredStopAtLevel=1", "-XX:+SegmentedCodeCache", "Work"]


@functools.cache
def python_with_perf_maps():
    asks = "import sys; sys.activate_stack_trampoline; print(sys.executable)"
    for name in ("python3", "python3.12", "python3.13", "python3.14"):
        done = subprocess.run(f"{name} -c '{asks}'", shell=True, capture_output=True, text=True)
        if done.returncode == 0:
            return done.stdout.strip()
    return None


class MappedScenario(TraceScenario):
    def counted(self, *words):
        part = self.profile(*words)
        Path(f"/tmp/perf-{part.header['pid']}.map").unlink(missing_ok=True)
        return part

    def traced(self, *words):
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen([EVERYCALL, "trace", "-q", *words], cwd=self.directory, **pipes) as process:
            _, errors = process.communicate(timeout=120)
        Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
        self.assertEqual(process.returncode, 0, errors)
        return self.report("--top=100000")

    def costliest(self):
        done = self.run_here(EVERYCALL, "report", "--format=json", "--top=100000", "out")
        return json.loads(done.stdout)["functions"]


class PerfMaps(MappedScenario):
    def setUp(self):
        super().setUp()
        self.compile("generates.c")

    def test_functions_that_follow_each_other_at_one_address_stay_apart(self):
        for way in ("", "rewrite", "vfork"):
            with self.subTest(way):
                costs = self_costs(self.counted("./prog", way))
                self.assertEqual((costs["first"], costs["second"]), (1000, 200))
                calls = calls_of(self.traced("./prog", way))
                self.assertEqual((calls["first"], calls["second"]), (100, 10))

    def test_a_function_that_runs_in_two_forms_at_once_is_recursive(self):
        self.assertEqual(arcs(self.counted("./prog", "tiers"))["JS:f", "JS:f'2"], (1, 1))

    def test_a_map_from_before_the_run_is_not_used(self):
        self.assertNotIn("first", self_costs(self.counted("./prog", "stale")))

    @unittest.skipIf(os.geteuid(), "needs root")
    def test_another_users_map_is_refused(self):
        done = self.count("-q", "-o", "out", "./prog", "foreign")
        Path(done.stdout.strip()).unlink()
        self.assertIn(f"{done.stdout.strip()} belongs to another user", done.stderr)
        self.assertNotIn("first", self_costs(self.read()))


class Runtimes(MappedScenario):
    @unittest.skipUnless(python_with_perf_maps(), "needs Python 3.12 or later")
    def test_python(self):
        (self.directory / "work.py").write_text(PYTHON_WORK)
        python = [python_with_perf_maps(), "-S", "-X", "perf", "work.py"]
        heavy, main = (f"py::{name}:{self.directory}/work.py" for name in ("heavy", "main"))
        self.assertEqual(arcs(self.counted("--obj-skip=*python*", *python))[main, heavy][0], 3)
        self.assertEqual(self.costliest()[0]["name"], heavy)
        self.assertEqual(arcs_of(self.traced("--only=py::*", *python))[main, heavy], 3)

    @needs("node")
    def test_node_has_one_row_for_the_tiers_of_a_function(self):
        (self.directory / "work.js").write_text(NODE_WORK)
        self.counted(*NODE)
        rows = self.costliest()
        [heavy] = [row["name"] for row in rows if "heavy " in row["name"]]
        # Node 18 gives no column.
        self.assertEqual(heavy.removesuffix(":15"), f"JS:heavy {self.directory}/work.js:2")
        self.assertEqual((rows[0]["name"], rows[0]["calls"]), (heavy, 100))
        self.assertEqual(calls_of(self.traced("--only=JS:*work.js*", *NODE))[heavy], 100)

    @needs("java", "javac")
    def test_java(self):
        (self.directory / "Work.java").write_text(JAVA_WORK)
        self.shell("javac Work.java")
        self.counted(*JAVA)
        rows = self.costliest()
        self.assertEqual(rows[0]["name"], "int Work.heavy(int)")
        self.assertLess(rows[0]["inclusive"]["Ir"], rows[0]["self"]["Ir"] * 1.01)
        self.assertGreaterEqual(calls_of(self.traced("--only=0x*", *JAVA))["int Work.heavy(int)"], 100)

    def test_the_summary_says_how_to_get_names(self):
        (self.directory / "loop.c").write_text("""
            #include <sys/mman.h>
            #include <string.h>
            void _PyEval_EvalFrameDefault(void) { for (volatile int i = 0; i < 1000000; i++); }
            int main(int argc, char **argv) {
                void *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                memcpy(code, "\\xb8\\0\\0\\x10\\0\\xff\\xc8\\x75\\xfc\\xc3", 10); // A loop of 2^20 rounds.
                (argc > 1 ? _PyEval_EvalFrameDefault : (void (*)(void))code)();
            }""")
        self.shell("gcc loop.c -o prog")
        self.assertIn("run node with --perf-basic-prof", self.count("./prog").stderr)
        self.assertIn("with -X perf", self.count("./prog", "interpret").stderr)
