"""What the tests of `everycall trace` share."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import BUILD, EVERYCALL, TESTS, Scenario, end_run

PROGRAMS = TESTS / "trace/programs"
BARE_HOOKS = f"$('{EVERYCALL}' config --cflags)"
LIBRARY = f"-I'{BUILD}/include' $('{EVERYCALL}' config --libs)"
KEEP_CALLS = "-fno-inline -fno-ipa-icf -fno-ipa-pure-const"


@functools.cache
def built(source, compiler=f"gcc -O2 {BARE_HOOKS}", libraries=LIBRARY):
    """Builds a file of programs/traced, once for all tests."""
    directory = Path(tempfile.mkdtemp(prefix="everycall-test-")).resolve()
    atexit.register(shutil.rmtree, directory)
    subprocess.run(f"{compiler} -g '{PROGRAMS / source}' {libraries} -o prog",
                   shell=True, check=True, cwd=directory)
    return directory / "prog"


def calls_of(report):
    return {row["name"]: row["calls"] for row in report["functions"]}


def arcs_of(report):
    return {(arc["caller"], arc["callee"]): arc["count"] for arc in report["calls"] if arc["count"]}


def row_of(report, name):
    [row] = [row for row in report["functions"] if row["name"] == name]
    return row


def check_cases(scenario, flags, options="", without=()):
    """Runs the cases, which are built with these flags in place of -finstrument-functions."""
    (scenario.directory / "cases").mkdir()
    for case in (TESTS / "trace/cases").iterdir():
        if case.name not in without:
            text = case.read_text().replace("-finstrument-functions", flags)
            (scenario.directory / "cases" / case.name).write_text(text)
    done = scenario.run_here(sys.executable, "-B", TESTS / "support/run_cases.py", "--cache", "built",
                             "--tool", f"'{TESTS}/trace/trace_tool.py' {options}", "cases", timeout=500,
                             env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
    scenario.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class TraceScenario(Scenario):
    def trace(self, *words, **options):
        return self.run_here(EVERYCALL, "trace", *words, **options)

    def report(self, *words, file="everycall.trace"):
        done = self.run_here(EVERYCALL, "report", "--format=json", *words, file)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def record(self, *words, **options):
        """Traces a command that must succeed with no warning, and keeps what it printed."""
        done = self.trace("-q", *words, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.output = done.stdout
        return self.report()

    def start_obeying(self, *words):
        """Starts the scene that waits for letters."""
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        self.process = subprocess.Popen([EVERYCALL, "trace", "-q", *words, built("scenes.c"), "obey"],
                                        cwd=self.directory, text=True, **pipes)
        self.addCleanup(end_run, self.process)
        self.assertEqual(self.process.stdout.read(1), ".")

    def command(self, letters):
        self.process.stdin.write(letters)
        self.process.stdin.flush()
        self.assertEqual(self.process.stdout.read(len(letters)), "." * len(letters))

    def finish(self):
        _, errors = self.process.communicate(timeout=60)
        return self.process.returncode, errors

    def child_named(self, name):
        return int(self.shell(f"pgrep -P {self.process.pid} -x {name}"))

    def assert_noted(self, report, words):
        self.assertTrue(any(words in note for note in report["notes"]), report["notes"])
