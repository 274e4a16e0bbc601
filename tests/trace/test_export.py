"""The exports of traces, each read back by a program that knows nothing of everycall."""

import json
import re
from collections import Counter

from support import EVERYCALL, TESTS, Scenario, needs

MARKUP = "<img src=x onerror=alert(1)>"
KNOWN_CALLS = {"main": 1, "game::mix_audio()": 50, MARKUP: 100, "game::quit()": 1}


def parse_raw_protobuf(text):
    """Turns what `protoc --decode_raw` prints into dictionaries of lists, by field number."""
    stack = [{}]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            stack.pop()
        elif line.endswith("{") and ":" not in line:
            stack[-1].setdefault(int(line[:-1]), []).append({})
            stack.append(stack[-1][int(line[:-1])][-1])
        else:
            number, value = line.split(": ", 1)
            stack[-1].setdefault(int(number), []).append(json.loads(value.replace("\\'", "'")))
    return stack[0]


class TraceExport(Scenario):
    def setUp(self):
        super().setUp()
        self.shell(f"g++ -g -O2 $('{EVERYCALL}' config --cflags) '{TESTS}/trace/programs/game.cpp' "
                   f"$('{EVERYCALL}' config --libs) -o prog && '{EVERYCALL}' trace -q ./prog")

    def export(self, *words, files=("everycall.trace",)):
        done = self.run_here(EVERYCALL, "export", *words, *files)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def chrome_events(self, *words, **options):
        done = self.export("--format=chrome", *words, **options)
        self.warnings = done.stderr
        return json.loads(done.stdout)["traceEvents"]

    def calls_in(self, events):
        """Checks the nesting of (thread, time, name or None), and returns (name, start, end)."""
        stacks, latest, calls = {}, {}, []
        for thread, time, name in events:
            self.assertGreaterEqual(time, latest.get(thread, 0))
            latest[thread] = time
            if name is None:
                calls.append((*stacks[thread].pop(), time))
            else:
                stacks.setdefault(thread, []).append((name, time))
        self.assertFalse(any(stacks.values()))
        return sorted(call for call in calls if not call[0].startswith("["))

    def chrome_calls(self, *words, **options):
        return self.calls_in((event["tid"], round(event["ts"] * 1000),
                              event["name"] if event["ph"] == "B" else None)
                             for event in self.chrome_events(*words, **options) if event["ph"] in "BE")

    def test_chrome_has_every_call_thread_and_mark(self):
        counts = Counter(name for name, _, _ in self.chrome_calls())
        self.assertEqual({name: counts[name] for name in KNOWN_CALLS}, KNOWN_CALLS)
        report = json.loads(self.shell(f"'{EVERYCALL}' report --format=json everycall.trace"))
        self.assertEqual(counts, {row["name"]: row["calls"] for row in report["functions"]})

        events = self.chrome_events()
        self.assertEqual([event["name"] for event in events if event["ph"] == "i"], ['level "two"'])
        self.assertEqual({event["args"]["name"] for event in events if event["name"] == "thread_name"},
                         {"prog", "audio"})
        self.assertIn("game::quit()", [event["name"] for event in events
                                       if event.get("args") == {"end": "unfinished"}])

    def test_filters_and_the_limit_choose_calls(self):
        every = self.chrome_calls()
        [stall] = self.chrome_calls("--focus=game::load_texture", "--min-time=30ms")
        self.assertIn(stall, every)
        self.assertEqual(self.chrome_calls("--hide=game::*"),
                         [call for call in every if not call[0].startswith("game::")])
        self.assertEqual({call[0] for call in self.chrome_calls("--thread=aud*", "--hide=std::*")},
                         {"game::mix_audio()"})
        self.assertEqual(self.chrome_calls("--hide-object=prog", "--hide=mian"), [])
        self.assertRegex(self.warnings, "--hide=mian.*main")
        start, end = stall[1] + 10**7, stall[2] - 10**7
        self.assertIn((stall[0], start, end), self.chrome_calls(f"--window={start}ns..{end}ns"))

        kept = self.chrome_calls("--max-calls=300")
        self.assertTrue(100 < len(kept) <= 300, len(kept))  # Calls of equal length go together.
        self.assertIn(stall, kept)
        self.assertIn(f"left out {len(every) - len(kept):,} of {len(every):,} calls", self.warnings)

    def test_two_traces_lie_side_by_side(self):
        self.shell(f"'{EVERYCALL}' trace -q -o later.trace ./prog")
        first, second = [call for call in self.chrome_calls(files=("later.trace", "everycall.trace"))
                         if call[0] == "main"]
        self.assertLess(first[2], second[1])

    @needs("protoc-c")
    def test_perfetto_has_the_same_calls(self):
        self.export("--format=perfetto", "-o", "out")
        names, tracks, events = {}, set(), []
        # The numbers are those of perfetto_trace.proto.
        for packet in parse_raw_protobuf(self.shell("protoc-c --decode_raw < out"))[1]:
            self.assertEqual(packet[10], [1])
            tracks.update(descriptor[1][0] for descriptor in packet.get(60, []))
            for interned in packet.get(12, []):
                names.update((name[1][0], name[2][0]) for name in interned[2])
            for event in packet.get(11, []):
                self.assertIn(event[11][0], tracks)
                name = names[event[10][0]] if 10 in event else event.get(23, [None])[0]
                if event[9] != [3]:
                    self.assertEqual(event[9], [2 if name is None else 1])
                    events.append((event[11][0], packet[8][0], name))
        self.assertEqual(self.calls_in(events), self.chrome_calls())

    @needs("babeltrace2")
    def test_babeltrace_reads_ctf_and_resolves_names(self):
        self.export("--format=ctf", "-o", "ctf")
        text = self.shell("babeltrace2 --clock-cycles --no-delta ctf")
        names = dict(re.findall(r'everycall:function: .* addr = (\w+), name = "(.*)"', text))
        events = re.findall(r"^\[(\d+)\] lttng_ust_cyg_profile_fast:func_(\w+): \{ vpid = \d+, "
                            r'vtid = (\d+), procname = "(?:prog|audio)", ip = (\w+)', text, re.M)
        calls = self.calls_in((thread, int(time), names[address] if kind == "entry" else None)
                              for time, kind, thread, address in events)
        self.assertEqual([(name, end - start) for name, start, end in calls],
                         [(name, end - start) for name, start, end in self.chrome_calls()])
        self.assertIn(r'text = "level \"two\""', text)

        self.export("--format=ctf", "--focus=game::mix_audio", "-o", "ctf/")
        resolved = re.findall(r'func_entry: .* func = "(\w+)\+0", src = "(.*):',
                              self.shell("babeltrace2 --debug-info ctf"))
        self.assertEqual(len(resolved), 50)
        self.assertRegex(" ".join(resolved[0]), r"mix_audio\w* game.cpp")
        self.assertEqual(self.files("ctf*"), ["ctf"])

    def test_ctf_never_replaces_other_files(self):
        self.shell("mkdir notes && echo precious > notes/metadata && touch notes/mine")
        done = self.run_here(EVERYCALL, "export", "--format=ctf", "-o", "notes", "everycall.trace")
        self.assertEqual(done.returncode, 2)
        self.assertIn("notes exists", done.stderr)
        self.assertEqual(self.shell("cat notes/metadata"), "precious\n")
