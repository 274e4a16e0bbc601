"""--cycles, against the arithmetic of docs/cycles.md."""

from collections import Counter

from count.oracle.access_generator import AccessGenerator
from count.oracle.random_program import RandomProgram
from support import TIERS, Scenario

PARTS = ["Executing", "Waiting", "Mispredicting"]
ROUNDS, LINES, MISSES = 10_000, 1 << 19, 50_000
MISPREDICTION = 16


def by_name(part):
    return {function.name: cost for function, cost in part.self_cost.items()}


class Model(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("costly.c", "-O1")

    def test_each_kind_of_time_is_where_it_belongs(self):
        part = self.profile("--cycles", "./prog")
        self.assertEqual(part.header["events"], "Ir Cycles Executing Waiting Mispredicting")
        cost = by_name(part)
        for name, row in cost.items():
            self.assertEqual(row["Cycles"], sum(row[event] for event in PARTS), name)

        def assert_each(name, event, times, expected, delta):
            self.assertAlmostEqual(cost[name][event] / times, expected, delta=delta, msg=name)

        # A multiplication can start in every cycle, and takes three.
        assert_each("independent", "Executing", ROUNDS, 10 + 2 / 4, 0.01)
        assert_each("dependent", "Executing", ROUNDS, 30, 0.1)
        assert_each("side_by_side", "Executing", ROUNDS, 8 * (0.5 + 0.17), 0.2)
        assert_each("fill", "Executing", 100, 19 + 530, 3)

        # The array is four times as large as the third level.
        assert_each("stream", "Waiting", LINES, 9, 1)
        assert_each("chase", "Waiting", MISSES, 500, 100)
        assert_each("gather", "Waiting", MISSES, 300 / 8, 8)

        assert_each("random_branch", "Mispredicting", ROUNDS, MISPREDICTION / 2, 1)
        assert_each("periodic", "Mispredicting", ROUNDS, 0, 0.1)
        assert_each("call_in_turn", "Mispredicting", ROUNDS, 0, 0.1)

    def test_the_summary_ranks_by_cycles_and_a_plain_one_points_to_them(self):
        self.assertRegex(self.count("--cycles", "-o", "out", "./prog").stderr,
                         r"estimated cycles in all\n.* chase  ")
        self.assertRegex(self.count("-o", "out", "./prog").stderr, r"2\d% .* of rep, .* --cycles")
        self.assertNotIn("--cycles", self.count("-o", "out", "true").stderr)

    def test_every_kind_of_branch_goes_its_native_way(self):
        self.compile("conditions.c", "-O1 -mno-red-zone")
        self.assertEqual(self.count("--cycles", "-o", "out", "./prog").stdout, self.run_here("./prog").stdout)

    def test_the_machine_is_fixed(self):
        done = self.count("--cycles", "--D1=49152,12,64", "./prog")
        self.assertEqual(done.returncode, 125)
        self.assertIn("leave out --I1 and --D1", done.stderr)


class RandomPrograms(RandomProgram):
    def cycles(self, *options):
        part = self.run_both("--cycles", *options)

        def kept(costs):
            return {key: [Counter(cost)[event] for event in PARTS] for key, cost in costs.items()}

        return kept(self.events_by_address()), kept({key: arc.inclusive for key, arc in part.arcs.items()})

    def test_neither_translation_nor_other_options_change_an_instructions_cycles(self):
        others = [[TIERS[1]], [TIERS[2]], ["--code-cache-size=12K"], ["--stacks"],
                  ["--LL=4096,4,64", "--branch-sim=yes", "--cycle-estimation=yes", "--simulate-wb=yes"]]
        for seed in range(6):
            self.link(AccessGenerator(seed, False).program(), "-static")
            expected = self.cycles(TIERS[0])
            for options in others:
                with self.subTest(seed=seed, options=options):
                    self.assertEqual(self.cycles(*options), expected)

    def test_faults_and_signals_leave_the_program_as_it_is(self):
        for seed in range(4):
            with self.subTest(seed=seed):
                self.link(AccessGenerator(seed, seed % 2).program(rounds=300, tick=2000), "-static")
                self.run_both("--cycles", TIERS[seed])
