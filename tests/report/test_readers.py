"""Files of every producer give the numbers that its own tools give, however they arrive."""

import gzip
import lzma
import os
import pty
import random
import re
import subprocess
import time
from collections import Counter

from report.scenario import PLAIN, Reports, Run, calls_of, column
from support import EVERYCALL, needs

WHOLE = """# callgrind format
version: 1
creator: callgrind-3.27.1
cmd:  ./prog
positions: instr line
event: Cycles = Ir + 10 * Miss : Estimated cycles
events: Ir Miss
summary: 60 3

ob=(1) /bin/prog
fl=(1) a.c
fn=(1) main
0x10 3 0xa
jcnd=1/2 +8 +1
* *
cfi=(2) b.c
cfn=(2) two words
calls=4 0x40 9
+4 +2 50 3

fl=(2)
fn=(2)
0x40 9 20 1
fi=(3) b.h
cfni=helper
+2 -7 25 2
fe=(2)
cfni=???
+2 9 5
totals: 60 3
"""

BUSY_SCRIPT = "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"

SAMPLES = """# ========
# captured on    : some day
my prog 2  41/42 [001] 12.000001:        300 cycles:u:
\t    2a54 std::max<int>+0xb4 (inlined)
\t    2a54 ns::f(int, char)+0xb4 (/bin/prog (deleted))
\t    1217 main+0x37 (/bin/prog)

worker  41/43 [000] 12.500000:        100 cycles:u:
\tffffffff81 [unknown] ([kernel.kallsyms])
  [kernel.kallsyms][ffffffff81]
\t    1217 main+0x37 (/bin/prog)

"""


