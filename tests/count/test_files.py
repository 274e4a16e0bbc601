"""A run's files: their names, their headers, and what happens when one is lost."""

import json
import os
import re
import resource
import subprocess

from support import EVERYCALL, TESTS, Scenario, callgrind_format, needs, self_costs


class Family(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("family.c")


class Names(Family):
    def test_runs_in_a_directory_are_numbered_even_if_they_overlap(self):
        runs = [self.start("-q", "-o", "new/100%%/", "./prog", "wait", stdin=subprocess.PIPE) for _ in "ab"]
        for run in runs:
            self.assertEqual(run.stdout.readline(), "ready\n")
        for run in runs:
            self.assertEqual(run.communicate("")[1], "")
        self.count("-q", "-o", "new/100%%/", "./prog")
        self.assertEqual(sorted(re.sub(r"\d+$", "PID", name) for name in self.files("new/100%/*")),
                         ["prog-2.out", "prog-2.out.PID", "prog-3.out", "prog.out", "prog.out.PID"])
        report = json.loads(self.run_here(EVERYCALL, "report", "-f", "json", "-n", "9999", "new/100%").stdout)
        self.assertEqual([row["calls"] for row in report["functions"] if row["name"] == "work"], [11])

    @needs("unshare")
    def test_equal_ids_and_a_dumps_number_do_not_collide(self):
        self.needs_namespaces("unshare", "--user", "--pid", "--ipc")
        self.profile("./prog", "namespaces")
        self.assertEqual(self.files("out*"), ["out", "out.1", "out.1+2", "out.1+3", "out.1+4"])
        self.assertEqual([self_costs(self.read(name))["work"] for name in self.files("out*")],
                         [0, 100, 200, 300, 400])

    def test_a_combined_file_that_is_being_recorded_is_not_replaced(self):
        self.compile("waits.c")
        first = self.start("-q", "-o", "out", "--combine-dumps=yes", "./prog", "read", stdin=subprocess.PIPE)
        first.stdout.readline()
        self.run_here(EVERYCALL, "control", first.pid, "--dump")
        self.assertIn("another run is still writing out, so this profile is in out+2",
                      self.count("-q", "-o", "out", "true").stderr)
        first.communicate("x")
        self.assertEqual(len(callgrind_format.read(self.directory / "out")), 2)
        self.assertEqual(self.read("out+2").header["cmd"], "true")

    def test_file_names(self):
        done = self.count("-q", "-o", "a%%-%n-%q{RANK}-%p", "sh", "-c", "echo $$",
                          env={**os.environ, "RANK": "7"})
        self.assertEqual(self.files(), [f"a%-1-7-{int(done.stdout)}", "prog"])

    def test_a_link_and_a_descriptor_are_written_through(self):
        self.shell("echo old > real; ln -s real out")
        self.profile("true")
        self.assertTrue((self.directory / "out").is_symlink())
        self.assertRegex(self.count("-q", "-o", "/dev/stdout", "true").stdout,
                         r"(?s)\A# callgrind format\n.*totals: \d+\n\Z")


class Losses(Scenario):
    def test_a_lost_part_before_an_exec_fails_the_run(self):
        self.shell("mkdir out.1")
        done = self.count("-q", "-o", "out", "--trace-children=yes", "sh", "-c", "exec true")
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot write out.1", done.stderr)

    def test_a_child_whose_file_is_lost_keeps_its_status(self):
        done = self.count("-q", "-o", "out", "sh", "-c", "(exit 3); echo $?",
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64)))
        self.assertEqual((done.returncode, done.stdout), (125, "3\n"))

    def test_a_kill_during_a_dump_counts_nothing_twice(self):
        self.compile("family.c")
        dumped, last = self.kill_during_dump("--dump-after=work", "./prog")
        self.assertEqual((self_costs(dumped)["work"], last.totals["Ir"]), (100, 0))

    def test_an_overwritten_index_is_reported_and_not_followed(self):
        self.compile("wild-write.c", f"-O1 -I'{TESTS.parent}/src'")
        for field in range(7):
            with self.subTest(field):
                done = self.count("-q", "-o", "out", "./prog", field)
                self.assertEqual((done.returncode, self.files("out*")), (125, []))
                self.assertIn("has overwritten everycall's table", done.stderr)

    def test_a_failed_write_keeps_the_older_file(self):
        self.shell("echo old > out")
        done = self.count("-q", "-o", "out", "true", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertEqual(done.returncode, 125)
        self.assertRegex(done.stderr, "cannot write .*out: File too large")
        self.assertEqual((self.files(), (self.directory / "out").read_text()), (["out"], "old\n"))
        self.assertIn("No space left", self.count("-o", "/dev/full", "true").stderr)


class Headers(Family):
    def test_a_runs_files_share_its_id_and_number_their_processes(self):
        self.count("-q", "-o", "a.%n", "./prog", "wait", input="")
        self.count("-q", "-o", "b", "./prog")
        parent, child, other = (self.read(name).run_facts for name in self.files("[ab]*"))
        self.assertEqual(child, [parent[0], "Process: 2"])
        self.assertEqual(parent[1:], other[1:])
        self.assertNotEqual(parent[0], other[0])

    def test_only_options_that_change_counts_are_recorded_and_diff_names_them(self):
        self.count("-q", "-o", "old", "--dump-instr=yes", "--skip-plt=yes", "./prog")
        self.assertEqual(self.read("old").run_facts[2:], [])
        part = self.profile("--skip-plt=no", "--fn-skip=work", "--separate-recs=3", "--threads=serial",
                            "./prog")
        options = ["--fn-skip=work", "--separate-recs=3", "--skip-plt=no", "--threads=serial"]
        self.assertEqual(sorted(part.run_facts[2:]), [f"Option: {option}" for option in options])
        notes = json.loads(self.run_here(EVERYCALL, "diff", "-f", "json", "old", "out").stdout)["notes"]
        for option in options:
            self.assertIn(option.split("=")[0], " ".join(notes))

    def test_a_gate_fails_on_a_run_that_crashed(self):
        self.count("-q", "-o", "old", "sh", "-c", "for i in 1 2 3 4 5 6 7 8 9; do :; done")
        self.count("-q", "-o", "new", "sh", "-c", "kill -TERM $$")
        done = self.run_here(EVERYCALL, "diff", "--fail-above=50", "--format=markdown", "old", "new")
        self.assertEqual(done.returncode, 1)
        self.assertIn("SIGTERM", done.stdout)

    def test_a_reader_that_keeps_the_last_cob_finds_each_callees_object(self):
        """gprof2dot forgets a cob= line only at the next line of self cost."""
        self.count("-q", "-o", "out", "--compress-strings=no", "./prog", "work")
        objects, follows_calls = {}, False
        for line in (self.directory / "out").read_text().splitlines():
            key, _, value = line.partition("=")
            if key == "ob":
                own = value
            elif key == "cob":
                callee = value
            elif key == "cfn":
                objects.setdefault(value, set()).add(callee)
            elif re.match(r"[-+*\d]", line) and not follows_calls:
                callee = own
            follows_calls = key == "calls"
        self.assertEqual(objects["work"], {str(self.directory / "prog")})
