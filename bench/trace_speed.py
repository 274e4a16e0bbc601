#!/usr/bin/env python3
"""Time `everycall trace` beside the clock's own cost and uftrace, on tiny calls and on a real program."""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import harness

CALLS = 20_000_000
TRACE = "bench.trace"
UFTRACE = ["uftrace", "record", "--no-libcall"]


class Route(NamedTuple):
    name: str
    program: str
    peer_options: list[str]
    most: float  # What a call may cost against the floor.


class Workload(NamedTuple):
    title: str
    prefix: str  # Of its programs' names.
    options: list[str]
    counted: tuple[str, int]  # A function, and how often it is called.
    most_bytes: float
    routes: list[Route]


PEER_ARGUMENTS = ["-A", "pair@arg1,arg2"]
TINY = Workload("20 million tiny calls", "./", [], ("leaf_c", CALLS // 10), 2,
                [Route("hooks", "hooked", [], 1.25), Route("no rebuild", "plain", ["-P", "."], 1.5)])
PAIRS = Workload("5 million, 2 arguments", "./pairs-", ["--args=pair:first,second"], ("pair", CALLS // 4), 8,
                 [Route("hooks", "hooked", PEER_ARGUMENTS, 1.5),
                  Route("no rebuild", "plain", ["-P", ".", *PEER_ARGUMENTS], 1.5)])


class Cost(NamedTuple):
    per_call: float  # nanoseconds of the traced thread's CPU time
    seconds: float


def best_costs(commands: list[list[str]], directory: Path, runs: int) -> list[Cost]:
    rounds = [[harness.run(command, directory) for command in commands] for _ in range(runs)]
    return [Cost(min(float(run.stdout) for run in results), min(run.seconds for run in results))
            for results in zip(*rounds)]


def recorded_calls(everycall: str, directory: Path) -> dict[str, int]:
    report = json.loads(harness.run([everycall, "report", "--format=json", TRACE], directory).stdout)
    return {row["name"]: row["calls"] for row in report["functions"]}


def bytes_per_call(everycall: str, directory: Path) -> float:
    return (directory / TRACE).stat().st_size / sum(recorded_calls(everycall, directory).values())


def clean(directory: Path) -> None:
    for suffix in "", ".old":
        shutil.rmtree(directory / f"uftrace.data{suffix}", ignore_errors=True)
        (directory / f"{TRACE}{suffix}").unlink(missing_ok=True)


def tiny_calls(everycall: str, workload: Workload, runs: int) -> bool:
    directory = harness.prepare(harness.HERE / "calls")
    trace = [everycall, "trace", "-q", "-o", TRACE, *workload.options]
    untraced = [[workload.prefix + "plain"], [workload.prefix + "floor"]]
    function, calls = workload.counted
    met = True
    print(f"{workload.title:22} {'added, ns':>9} {'of floor':>9} {'uftrace':>9} {'faster':>7} "
          f"{'bytes':>6}")
    for name, program, peer_options, most in workload.routes:
        program = workload.prefix + program
        [peer] = best_costs([[*UFTRACE, *peer_options, program]], directory, 2)
        plain, floor, ours = best_costs([*untraced, [*trace, program]], directory, runs)
        if (found := recorded_calls(everycall, directory)[function]) != calls:
            sys.exit(f"the trace holds {found} calls of {function}, not {calls}")
        added = ours.per_call - plain.per_call
        over_floor = added / (floor.per_call - plain.per_call)
        speedup, size = peer.seconds / ours.seconds, bytes_per_call(everycall, directory)
        print(f"{name:22} {added:9.1f} {over_floor:8.2f}x {peer.per_call - plain.per_call:9.1f} "
              f"{speedup:6.1f}x {size:6.2f}", flush=True)
        met &= over_floor <= most and size <= workload.most_bytes
        met &= speedup >= 3 or name != "hooks" or workload is not TINY
        clean(directory)
    print()
    return met


def real_program(everycall: str, runs: int) -> bool:
    """Each ratio is to the time of a build with no hooks."""
    directory = harness.prepare(harness.HERE / "hooked")
    trace = [everycall, "trace", "-q", "-o", TRACE]
    met = True
    print(f"{'Duktape':22} {'M calls/s':>9} {'empty':>9} {'muted':>9} {'traced':>7} {'bytes':>6}")
    for name, program in ("config --cflags", "./bare"), ("-finstrument-functions", "./inlined"):
        work = [program, "work.js"]
        commands = [["./plain", "work.js"], work, [*trace, "--mute-hot", *work]]
        plain, empty, muted = harness.best_times(commands, directory, runs)
        traced = harness.run([*trace, *work], directory).seconds
        rate = sum(recorded_calls(everycall, directory).values()) / plain / 1e6
        size = bytes_per_call(everycall, directory)
        print(f"{name:22} {rate:9.0f} {empty / plain:8.2f}x {muted / plain:8.2f}x {traced / plain:6.1f}x "
              f"{size:6.2f}", flush=True)
        met &= muted <= (1.5 * plain if empty <= 1.5 * plain else 1.1 * empty) and size <= 2 and rate > 50
        clean(directory)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command, help="starts with everycall")
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    met = [tiny_calls(args.tool[0], workload, args.runs) for workload in (TINY, PAIRS)]
    return int(not all([*met, real_program(args.tool[0], args.runs)]))


if __name__ == "__main__":
    sys.exit(main())
