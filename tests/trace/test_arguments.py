"""trace --args, and the reports, exports and splits that show its values."""

import csv
import json

from support import EVERYCALL, needs
from trace.scenario import PROGRAMS, TraceScenario, built, calls_of, row_of

HANDLE = "--args=handle:key,request->id,request->kind,weight,return"
GIANT = {"key": "giant", "request->id": 2222, "request->kind": "WRITE", "weight": 555.5, "return": 4444}


def hooked():
    return built("requests.c")


def plain():
    return built("requests.c", "gcc -O2", "")


class ArgumentScenario(TraceScenario):
    def tool(self, *words):
        done = self.run_here(EVERYCALL, *words, "everycall.trace")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def refusal(self, *words):
        done = self.run_here(EVERYCALL, *words)
        self.assertNotEqual(done.returncode, 0)
        return done.stderr

    def values(self, name):
        """Those of each call of the function, in the order in which the calls end."""
        open_calls, ended = {}, []
        for event in json.loads(self.tool("export", "-f", "chrome"))["traceEvents"]:
            if event["name"] == name and event["ph"] == "B":
                open_calls.setdefault(event["tid"], []).append(event.get("args", {}))
            elif event["name"] == name:
                ended.append(open_calls[event["tid"]].pop() | event.get("args", {}))
        return ended

    def slowest_arguments(self, name="handle"):
        return self.report(f"--slowest={name}")["slowest"][0]["arguments"]


