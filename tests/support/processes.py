"""What /proc shows of a run's processes and shared memory."""

import re
from pathlib import Path


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except OSError:
        return "gone"


def collector_of(pid):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if stat.read_text().rsplit(")", 1)[1].split()[1] == str(pid):
                return int(stat.parent.name)
        except OSError:
            pass
    raise AssertionError(f"{pid} has no child")


def segments_made_by(*pids):
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return [row for row in rows if int(row[4]) in pids]


def has_segment(number):
    return re.search(rf"(?m)^ *0 +{number} ", Path("/proc/sysvipc/shm").read_text())
