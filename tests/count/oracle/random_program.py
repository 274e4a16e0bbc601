"""Runs a generated program natively, under the single-stepper, and under everycall."""

import re
from collections import Counter, defaultdict

from support import BUILD, Scenario

NO_PTRACE = 77


def without_handlers(costs):
    return {key: cost for key, cost in costs.items() if not re.search("on_tick|restorer", str(key))}


class RandomProgram(Scenario):
    def link(self, assembly, flags):
        (self.directory / "prog.s").write_text(assembly)
        self.shell(f"gcc -nostdlib -Wl,-e,main {flags} prog.s -o prog")

    def single_step(self):
        stepped = self.run_here(BUILD / "stepper", "trace", "./prog", text=False)
        if stepped.returncode == NO_PTRACE:
            self.skipTest("ptrace is forbidden here")
        self.assertEqual(stepped.returncode, 0)
        return (self.directory / "trace").read_bytes()

    def run_both(self, *options):
        native = self.run_here("./prog", text=False)
        self.assertEqual((native.returncode, len(native.stdout)), (0, 2048))
        translated = self.count("-q", "-o", "out", "--dump-instr=yes", "--compress-pos=no",
                                "--compress-strings=no", *options, "./prog", text=False)
        self.assertEqual((translated.returncode, translated.stderr), (0, b""))
        self.assertEqual(translated.stdout.hex(" ", 8), native.stdout.hex(" ", 8))
        return self.read()

    def events_by_address(self):
        events, function, names = defaultdict(Counter), None, []
        text = re.sub(r"(?m)^calls=.*\n.*\n", "", (self.directory / "out").read_text())
        for line in text.splitlines():
            if line.startswith("events:"):
                names = line.split()[1:]
            elif line.startswith("fn="):
                function = line[3:]
            elif line.startswith("0x"):
                address, _, *amounts = line.split()
                events[function, int(address, 16)] += Counter(dict(zip(names, map(int, amounts))))
        return events