class Recording(ArgumentScenario):
    def test_the_slowest_call_has_its_values_under_each_way_of_keeping_calls(self):
        for program in hooked(), plain():
            for options in [], ["--min-time=100ms"], ["--mute-hot", "--flight=64K", "--trigger=handle@100ms"]:
                self.record(HANDLE, *options, program)
                self.assertEqual(self.slowest_arguments(), GIANT, options)

    def test_with_no_list_it_records_every_parameter_and_the_result(self):
        self.record("--args=handle", hooked())
        found = self.slowest_arguments()
        self.assertRegex(found.pop("request"), "^0x[0-9a-f]+$")
        self.assertEqual(found, {"key": "giant", "weight": 555.5, "return": 4444})

    def test_positions_need_no_debug_information(self):
        self.shell(f"gcc -O2 '{PROGRAMS}/requests.c' -o prog")
        done = self.trace("-q", "--args=handle:1s,key", "./prog")
        self.assertIn("it has no debug information", done.stderr)
        self.assertEqual(self.slowest_arguments(), {"1s": "giant"})

    def test_a_bad_pointer_gives_no_value_and_a_global_its_name(self):
        for program in hooked(), plain():
            self.record("--args=look:text,request,request->next->id", program, "point")
            found = self.values("look")
            self.assertEqual([(call["text"], call["request->next->id"]) for call in found],
                             [("end", "1"), ("?", "?"), ("?", "?"), ('<b>"q",\\x0a\\x1b\\xff', "?")])
            self.assertEqual([call["request"].partition(" ")[2] for call in found],
                             ["&requests+24", "&requests", "", ""])
            self.assertIn(None,
                          [call["arguments"]["text"] for call in self.report("--slowest=look")["slowest"]])

    def test_a_tail_call_gives_its_result_to_its_caller_and_a_jump_gives_none(self):
        for program in hooked(), plain():
            self.record("--args=wrap", "--args=leaf", "--args=is_even", program, "jump")
            for name, step in ("wrap", 1), ("leaf", 10):
                self.assertEqual([(call["number"], call["return"]) for call in self.values(name)],
                                 [(str(i * step), str(i * 10 + 1)) for i in (1, 2, 3)] + [(str(-step), "?")])
            cycle = {int(call["number"]): call["return"] for call in self.values("is_even")}
            self.assertEqual((sorted(cycle), cycle[0]), (list(range(0, 601, 2)), "true"))
            self.assertLessEqual(set(cycle.values()), {"true", "?"})

    def test_signals_and_threads_mix_no_values_up(self):
        for program in hooked(), plain():
            self.record("--only=main", "--args=add", "--args=measure", program, "storm")
            sums, texts = self.values("add"), self.values("measure")
            self.assertGreater(min(len(sums), len(texts)), 20000)
            self.assertEqual({(int(call["second"]) - 3 * int(call["first"]),
                               int(call["return"]) - 4 * int(call["first"])) for call in sums}, {(0, 0)})
            self.assertEqual({(len(call["text"]) - int(call["length"]), call["return"]) for call in texts},
                             {(0, "0")})

    def test_a_flood_of_calls_keeps_every_value(self):
        digits, numbers = ("0123456789" * 7)[:64], range(25000)
        weights = [{"c": -i, "d": i << 40, "e": 5, "f": 7 * i, "return": (i << 40) + 6 * i + 5}
                   for i in numbers]
        labels = [{"head": digits[i % 7:], "tail": digits[i % 11:], "number": i} for i in numbers]
        for program in hooked(), plain():
            report = self.record("--args=weigh:c,d,e,f,return", "--args=label:head,tail,number",
                                 program, "flood")
            for name, calls in ("weigh", weights), ("label", labels):
                self.assertEqual(calls_of(report)[name], len(numbers))
                for found, call in zip(self.values(name), calls, strict=True):
                    self.assertEqual(found, {key: str(value) for key, value in call.items()})

    def test_hooks_that_cannot_see_arguments_give_way_to_the_translator(self):
        program = built("requests.c", "gcc -O2 -finstrument-functions", "")
        self.assertIn("so the translator traces it", self.trace(HANDLE, program).stderr)
        self.assertEqual(self.slowest_arguments(), GIANT)
        self.assertIn("cannot see arguments; add --translate", self.trace("--hooks", HANDLE, program).stderr)

    def test_a_name_that_is_not_there_lists_those_that_are(self):
        done = self.trace("-q", "--args=handle:kee,request->ident,weight", "--args=look:return",
                          "--args=handel", plain(), "serve")
        for words in ("it has no parameter kee; it has key, request, weight",
                      "request has no member ident; it has id, kind, next",
                      "matched no function; the nearest: handle"):
            self.assertIn(words, done.stderr)
        self.assertEqual(self.slowest_arguments(), {"weight": 555.5})
        for value in ":key", "f:", "f:a,", "f:a->", "f:0":
            self.assertIn("write PATTERN or PATTERN:ARG", self.refusal("trace", f"--args={value}", "true"))

    @needs("rustc")
    def test_rust(self):
        for level in 0, 2:
            self.shell(f"rustc -g -C opt-level={level} '{PROGRAMS}/lookup.rs' -o prog")
            self.record("--only=main", "--args=lookup::lookup:key,options.depth,options.verbose,share,shift",
                        "./prog")
            self.assertEqual(self.slowest_arguments("lookup::lookup"), {
                "key": "some key", "options.depth": 7, "options.verbose": True, "share": 0.25, "shift": -3})


