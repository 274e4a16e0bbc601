"""Functions that are split by their callers, recursion levels and argument values."""

import random

from count.oracle import call_graph
from support import TIERS, Scenario, arcs, callgrind_format


class Options(Scenario):
    def test_any_mix_of_options_gives_the_models_profile(self):
        for seed in range(80):
            graph, options = call_graph.Graph(seed), call_graph.Options.at_random(random.Random(-seed))
            (self.directory / "prog.s").write_text(graph.source())
            self.shell("gcc -nostdlib -static -Wl,-e,f0,-z,noexecstack prog.s -o prog")
            for tier in TIERS:
                self.check_against_model(graph, options, tier, seed)

    def check_against_model(self, graph, options, tier, seed):
        with self.subTest(seed=seed, options=options.words(), tier=tier):
            done = self.count("-q", "-o", "out", "--combine-dumps=yes", tier, *options.words(), "./prog")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            parts = callgrind_format.read(self.directory / "out")
            self.assertEqual(call_graph.found_in(parts), graph.expect(options))

    def test_direct_recursion_can_add_no_level(self):
        self.compile("shapes.cpp", compiler="g++")
        part = self.profile("--skip-direct-rec=yes", "./prog")
        self.assertEqual(arcs(part)["shapes::fibonacci(int)", "shapes::fibonacci(int)"][0], 1972)

    def test_passing_the_limit_on_values_draws_a_warning(self):
        self.compile("shapes.cpp", compiler="g++")
        done = self.count("-q", "-o", "out", "--separate-par=*fibonacci:1", "--separate-par-limit=3",
                          "./prog")
        self.assertIn("more than 3 distinct values", done.stderr)
