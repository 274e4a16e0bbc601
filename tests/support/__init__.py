"""What the Python tests share. EVERYCALL_BUILD names the build directory under test."""

import fcntl
import os
import re
import select
import shutil
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path

from support import callgrind_format

TESTS = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("EVERYCALL_BUILD", TESTS.parent / "build")).resolve()
EVERYCALL = str(BUILD / "everycall")

# No test may ask a real server for debug information.
os.environ.pop("DEBUGINFOD_URLS", None)
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")  # For saved code.

# Nothing is hot; everything is, at once; code becomes hot bit by bit; and as users have it.
TIERS = ["--hot-calls=0", "--hot-calls=1", "--hot-calls=4", "--hot-calls=4096"]


def seeds(default):
    """The seeds of a property test. EVERYCALL_SEEDS sets how many there are."""
    return range(int(os.environ.get("EVERYCALL_SEEDS", default)))


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return unittest.skipIf(missing, f"needs {' '.join(missing)}")


def not_sanitized(reason):
    return unittest.skipIf("EVERYCALL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text(), reason)


def options_of(command):
    """The long options that a command's help lists."""
    done = subprocess.run([EVERYCALL, "help", command], capture_output=True, text=True, check=True)
    return re.findall(r"^  (?:-., |    )(--[^= \n]+)", done.stdout, re.M)


def self_costs(part, event="Ir"):
    costs = Counter()
    for function, cost in part.self_cost.items():
        costs[function.name] += cost[event]
    return costs


def arcs(part):
    found = {}
    for (caller, callee), arc in part.arcs.items():
        calls, cost = found.get((caller.name, callee.name), (0, 0))
        found[caller.name, callee.name] = (calls + arc.calls, cost + arc.inclusive["Ir"])
    return found


def end_run(process):
    """Kills a run, and waits until its collector has written the last file and let go of the pipes."""
    process.kill()
    if process.stdin and process.stdin.closed:
        process.stdin = None
    process.communicate(timeout=60)


class Scenario(unittest.TestCase):
    """Each test runs in an empty directory of its own."""

    def setUp(self):
        self.directory = Path(tempfile.mkdtemp(prefix="everycall-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.directory)

    def run_here(self, *command, **options):
        options = {"capture_output": True, "text": True, "timeout": 120, **options}
        return subprocess.run([str(word) for word in command], cwd=self.directory, **options)

    def shell(self, script):
        done = self.run_here("sh", "-ec", script)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def compile(self, name, flags="-g -O1", compiler="gcc"):
        """Builds a file as ./prog. A bare name is that of a file in tests/count/programs."""
        source = TESTS / "count/programs" / name
        self.shell(f"{compiler} {flags} -I'{TESTS}/count/cases' '{source}' -o prog")

    def count(self, *words, **options):
        return self.run_here(EVERYCALL, "count", *words, **options)

    def start(self, *words, **options):
        process = subprocess.Popen([EVERYCALL, "count", *words], cwd=self.directory, text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        self.addCleanup(end_run, process)
        return process

    def read(self, name="out"):
        [part] = callgrind_format.read(self.directory / name)
        return part

    def profile(self, *words):
        """Profiles a command that must succeed with no warning."""
        done = self.count("-q", "-o", "out", *words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return self.read()

    def kill_during_dump(self, *words):
        """Kills a run while its first dump is being written. Returns that part and the last one."""
        os.mkfifo(self.directory / "out.1")
        with open(os.open(self.directory / "out.1", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)  # The part does not fit, so the dump waits.
            run = self.start("-q", "-o", "out", *words)
            self.assertTrue(select.select([pipe], [], [], 30)[0])
            run.kill()
            run.wait()
            os.set_blocking(pipe.fileno(), True)
            [dumped] = callgrind_format.parse(pipe.read())
        self.assertEqual(run.communicate()[1], "")
        return dumped, self.read()

    def needs_cpu(self, feature):
        if feature not in Path("/proc/cpuinfo").read_text().split():
            self.skipTest(f"needs a processor with {feature}")

    def needs_namespaces(self, *launcher):
        """Skips the test unless the launcher, such as `unshare --pid`, can run a program."""
        if self.run_here(*launcher, "true").returncode:
            self.skipTest("namespaces are forbidden here")

    def files(self, pattern="*"):
        return sorted(path.name for path in self.directory.glob(pattern))

    def wait_until(self, condition, what):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"timed out waiting for {what}")
            time.sleep(0.01)
