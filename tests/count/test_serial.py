"""--threads=serial. EVERYCALL_SEEDS sets how many random programs are tried."""

import os
import signal
import subprocess

from support import EVERYCALL, Scenario, seeds, self_costs

SEEDS = seeds(6)

# The scenarios of turns.c whose threads wait only for each other, and the rest.
CLOSED = ["slices", "spinning", "hogged_mutex", "queue", "arenas", "futex_operations", "dead_owners",
          "large_writes", "odd_descriptors", "empty_datagram", "peer_hangs_up", "filtered", "signals",
          "cancellation", "first_ends_first"]
OPEN = ["timeouts", "several_words", "loopback", "system_v", "processes", "outside"]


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
        for scenario in CLOSED:
            with self.subTest(scenario=scenario):
                self.assert_repeats("./prog", scenario)

    def test_random_threads_repeat(self):
        self.compile("random_threads.c")
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.assert_repeats("./prog", str(seed))

    def test_every_wait_keeps_the_kernels_promises(self):
        self.compile("turns.c")
        runs = [(scenario, "--repeatable") for scenario in OPEN]
        runs += [(scenario, "--threads=serial") for scenario in CLOSED + OPEN]
        for scenario, option in runs:
            with self.subTest(scenario=scenario, option=option):
                self.outcome(option, "./prog", scenario)

    def test_threads_change_places_only_after_a_slice(self):
        self.compile("turns.c")
        switches, _ = self.outcome("--threads=serial", "./prog", "slices")
        # Each of two threads passes a million backward branches, and a slice has a little over 100,000.
        self.assertIn(int(switches), range(20, 23))

    def test_spinning_threads_give_way_while_instrumentation_is_off(self):
        self.compile("turns.c")
        for scenario in "spinning", "hogged_mutex", "timeouts":
            with self.subTest(scenario=scenario):
                self.outcome("--threads=serial", "--instr-atstart=no", "./prog", scenario)

    def test_a_thread_with_descriptors_of_its_own_runs_in_parallel_and_can_wake_the_others(self):
        self.compile("turns.c")
        done = self.count("-q", "-o", "out", "--threads=serial", "./prog", "unshared_descriptors")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("thread 2 has unshared its descriptors, and runs in parallel", done.stderr)

    def test_waiting_threads_can_be_dumped_and_killed(self):
        self.compile("turns.c")
        for scenario in "idle", "busy":
            with self.subTest(scenario=scenario):
                process = self.start("-q", "-o", scenario, "--threads=serial", "./prog", scenario,
                                     stdin=subprocess.PIPE)
                self.assertEqual(process.stdout.readline(), "ready\n")
                self.shell(f"'{EVERYCALL}' control --dump {process.pid}")
                self.assertGreater(self_costs(self.read(f"{scenario}.1"))["wait_on_condition"], 0)
                process.terminate()
                self.assertEqual(process.wait(30), -signal.SIGTERM)
