"""A run as a whole: its summary, the names of its files, and what they say about it."""

import fcntl
import json
import os
import re
import resource
import select
import subprocess

from count.test_processes import collector_of, state_of
from support import callgrind_format
from support import EVERYCALL, TESTS, Scenario, needs, self_costs


class Family(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("family.c")

    def work_in(self, *names):
        return [self_costs(self.read(name))["work"] for name in names]


class Summary(Family):
    def test_it_adds_up_every_process_and_has_a_row_for_each_command(self):
        done = self.count("-o", "out", "--trace-children=yes", "sh", "-c", "./prog; ./prog; exit 0")
        parts = [self.read(name) for name in self.files("out*")]
        total = sum(part.totals["Ir"] for part in parts)
        workers = sum(part.totals["Ir"] for part in parts if part.header["cmd"] == "./prog")
        self.assertIn(f" {total:,}  100.0%  instructions in all\n", done.stderr)
        self.assertRegex(done.stderr, rf" {workers:,} +[\d.]+%  prog \(2 processes\)\n")
        self.assertRegex(done.stderr, rf" {total - workers:,} +[\d.]+%  sh \(1 process\)\n")
        self.assertTrue(done.stderr.endswith("everycall: wrote out and 2 other files\n"), done.stderr)

    def test_it_names_children_that_ran_unprofiled(self):
        self.shell("echo plain > plain")
        command = "sh", "-c", "./prog; ./prog; ./plain 2>/dev/null; exit 0"
        self.assertIn("2 children ran unprofiled (prog); to profile children too, add --trace-children=yes",
                      self.count("-o", "out", *command).stderr)
        self.assertEqual(self.count("-q", "-o", "out", *command).stderr, "")

    def test_it_says_that_children_still_run(self):
        self.shell("mkfifo go")
        done = self.count("-o", "out", "sh", "-c", "(exec >/dev/null 2>&1; read line < go) & exit 0")
        self.shell("echo > go")
        self.assertIn("children that still run are not in these figures", done.stderr)
        self.wait_until(lambda: len(self.files("out*")) == 2, "the child's profile")

    def test_a_failed_exec_is_counted_once(self):
        self.shell("echo plain > plain")
        done = self.count("-o", "out", "sh", "-c", "exec ./plain")
        self.assertIn(f" {self.read().totals['Ir']:,}  100.0%  instructions in all\n", done.stderr)


class Names(Family):
    def needs_namespaces(self):
        if self.run_here("unshare", "--user", "--pid", "--ipc", "true").returncode:
            self.skipTest("namespaces are forbidden here")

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
        self.needs_namespaces()
        self.profile("./prog", "namespaces")
        self.assertEqual(self.files("out*"), ["out", "out.1", "out.1+2", "out.1+3", "out.1+4"])
        self.assertEqual(self.work_in(*self.files("out*")), [0, 100, 200, 300, 400])

    @needs("unshare")
    def test_the_collector_ends_after_a_fork_in_a_sandbox(self):
        self.needs_namespaces()
        run = self.start("-q", "-o", "out", "--trace-children=yes", "sh", "-c",
                         "./prog sandbox; echo; read line", stdin=subprocess.PIPE)
        run.stdout.readline()
        collector = collector_of(run.pid)
        run.communicate("")
        self.wait_until(lambda: state_of(collector) in ("Z", "gone"), "the collector's end")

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

    def test_combined_dumps_hold_all_threads(self):
        self.compile("threads.c", "-g -O1 -pthread")
        self.count("-q", "-o", "out", "--combine-dumps=yes", "--separate-threads=yes", "./prog", 4)
        self.assertEqual(self.files("out*"), ["out"])
        self.assertEqual({part.header["thread"]: self_costs(part)["leaf"]
                          for part in callgrind_format.read(self.directory / "out")},
                         {"1": 0, "2": 50, "3": 100, "4": 150, "5": 200})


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
        os.mkfifo(self.directory / "out.1")
        with open(os.open(self.directory / "out.1", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)  # The part does not fit, so the dump waits.
            run = self.start("-q", "-o", "out", "--dump-after=work", "./prog")
            self.assertTrue(select.select([pipe], [], [], 30)[0])
            run.kill()
            run.wait()
            os.set_blocking(pipe.fileno(), True)
            (self.directory / "dumped").write_text(pipe.read())
        self.assertEqual(run.communicate()[1], "")
        self.assertEqual((self_costs(self.read("dumped"))["work"], self.read().totals["Ir"]), (100, 0))

    def test_an_overwritten_index_is_reported_and_not_followed(self):
        self.compile("wild-write.c", f"-O1 -I'{TESTS.parent}/src'")
        for field in range(6):
            with self.subTest(field):
                done = self.count("-q", "-o", "out", "./prog", field)
                self.assertEqual((done.returncode, self.files("out*")), (125, []))
                self.assertIn("has overwritten everycall's table", done.stderr)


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


class Control(Family):
    def test_one_command_steers_every_process_of_a_run(self):
        run, other = (self.start("-q", "-o", f"{name}.%n.%p", "./prog", "wait", stdin=subprocess.PIPE)
                      for name in ("out", "other"))
        for process in run, run, other, other:
            self.assertEqual(process.stdout.readline(), "ready\n")

        def control(*words):
            return self.run_here(EVERYCALL, "control", run.pid, "--children", *words)

        self.wait_until(lambda: control("--status").stdout.count("./prog wait") == 2, "both sockets")
        self.assertEqual(control("--dump").returncode, 0)
        self.assertEqual(self.work_in(*self.files("out.*.1")), [100, 200])
        self.assertEqual(self.files("other*"), [])
        run.communicate("")
        other.communicate("")
