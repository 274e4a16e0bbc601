"""Builds everycall with Clang, and runs the cases of `count` and `trace` on that build."""

import os
import sys

from support import TESTS, Scenario, needs


@needs("clang", "clang++")
class BuiltWithClang(Scenario):
    def succeed(self, *command, **variables):
        done = self.run_here(*command, env={**os.environ, **variables}, timeout=1800)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_it_builds_with_no_warning_and_counts_exactly(self):
        top, build = TESTS.parent, self.directory / "build"
        self.succeed("cmake", "-S", top, "-B", build, "-G", "Ninja", "-DEVERYCALL_WERROR=ON",
                     CC="clang", CXX="clang++")
        self.succeed("cmake", "--build", build)
        self.succeed("env", "-C", top, "scripts/check-symbols.sh", build)
        self.succeed(sys.executable, "-B", TESTS / "support/run_cases.py", "--cache", "cache",
                     "--tool", f"{build}/everycall count", TESTS / "count/cases")
        self.succeed("env", "-C", TESTS, sys.executable, "-B", "-m", "unittest", "trace.test_trace",
                     EVERYCALL_BUILD=str(build))
