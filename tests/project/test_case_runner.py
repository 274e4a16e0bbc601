"""The case runner does not pass what it has not checked."""

import sys

from support import EVERYCALL, TESTS, Scenario

PROGRAM = """// build: gcc -O1 $SRC -o prog
__attribute__((noipa)) void never_called(void) {}
int main(void) { return 0; }
"""


class CaseRunner(Scenario):
    def run_case(self, directive):
        (self.directory / "case.c").write_text(f"// {directive}\n{PROGRAM}")
        return self.run_here(sys.executable, "-B", TESTS / "support/run_cases.py", "--cache", "cache",
                             "--tool", f"'{EVERYCALL}' count", "case.c")

    def test_a_run_that_only_skips_fails(self):
        done = self.run_case("requires: no-such-program")
        self.assertEqual(done.returncode, 1)
        self.assertIn("0 passed, 0 failed, 1 skipped", done.stdout)

    def test_a_count_of_zero_needs_a_name_that_exists(self):
        self.assertEqual(self.run_case("absent: never_*'2").returncode, 0)
        for directive in "absent: never_caled", "calls: main -> never_call = 0", "event: Irr in main = 0":
            self.assertIn("cannot fail", self.run_case(directive).stdout)
