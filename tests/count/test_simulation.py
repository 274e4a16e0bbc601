"""The simulators against plain models on random programs, and against Callgrind on a real one.

EVERYCALL_SEEDS sets how many programs each test tries.
"""

import random
import re
from collections import Counter

from count.oracle import model, simulator
from count.oracle.access_generator import AccessGenerator
from count.oracle.random_program import RandomProgram, without_handlers
from support import TIERS, Scenario, needs, seeds, self_costs

SEEDS = seeds(12)
BOTH = ["--cache-sim=yes", "--branch-sim=yes"]
KNOWN_FROM_CODE = ["Ir", "Dr", "Dw", "Bc", "Bi"]
DEFAULT_GEOMETRIES = [(32768, 8, 64), (32768, 8, 64), (8388608, 16, 64)]


def without_branches(costs):
    return {key: Counter({event: amount for event, amount in cost.items() if event[0] != "B"})
            for key, cost in costs.items()}


def random_geometries(seed):
    pick = random.Random(seed).choice
    shapes = [(pick([1, 2, 4, 16]), pick([1, 2, 3, 8]), pick([32, 64, 128])),
              (pick([1, 2, 4, 16]), pick([1, 2, 3, 8, 8]), pick([32, 64, 128])),
              # With many sets and a multiple of four ways, the last level has a vector path.
              (pick([4, 1024, 1024, 2048]), pick([1, 4, 4, 6, 8, 16, 20]), pick([64, 128]))]
    return [(max(sets, 2 // ways) * ways * line, ways, line) for sets, ways, line in shapes]


def options_for(geometries):
    return [f"--{name}={size},{ways},{line}"
            for name, (size, ways, line) in zip(["I1", "D1", "LL"], geometries)]


class RandomPrograms(RandomProgram):
    def build(self, seed, faults=False, **shape):
        self.link(AccessGenerator(seed, faults).program(**shape), "-static")

    def inclusive(self, part):
        return {(caller.name, callee.name): +arc.inclusive for (caller, callee), arc in part.arcs.items()}

    def model_of(self, geometries):
        data = int(re.search(r"(\w+) d data\n", self.shell("nm prog"))[1], 16)
        return model.expected_profile(self.directory / "prog", self.single_step(),
                                      simulator.Machine(geometries, data))

    def test_every_event_of_every_instruction_and_arc_equals_the_models(self):
        for seed in SEEDS:
            self.build(seed)
            geometries = random_geometries(seed)
            expected = self.model_of(geometries)
            for cache in "256M", "12K":
                with self.subTest(seed=seed, cache=cache, geometries=geometries):
                    part = self.run_both(f"--code-cache-size={cache}", *options_for(geometries), *BOTH)
                    self.assertEqual(self.events_by_address(), expected.events)
                    self.assertEqual(self.inclusive(part), expected.inclusive)

    def test_inlined_calls_and_the_default_caches_give_the_models_events_too(self):
        for seed in SEEDS[:len(SEEDS) // 2]:
            self.build(seed)
            geometries = random_geometries(seed) if seed % 2 else DEFAULT_GEOMETRIES
            expected = self.model_of(geometries)
            for tier in TIERS[1:3]:
                with self.subTest(seed=seed, tier=tier, geometries=geometries):
                    part = self.run_both(tier, *options_for(geometries))
                    self.assertEqual(self.events_by_address(), without_branches(expected.events))
                    self.assertEqual(self.inclusive(part), without_branches(expected.inclusive))

    def test_each_simulator_gives_the_same_alone(self):
        for seed in SEEDS[:4]:
            self.build(seed)
            both = self.inclusive(self.run_both(*BOTH))
            caches, branches = (self.inclusive(self.run_both(option)) for option in BOTH)
            self.assertEqual({arc: caches[arc] | branches[arc] for arc in caches}, both)

    def test_a_fault_handler_sees_the_native_registers(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.build(seed, faults=True)
                self.run_both(*options_for(random_geometries(seed)), BOTH[1] if seed % 2 else TIERS[1])

    def test_timer_signals_change_only_the_misses(self):
        def known(costs):
            return {key: [cost[event] for event in KNOWN_FROM_CODE]
                    for key, cost in without_handlers(costs).items()}

        ticks = 0
        for seed in SEEDS[:len(SEEDS) // 2]:
            with self.subTest(seed=seed):
                options = [*options_for(random_geometries(seed)), BOTH[1] if seed % 2 else TIERS[2]]
                self.build(seed, rounds=300)
                calm, costs = self.run_both(*options), known(self.events_by_address())
                self.build(seed, rounds=300, tick=2000)
                stormy = self.run_both(*options)
                self.assertEqual(known(self.events_by_address()), costs)
                self.assertEqual(known(self.inclusive(stormy)), known(self.inclusive(calm)))
                ticks += self_costs(stormy)["on_tick"] // 2
        self.assertGreater(ticks, 0)


class Programs(Scenario):
    def events(self, part, name):
        return sum((cost for function, cost in part.self_cost.items() if function.name == name), Counter())

    def test_an_impossible_geometry_is_refused(self):
        for geometry, message in [("32768,8", "write SIZE,WAYS,LINE_SIZE"), ("0,8,64", "write SIZE"),
                                  ("32768,8,48", "line size must be"), ("49152,8,64", "number of sets"),
                                  ("64,8,64", "number of sets"), ("1073741824,8,64", "2 to 65536 lines")]:
            done = self.count(f"--D1={geometry}", "true")
            self.assertEqual(done.returncode, 125)
            self.assertIn(message, done.stderr)

    def test_a_geometry_turns_the_simulation_on_until_it_is_turned_off(self):
        part = self.profile("--D1=49152,12,64", "true")
        self.assertEqual(part.header["events"], "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw")
        self.assertIn("D1 cache: 49152 B, 64 B, 12-way associative", part.descriptions)
        self.assertEqual(self.profile("--D1=49152,12,64", "--cache-sim=no", "true").header["events"], "Ir")

    def test_caches_stay_warm_outside_a_region_and_start_cold_with_instrumentation(self):
        self.compile("caches.c")
        for options, misses in [([], 64), (["--toggle-collect=second_pass"], 0)]:
            part = self.profile("--cache-sim=yes", *options, "./prog", "twice")
            self.assertEqual(self.events(part, "sweep")["D1mr"], misses)
        part = self.profile("--cache-sim=yes", "--instr-atstart=no", "./prog", "restart")
        self.assertEqual(self.events(part, "sweep")["DLmr"], 2 * 64)

    def test_threads_share_only_the_last_level_and_a_child_inherits_all(self):
        self.compile("caches.c")
        cost = self.events(self.profile("--cache-sim=yes", "./prog", "thread"), "sweep")
        self.assertEqual((cost["D1mr"], cost["DLmr"]), (2 * 64, 64))
        self.profile("--cache-sim=yes", "./prog", "fork")
        [child] = self.files("out.*")
        cost = self.events(self.read(child), "sweep")
        self.assertEqual((cost["Dr"], cost["D1mr"]), (64 + 1, 0))

    @needs("perl")
    def test_the_generated_code_for_misses_agrees_with_the_general_code(self):
        def costs(*options):
            script = "$h{$_} = $_ for 1 .. 20000; $sum += $_ for sort values %h"
            return self.profile("--repeatable", *options, "perl", "-e", script).self_cost

        # Together, the two simulators take the way that is compared with the model above.
        caches, cycles = costs("--cache-sim=yes"), costs("--cycles")
        self.assertEqual({function: caches[function] | cycles[function] for function in caches},
                         dict(costs("--cache-sim=yes", "--cycles")))

    def test_direct_mapped_copies_evict_each_other(self):
        self.compile("caches.c")
        cost = self.events(self.profile("--D1=4096,1,64", "./prog", "copy"), "copy")
        self.assertEqual((cost["Dw"], cost["D1mw"]), (256, 256))

    def test_only_selected_lanes_are_accessed(self):
        self.needs_cpu("avx2")
        self.compile("caches.c")
        part = self.profile("--cache-sim=yes", "./prog", "lanes")
        for name, reads, misses in [("gather", 5, 5), ("masked", 5, 2)]:
            cost = self.events(part, name)
            self.assertEqual((cost["Dr"] - 1, cost["D1mr"]), (reads, misses), name)

    def test_only_selected_lanes_of_a_wide_gather_are_accessed(self):
        self.needs_cpu("avx512f")
        self.compile("caches.c")
        cost = self.events(self.profile("--cache-sim=yes", "./prog", "wide"), "gather_wide")
        self.assertEqual((cost["Dr"] - 1, cost["D1mr"]), (3 + 1, 3 + 1))

    @needs("valgrind")
    def test_accesses_and_branches_equal_callgrinds(self):
        self.needs_cpu("avx2")
        self.compile("../../../examples/words.c", "-gdwarf-4 -O1 -fno-inline")
        ours = self.profile("--cpu=haswell", *BOTH, "./prog")
        self.shell(f"valgrind -q --tool=callgrind {' '.join(BOTH)} --callgrind-out-file=peer ./prog")
        # The peer's summary differs from its totals, which the strict reader would refuse.
        self.shell("sed -i /^summary/d peer")
        for name in "compare_words", "__strcmp_avx2":
            mine, theirs = self.events(ours, name), self.events(self.read("peer"), name)
            self.assertEqual(*([cost[event] for event in KNOWN_FROM_CODE] for cost in (mine, theirs)))

    def test_a_jump_of_many_gigabytes_is_collected(self):
        self.compile("far_jump.c", "-static -nostdlib -Wl,-e,start,-Ttext-segment=0x1ff000000,"
                                   "--section-start=.near=0x200000000,--section-start=.far=0x380000000")
        self.profile("--collect-jumps=yes", "--dump-instr=yes", "--compress-pos=no", "./prog")
        for jump in "jump=5 0x380000000 0\n0x200000000 0\n", "jump=5 0x200000002 0\n0x380000000 0\n":
            self.assertTrue(jump in (self.directory / "out").read_text(), jump)
