"""Threads, children, and sudden ends."""

import os
import re
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from support import EVERYCALL, Scenario, arcs, needs, self_costs


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except OSError:
        return "gone"


def collector_of(pid):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if stat.read_text().rsplit(")", 1)[1].split()[1] == str(pid):
                return int(stat.parent.name)
        except OSError:
            pass
    raise AssertionError(f"{pid} has no child")


def has_segment(number):
    return re.search(rf"(?m)^ *0 +{number} ", Path("/proc/sysvipc/shm").read_text())


def segments_made_by(*pids):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return [row for row in rows if int(row[4]) in pids]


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


class Threads(Scenario):
    def test_short_threads_take_no_more_memory(self):
        self.compile("threads.c", "-g -O1 -pthread")
        few, many = (int(self.count("-q", "-o", "out", "./prog", n).stdout) for n in (200, 8000))
        self.assertLess(many, few + 2048)
        self.assertEqual(arcs(self.read())["worker", "leaf"], (200000, 1000000))

    def test_separate_threads_have_a_file_each(self):
        self.compile("threads.c", "-g -O1 -pthread")
        for cache in "256M", "16K":
            self.count("-q", "-o", "out", "--separate-threads=yes", f"--code-cache-size={cache}",
                       "./prog", 8)
            self.assertEqual(self.files("out*"), [f"out-0{n}" for n in range(1, 10)])
            parts = [self.read(name) for name in self.files("out*")]
            self.assertEqual([part.header["thread"] for part in parts], list("123456789"))
            self.assertEqual([self_costs(part)["leaf"] for part in parts], [0] + [50, 100, 150, 200] * 2)


class Children(Scenario):
    def commands(self):
        return sorted(self.read(name).header["cmd"] for name in self.files("out*"))

    def follow(self, script, *options):
        done = self.count("-q", "-o", "out", "--trace-children=yes", *options, "sh", "-c", script)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_children_are_followed_unless_skipped(self):
        script = "/bin/echo a; /bin/echo secret; /bin/true; exit 0"
        self.follow(script, "--trace-children-skip=x,*/true", "--trace-children-skip-by-arg=sec*")
        self.assertEqual(self.commands(), ["/bin/echo a", f"sh -c {script}"])

    def test_costs_before_an_exec_are_a_numbered_part(self):
        self.follow("exec /bin/true")
        self.assertEqual(self.files(), ["out", "out.1"])
        self.assertIn("Trigger: execve /bin/true", self.read("out.1").descriptions)
        self.assertEqual(self.read("out").header["part"], "2")

    def test_a_failed_exec_leaves_no_part(self):
        self.shell("echo 'exit 0' > plain; chmod 644 plain")
        self.count("-q", "-o", "out", "sh", "-c", "exec ./plain")
        self.assertEqual(self.files("out*"), ["out"])

    def test_each_child_names_its_file_from_its_own_environment(self):
        self.count("-q", "-o", "out-%q{RANK}", "--trace-children=yes", "sh", "-c",
                   "RANK=0 /bin/true; RANK=1 /bin/true; exit 0")
        self.assertEqual([re.sub(r"\.\d+$", ".PID", name) for name in self.files()],
                         ["out-", "out-0.PID", "out-1.PID"])

    def test_a_short_vfork_child_draws_no_warning(self):
        self.shell("echo '#include <unistd.h>\n"
                   "int main() { if (!vfork()) execl(\"/bin/true\", \"true\", NULL); }'"
                   "| gcc -xc - -o prog")
        self.profile("./prog")

    def test_programs_run_through_descriptors(self):
        script = ("import os, sys; fd = os.open('/bin/echo', os.O_RDONLY)\n"
                  "if sys.argv[1] == 'memory':\n"
                  "    fd = os.memfd_create('echo'); os.write(fd, open('/bin/echo', 'rb').read())\n"
                  "os.execve({}, ['echo', 'ran'], {{}})")
        for program in "fd", "f'/proc/self/fd/{fd}'":
            for place in "file", "memory":
                with self.subTest(program=program, place=place):
                    done = self.count("-q", "-o", "out", "--trace-children=yes", sys.executable, "-c",
                                      script.format(program), place)
                    self.assertEqual((done.stdout, done.stderr), ("ran\n", ""))
                    self.assertEqual(self.read().header["cmd"], "echo ran")

    def test_a_32_bit_child_runs_natively_with_a_note(self):
        self.shell("echo '.globl _start; _start: mov $1, %eax; xor %ebx, %ebx; int $0x80' |"
                   "as --32 -o a.o; ld -m elf_i386 a.o -o old")
        native = self.run_here("sh", "-c", "./old 2>/dev/null; echo $?").stdout
        done = self.follow("./old 2>/dev/null; echo $?")
        self.assertEqual(done.stdout, native)
        self.assertRegex(done.stderr, "unprofiled.*32-bit")

    @unittest.skipIf(os.geteuid() != 0, "needs root, to make a setuid program")
    def test_a_setuid_child_keeps_its_privilege(self):
        self.shell("cp /usr/bin/id id; chown 65534 id; chmod 4755 id")
        done = self.follow("./id -u; exit 0")
        self.assertEqual(done.stdout, self.shell("./id -u"))
        self.assertRegex(done.stderr, "unprofiled.*setuid")

    def test_a_child_that_outlives_the_program_holds_no_pipe_and_is_profiled(self):
        self.shell("mkfifo go")
        self.follow("(exec >/dev/null 2>&1; read line < go) & exit 0")
        self.shell("echo > go")
        self.wait_until(lambda: len(self.files("out*")) == 2, "the child's profile")

    @needs("unshare")
    def test_it_works_as_the_first_process_of_a_container(self):
        unshare = "unshare --map-root-user --fork --pid --ipc --mount-proc".split()
        if self.run_here(*unshare, "true").returncode:
            self.skipTest("namespaces are forbidden here")
        done = self.run_here(*unshare, EVERYCALL, "count", "-q", "-o", "out", "--trace-children=yes",
                             "sh", "-c", "/bin/true; exit 4")
        self.assertEqual((done.returncode, len(self.files("out*"))), (4, 2), done.stderr)
        self.assertEqual(self.read().header["pid"], "1")
        done = self.follow("unshare --map-root-user --ipc /bin/echo ran")
        self.assertEqual(done.stdout, "ran\n")
        self.assertRegex(done.stderr, "unprofiled.*IPC namespace")
