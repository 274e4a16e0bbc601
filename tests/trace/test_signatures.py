"""Random signatures give the values that were passed. EVERYCALL_SEEDS=40 tries more programs."""

import json
import re

from support import EVERYCALL, needs, seeds
from trace.scenario import BARE_HOOKS, LIBRARY, TraceScenario
from trace.signatures import Program

SEEDS = seeds(1)
FUNCTIONS = 40


class Signatures(TraceScenario):
    maxDiff = None

    def recorded_values(self, program, *options):
        """The texts of an export, by function and ARG."""
        wanted = [f"--args={name}:{','.join(values)}" for name, values in program.expected.items() if values]
        done = self.trace("-q", "--only=main", *options, *wanted, "./prog")
        self.assertEqual(done.returncode, 0, done.stderr)
        found = {name: {} for name in program.expected}
        exported = json.loads(self.shell(f"'{EVERYCALL}' export -q -f chrome everycall.trace"))
        for event in exported["traceEvents"]:
            name = re.match(r"[\w:]*", event["name"])[0]
            if event["ph"] in "BE" and name in found:
                found[name].update(event.get("args", {}))
        return found

    def check(self, compiler, first_seed, routes=((),), linkage="", libraries=""):
        """With internal linkage a value may be missing, but is never wrong."""
        for seed in SEEDS:
            program = Program(1000 * seed + first_seed, FUNCTIONS, linkage)
            (self.directory / "prog.cpp").write_text(program.text())
            self.shell(f"{compiler} -std=c++17 -g -w prog.cpp {libraries} -o prog")
            for options in routes:
                found, wrong, missing = self.recorded_values(program, *options), [], 0
                for name, values in program.expected.items():
                    for argument, expected in values.items():
                        text = found[name].get(argument, "absent")
                        if linkage and text in ("removed", "?"):
                            missing += 1
                        elif text != (f"{expected:.7g}" if isinstance(expected, float) else str(expected)):
                            wrong.append((name, argument, expected, text))
                self.assertEqual(wrong, [], f"seed {seed} {options}")
                self.assertLess(missing, 0.9 * sum(map(len, program.expected.values())))

    def test_gcc_with_hooks_and_through_the_translator(self):
        self.check(f"g++ -O2 {BARE_HOOKS}", 1, routes=([], ["--translate"]), libraries=LIBRARY)

    def test_gcc_unoptimized(self):
        self.check("g++ -O0", 2)

    def test_gcc_with_changed_calls(self):
        self.check("g++ -O2", 3, linkage="static")

    @needs("clang++")
    def test_clang(self):
        self.check("clang++ -O2", 4)

    @needs("clang++")
    def test_clang_unoptimized(self):
        self.check("clang++ -O0", 5)

    @needs("clang++")
    def test_clang_with_changed_calls(self):
        self.check("clang++ -O2", 6, linkage="static")
