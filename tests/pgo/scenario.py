"""What the tests of `everycall pgo` share."""

import functools
import re
import subprocess
import tempfile

from support import EVERYCALL, TESTS, Scenario

PROGRAMS = TESTS / "pgo/programs"
CLANG = "clang-19 -fdebug-info-for-profiling"
_tools = tempfile.TemporaryDirectory(prefix="everycall-test-")


@functools.cache
def lbrstep():
    """The single-stepper that stands in for a processor with branch records."""
    path = f"{_tools.name}/lbrstep"
    subprocess.run(["gcc", "-O1", PROGRAMS / "lbrstep.c", "-o", path], check=True)
    return path


def sampled(trace, depth, period):
    """What hardware would keep of a whole trace: the newest branches, every so many branches."""
    *lines, sample = trace.splitlines()
    entries = sample.split()[1:]
    for start in range(len(entries) - period, -1, -period):
        address = entries[start].split("/")[1].removeprefix("0x")
        lines.append(f" {address:>16} " + "  ".join(entries[start:start + depth]))
    return "\n".join(lines) + "\n"


def heads(profile):
    """How often each function of a text profile was called."""
    return {name: int(head) for name, head in re.findall(r"^(\S+):\d+:(\d+)$", profile, re.M)}


class PgoScenario(Scenario):
    maxDiff = 2000

    def build(self, source, compiler=CLANG, name="prog"):
        self.shell(f"{compiler} -O2 -g '{PROGRAMS / source}' -o {name}")

    def text(self, name):
        return (self.directory / name).read_text()

    def write(self, name, text):
        (self.directory / name).write_text(text)

    def record(self, *arguments):
        """Returns what `perf script` would print of ./prog, with every branch in one sample."""
        done = self.run_here(lbrstep(), "trace", "./prog", *arguments, errors="replace")
        if "Operation not permitted" in done.stderr:
            self.skipTest("ptrace is forbidden here")
        self.assertEqual(done.returncode, 0, done.stderr)
        return self.text("trace")

    def pgo(self, *words, binary="prog", **options):
        return self.run_here(EVERYCALL, "pgo", "-q", f"--binary={binary}", "-o", "out", *words, **options)

    def written(self, *words, **options):
        """The file of a command that must succeed with no warning."""
        done = self.pgo(*words, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return (self.directory / "out").read_text(errors="replace")

    def converted(self, script, *words, **options):
        self.write("script", script)
        return self.written("--perf-script=script", *words, **options)

    def refused(self, expected, *words, **options):
        """Checks that the command fails as everycall's own, says why, and keeps an older file."""
        self.write("out", "older")
        done = self.pgo(*words, **options)
        self.assertRegex(done.stderr, expected)
        self.assertEqual((done.returncode, self.text("out")), (125, "older"))
        return done

    def profgen(self, *words):
        self.shell("llvm-profgen-19 --binary=prog --format=text --output=reference " + " ".join(words))
        return self.text("reference")
