#!/usr/bin/env python3
"""Check that the memory of recording and reporting does not grow with the length of a trace."""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from pathlib import Path

import harness
from memory import peak_of_command, peak_with_children

TRACE = "memory.trace"


def long_traces(everycall: str, directory: Path, calls: int) -> bool:
    print(f"{'calls':>13} {'record, MiB':>11} {'report, MiB':>11} {'report, s':>9}")
    peaks = []
    for count in calls // 10, calls:
        record = [everycall, "trace", "-q", "-o", TRACE, "./hooked", str(count // 10)]
        report = [everycall, "report", TRACE]
        peaks.append([peak_of_command(record, directory), peak_of_command(report, directory)])
        seconds = harness.run(report, directory).seconds
        print(f"{count:13,} {peaks[-1][0]:11.1f} {peaks[-1][1]:11.1f} {seconds:9.3f}", flush=True)
        (directory / TRACE).unlink()
    return all(long <= 2 * short for short, long in zip(*peaks))


def flight(everycall: str, directory: Path, seconds: float) -> bool:
    """The ring fills in the first seconds."""
    command = [everycall, "trace", "-q", "-o", TRACE, "--flight=4M", "--trigger=frame@10s", "./paced"]
    peaks: list[float] = []
    with subprocess.Popen(command, cwd=directory) as process:
        for length in seconds / 10, seconds * 9 / 10:
            time.sleep(length)
            peaks.append(peak_with_children(process.pid))
        written = (directory / TRACE).stat().st_size
        process.terminate()
    (directory / TRACE).unlink()
    print(f"flight recording: {peaks[0]:.1f} MiB after {seconds / 10:.0f} s, {peaks[1]:.1f} MiB after "
          f"{seconds:.0f} s, {written} bytes written")
    return peaks[1] <= 1.05 * peaks[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command, help="starts with everycall")
    parser.add_argument("--calls", type=int, default=1_000_000_000)
    parser.add_argument("--flight-seconds", type=float, default=600)
    args = parser.parse_args()
    directory = harness.prepare(harness.HERE / "calls")
    return int(not all([long_traces(args.tool[0], directory, args.calls),
                        flight(args.tool[0], directory, args.flight_seconds)]))


if __name__ == "__main__":
    sys.exit(main())
