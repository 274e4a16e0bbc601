"""`everycall control`, on programs that run and on programs that are blocked."""

import os
import signal
import subprocess
import unittest

from support import EVERYCALL, Scenario, arcs, needs, self_costs


class Control(Scenario):
    def begin(self, how, *options):
        self.compile("waits.c")
        self.program = self.start("-q", "-o", "out", *options, "./prog", how, stdin=subprocess.PIPE)
        self.assertEqual(self.program.stdout.readline(), "ready\n")

    def control(self, *words):
        done = self.run_here(EVERYCALL, "control", self.program.pid, *words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def test_a_blocked_program_dumps_and_is_not_disturbed(self):
        for how in "read", "poll", "ppoll", "sigwait":
            with self.subTest(how):
                self.begin(how)
                self.assertIn(f"PID {self.program.pid}: ./prog {how}\n", self.control("--status"))
                self.control("--dump=first\npart")
                self.assertEqual(self.read("out.1").descriptions, [r"Trigger: dump first\x0apart"])
                self.assertEqual(arcs(self.read("out.1"))["main", "leaf"], (100, 500))
                self.control("--dump")
                self.assertIn("parts written: 2", self.control("--status"))
                if how == "sigwait":
                    self.program.send_signal(signal.SIGUSR1)
                self.assertEqual((self.program.communicate("x"), self.program.returncode), (("", ""), 0))
                self.assertNotIn("leaf", self_costs(self.read()))

    def test_a_running_program_is_zeroed_and_switched(self):
        self.begin("spin")
        self.control("--instr=off")
        self.control("--zero")
        self.assertIn("instrumentation: off", self.control("--status"))
        self.control("--dump")
        self.assertEqual(self.read("out.1").totals["Ir"], 0)
        self.control("--instr=on")
        self.control("--dump")
        part = self.read("out.2")
        self.assertEqual(set(self_costs(part)), {"spin", "busy"})
        self.assertEqual(arcs(part)["main", "spin"], (0, part.totals["Ir"]))

    def test_mistakes_are_named(self):
        for message, *words in [("is not running under everycall", os.getpid(), "--status"),
                                ("write everycall control PID", 1), ("write --instr=on or", 1, "--instr=yes"),
                                ("write everycall control PID", "x", "--zero"),
                                ("did you mean --dump", "--dunp")]:
            done = self.run_here(EVERYCALL, "control", *words)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)

    @unittest.skipIf(os.geteuid() != 0, "needs root, to become another user")
    @needs("setpriv")
    def test_another_user_is_refused(self):
        self.begin("read")
        self.shell(f"cp '{EVERYCALL}' .; chmod 755 .")
        other = "setpriv --reuid=65534 --regid=65534 --clear-groups".split()
        done = self.run_here(*other, "./everycall", "control", self.program.pid, "--dump")
        self.assertEqual(done.returncode, 2)
        self.assertIn("belongs to another user", done.stderr)
        # The collector checks for itself, too.
        client = ("use Socket; socket(S, AF_UNIX, SOCK_SEQPACKET, 0);"
                  f"connect(S, pack_sockaddr_un(qq(\\0everycall/{self.program.pid}))) or die;"
                  "$SIG{PIPE} = 'IGNORE'; send(S, 'd', 0); <S>")
        self.assertEqual(self.run_here(*other, "perl", "-e", client).stderr, "")
        self.assertIn("parts written: 0", self.control("--status"))

    def test_one_command_steers_every_process_of_a_run(self):
        self.compile("family.c")
        run, other = (self.start("-q", "-o", f"{name}.%n.%p", "./prog", "wait", stdin=subprocess.PIPE)
                      for name in ("out", "other"))
        for process in run, run, other, other:
            self.assertEqual(process.stdout.readline(), "ready\n")

        def control(*words):
            return self.run_here(EVERYCALL, "control", run.pid, "--children", *words)

        self.wait_until(lambda: control("--status").stdout.count("./prog wait") == 2, "both sockets")
        self.assertEqual(control("--dump").returncode, 0)
        self.assertEqual([self_costs(self.read(name))["work"] for name in self.files("out.*.1")], [100, 200])
        self.assertEqual(self.files("other*"), [])
        run.communicate("")
        other.communicate("")
