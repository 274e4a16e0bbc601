"""The command line: what it refuses, what it says, and how it ends."""

import os
import struct
import unittest
from pathlib import Path

from support import BUILD, EVERYCALL, TESTS, Scenario, needs, options_of, self_costs


class Refusals(Scenario):
    def assert_refused(self, status, message, *words):
        done = self.count(*words)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, rf"\Aeverycall: .*{message}.*\n\Z")
        self.assertEqual(self.files("callgrind*") + self.files(".everycall*"), [])

    def program(self, content, mode=0o755):
        (self.directory / "prog").write_bytes(content)
        (self.directory / "prog").chmod(mode)
        return "./prog"

    def test_bad_options(self):
        for message, *words in [
            ("unknown option --dump-instrs=yes; did you mean --dump-instr\\?", "--dump-instrs=yes"),
            ("did you mean --skip-plt", "-skip-plt=no"),
            ("write --skip-plt=yes or --skip-plt=no", "--skip-plt=maybe"),
            ("--dump-bb=yes is not implemented", "--dump-bb=yes"),
            ("--fn-group3=f is not implemented", "--fn-group3=f"),
            ("write --separate-recsN=PATTERN, with N from 1", "--separate-recs0=f"),
            ("write --collect-scope=thread or", "--collect-scope=all"),
            *(("write PATTERN:ARG, ", f"--separate-par={value}")
              for value in ("f", "ns::f", ":1", "f:0", "f:1x", "f:1:", "f:1:2,", "f:1:2;3", "f[a:1]")),
            ("a string has no borders", "--separate-par=f:1s:5"),
            ("does not fit in 32 bits", "--separate-par=f:1:5000000000"),
            ("--fn-skip needs a value", "--fn-skip="),
            ("--code-cache-size takes a number", "--code-cache-size=12X"),
            ("% must be part of", "-o", "out.%x"),
            ("needs the variable NOT_SET", "-o", "out.%q{NOT_SET}"),
        ]:
            with self.subTest(words):
                self.assert_refused(125, message, *words, "echo", "ran")
        self.assert_refused(125, "name a program", "-q")

    def test_harmless_callgrind_options_are_accepted(self):
        self.profile("--tool=callgrind", "--cache-sim=no", "--fair-sched=yes", "--vex-guest-chase=no",
                     "--separate-recs=2", "-v", "true")

    def test_missing_programs(self):
        self.assert_refused(127, "no such command on PATH", "no-such-program")
        self.assert_refused(127, "./gone: no such file", "./gone")
        self.assert_refused(127, "did you mean ./prog", self.program(b"")[2:])
        self.assert_refused(127, "interpreter /gone: no such file", self.program(b"#!/gone -x\n"))
        self.shell("echo 'int main(){}' | gcc -xc - -Wl,--dynamic-linker=/gone.so -o prog")
        self.assert_refused(127, "dynamic loader /gone.so", "./prog")

    def test_programs_that_cannot_run(self):
        true = Path("/bin/true").read_bytes()
        for message, content in [
            ("is empty", b""),
            ("neither an ELF program nor a #! script", b"echo hello\n"),
            ("carriage return", b"#!/bin/sh\r\n"),
            ("too many scripts", b"#!./prog\n"),
            ("truncated within its ELF header", true[:40]),
            ("truncated within its program headers", true[:100]),
            ("is truncated: it has 9000 bytes", true[:9000]),
            ("another architecture.*AArch64", true[:18] + struct.pack("H", 183) + true[20:]),
            ("an object or core file", true[:16] + struct.pack("H", 1) + true[18:]),
        ]:
            with self.subTest(message):
                self.assert_refused(126, message, self.program(content))
        self.assert_refused(126, "not executable", self.program(true, 0o644))
        self.assert_refused(126, "is a directory", "/tmp")
        self.shell("echo '.globl _start; _start: ret' | as --32 -o a.o; ld -m elf_i386 a.o -o prog")
        self.assert_refused(126, "32-bit", "./prog")

    def test_an_unwritable_output_is_reported_before_the_program_starts(self):
        self.assert_refused(125, "cannot write gone/out: No such file", "-o", "gone/out", "echo", "ran")
        self.assert_refused(125, "cannot write /tmp: Is a directory", "-o", "/tmp", "echo", "ran")

    def test_an_unsupported_instruction_stops_with_no_profile(self):
        self.shell("echo 'int main(){asm(\"mov %ax, %gs\");}' | gcc -xc - -o prog")
        self.assert_refused(125, "instruction at 0x.* is not supported", "./prog")

    def test_an_unknown_command_names_the_nearest(self):
        done = self.run_here(EVERYCALL, "cuont")
        self.assertEqual(done.returncode, 2)
        self.assertIn("did you mean count?", done.stderr)


class Runs(Scenario):
    def test_counts_repeat_from_run_to_run(self):
        first, second = (self_costs(self.profile("sort", "--version")) for _ in range(2))
        self.assertEqual(first, second)

    def test_messages_can_go_to_a_file(self):
        done = self.count("--log-file=log", "-o", "out", "true")
        self.assertEqual(done.stderr, "")
        self.assertIn("wrote out", (self.directory / "log").read_text())

    def test_arguments_and_paths_stay_one_line_of_text(self):
        self.shell("cp /bin/true \"$(printf 'a\\ntotals: 1\\033[2J')\"")
        done = self.count("-o", "out", "./a\ntotals: 1\033[2J", "b\nfn=c")
        self.assertNotIn("\033", done.stderr)
        self.assertEqual(self.read().header["cmd"], r"./a\x0atotals: 1\x1b[2J b\x0afn=c")

    def test_a_pattern_that_matches_nothing_names_a_near_miss(self):
        self.compile("waits.c")
        done = self.count("-q", "-o", "out", "--fn-skip=laef", "./prog", "read", input="")
        self.assertIn("--fn-skip=laef matched no function; the nearest: ", done.stderr)

    def test_five_scripts_may_interpret_each_other_as_in_the_kernel(self):
        self.shell("last=/bin/echo; for n in 1 2 3 4 5; do echo \"#!$last\" >$n; last=./$n; done; chmod +x ?")
        self.assertEqual(self.count("-q", "-o", "out", "./5").stdout, "./1 ./2 ./3 ./4 ./5\n")

    def test_it_runs_with_no_environment_and_no_descriptors(self):
        self.shell(f"env -i '{EVERYCALL}' count -o out /bin/true <&- >&- 2>&-")
        self.assertGreater(self.read().totals["Ir"], 0)

    @needs("cmake")
    def test_an_installed_tree_can_be_moved(self):
        self.shell(f"cmake --install '{BUILD}' --prefix first; mv first second\n"
                   "second/bin/everycall count -q -o out true")
        self.assertGreater(self.read().totals["Ir"], 0)

    @unittest.skipIf(os.geteuid() != 0, "the other tests run without root already")
    @needs("setpriv")
    def test_it_needs_no_privilege(self):
        self.shell(f"cp '{EVERYCALL}' '{EVERYCALL}-engine' .; chmod 777 .\n"
                   "setpriv --reuid=65534 --regid=65534 --clear-groups --no-new-privs "
                   "./everycall count -q -o out --trace-children=yes /bin/sh -c '/bin/true; exit 0'")
        self.assertEqual(len(self.files("out*")), 2)

    def test_the_manual_lists_every_option(self):
        manual = (TESTS.parent / "docs" / "count.md").read_text()
        for option in options_of("count"):
            self.assertIn(f"`{option.rstrip('*')}", manual)
