"""However a program ends, it leaves a profile and nothing else."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

from support import EVERYCALL, Scenario, arcs, needs, self_costs
from support.processes import collector_of, has_segment, segments_made_by, state_of


class Endings(Scenario):
    def start_waiting(self, how):
        self.compile("waits.c")
        process = self.start("-q", "-o", "out", "./prog", how, stdin=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def kill_and_read(self, process):
        collector = collector_of(process.pid)
        process.kill()
        process.communicate(timeout=30)  # Ends only when the collector has let go of the pipes.
        self.wait_until(lambda: state_of(collector) in ("Z", "gone"), "the collector's end")
        self.wait_until(lambda: not segments_made_by(process.pid, collector), "the memory's release")
        part = self.read()
        self.assertRegex(part.descriptions[-1], "Ending: was killed by SIGKILL")
        self.assertEqual(arcs(part)["main", "leaf"], (100, 500))
        return part

    def test_sigkill_in_a_system_call_leaves_an_exact_profile(self):
        process = self.start_waiting("read")
        self.wait_until(lambda: state_of(process.pid) == "S", "the read")
        part = self.kill_and_read(process)
        roots = sum(cost for (caller, _), (_, cost) in arcs(part).items() if caller.startswith("0x")
                    and not any(callee == caller for _, callee in arcs(part)))
        root_self = max(cost for name, cost in self_costs(part).items()
                        if not any(callee == name for _, callee in arcs(part)))
        self.assertEqual(roots + root_self, part.totals["Ir"])

    def test_sigkill_in_a_loop_loses_only_a_few_instructions(self):
        process = self.start_waiting("spin")
        time.sleep(0.3)
        part = self.kill_and_read(process)
        calls, cost = arcs(part)["spin", "busy"]
        self.assertGreater(calls, 1000)
        self.assertAlmostEqual(cost, 50 * calls, delta=100)
        self.assertAlmostEqual(arcs(part)["main", "spin"][1], 52 * calls, delta=150)

    @needs("strace")
    def test_sigkill_while_a_threads_memory_is_made_leaves_no_segment(self):
        # everycall attaches a session, and so does the engine. That makes a slot, and one for the child.
        for attachment in 3, 4:
            self.run_here("strace", "-o", "calls", "-e", "trace=shmget,shmat", "-e",
                          f"inject=shmat:error=EINVAL:signal=KILL:when={attachment}",
                          EVERYCALL, "count", "-o", "out", "sh", "-c", "(:); :")
            calls = (self.directory / "calls").read_text()
            segment = re.search(r"shmget.* = (\d+)\nshmat.*\n.*killed", calls)[1]
            self.wait_until(lambda segment=segment: not has_segment(segment), "its removal")

    def test_a_normal_end_leaves_nothing_behind(self):
        process = self.start_waiting("read")
        collector = collector_of(process.pid)
        self.assertEqual(Path(f"/proc/{process.pid}/comm").read_text(), "prog\n")
        self.assertEqual(sorted(os.listdir(f"/proc/{process.pid}/fd")), ["0", "1", "2"])
        process.communicate("x")
        self.assertEqual((state_of(collector), segments_made_by(process.pid, collector)), ("gone", []))

    def test_the_program_says_so_if_the_collector_dies(self):
        process = self.start_waiting("read")
        os.kill(collector_of(process.pid), signal.SIGKILL)
        self.assertIn("the collector process has died", process.communicate("x")[1])
        self.assertEqual(process.returncode, 125)

    def test_job_control_and_ctrl_c_reach_only_the_program(self):
        self.compile("waits.c")
        process = self.start("-q", "-o", "out", "./prog", "spin", process_group=0,
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGTSTP)
        self.assertEqual(os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]), signal.SIGTSTP)
        os.killpg(process.pid, signal.SIGCONT)
        os.killpg(process.pid, signal.SIGINT)
        self.assertEqual(process.wait(30), -signal.SIGINT)
        self.assertIn("Ending: was killed by SIGINT", self.read().descriptions)

    @needs("unshare")
    def test_the_collector_ends_after_a_fork_in_a_sandbox(self):
        self.compile("family.c")
        self.needs_namespaces("unshare", "--user", "--pid", "--ipc")
        run = self.start("-q", "-o", "out", "--trace-children=yes", "sh", "-c",
                         "./prog sandbox; echo; read line", stdin=subprocess.PIPE)
        run.stdout.readline()
        collector = collector_of(run.pid)
        run.communicate("")
        self.wait_until(lambda: state_of(collector) in ("Z", "gone"), "the collector's end")

    def test_it_ends_with_the_programs_signal(self):
        done = self.count("-q", "-o", "out", "sh", "-c", "kill -TERM $$")
        self.assertEqual(done.returncode, -signal.SIGTERM)
        self.assertIn("Ending: was killed by SIGTERM", self.read().descriptions)
