"""What everycall says before a command has been chosen."""

from support import EVERYCALL, Scenario


class Main(Scenario):
    def test_an_unknown_command_gets_fitting_advice(self):
        for word, advice in (("reprot", "did you mean report?"), ("sleep", "everycall count sleep"),
                             ("--frobnicate", "everycall --help")):
            done = self.run_here(EVERYCALL, word)
            self.assertEqual(done.returncode, 2)
            self.assertIn(advice, done.stderr)

    def test_help_takes_a_command(self):
        self.assertEqual(self.shell(f"'{EVERYCALL}' help diff"), self.shell(f"'{EVERYCALL}' diff --help"))