class OtherProducers(Reports):
    def valgrind(self, tool, *options):
        self.compile("shapes.cpp", "-g -O2", "g++")
        self.shell(f"valgrind -q --tool={tool} --{tool}-out-file=out {' '.join(options)} ./prog")

    def annotated(self, *command):
        """The first event of each function, which these tools print by file."""
        costs = Counter()
        for line in self.run_here(*command, "--auto=no", "--show-percs=no", "--show=Ir",
                                  "out").stdout.splitlines():
            if match := re.fullmatch(r" *([\d,]+) +[^ :]+:(.*?)(?:'\d+)?(?: \[[/?].*\])?", line):
                costs[match[2]] += int(match[1].replace(",", ""))
        return +costs

    @needs("valgrind", "callgrind_annotate", "g++")
    def test_callgrind_agrees_with_callgrind_annotate_and_the_strict_reader(self):
        self.valgrind("callgrind", "--dump-instr=yes --collect-jumps=yes --cache-sim=yes")
        report, part = self.json("out"), self.read()
        self.assertEqual(column(report, "self"), self.annotated("callgrind_annotate", "--threshold=100"))
        self.assertEqual(report["totals"], dict(part.totals))
        for event in report["events"]:
            expected = Counter()
            for function, cost in part.self_cost.items():
                expected[function.name.removesuffix("'2")] += cost[event]
            self.assertEqual(column(report, "self", event), +expected)
        lines = Counter()
        for (_, line), cost in part.line_cost.items():
            lines[f"{line.file}:{line.number}"] += cost["Ir"]
        self.assertEqual(column(self.json("--by=line", "out"), "self"), +lines)

    @needs("valgrind", "g++")
    def test_caller_contexts_and_deeper_levels_change_no_row(self):
        self.valgrind("callgrind")
        plain = self.json("out")
        self.valgrind("callgrind",
                      "--separate-callers=3 --separate-recs=5 --compress-strings=no --compress-pos=no")
        for key in "self", "inclusive", "calls":
            self.assertEqual(column(self.json("out"), key), column(plain, key))

    @needs("valgrind")
    def test_rare_spellings_of_contexts_and_blocks(self):
        self.write("p.c", "int f(int n) { return n ? f(n - 1) : 0; } int main(void) { return f(5); }")
        self.shell("gcc -static p.c -o prog")
        found = []
        for option in "--mangle-names=yes", "--mangle-names=no", "--compress-mangled=yes", "--dump-bbs=yes":
            self.shell("valgrind -q --tool=callgrind --callgrind-out-file=out --separate-callers=2 "
                       f"{option} ./prog")
            found.append([column(self.json("--focus=main", "out"), key) for key in ("self", "inclusive")])
        self.assertEqual(found, found[:1] * 4)
        self.assertEqual(found[0][0].keys(), {"main", "f"})

    @needs("valgrind", "g++")
    def test_cachegrind_has_one_row_for_a_function_and_its_inlined_headers(self):
        self.valgrind("cachegrind")
        expected, name = Counter(), None
        for line in (self.directory / "out").read_text().splitlines():
            name = line[3:] if line.startswith("fn=") else name
            expected[name] += int(line.split()[1]) if line[0].isdigit() else 0
        report = self.json("out")
        self.assertEqual(column(report, "self"), +expected)
        names = [row["name"] for row in report["functions"]]
        self.assertEqual([names.count("main"), names.count("_dl_relocate_object")], [1, 1])

    @needs("php")
    def test_xdebug(self):
        self.write(
            "t.php", "<?php function even($n) { return $n ? odd($n - 1) : strlen(md5('a')); }\n"
            "function odd($n) { return even($n - 1); } even(10);")
        self.shell(
            "php -d xdebug.mode=profile -d xdebug.output_dir=. -d xdebug.profiler_output_name=out t.php")
        if not self.files("out*"):
            self.skipTest("needs php-xdebug")
        report = self.json(*self.files("out*"))
        self.assertEqual({name: column(report, "calls")[name] for name in ("even", "odd", "php::md5")}, {
            "even": 6,
            "odd": 5,
            "php::md5": 1
        })
        # Xdebug rounds each call's time down.
        self.assertAlmostEqual(column(report, "inclusive")["{main}"], report["totals"][report["events"][0]],
                               delta=sum(column(report, "calls").values()))

    @needs("perf")
    def test_perf_script_agrees_with_perf_report(self):
        for stacks, fields in ("", ""), ("-g", "--header -F +pid"):
            command = f"perf record -q -N -o perf.data -e cpu-clock {stacks} sh -c '{BUSY_SCRIPT}'"
            if self.run_here("sh", "-c", command).returncode:
                self.skipTest("perf cannot record here")
            self.shell(f"perf script -i perf.data --no-inline {fields} >out")
            table = self.shell("perf report -i perf.data -q --stdio --no-children -g none -F period,dso")
            expected = {name: int(period) for period, name in re.findall(r"(\d+) +(\S+)", table)}
            found = column(self.json("--by=object", "out"), "self")
            self.assertEqual({os.path.basename(name): cost for name, cost in found.items()}, expected)

    def test_every_kind_of_callgrind_line(self):
        self.write("out", WHOLE)
        report = self.json("out")
        self.assertEqual(column(report, "self"), {"main": 10, "two words": 50})
        self.assertEqual(calls_of(report), {("main", "two words"): (4, 50)})
        self.assertEqual(column(self.json("--by=inlined", "out"), "self"), {
            "main": 10,
            "two words": 25,
            "helper": 25
        })
        self.assertEqual(column(self.json("--by=line", "out"), "self"), {
            "a.c:3": 10,
            "b.c:9": 25,
            "b.h:2": 25
        })
        self.assertEqual(column(self.json("--event=Cycles", "out"), "inclusive", "Cycles"), {
            "main": 90,
            "two words": 80
        })

    def test_a_fork_whose_inlined_function_outlasts_fn(self):
        body = "events: Ir\nfn=a\ncfni=x\n1 1\nfn=b\n1 2\ntotals: 3\n"
        for creator, expected in ("callgrind-3.26.0.codspeed6", {"x": 3}), ("everycall-1", {"x": 1, "b": 2}):
            self.write("out", f"creator: {creator}\n{body}")
            self.assertEqual(column(self.json("--by=inlined", "out"), "self"), expected)

    def test_callees_without_their_objects_as_pprof_writes_them(self):
        self.write(
            "out", "positions: instr line\nevents: cpu(ms)\nob=(1) prog\nfl=\nfn=(1) main\n0x10 0 1\n"
            "cfl=\ncfn=(2) read [1/2]\ncalls=0 -99 0\n* * 7\nob=(2) libc\nfl=\nfn=(3) read\n+5 0 7\n")
        report = self.json("out")
        self.assertEqual([(row["name"], row["object"]) for row in report["functions"]], [("read", "libc"),
                                                                                         ("main", "prog")])
        self.assertEqual(calls_of(report), {("main", "read"): (0, 7)})

    def test_perf_samples_have_periods_threads_and_inlined_frames(self):
        report = self.json(self.write("out", SAMPLES))
        self.assertEqual(report["totals"], {"cycles:u": 400, "samples": 2})
        self.assertEqual(
            {row["name"]: (row["object"], row["inclusive"]["cycles:u"]) for row in report["functions"]}, {
                "std::max<int>": ("/bin/prog (deleted)", 300),
                "ns::f(int, char)": ("/bin/prog (deleted)", 300),
                "main": ("/bin/prog", 400),
                "[unknown]": ("[kernel.kallsyms]", 100)
            })
        self.assertEqual(column(self.json("--by=thread", "out"), "self"), {
            "thread 42 of 41 (my prog 2)": 300,
            "thread 43 of 41 (worker)": 100
        })

    def test_perf_samples_with_fewer_fields(self):
        for text in (
                "prog 7 cycles:\n\t10 f\n\t20 main\n\nprog 7 cycles:\n\t10 f\n\t20 main\n",
                "\n\t10 f\n\t20 main\n\n\t10 f\n\t20 main\n",
                "  cc 7 1.5: 10 f+0x1 (cc)\n  cc 7 1.6: 10 f+0x2 (cc)\n",
                "cc 7 [0] 1.5: sched:switch: prev=a\n\t10 f (cc)\n\n"
                "cc 7 [0] 1.6: sched:switch: prev=b\n\t10 f (cc)\n"
        ):
            self.assertEqual(column(self.json(self.write("out", text)), "self", "samples"), {"f": 2}, text)

    def test_no_symbol_passes_for_a_column_of_perfs(self):
        names = ["add", *("x" * length for length in range(1, 21))]
        for head in f"[001] {500000:>10} {0:>16}", f"{0:>16}":
            self.write("out", "".join(f"{head} {'7f648f25cf1e':>16} {name}\n" for name in names))
            self.assertEqual(column(self.json("out"), "self", "samples"), dict.fromkeys(names, 1))

    def test_perf_samples_in_older_and_odder_layouts(self):
        frame = "    55d0c0de1165 f (/opt/demo)"
        for sample in (f"{'cc':>16}  4100    1000000 cpu-clock:  {frame} ilen: 3 insn: 48 89 c1\n  a.c:3\n",
                       f"v 1.5: io  4100  10.000001:    1000000 cpu-clock: \n\t{frame}\n\n|3   sink++;\n",
                       f"io: 1  4100    1000000 cpu-clock: \n{frame}\n\n",
                       "cc 4100 [001] U  10.000001:    1000000 cpu-clock: \n1165 f (/opt/demo)\n\n"):
            report = self.json(self.write("out", 2 * sample))
            self.assertEqual([(row["name"], row["object"], row["self"]) for row in report["functions"]],
                             [("f", "/opt/demo", {"cpu-clock": 2000000, "samples": 2})], sample)
            self.assertRegex(self.output("report", "--by=thread", "out"), r"thread 4100 \((cc|v.*o|io: 1)\)")

    @needs("perf")
    def test_any_choice_of_perfs_fields_gives_the_same_samples(self):
        chance = random.Random(1)
        fields = "comm pid tid cpu misc time period event dso symoff addr insn insnlen".split()
        for stacks in "", "-g":
            if self.run_here("sh", "-c", f"perf record -q -N -o perf.data -e cpu-clock -F 200 -d "
                                         f"--sample-cpu {stacks} sh -c '{BUSY_SCRIPT}'").returncode:
                self.skipTest("needs the right to use perf")
            self.shell("perf script -i perf.data >all")
            expected = column(self.json("all"), "self", "samples")
            for _ in range(8):
                chosen = ",".join(["ip", "sym", *chance.sample(fields, chance.randint(0, 6))])
                self.shell(f"perf script -i perf.data -F {chosen} >some")
                self.assertEqual(column(self.json("some"), "self", "samples"), expected, (stacks, chosen))

    def test_an_unfinished_xdebug_file_is_read_with_a_note(self):
        head = ("version: 1\ncreator: xdebug 3.2.0 (PHP 8.2.7)\nevents: Time\n\n"
                "fl=(1) a.php\nfn=(1) f\n3 40\n\n")
        tail = "fl=(1)\nfn=(2) g\n1 0\ncfl=(1)\ncfn=(1)\ncalls=1 0 0\n2 40\n"
        for length in range(0, len(tail) + 1, 3):
            report = self.json(self.write("out", head + tail[:length]))
            self.assertEqual(column(report, "self"), {"f": 40})
            self.assertIn("no summary: line", report["notes"][0])

    def test_old_callgrind_leaves_an_empty_name_out(self):
        report = self.json(self.write("out", "creator: callgrind-0.10.1\nevents: Ir\nob=(1) demo\n"
                                             "fn=(1) main\n1 10\ncob=(2)\ncfn=(2) f\ncalls=1 5\n2 20\n"
                                             "ob=(2)\nfn=(2)\n5 20\ntotals: 30\n"))
        self.assertEqual([(row["name"], row["object"], row["inclusive"]["Ir"])
                          for row in report["functions"]],
                         [("f", "???", 20), ("main", "demo", 30)])

    def test_differential_stacks_draw_a_note(self):
        self.assertIn("two numbers", self.json(self.write("out", "main;f 30 50\nmain;g 1 5\n"))["notes"][0])
        self.assertEqual(self.json(self.write("out", "main;item 30 50\nmain;g 5\n"))["notes"], [])

    def test_folded_stacks(self):
        report = self.json(
            self.write("out", "# made by hand\nmain;f(int, char) 3\nmain;it's;f(int, char)\t2.5\nmain 0\n"))
        self.assertEqual(column(report, "inclusive"), {"main": 6, "f(int, char)": 6, "it's": 3})
        self.assertIn("rounded", report["notes"][0])

    def test_indented_stacks_have_the_same_roots(self):
        report = self.json(self.write("out", "    main;f 3\nmain;g 4\n\tmain 1\n"))
        self.assertEqual(column(report, "inclusive"), {"main": 8, "f": 3, "g": 4})

    def test_apostrophes_that_are_part_of_a_name_stay(self):
        names = [
            "<a::B<'_> as c::D>::e", "f()::'lambda'()::operator()() const", "g:p1=\"it's\"", "h:9<p1<100",
            "i:p1<10", "operator<(A, A)", "prime'"
        ]
        for suffix in "", "'2'main":
            kept = names if not suffix else names[:-1]
            self.write("out", "events: Ir\n" + "".join(f"fn={name}{suffix}\n1 1\n" for name in kept))
            self.assertEqual(column(self.json("out"), "self"), dict.fromkeys(kept, 1))

    def test_files_with_different_events_and_formats_add_up(self):
        report = self.json(self.write("a", "events: Ir Dr\nfn=f\n1 1 2\n"),
                           self.write("b", "events: samples Ir\nfn=f\n1 4 8\n"), self.write("c", "f;f 16\n"),
                           self.write("empty", ""))
        self.assertEqual([(row["self"], row["inclusive"]) for row in report["functions"]], [({
            "Ir": 9,
            "Dr": 2,
            "samples": 20
        }, ) * 2])


