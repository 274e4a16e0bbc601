"""Random programs end in the same state natively and translated, with a single-stepper's counts.

EVERYCALL_SEEDS sets how many programs each test tries.
"""

import os
import re
from collections import Counter

from oracle import generator, model
from support import BUILD, Scenario, arcs, self_costs

SEEDS = range(int(os.environ.get("EVERYCALL_SEEDS", 24)))
NO_PTRACE = 77

# Rip-relative operands are near the code cache, below 2 GiB, or neither.
LINKS = ["-static-pie", "-static", "-static -Wl,-Ttext-segment=0x200000000"]


def without_handlers(costs):
    return {key: cost for key, cost in costs.items() if not re.search("on_tick|restorer", str(key))}


class Translation(Scenario):
    def build(self, seed, faults=False, **shape):
        (self.directory / "prog.s").write_text(generator.Generator(seed, faults).program(**shape))
        self.shell(f"gcc -nostdlib -Wl,-e,main {LINKS[seed % len(LINKS)]} prog.s -o prog")

    def run_both(self, *options):
        native = self.run_here("./prog", text=False)
        self.assertEqual((native.returncode, len(native.stdout)), (0, 2048))
        translated = self.count("-q", "-o", "out", "--dump-instr=yes", "--compress-pos=no",
                                "--compress-strings=no", *options, "./prog", text=False)
        self.assertEqual((translated.returncode, translated.stderr), (0, b""))
        self.assertEqual(translated.stdout.hex(" ", 8), native.stdout.hex(" ", 8))
        return self.read()

    def costs_by_address(self):
        costs, function = Counter(), None
        text = re.sub(r"(?m)^calls=.*\n.*\n", "", (self.directory / "out").read_text())
        for line in text.splitlines():
            if line.startswith("fn="):
                function = line[3:]
            elif line.startswith("0x"):
                address, _, cost = line.split()
                costs[function, int(address, 16)] += int(cost)
        return costs

    def test_state_and_counts_equal_the_single_steppers(self):
        for seed in SEEDS:
            self.build(seed)
            stepped = self.run_here(BUILD / "stepper", "trace", "./prog", text=False)
            if stepped.returncode == NO_PTRACE:
                self.skipTest("ptrace is forbidden here")
            self.assertEqual(stepped.returncode, 0)
            costs, calls, jumps, atomics = model.expected_profile(self.directory / "prog",
                                                                  (self.directory / "trace").read_bytes())
            for cache in "256M", "3K":
                with self.subTest(seed=seed, cache=cache):
                    part = self.run_both(f"--code-cache-size={cache}")
                    self.assertEqual(self.costs_by_address(), costs)
                    self.assertEqual(arcs(part), calls)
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
                self.run_both()

    def test_timer_signals_change_neither_state_nor_counts(self):
        ticks = 0
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.build(seed, rounds=3000)
                calm = self.run_both()
                costs = self.costs_by_address()
                self.build(seed, rounds=3000, tick=300)
                stormy = self.run_both()
                self.assertEqual(without_handlers(self.costs_by_address()), costs)
                self.assertEqual(arcs(stormy), arcs(calm))
                ticks += self_costs(stormy)["on_tick"] // 2
        self.assertGreater(ticks, len(SEEDS))
