#!/usr/bin/env python3
"""Measure `everycall pgo`: its gain beside instrumented PGO's, the cost of a training run beside
`count`, and the conversion of a large `perf script` file beside llvm-profgen 19."""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
from memory import peak_of_command

EXAMPLE = harness.HERE.parent / "examples" / "pgo"
TRAINING = [str(EXAMPLE / "sort.lisp"), "1"]
COMPILE = ["clang-19", "-O2", "-gline-tables-only", "-fdebug-info-for-profiling",
           "-funique-internal-linkage-names", str(EXAMPLE / "lisp.c")]
LEAST_SHARE_OF_GAIN = 0.8
MOST_AGAINST_COUNT = 1.03  # The same engine does the work, so only noise can put it above 1.
LEAST_SPEEDUP = 3


def build_instrumented(directory: Path) -> None:
    for command in ([*COMPILE, "-fprofile-generate=raw", "-o", "lisp-counting"],
                    ["./lisp-counting", *TRAINING],
                    ["llvm-profdata-19", "merge", "raw", "-o", "instrumented.prof"],
                    [*COMPILE, "-fprofile-use=instrumented.prof", "-o", "lisp-instrumented"]):
        harness.run(command, directory)


def gain(directory: Path, runs: int) -> bool:
    builds = ["plain", "instrumented", "probes", "lines"]
    trained, other = (
        harness.best_times([[f"./lisp-{build}", str(EXAMPLE / script), "2"] for build in builds],
                           directory, runs)
        for script in ("sort.lisp", "orbits.lisp"))
    shares = [(trained[0] - time) / (trained[0] - trained[1]) for time in trained]
    print(f"{'Time against -O2':18} {'trained':>8} {'other':>8}  share of the instrumented gain")
    for row in range(1, len(builds)):
        print(f"{builds[row]:18} {trained[row] / trained[0] - 1:+8.1%} {other[row] / other[0] - 1:+8.1%}"
              f"  {shares[row]:.0%}", flush=True)
    return max(shares[2:]) >= LEAST_SHARE_OF_GAIN


def training_cost(everycall: str, directory: Path, runs: int) -> bool:
    command = ["./lisp-plain", *TRAINING]
    native, count, pgo = harness.best_times(
        [command, [everycall, "count", "-q", "-o", "count.out", *command],
         [everycall, "pgo", "-q", "--binary=lisp-plain", "-o", "training.prof", *command]], directory, runs)
    print(f"\nTraining run against native: pgo {pgo / native:.2f}x, count {count / native:.2f}x; "
          f"pgo against count {pgo / count:.2f}x", flush=True)
    return pgo / count <= MOST_AGAINST_COUNT


def write_recording(directory: Path, size: int) -> None:
    """Cut samples of 32 branches, at random places, out of a single-stepped run."""
    script = (EXAMPLE / "sort.lisp").read_text().split("((main")[0]
    (directory / "short.lisp").write_text(
        script + "((main seed) (set items (vector 60)) (fill items 60 seed) (sort items 0 59) (primes 200))")
    stepper = harness.HERE.parent / "tests/pgo/programs/lbrstep.c"
    harness.run(["cc", "-O2", str(stepper), "-o", "lbrstep"], directory)
    harness.run(["./lbrstep", "trace", "./lisp-plain", "short.lisp"], directory)
    *mappings, trace = (directory / "trace").read_text().splitlines(keepends=True)
    entries = trace.split()[1:]
    chance = random.Random(1)
    with open(directory / "recording", "w") as recording:
        size -= recording.write("".join(mappings))
        while size > 0:
            start = chance.randrange(len(entries) - 32)
            address = entries[start].split("/")[1][2:]
            size -= recording.write(f" {address:>16} {'  '.join(entries[start:start + 32])} \n")


def conversion(everycall: str, directory: Path, megabytes: int) -> bool:
    write_recording(directory, megabytes * 10**6)
    commands = [[everycall, "pgo", "-q", "--binary=lisp-plain", "--perf-script=recording", "-o", "ours.prof"],
                ["llvm-profgen-19", "--binary=lisp-plain", "--perfscript=recording", "--format=text",
                 "--output=theirs.prof"]]
    ours, theirs = harness.best_times(commands, directory, 3)
    our_peak, their_peak = (peak_of_command(command, directory) for command in commands)
    same = (directory / "ours.prof").read_bytes() == (directory / "theirs.prof").read_bytes()
    print(f"\nConverting {megabytes} MB of perf script: {ours:.2f} s and {our_peak:.0f} MiB; llvm-profgen "
          f"{theirs:.2f} s and {their_peak:.0f} MiB\n{theirs / ours:.1f} times as fast, in "
          f"{our_peak / their_peak:.0%} of the memory; the profiles {'are equal' if same else 'DIFFER'}")
    return same and theirs / ours >= LEAST_SPEEDUP and our_peak < their_peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", required=True, type=harness.tool_command, help="its first word is used")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--megabytes", type=int, default=200)
    args = parser.parse_args()

    everycall = args.tool[0]
    with tempfile.TemporaryDirectory(prefix="everycall-bench-") as name:
        directory = Path(name)
        path = f"{Path(everycall).parent}:{os.environ['PATH']}"
        subprocess.run([EXAMPLE / "optimize.sh", directory], check=True, stdout=subprocess.DEVNULL,
                       env={**os.environ, "PATH": path})
        build_instrumented(directory)
        met = [gain(directory, args.runs), training_cost(everycall, directory, args.runs),
               conversion(everycall, directory, args.megabytes)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