class Reading(ArgumentScenario):
    def setUp(self):
        super().setUp()
        self.whole = self.record(HANDLE, "--args=copy", hooked())

    def test_the_slowest_call_shows_its_values_in_each_format(self):
        spelled = 'key="giant", request->id=2222, request->kind=WRITE, weight=555.5, return=4444'
        self.assertIn(f"With {spelled}.", " ".join(self.tool("report", "--slowest=handle").split()))
        rows = csv.DictReader(self.tool("report", "--slowest=handle", "-f", "csv").splitlines())
        self.assertEqual(next(rows)["arguments"], spelled)

    @needs("protoc-c")
    def test_perfetto_has_an_annotation_for_each_value(self):
        self.tool("export", "--min-time=100ms", "--focus=handle", "-o", "out.pftrace")
        # The numbers are those of perfetto_trace.proto.
        fields = " ".join(self.shell("protoc-c --decode_raw < out.pftrace").split())
        for name in "key", "request->kind":
            self.assertIn(f'4 {{ 6: "{GIANT[name]}" 10: "{name}" }}', fields)
        self.assertIn('10: "return" }', fields)

    @needs("babeltrace2")
    def test_ctf_has_an_event_for_each_value(self):
        self.tool("export", "--min-time=100ms", "--focus=handle", "-f", "ctf", "-o", "ctf")
        lines = [line for line in self.shell("babeltrace2 ctf").splitlines() if "everycall:argument" in line]
        self.assertEqual([line.rpartition("{ ")[2] for line in lines],
                         [f'name = "{name}", value = "{value}" }}' for name, value in GIANT.items()])

    def test_a_split_has_the_calls_and_the_durations_of_each_value(self):
        split = self.report("--separate-par=handle:key", "--separate-par=copy:size:log2")
        self.assertEqual({name: calls for name, calls in calls_of(split).items() if ":" in name},
                         {'handle:key="tiny"': 2999, 'handle:key="giant"': 1, "copy:63<size<128": 2000,
                          "copy:4294967295<size<8589934592": 1000})
        self.assertEqual(row_of(split, 'handle:key="giant"')["duration"]["min"],
                         row_of(self.whole, "handle")["duration"]["max"])
        self.assertEqual(split["totals"], self.whole["totals"])
        self.assertEqual(self.report("--separate-par=handle:key", "--slowest=handle")["slowest"][0]["name"],
                         'handle:key="giant"')

    def test_a_split_takes_borders_a_result_and_a_limit(self):
        calls = calls_of(self.report("--separate-par=handle:weight:100,500", "--separate-par=copy:return"))
        self.assertEqual([calls[f"handle:{bucket}"]
                          for bucket in ("weight<100", "100<=weight<500", "weight>=500")],
                         [400, 1600, 1000])
        self.assertEqual(calls["copy:return=101"], 2000)
        limited = self.report("--separate-par=handle:request->id", "--separate-par-limit=10")
        self.assertEqual(calls_of(limited)["handle:request->id=other"], 2990)
        self.assert_noted(limited, "raise --separate-par-limit")

    def test_a_split_that_cannot_be_made_is_refused(self):
        for words, split in ("record it with trace --args=copy:key", "copy:key"), ("no borders",
                                                                                   "handle:key:5"):
            self.assertIn(words, self.refusal("report", f"--separate-par={split}", "everycall.trace"))
        self.tool("export", "-o", "sums.out")
        self.assertIn("--separate-par needs a trace",
                      self.refusal("report", "--separate-par=copy:size", "sums.out"))

    def test_time_is_running_blocked_or_preempted(self):
        if any("cannot be told from working" in note for note in self.whole["notes"]):
            self.assertIn("without context switches",
                          self.refusal("report", "-e", "running", "everycall.trace"))
            self.skipTest("needs perf_event_open")
        for event, first in ("running", "busy"), ("blocked", "handle"):
            report = self.report("-e", event)
            self.assertEqual(report["functions"][0]["name"], first)
        for costs in report["totals"], *(row["self"] for row in report["functions"]):
            self.assertEqual(costs["running"] + costs["blocked"] + costs["preempted"], costs["ns"])
        self.assertRegex(self.tool("report", "-e", "blocked", "--tree"), r"Total: \d+ ms blocked\.")

    def test_rows_are_ranked_by_their_longest_calls(self):
        for key in "max", "p99":
            durations = [row["duration"][key] for row in self.report(f"--sort={key}")["functions"]]
            self.assertEqual(durations, sorted(durations, reverse=True))
            self.assertIn("are for a trace's",
                          self.refusal("report", f"--sort={key}", "--tree", "everycall.trace"))
        self.assertIn("are for report",
                      self.refusal("diff", "--sort=max", "everycall.trace", "everycall.trace"))

    def test_a_call_that_crosses_either_edge_of_a_window_has_its_whole_duration(self):
        giant = self.report("--slowest=handle")["slowest"][0]
        middle = (giant["start"] + giant["end"]) // 2
        for stretch in f"..{middle}ns", f"{middle}ns..", f"{middle}ns..{middle + 9}ns":
            window = f"--window={stretch}"
            report = self.report(window)
            self.assertEqual(row_of(report, "handle")["duration"]["max"], giant["duration"])
            self.assert_noted(report, "Calls that cross an edge of the window")
            slowest = self.report(window, "--slowest=handle")["slowest"][0]
            self.assertEqual((slowest["arguments"], slowest["crosses_window"]), (GIANT, True))
