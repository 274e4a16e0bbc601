"""Directories of profiles: the gate for a suite, and one result for a run with children."""

import csv
import gzip
import io
import json

from report.scenario import Reports, column


def run(cost, misses=0, *, token="", process=1, pid=7, command="./prog", ending="exited with status 0",
        options=(), part=1):
    about = f"desc: Run: {token}\ndesc: Process: {process}\n" if token else ""
    about += "".join(f"desc: Option: {option}\n" for option in options)
    return (f"pid: {pid}\ncmd: {command}\npart: {part}\n{about}desc: Ending: {ending}\n"
            f"event: Cycles = Ir + 10 * D1mr\nevents: Ir D1mr\nfn=work\n1 {cost} {misses}\n")


class Suites(Reports):
    def fill(self, directory, files):
        (self.directory / directory).mkdir(exist_ok=True)
        for name, text in files.items():
            self.write(f"{directory}/{name}", text)

    def suites(self, old, new):
        self.fill("old", old)
        self.fill("new", new)

    def failures(self, *options, sides=("old", "new")):
        done = self.everycall("diff", "--format=json", *options, *sides)
        found = json.loads(done.stdout)
        self.assertEqual((done.returncode, found["passed"]), (1, False) if found["failures"] else (0, True))
        return [(failure["cause"], failure.get("part")) for failure in found["failures"]]


class Gate(Suites):
    def test_each_benchmark_is_gated_and_the_total_is_not(self):
        self.suites({"big.out": run(10**6), "small.out": run(1000), "dropped.out": run(5)},
                    {"big.out": run(10**6), "small.out": run(1300), "added.out": run(10**7)})
        found = self.json("old", "new", command="diff")
        self.assertEqual((found["old"], found["new"]), (1001005, 11001300))
        self.assertEqual([(part["name"], part["status"]) for part in found["parts"]],
                         [("big", "same"), ("dropped", "gone"), ("small", "changed"), ("added", "new")])
        for options, failures in (("--fail-above=2", [("growth", "small")]), ("--fail-above=30", []),
                                  ("--fail-above=2 --ignore-below=300", [("growth", "small")]),
                                  ("--fail-above=2 --ignore-below=301", []),
                                  ("--fail-on-missing", [("missing", "dropped")])):
            self.assertEqual(self.failures(*options.split()), failures, options)

    def test_the_last_matching_limit_holds_for_each_event(self):
        self.suites({"a::x.out": run(1000, 10), "b.out": run(1000, 10)},
                    {"a::x.out": run(1100, 10), "b.out": run(1000, 20)})
        for options, failed in (("--fail-above=2 --limit=a::*:Ir:10", []),
                                ("--fail-above=50 --limit=a*:Ir:2", ["a::x"]),
                                ("--limit=*:Ir:2 --limit=a*:Ir:10", []),
                                ("--limit=a*:Ir:10 --limit=*:Ir:2", ["a::x"]),
                                ("--fail-above=2 --limit=*:D1mr:99", ["a::x", "b"]),
                                ("--limit=b:Cycles:9 --limit=a*:Cycles:10", ["b"])):
            self.assertEqual([name for _, name in self.failures(*options.split())], failed, options)

    def test_a_limit_that_cannot_apply_is_not_ignored(self):
        self.suites({"a.out": run(1)}, {"a.out": run(1)})
        for words, message in (("--limit=a:Dw:1 old new", "event Dw"),
                               ("--limit=a:1 old new", "PATTERN:EVENT"),
                               ("--limit=a:Ir:1 old/a.out new/a.out", "use --fail-above"),
                               ("--ignore-below=9 old new", "goes with"), ("-f bencher old new", "report")):
            self.assertIn(message, self.refusal("diff", *words.split()))
        self.assertIn("matched no benchmark", self.everycall("diff", "--limit=b:Ir:1", "old", "new").stderr)

    def test_children_threads_and_dumps_belong_to_their_run(self):
        files = {"a.out": run(1), "a.out.4711": run(2), "a.out.4711.2-01": run(4), "a.out-02": run(8),
                 "a.out.1+2": run(16), "a-2.out.gz": gzip.compress(run(32).encode()),
                 "callgrind.out.b": run(64), "90.out": run(128, token="t", process=2),
                 "91.out": run(256, token="t"), "notes.txt": "made in 2\n", "prog.out": b"\x7fELF\0"}
        self.suites(files, files)
        parts = self.json("old", "new", command="diff")["parts"]
        self.assertEqual({part["name"]: part["new"] for part in parts},
                         {"a": 31, "a-2": 32, "callgrind.b": 64, "91": 384})
        self.assertEqual(json.loads(self.output("report", "--format=bencher", "new"))["a"],
                         {"Ir": {"value": 31}, "D1mr": {"value": 0}})

    def test_a_run_that_was_killed_or_measured_nothing_fails_in_every_format(self):
        self.fill("old", {"a.out": run(1000)})
        for text, reason in (run(5, ending="was killed by SIGABRT"), "SIGABRT"), (run(0), "measured nothing"):
            self.fill("new", {"a.out": text})
            for format_ in "text", "markdown", "csv", "json":
                for sides in ("old", "new"), ("old/a.out", "new/a.out"):
                    done = self.everycall("diff", "--fail-above=2", "-f", format_, *sides)
                    self.assertEqual(done.returncode, 1)
                    self.assertIn(reason, done.stdout)
            self.assertEqual(self.failures("--fail-above=2", sides=("old/a.out", "old/a.out")), [])
        self.assertEqual(self.failures("--fail-above=2", sides=("new", "new")), [("empty", "a")])

    def test_a_real_crash_fails_also_after_merging(self):
        self.count("-q", "-o", "old.out", "sh", "-c", "seq 1000")
        self.count("-q", "-o", "new.out", "sh", "-c", "kill -TERM $$")
        self.assertIn("The run of new was killed by SIGTERM", self.output("report", "new.out"))
        self.output("export", "-o", "merged.out", "new.out")
        self.assertEqual(self.failures("--fail-above=900", sides=("old.out", "merged.out")),
                         [("killed", None)])

    def test_only_a_childs_new_crash_fails(self):
        def with_child(ending):
            return {"a.out": run(9, token="t"), "a.out.8": run(9, token="t", process=2, ending=ending)}
        for old, new, failures in (("SIGPIPE", "SIGKILL", []), ("SIGSEGV", "SIGSEGV", []),
                                   ("SIGPIPE", "SIGSEGV", [("killed", "a")])):
            self.suites(with_child(f"was killed by {old}"), with_child(f"was killed by {new}"))
            self.assertEqual(self.failures("--fail-above=2"), failures)

    def test_an_empty_or_damaged_file_is_not_passed_over(self):
        self.suites({"a.out": run(1), "b.out": run(1)}, {"a.out": run(1), "b.out": ""})
        self.assertEqual(self.failures("--fail-above=2"), [("empty", "b")])
        self.fill("new", {"b.out": gzip.compress(run(1).encode())[:30]})
        self.assertIn("new/b.out: the gzip data is truncated", self.refusal("diff", "old", "new"))
        self.fill("new", {"b.out": "Segmentation fault\n"})
        self.assertIn("new/b.out is no profile", self.everycall("diff", "old", "new").stderr)
        self.fill("none", {})
        self.assertIn("has no profile", self.refusal("diff", "old", "none"))

    def test_what_makes_runs_unlike_is_noted(self):
        def notes(old, new):
            return self.json(self.write("a", old), self.write("b", new), command="diff")["notes"]
        plain = run(1, token="t", options=["--fn-skip=f", "--D1=1,2,3"])
        self.assertEqual(notes(plain, run(1, token="u", options=["--D1=1,2,3", "--fn-skip=f"])), [])
        self.assertEqual(notes(plain, run(1)), [])
        other = run(1, token="u", options=["--cpu=haswell", "--fn-skip=f", "--fn-skip=g", "--D1=1,2,3"],
                    ending="exited with status 3")
        self.assertEqual(notes(plain, other), [
            "The runs differ in --fn-skip, which changes counts: the old has --fn-skip=f, "
            "and the new has --fn-skip=f --fn-skip=g.",
            "The runs differ in --cpu, which changes counts: the old has the default, "
            "and the new has --cpu=haswell.",
            "The old run exited with status 0, and the new one exited with status 3."])
        self.suites({"a.out": plain}, {"a.out": plain, "a.out.99": run(1, token="earlier", process=2)})
        self.assertIn("more than one run", self.output("diff", "old", "new"))

    def test_markdown_for_200_benchmarks_fits_a_comment(self):
        for length in 10, 240:
            names = [f"{number}{'|' * length}.out" for number in range(200)]
            self.fill(f"old{length}", {name: run(10**9) for name in names})
            self.fill(f"new{length}", {name: run(10**9 + i * 10**6) for i, name in enumerate(names)})
            text = self.everycall("diff", "--fail-above=2", "-f", "markdown", f"old{length}",
                                  f"new{length}").stdout
            self.assertLess(len(text), 65536)
            self.assertIn("200 benchmarks: 199 grew, 1 unchanged.", text)
            self.assertEqual(text.split("<details>")[0].count("| FAILED |"), 20)
        rows = csv.DictReader(io.StringIO(self.everycall("diff", "--fail-above=2", "-f", "csv", "old10",
                                                         "new10").stdout))
        self.assertEqual(sum(bool(row["failure"]) for row in rows), 179)


