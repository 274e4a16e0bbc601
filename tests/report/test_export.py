"""The exports of profiles, as their own readers see them."""

import re
import xml.etree.ElementTree as ElementTree

from report.scenario import Reports, Run, column
from support import EVERYCALL, needs, self_costs

SVG = "{http://www.w3.org/2000/svg}"


class Export(Reports):
    def export(self, format_, output, *words):
        self.output("export", f"--format={format_}", "-o", output, *words)
        return output

    def test_what_is_written_reads_back_the_same(self):
        for seed in range(20):
            run = Run(seed)
            self.write("calls", run.callgrind(levels=seed % 2, callers=seed % 3))
            self.assertEqual(self.json(self.export("callgrind", "out", "calls")), self.json("calls"), seed)
            self.write("stacks", run.folded())
            self.assertEqual(self.json(self.export("folded", "out", "stacks")), self.json("stacks"), seed)
            flattened = self.json(self.export("callgrind", "out", "stacks"))
            self.assertEqual([column(flattened, key) for key in ("self", "inclusive", "calls")],
                             [run.own(), run.inclusive(), {}], seed)

    @needs("g++")
    def test_a_real_profile_keeps_lines_inlined_functions_and_jumps(self):
        self.compile("shapes.cpp", "-g -O2", "g++")
        original = self.profile("--dump-instr=yes", "--collect-jumps=yes", "--read-inline-info=yes",
                                "--collect-bus=yes", "./prog")
        copy = self.read(self.export("callgrind", "copy", "out"))
        for field in "totals", "line_cost", "inlined_cost", "arcs", "jumps_taken":
            self.assertEqual(getattr(copy, field), getattr(original, field), field)
        merged = self.read(self.export("callgrind", "merged", "out", "copy"))
        self.assertEqual(self_costs(merged), self_costs(original) + self_costs(original))

    @needs("callgrind_annotate")
    def test_callgrind_annotate_reads_exported_samples(self):
        self.export("callgrind", "out", self.write("stacks", "main;f 30\nmain 12\n"))
        self.assertEqual(
            re.findall(r"(\d+) +\S+:(\w+)", self.shell("callgrind_annotate --show-percs=no out")),
            [("30", "f"), ("12", "main")])

    @needs("go")
    def test_pprof_sees_the_same_costs(self):
        run = Run(3)
        for text, is_estimated in (run.folded(), False), (run.callgrind(), True):
            self.export("pprof", "out.pb.gz", self.write("in", text))
            top = self.shell("go tool pprof -top -nodefraction=0 out.pb.gz")
            rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.+)$", top, re.M)
            self.assertIn(f"of {run.total()} total", top)
            self.assertEqual({name: int(flat) for flat, _, name in rows}, run.own())
            self.assertEqual("Stacks are estimated" in top, is_estimated)
            if not is_estimated:
                self.assertEqual({name: int(cumulative) for _, cumulative, name in rows}, run.inclusive())
        self.shell("go tool pprof -callgrind out.pb.gz >back")
        self.assertEqual(column(self.json("back"), "self"), run.own())

    def test_a_flame_graph_has_widths_in_proportion_and_names_as_text(self):
        name = "<img src=x>&]]>"
        self.export("svg", "out.svg",
                    self.write("in", f"main;{name} 3\nmain;g 1\n".encode() + b"main;g;\x01\xff 4\n"))
        frames = {
            frame.find(SVG + "title").text:
            (float(frame.find(SVG + "rect").get("x")), float(frame.find(SVG + "rect").get("width")))
            for frame in ElementTree.parse(self.directory / "out.svg").iter(SVG + "g")
        }
        self.assertEqual(
            frames, {
                "main (8 samples, 100.00%)": (10, 1180),
                "g (5 samples, 62.50%)": (10, 737.5),
                r"\x01\xff (4 samples, 50.00%)": (10, 590),
                f"{name} (3 samples, 37.50%)": (747.5, 442.5)
            })

    def test_only_estimated_stacks_are_called_so(self):
        for text, is_estimated in (Run(1).folded(), False), (Run(1).callgrind(), True):
            self.write("in", text)
            self.assertEqual("estimated" in self.output("export", "--format=svg", "in"), is_estimated)
            self.assertEqual("estimated" in self.everycall("export", "--format=folded", "in").stderr,
                             is_estimated)
            self.assertEqual("estimated" in self.output("report", "--tree", "in"), is_estimated)

    def test_filters_apply_and_separators_cannot_be_forged(self):
        self.write(
            "in",
            "events: Ir\nfn=main\ncfn=lib\ncalls=1 1\n1 7\n"
            "fn=lib\n1 2\ncfn=f<[u8; 4]>\ncalls=1 1\n1 5\nfn=f<[u8; 4]>\n1 5\n"
        )
        self.assertEqual(self.output("export", "--format=folded", "--hide=lib", "in"),
                         "main 2\nmain;f<[u8: 4]> 5\n")

    def test_the_extension_tells_the_format(self):
        self.write("in", "main;f 3\n")
        for name, format_ in ("a.SVG", "svg"), ("a.out", "callgrind"), ("callgrind.out.folded", "folded"):
            self.output("export", "-o", name, "in")
            self.assertEqual((self.directory / name).read_text(), self.output("export", "-f", format_, "in"))
        self.output("export", "-f", "folded", "-o", "b.svg", "in")
        self.assertEqual((self.directory / "b.svg").read_text(), "main;f 3\n")
        self.assertIn("needs a trace", self.refusal("export", "-o", "a.pftrace", "in"))
        self.assertIn("--format takes", self.refusal("export", "-o", "a.png", "in"))

    def test_a_failure_leaves_the_older_file(self):
        self.write("out", "older")
        self.write("in", "a;b 18446744073709551615\n")
        for format_, message in ("pprof", "too large"), ("perfetto", "needs a trace"), ("png",
                                                                                        "png is no format"):
            self.assertIn(message, self.refusal("export", f"--format={format_}", "-o", "out", "in"))
        self.assertEqual((self.files(), (self.directory / "out").read_text()), (["in", "out"], "older"))

    def test_a_descriptor_is_written_to_and_its_file_is_not_replaced(self):
        self.write("in", "main 3\n")
        self.shell(f"echo earlier >log; '{EVERYCALL}' export -f folded -o /dev/stdout in >>log")
        self.assertEqual((self.directory / "log").read_text(), "earlier\nmain 3\n")
