"""Children, and the programs that they run."""

import os
import re
import sys
import unittest

from support import EVERYCALL, Scenario, needs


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
        self.needs_namespaces(*unshare)
        done = self.run_here(*unshare, EVERYCALL, "count", "-q", "-o", "out", "--trace-children=yes",
                             "sh", "-c", "/bin/true; exit 4")
        self.assertEqual((done.returncode, len(self.files("out*"))), (4, 2), done.stderr)
        self.assertEqual(self.read().header["pid"], "1")
        done = self.follow("unshare --map-root-user --ipc /bin/echo ran")
        self.assertEqual(done.stdout, "ran\n")
        self.assertRegex(done.stderr, "unprofiled.*IPC namespace")
