"""A program that does unusual things to its process gets what it gets natively.

EVERYCALL_SEEDS sets how many sequences of mappings are tried.
"""

import os
import resource

from support import EVERYCALL, Scenario, needs, seeds, self_costs

SEEDS = seeds(6)
SKIPPED = 77


def address_space(size):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


class Transparency(Scenario):
    def build(self, name):
        self.compile(name, "-g -O1 -pthread")

    def assert_native(self, scenario, status=0, warning=None, follow=True, **options):
        """Runs a scenario of programs/scenario.h both ways, and returns the cost of `leaf`."""
        native = self.run_here("./prog", scenario, **options)
        if native.returncode == SKIPPED:
            self.skipTest(f"needs {native.stderr.strip()}")
        self.assertEqual((native.returncode, native.stderr), (status, ""))
        self.shell("rm -f out*")
        done = self.count("-q", "-o", "out", f"--trace-children={'yes' if follow else 'no'}", "./prog",
                          scenario, **options)
        self.assertRegex(done.stderr, f"^everycall: warning: .*{warning}.*\n$" if warning else "^$")
        self.assertEqual((done.returncode, done.stdout), (status, native.stdout))
        self.assertTrue(self.files("out*"))
        return sum(self_costs(self.read(name))["leaf"] for name in self.files("out*"))

    def assert_all_native(self, scenarios, **options):
        for scenario in scenarios.split():
            with self.subTest(scenario):
                self.assert_native(scenario, **options)


class Code(Transparency):
    def test_code_is_as_the_kernel_leaves_it(self):
        self.build("changed-code.c")
        self.assert_all_native("""discarded_though_locked discarded_by_pidfd made_a_guard kept_from_a_child
            protected_up_to_a_hole sealed_while_writable beside_the_output_of_a_system_call
            readable_under_read_implies_exec in_a_split_segment supplied_by_another_thread
            remapped_onto_itself in_the_vsyscall_page""")

    def test_the_instruction_under_a_uprobe_is_counted(self):
        self.build("changed-code.c")
        self.assert_native("under_a_uprobe")
        self.assertEqual(self_costs(self.read())["probed"], 50)

    def test_random_changes_of_mappings_give_the_native_results(self):
        self.build("random-mappings.c")
        for seed in SEEDS:
            with self.subTest(seed=seed):
                native = self.run_here("./prog", seed, 3000)
                done = self.count("-q", "-o", "out", "./prog", seed, 3000)
                self.assertEqual((native.returncode, done.returncode, done.stderr), (0, 0, ""))
                self.assertGreater(native.stdout.count("\nx 0x"), 20)
                steps = zip(done.stdout.split("\n"), native.stdout.split("\n"))
                for step, (ours, theirs) in enumerate(steps):
                    self.assertEqual(ours, theirs, f"step {step}")


class Memory(Transparency):
    def setUp(self):
        super().setUp()
        self.build("memory-limits.c")

    def test_locks_leave_out_the_translator(self):
        self.assert_all_native("lock_all lock_future_without_privilege", follow=False)

    def test_the_programs_own_limits_leave_out_the_translator(self):
        self.assert_all_native("limit_data limit_address_space")
        self.assert_native("limit_address_space", follow=False)

    def test_32_threads_fit_in_4_gib(self):
        # Each of malloc's arenas takes 64 MiB, and their number would follow that of the cores.
        cost = self.assert_native("thirty_two_threads", preexec_fn=address_space(4 << 30),
                                  env={**os.environ, "MALLOC_ARENA_MAX": "16"})
        self.assertEqual(cost, 32 * 5)

    def test_counts_are_exact_when_the_smaller_tables_of_a_limited_process_fill_up(self):
        self.assertEqual(self.assert_native("many_call_sites", preexec_fn=address_space(4 << 30)), 140000 * 5)


class Proc(Transparency):
    def test_proc_self_describes_the_program(self):
        self.build("proc-self.c")
        self.assert_all_native("exe_by_every_path exe_after_its_deletion rewrite_all_writable_mappings")


class Sandboxes(Transparency):
    def setUp(self):
        super().setUp()
        self.build("sandboxes.c")

    def test_the_state_of_the_processor_and_the_kernel_is_native(self):
        self.assert_all_native("trap_a_call exec_flags make_cpuid_fault protection_keys_in_a_handler")

    def test_threads_are_counted_in_a_sandbox(self):
        for scenario in "refuse_what_the_translator_needs", "thread_in_another_ipc_namespace":
            with self.subTest(scenario):
                self.assertEqual(self.assert_native(scenario), 25)

    def test_a_program_in_memory_is_followed(self):
        self.assertEqual(self.assert_native("exec_from_memory", status=7), 25)

    def test_a_child_that_cannot_be_followed_keeps_its_status_and_draws_a_warning(self):
        for scenario, status, reason in (("exec_under_a_filter", 7, "seccomp"),
                                         ("exec_without_writable_code", 7, "PR_SET_MDWE"),
                                         ("fork_in_another_ipc_namespace", 0, "IPC namespace")):
            with self.subTest(scenario):
                self.assertEqual(self.assert_native(scenario, status, f"unprofiled: .*{reason}"), 0)

    def test_children_that_share_memory_are_counted_and_give_back_their_slots(self):
        cost = self.assert_native("children_that_share_memory", preexec_fn=address_space(4 << 30))
        self.assertEqual(cost, 200 * 25)

    @needs("unshare")
    def test_a_child_keeps_its_status_when_its_profile_cannot_be_written(self):
        unshare = "unshare", "--map-root-user", "--mount"
        self.needs_namespaces(*unshare)
        done = self.run_here(*unshare, "sh", "-ec", "mkdir full; mount -t tmpfs -o size=4k tmpfs full\n"
                             "echo > full/filler\n"
                             f"'{EVERYCALL}' count -q -o full/out sh -c '(exit 3); echo $?'")
        self.assertEqual((done.stdout, done.returncode), ("3\n", 125))
        self.assertIn("No space left", done.stderr)