class Children(Suites):
    def test_a_directory_adds_up_by_process_and_by_command(self):
        self.fill("run", {"1": run(1, token="t", process=2, pid=8, command="sh -c make"),
                          "2": run(2, token="t", process=2, pid=8, command="/bin/cc a.c", part=2),
                          "3": run(4, token="t", process=3, pid=8, command="cc b.c"),
                          "4": run(8, token="t", command="sh -c make")})
        self.assertEqual(column(self.json("--by=process", "run"), "self"),
                         {"process 7: sh -c make": 8, "process 8: /bin/cc a.c": 3, "process 8: cc b.c": 4})
        self.assertEqual(column(self.json("--by=command", "run"), "self"), {"sh": 9, "cc": 6})
        self.assertRegex(self.output("report", "run/"), r"^sh -c make, and 2 more\nTotal: 15 Ir")
        self.assertEqual(self.output("export", "-f", "folded", "run"), "work 15\n")

    def test_processes_of_two_runs_are_paired_by_their_commands(self):
        rows = self.json("--by=process", self.write("a", run(5, pid=1)), self.write("b", run(7, pid=2)),
                         command="diff")["functions"]
        self.assertEqual([(row["name"], row["old"], row["new"]) for row in rows], [("./prog", 5, 7)])

    def test_a_real_run_with_children_is_one_result(self):
        (self.directory / "run").mkdir()
        self.count("-q", "--trace-children=yes", "-o", "run/sh.out", "sh", "-c", "seq 9; seq 99; :")
        found = self.json("--by=command", "run")
        self.assertEqual(set(column(found, "self")), {"sh", "seq"})
        self.assertEqual(found["totals"],
                         self.json(*(f"run/{name}" for name in self.files("run/*")))["totals"])
        self.assertEqual(len(self.json("--by=process", "run")["functions"]), 3)