class FilesAsTheyArrive(Reports):
    def test_line_endings_marks_and_packing_change_nothing(self):
        for text in WHOLE, SAMPLES, Run(1).folded():
            clean = text.encode()
            expected = self.json(self.write("clean", clean))
            half = len(clean) // 2
            for form in (clean.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + clean,
                         b"\n\n" + clean.replace(b"\n", b"\n \n"), clean.rstrip(), gzip.compress(clean),
                         gzip.compress(clean[:half]) + gzip.compress(clean[half:])):
                self.assertEqual(self.json(self.write("odd", form)), expected, form)

    @needs("zstd")
    def test_zstd_and_standard_input(self):
        self.write("out", WHOLE)
        self.assertEqual(self.shell(f"zstd -c out | '{EVERYCALL}' report -f csv -"),
                         self.output("report", "-f", "csv", "out"))

    @needs("zstd")
    def test_a_sound_file_that_cannot_be_unpacked_is_not_called_damaged(self):
        self.write("out", WHOLE)
        self.shell("zstd -q --long=31 <out >long")
        self.assertIn("unpack it with zstd -dc --long=31", self.refusal("report", "long"))
        self.assertIn("packed with xz",
                      self.refusal("report", self.write("xz", lzma.compress(WHOLE.encode()))))

    def test_a_file_cut_anywhere_is_refused(self):
        cachegrind = "cmd: prog\nevents: Ir\nfl=a.c\nfn=f\n1 20\n2 30\nsummary: 50"
        for text, first, step in (WHOLE.rstrip(), WHOLE.index("cmd"), 7), (cachegrind, 5, 3):
            for length in range(first, len(text), step):
                self.assertRegex(self.refusal("report", self.write("cut", text[:length])), r"cut:\d+: ",
                                 text[:length])
        self.assertIn("gzip data is truncated",
                      self.refusal("report", self.write("cut",
                                                        gzip.compress(WHOLE.encode())[:-9])))
        self.assertIn("cut:5: the frame is truncated",
                      self.refusal("report", self.write("cut", SAMPLES[:SAMPLES.index("(deleted)")])))

    def test_faults_have_a_name_a_line_and_a_cause(self):
        for text, message in (
            ("events: Ir\nfn=f\n1 x\n", "3: expected a cost of at most 64 bits, not 'x'"),
            ("events: Ir\nfn=f\n1 18446744073709551616\n", "3: expected a cost"),
            ("events: Ir\nfn=f\n1 18446744073709551615\n2 1\n", "4: the total of Ir does not fit"),
            ("events: Ir\nfn=f\n1 2 3\n", "3: more costs"),
            ("events: Ir\nfn=(3)\n", "2: no earlier line gives (3) a name"),
            ("events: Ir\n1 2\n", "2: no fn= line"),
            ("events: Ir\nfn=f\n-1 2\n", "3: the line number is negative"),
            ("events: Ir\nfn=f\ncalls=1 2\n1 2\n", "3: no cfn= line"),
            ("events: Ir\nfn=f\ncfn=g\ncalls=1 2\nfn=g\n", "5: expected the position of the call"),
            ("events: Ir\nfn=f\n1 2\ntotals: 3\n", "4: totals: says 3 Ir, but the costs add up to 2"),
            ("events: Ir\nfn=f\0\n", "2: a zero byte"),
            ("version: 2\n", "1: version 2"),
            ("a;b 1\ra;c 2\r", " its lines end in a bare CR"),
            ("a;b 1\na;c\n", "2: expected a stack"),
            ("\nDear reader,\n", "2: not a Callgrind"),
            ("events: Ir\n".encode("utf-16"), "1: the text is UTF-16"),
        ):
            self.assertIn(f"bad:{message}", self.refusal("report", self.write("bad", text)))

    def test_limits(self):
        for content, message in (
            (gzip.compress(b"events: Ir\nfn=" + b"x" * (17 << 20),
                           1), "2: the line is longer than the limit of 16 MiB"),
            ("f;" * 100000 + "f 1\n", "1: the stack is deeper than the limit of 100000"),
            ("events: " + " ".join(f"e{number}" for number in range(99)), "1: more events than the limit"),
            (gzip.compress(b"events: Ir\n") + gzip.compress(b"#" * (1 << 20) + b"\n") * 999,
             " unpacks to more than 256 MiB"),
        ):
            self.assertRegex(self.refusal("report", self.write("big", content)), f"big:?{message}")
        self.write("deep", ";".join(f"f{depth}" for depth in range(100000)) + " 1\n")
        self.assertEqual(self.output("export", "--format=folded", "deep"),
                         (self.directory / "deep").read_text())

    def test_the_newest_profile_is_the_default(self):
        self.assertIn("no profile or trace", self.refusal("report"))
        for age, (name, text) in enumerate([("notes.yml", "version: 1\n"), ("list", "a 1\n"), ("new", WHOLE),
                                            ("old", "a;b 1\n")]):
            os.utime(self.directory / self.write(name, text), (1e9 - age, 1e9 - age))
        self.assertEqual(self.everycall("report").stderr, "everycall: reading new\n")

    def test_a_long_read_shows_progress_on_a_terminal(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        os.set_blocking(ours, False)
        with subprocess.Popen([EVERYCALL, "report", "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              stderr=theirs, env=PLAIN,
                              bufsize=0) as process, open(ours, "rb", closefd=False) as terminal:

            def is_shown():
                process.stdin.write(b"a;b 1\n")
                time.sleep(0.05)
                return b"standard input  0 MB" in (terminal.read() or b"")

            self.wait_until(is_shown, "the progress line")
        os.close(theirs)
