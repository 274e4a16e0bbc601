"""--threads=serial. EVERYCALL_SEEDS sets how many random programs are tried."""

import os
import signal
import subprocess

from support import EVERYCALL, Scenario, seeds, self_costs

SEEDS = seeds(6)

# The scenes of turns.c whose threads wait only for each other, and the rest.
CLOSED_SCENES = ["slices", "spinning", "hogged_mutex", "queue", "arenas", "futex_operations", "dead_owners",
                 "large_writes", "odd_descriptors", "empty_datagram", "filtered", "signals", "cancellation",
                 "first_ends_first"]
OPEN_SCENES = ["timeouts", "several_words", "loopback", "system_v", "processes", "outside"]


class Serial(Scenario):
    def setUp(self):
        super().setUp()
        self.needs_cpu("avx2")

    def outcome(self, *words, cpus=None):
        pin = cpus and (lambda: os.sched_setaffinity(0, cpus))
        done = self.count("-q", "-o", "out", *words, preexec_fn=pin)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout, self_costs(self.read())

    def assert_repeats(self, *words):
        first = self.outcome("--repeatable", *words)
        self.assertEqual(self.outcome("--repeatable", *words, cpus=[min(os.sched_getaffinity(0))]), first)
        self.assertEqual(self.outcome("--repeatable", *words), first)

    def test_threads_that_wait_for_each_other_repeat_on_any_number_of_cores(self):
        self.compile("turns.c")
        for scene in CLOSED_SCENES:
            with self.subTest(scene=scene):
                self.assert_repeats("./prog", scene)

    def test_random_threads_repeat(self):
        self.compile("random_threads.c")
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.assert_repeats("./prog", str(seed))

    def test_every_wait_keeps_the_kernels_promises(self):
        self.compile("turns.c")
        runs = [(scene, "--repeatable") for scene in OPEN_SCENES]
        runs += [(scene, "--threads=serial") for scene in CLOSED_SCENES + OPEN_SCENES]
        for scene, option in runs:
            with self.subTest(scene=scene, option=option):
                self.outcome(option, "./prog", scene)

    def test_threads_change_places_only_after_a_slice(self):
        self.compile("turns.c")
        switches, _ = self.outcome("--threads=serial", "./prog", "slices")
        # Each of two threads passes a million backward branches, and a slice has a little over 100,000.
        self.assertIn(int(switches), range(20, 23))

    def test_spinning_threads_give_way_while_instrumentation_is_off(self):
        self.compile("turns.c")
        for scene in "spinning", "hogged_mutex", "timeouts":
            with self.subTest(scene=scene):
                self.outcome("--threads=serial", "--instr-atstart=no", "./prog", scene)

    def test_waiting_threads_can_be_dumped_and_killed(self):
        self.compile("turns.c")
        for scene in "idle", "busy":
            with self.subTest(scene=scene):
                process = self.start("-q", "-o", scene, "--threads=serial", "./prog", scene,
                                     stdin=subprocess.PIPE)
                self.assertEqual(process.stdout.readline(), "ready\n")
                self.shell(f"'{EVERYCALL}' control --dump {process.pid}")
                self.assertGreater(self_costs(self.read(f"{scene}.1"))["wait_on_condition"], 0)
                process.terminate()
                self.assertEqual(process.wait(30), -signal.SIGTERM)
