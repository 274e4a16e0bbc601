"""Random programs end in the same state natively and translated, with a single-stepper's counts.

EVERYCALL_SEEDS sets how many programs each test tries.
"""

import itertools

from count.oracle import generator, model
from count.oracle.random_program import RandomProgram, without_handlers
from support import TIERS, arcs, seeds, self_costs

SEEDS = seeds(24)

# Rip-relative operands are near the code cache, below 2 GiB, or neither.
LINKS = ["-static-pie", "-static", "-static -Wl,-Ttext-segment=0x200000000"]
CACHES = ["256M", "3K"]


class Translation(RandomProgram):
    def build(self, seed, faults=False, **shape):
        self.link(generator.Generator(seed, faults).program(**shape), LINKS[seed % len(LINKS)])

    def assert_tiers_agree(self):
        first, *others = [(arcs(self.run_both(tier)), without_handlers(self.events_by_address()))
                          for tier in TIERS]
        for other in others:
            self.assertEqual(other, first)
        return first

    def test_state_and_counts_equal_the_single_steppers(self):
        for seed in SEEDS:
            self.build(seed)
            expected = model.expected_profile(self.directory / "prog", self.single_step())
            calls = {arc: (count, expected.inclusive[arc]["Ir"]) for arc, count in expected.calls.items()}
            jumps, atomics = +expected.jumps, +expected.atomics
            for cache, tier in itertools.product(CACHES, TIERS):
                with self.subTest(seed=seed, cache=cache, tier=tier):
                    part = self.run_both(f"--code-cache-size={cache}", tier)
                    self.assertEqual(self.events_by_address(), expected.events)
                    self.assertEqual(arcs(part), calls)
            for cache in CACHES:
                with self.subTest(seed=seed, cache=cache):
                    part = self.run_both(f"--code-cache-size={cache}", "--collect-jumps=yes",
                                         "--collect-bus=yes")
                    self.assertEqual(arcs(part), calls)
                    self.assertEqual({function.name: n for function, n in part.jumps_taken.items()}, jumps)
                    self.assertEqual(+self_costs(part, "Ge"), atomics)
                    self.assertEqual(sum(arc.inclusive["Ge"] for (caller, _), arc in part.arcs.items()
                                         if caller.name == "main"), atomics.total())

    def test_a_fault_handler_sees_the_native_registers_and_flags(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.build(seed, faults=True)
                self.assert_tiers_agree()

    def test_timer_signals_change_neither_state_nor_counts(self):
        ticks = 0
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.build(seed, rounds=3000)
                calm = self.assert_tiers_agree()
                self.build(seed, rounds=3000, tick=300)
                self.assertEqual(self.assert_tiers_agree(), calm)
                ticks += self_costs(self.read())["on_tick"] // 2
        self.assertGreater(ticks, len(SEEDS))
