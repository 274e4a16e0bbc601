"""The rules that the options of every command follow."""

from report.scenario import Reports


class Options(Reports):
    def test_a_bare_switch_means_yes(self):
        self.assertIn("Bc", self.profile("--branch-sim", "true").totals)

    def test_only_a_close_option_is_suggested(self):
        for typed, suggested in (("report --sotr=self", "--sort"), ("report --full", "--full-names"),
                                 ("report --TREE", "--tree"), ("count --cachesim=yes", "--cache-sim"),
                                 ("count --no-skip-plt", "--skip-plt=no"), ("diff -top=3", "--top"),
                                 ("count -p 1", None), ("count --pid=1", None), ("report --deep=3", None),
                                 ("trace --separate-recs=1", None)):
            said = self.everycall(*typed.split()).stderr
            if suggested:
                self.assertIn(f"did you mean {suggested}?", said)
            else:
                self.assertRegex(said, "unknown option (?!.*did you mean)")

    def test_another_profilers_option_draws_its_meaning_here(self):
        self.assertIn("--sort=inclusive", self.refusal("report", "--children"))
        self.assertIn("everycall report FILE", self.refusal("report", "-i", "perf.data"))
