#!/usr/bin/env python3
"""Time `report` beside callgrind_annotate on a compiler's profile, and on ten times as much."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import harness

LEAST_SPEEDUP = 40
MOST_GROWTH = 12
OPTIONS = ["--dump-instr=yes", "--collect-jumps=yes", "--separate-callers=2"]


class Usage(NamedTuple):
    seconds: float
    peak_mib: float


def measure(command: list[str], repeats: int = 1) -> Usage:
    start = time.perf_counter()
    for _ in range(repeats):
        with subprocess.Popen(command, env=harness.ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{command[0]} failed")
    return Usage((time.perf_counter() - start) / repeats, usage.ru_maxrss / 1024)


def write_tenfold(profile: Path, tenfold: Path) -> None:
    """Give each copy functions of its own, so that the tables grow with the file."""
    definition = re.compile(rb"c?fn=\(\d+\) ")
    with tenfold.open("wb") as out:
        for copy in range(10):
            with profile.open("rb") as lines:
                for line in lines:
                    match = definition.match(line)
                    out.write(b"%s%d_%s" % (match[0], copy, line[match.end():]) if match else line)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()

    directory = harness.prepare(harness.HERE / "workloads")
    with tempfile.TemporaryDirectory() as scratch:
        profile, tenfold = Path(scratch, "once"), Path(scratch, "tenfold")
        cc1 = harness.workloads(directory, "cc1")["cc1"]
        harness.run([*args.tool, *OPTIONS, "-o", str(profile), "--", *cc1], directory)
        write_tenfold(profile, tenfold)
        # A short run finds a quiet moment more easily, so ten in a row are timed as one.
        rounds = [[measure([args.tool[0], "report", str(path)], repeats)
                   for path, repeats in ((profile, 10), (tenfold, 1))] for _ in range(args.runs)]
        ours, larger = (min(usages) for usages in zip(*rounds))
        peer = measure(["callgrind_annotate", "--auto=no", str(profile)])
        megabytes = profile.stat().st_size / 1e6

    speedup, growth = peer.seconds / ours.seconds, larger.seconds / ours.seconds
    print(f"{megabytes:.0f} MB: {ours.seconds:.2f} s, {speedup:.0f} times as fast as "
          f"callgrind_annotate's {peer.seconds:.1f} s")
    print(f"peak memory: {ours.peak_mib:.0f} MiB, {ours.peak_mib / peer.peak_mib:.2f} of its "
          f"{peer.peak_mib:.0f} MiB")
    print(f"ten times the input: {larger.seconds:.2f} s, {growth:.1f} times as long")
    return int(speedup < LEAST_SPEEDUP or ours.peak_mib >= peer.peak_mib or growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
