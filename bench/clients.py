#!/usr/bin/env python3
"""Run real clients of Callgrind with Valgrind and with the stand-in, and compare what they measure."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from operator import attrgetter
from pathlib import Path
from typing import Callable, NamedTuple

import harness

CODSPEED_OPTIONS = (
    "-q --trace-children=yes --cache-sim=yes --I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64 "
    "--instr-atstart=no --collect-systime=nsec --read-inline-info=yes --tool=callgrind "
    "--compress-strings=no --combine-dumps=yes --dump-line=no "
    "--trace-children-skip=*esbuild,*.rustup-wrapped").split()
CODSPEED_VARIABLES = ["CODSPEED_ENV=runner", "CODSPEED_RUNNER_MODE=instrumentation", "PYTHONMALLOC=malloc"]


class Side(NamedTuple):
    folder: Path  # holds its `valgrind`
    has_codspeeds_options: bool

    def run(self, command: list[str], directory: Path) -> harness.Run:
        path = f"{self.folder}:{directory}/bin:{harness.ENVIRONMENT['PATH']}"
        return harness.run(["env", f"PATH={path}", *command], directory)


class Measurement(NamedTuple):
    seconds: float
    instructions: dict[str, int]  # by benchmark


def read_benchmarks(folder: Path) -> dict[str, int]:
    """CodSpeed's plugins dump one part for each benchmark, and name it FILE::NAME."""
    instructions = {}
    for profile in folder.glob("*.out"):
        for part in profile.read_text(errors="replace").split("\npart: "):
            name = re.search(r"^desc: Trigger: Client Request: .*::(.*)$", part, re.M)
            total = re.search(r"^totals: (\d+)", part, re.M)
            if name and total:
                instructions[name[1]] = int(total[1])
    return instructions


def run_as_codspeed(side: Side, directory: Path, interpreter: Path, arguments: list[str]) -> Measurement:
    own = ["--cycle-estimation=yes", f"--obj-skip={interpreter}"] if side.has_codspeeds_options else []
    with tempfile.TemporaryDirectory() as folder:
        try:
            run = side.run([*CODSPEED_VARIABLES, f"CODSPEED_PROFILE_FOLDER={folder}",
                            "setarch", "x86_64", "--addr-no-randomize", "valgrind", *CODSPEED_OPTIONS, *own,
                            f"--callgrind-out-file={folder}/%p.out", f"--log-file={folder}/valgrind.%p.log",
                            str(interpreter), *arguments], directory)
        except SystemExit:
            for log in Path(folder).glob("*.log"):
                sys.stderr.write(log.read_text())
            raise
        return Measurement(run.seconds, read_benchmarks(Path(folder)))


def pytest(side: Side, directory: Path) -> Measurement:
    python = (directory / "environment/bin/python").resolve()
    return run_as_codspeed(side, directory, python, ["-m", "pytest", "--codspeed", "test_benchmarks.py"])


def tinybench(side: Side, directory: Path) -> Measurement:
    node = Path(harness.tool_command("node")[0]).resolve()
    flags = (directory / "flags.txt").read_text().split()
    return run_as_codspeed(side, directory, node, [*flags, "benchmarks.js"])


def torch(side: Side, directory: Path) -> Measurement:
    run = side.run(["bin/python", "timer.py"], directory)
    return Measurement(run.seconds, {"add": int(run.stdout.split()[-1])})


def qt(side: Side, directory: Path) -> Measurement:
    run = side.run(["./benchmarks", "-callgrind"], directory)
    results = re.findall(r"::(\w+)\(\):\s+([\d,]+) instruction reads", run.stdout.decode())
    return Measurement(run.seconds, {name: int(count.replace(",", "")) for name, count in results})


CLIENTS: dict[str, Callable[[Side, Path], Measurement]] = {
    client.__name__: client for client in (pytest, tinybench, torch, qt)}


def compare(name: str, sides: list[Side], arguments: argparse.Namespace) -> bool:
    directory = harness.prepare(harness.HERE / "clients" / name)
    rounds = [[CLIENTS[name](side, directory) for side in sides] for _ in range(arguments.runs)]
    ours, peers = (min(runs, key=attrgetter("seconds")) for runs in zip(*rounds))
    speedup = peers.seconds / ours.seconds
    print(f"{name}: {ours.seconds:.1f} s, {speedup:.1f} times as fast as Valgrind's {peers.seconds:.1f} s")
    agrees = bool(ours.instructions) and ours.instructions.keys() == peers.instructions.keys()
    for benchmark, theirs in peers.instructions.items():
        counted = ours.instructions.get(benchmark, 0)
        percent = 100 * (counted / theirs - 1)
        print(f"  {benchmark:20} {counted:14,} instructions, {percent:+.2f}% against Valgrind", flush=True)
        agrees &= abs(percent) <= arguments.max_difference
    return agrees and speedup >= arguments.min_speedup


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--peer", default="valgrind", type=harness.tool_command)
    parser.add_argument("--only", default=",".join(CLIENTS), help="names, with commas")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--max-difference", type=float, default=5, help="percent")
    parser.add_argument("--min-speedup", type=float, default=0)
    arguments = parser.parse_args()
    stand_ins = subprocess.check_output([arguments.tool[0], "config", "--compat-dir"], text=True).strip()
    sides = [Side(Path(stand_ins), True), Side(Path(arguments.peer[0]).parent, False)]
    failed = [name for name in arguments.only.split(",") if not compare(name, sides, arguments)]
    print(f"Missed: {', '.join(failed)}" if failed else "All clients agree with Valgrind.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
