"""Peak memory, in MiB."""

from __future__ import annotations

import fcntl
import os
import re
import select
import subprocess
from pathlib import Path

import harness


def peak_of_command(command: list[str], directory: Path) -> float:
    """A child's peak starts at its parent's size, so a small program stands between."""
    harness.run(["time", "-f", "%M", "-o", "peak", *command], directory)
    return int((directory / "peak").read_text()) / 1024


def peak_with_children(pid: int) -> float:
    """Add up the peaks of running processes, which counts their shared memory twice."""
    children = subprocess.check_output(["pgrep", "-P", str(pid)], text=True).split()
    statuses = "".join(Path(f"/proc/{each}/status").read_text() for each in [str(pid), *children])
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024


def peak_under_count(tool: list[str], command: list[str], directory: Path) -> float:
    """The profile goes into a small pipe, so both processes wait, at their largest, until it is read."""
    pipe = directory / "profile.pipe"
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        with subprocess.Popen([*tool, "-o", str(pipe), "--", *command], cwd=directory,
                              env=harness.ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
            select.select([reader], [], [])
            peak = peak_with_children(process.pid)
            os.set_blocking(reader.fileno(), True)
            reader.read()
    return peak
