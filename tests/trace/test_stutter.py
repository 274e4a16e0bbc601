"""Finding one slow call among millions: --slowest, --mute-hot, --flight and everycall control."""

import json
import re
import signal

from support import EVERYCALL, TESTS
from trace.scenario import BARE_HOOKS, LIBRARY, PROGRAMS, TraceScenario, arcs_of, built, calls_of, row_of

TRIGGER = "--trigger=frame@140ms"


class Stutter(TraceScenario):
    def find_cause(self, *options, cause="nap", program=None):
        report = self.record(*options, program or built("scenes.c"), "stutter", 2000, 1400, cause)
        found = self.report("--slowest=frame")
        slowest = found["slowest"][0]
        self.assertEqual((slowest["name"], slowest["cause"], slowest["callers"]),
                         ("frame", cause, ["stutter", "main"]))
        self.assertGreaterEqual(slowest["duration"], 150e6)
        self.assertLess(slowest["median"], 10e6)
        self.assertEqual({key: slowest["callees"][0][key] for key in ("name", "calls", "median_calls")},
                         {"name": cause, "calls": 1, "median_calls": 0})
        return report, found

    def test_hooks_name_the_call_and_its_cause(self):
        report, _ = self.find_cause()
        self.assertEqual(calls_of(report)["tiny"], 2000000)
        text = self.shell(f"COLUMNS=200 '{EVERYCALL}' report --slowest=frame")
        self.assertRegex(text, r"1\. \d+ ms: frame\n.*under main > stutter.* 2,000 calls.* in nap\.")
        self.assertEqual(len(self.report("--slowest=frame", "--top=25")["slowest"]), 25)
        self.assertEqual(self.shell(f"'{EVERYCALL}' report --slowest=fr* -n1 -f csv").split(",")[-2], "nap")

    def test_waiting_is_told_from_working_or_the_trace_says_that_it_cannot_be(self):
        _, found = self.find_cause("--skip=tiny")
        if "blocked" not in found["slowest"][0]:
            self.assert_noted(found, "Waiting cannot be told from working")
            self.skipTest("needs perf_event_open")
        self.assertEqual(found["slowest"][0]["cause_state"], "blocked")
        self.assertGreater(found["slowest"][0]["blocked"], 140e6)
        _, found = self.find_cause("--skip=tiny", cause="toil")
        slowest = found["slowest"][0]
        self.assertLess(slowest["blocked"], 15e6)
        self.assertGreater(slowest["duration"] - slowest["preempted"], 135e6)

    def test_a_kernel_that_hides_switches_leaves_the_trace_whole(self):
        self.shell(f"gcc '{PROGRAMS}/without.c' -o without")
        done = self.run_here("./without", EVERYCALL, "trace", "-q", built("scenes.c"), "alternate")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        report = self.report()
        self.assert_noted(report, "Waiting cannot be told from working")
        self.assertEqual(calls_of(report).get("tiny", 0), int(done.stdout))

    def test_muting_leaves_the_slow_call_on_each_route(self):
        for compiler in f"gcc -O2 {BARE_HOOKS}", "gcc -O2 -finstrument-functions":
            report, _ = self.find_cause("--mute-hot", program=built("scenes.c", compiler))
            self.assertLess(calls_of(report)["tiny"], 100000)
            self.assertEqual(calls_of(report)["frame"], 2000)
            self.assert_noted(report, "tiny")
            self.assertIn("tiny", [row["name"] for row in self.report("--muted")["muted"]])

    def test_the_muted_list_says_that_it_ignores_a_window_or_a_thread(self):
        self.record("--mute-hot", built("getters.cpp", "g++ -O2 -finstrument-functions"))
        whole = self.run_here(EVERYCALL, "report", "--muted")
        self.assertNotIn("do not apply", whole.stderr)
        for option in "--window=0..1ms", "--thread=1":
            done = self.run_here(EVERYCALL, "report", "--muted", option)
            self.assertIn("do not apply to --muted", done.stderr)
            self.assertEqual(done.stdout, whole.stdout)

    def test_the_muted_list_takes_the_hooks_out_of_a_build(self):
        self.record("--mute-hot", built("getters.cpp", "g++ -O2 -finstrument-functions"))
        muted = {row["name"] for row in self.report("--muted")["muted"]}
        self.assertEqual(muted, {"shop::Box<int, 2>::weight() const", "int shop::doubled<int>(int)", "price"})
        self.shell(f"g++ -O2 -finstrument-functions $('{EVERYCALL}' report --muted=gcc) "
                   f"'{PROGRAMS}/getters.cpp' -o prog")
        self.assertEqual(set(calls_of(self.record("./prog"))), {"main", "price_all()", "price"})

    def test_the_muted_list_is_also_for_the_plugin(self):
        plugin = self.run_here(EVERYCALL, "config", "--gcc-plugin")
        if plugin.returncode:
            self.skipTest("needs the GCC plugin")
        self.record("--mute-hot", built("getters.cpp", "g++ -O2 -finstrument-functions"))
        self.shell(f"g++ -O2 -finstrument-functions -fplugin='{plugin.stdout.strip()}' "
                   f"$('{EVERYCALL}' report --muted=plugin) '{PROGRAMS}/getters.cpp' -o prog")
        self.assertEqual(set(calls_of(self.record("./prog"))), {"main", "price_all()"})

    def test_a_program_that_was_not_rebuilt(self):
        program = built("scenes.c", "gcc -O1 -fno-inline-functions-called-once")
        for options in [], ["--mute-hot", "--flight=128K", TRIGGER]:
            self.record("--translate", "--only=frame", "--only=many", "--only=tiny", "--only=toil", *options,
                        program, "stutter", 2000, 1400, "toil")
            slowest = self.report("--slowest=frame")["slowest"][0]
            self.assertEqual((slowest["cause"], slowest["callees"][0]["name"]), ("toil", "toil"))

    def test_the_flight_recorder_saves_all_threads_at_a_trigger_and_goes_on(self):
        report, _ = self.find_cause("--flight=128K", TRIGGER)
        calls = calls_of(report)
        self.assertTrue(40000 < calls["tiny"] < 100000, calls)
        self.assertEqual((calls["main"], calls["stutter"], calls["idle"]), (1, 1, 1))
        self.assertEqual(arcs_of(report)["idle", "nap"], 1)
        loop = row_of(report, "stutter")
        self.assertGreater(loop["duration"]["max"], loop["inclusive"]["ns"])
        self.assertRegex(" ".join(report["notes"]), r"frame took \d+ ms; at .*, exit")

    def test_flight_and_muting_together(self):
        self.find_cause("--flight=16K", TRIGGER, "--mute-hot")

    def test_a_storm_of_triggers_saves_little_and_still_catches_the_worst(self):
        done = self.trace("--flight=16K", "--trigger=frame@1ns", "--max-snapshots=3",
                          built("scenes.c"), "stutter", 2000, 1400, "nap")
        self.assertIn("Snapshots not saved after the first 3", done.stderr)
        self.assertLess(done.stderr.count("snapshot at"), 25)
        self.assertLess(calls_of(self.report())["tiny"], 25 * 4096)
        self.assertGreaterEqual(self.report("--slowest=frame")["slowest"][0]["duration"], 75e6)

    def test_the_program_asks_for_snapshots_and_a_crash_makes_one(self):
        done = self.trace("--flight=16K", built("scenes.c"), "snapshots", 3)
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertEqual(re.findall("snapshot at .*: (.*)", done.stderr),
                         3 * ["everycall_snapshot()"] + ["killed by SIGABRT"])
        calls = calls_of(self.report())
        self.assertEqual((calls["nap"], calls["many"], calls["snapshots"]), (3, 4, 1))

    def control(self, *words, pid=None):
        return self.run_here(EVERYCALL, "control", pid or self.process.pid, *words)

    def test_nothing_is_written_until_control_asks(self):
        self.start_obeying("--flight=64K")
        self.command("mn")
        self.assertRegex(self.control("--status").stdout,
                         r"obey\ninstrumentation: on\nthreads: 1\nsnapshots: 0")
        self.assertLess((self.directory / "everycall.trace").stat().st_size, 1000)
        self.assertEqual(self.control("--dump=just now", pid=self.child_named("prog")).returncode, 0)
        report = self.report()
        self.assert_noted(report, "just now")
        self.assertEqual(calls_of(report)["nap"], 1)
        self.command("nn")
        self.assertEqual(self.control("--zero").returncode, 0)
        self.command("n")
        self.assertEqual(self.finish(), (0, ""))
        self.assertEqual(calls_of(self.report())["nap"], 2)

    def test_control_turns_recording_off_and_on(self):
        self.start_obeying()
        for letters, switch in ("f", "off"), ("ff", "on"):
            self.command(letters)
            self.assertEqual(self.control(f"--instr={switch}").returncode, 0)
        self.command("ffff")
        self.assertIn("needs trace --flight", self.control("--zero").stderr)
        self.assertEqual(self.control("--dump").returncode, 0)
        self.assertEqual(calls_of(self.report())["tiny"], 500)
        self.assertEqual(self.finish(), (0, ""))
        self.assertEqual(calls_of(self.report()), {"main": 1, "obey": 1, "many": 5, "tiny": 500})

    def test_the_manuals_example(self):
        self.shell(f"gcc -O2 -g {BARE_HOOKS} '{TESTS.parent}/examples/frames.c' {LIBRARY} -o frames && "
                   f"'{EVERYCALL}' trace --mute-hot --flight=4M --trigger=draw_frame@20ms ./frames")
        found = json.loads(self.shell(f"'{EVERYCALL}' report --slowest=draw_frame -f json"))["slowest"]
        self.assertIn("load_texture", [line["name"] for call in found for line in call["callees"]])
