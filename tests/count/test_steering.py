"""Start, stop, zero and dump among running, blocked, starting and ending threads.

The collector writes no profile if its counters disagree with the threads' totals, and the reader refuses
one whose costs do not add up. EVERYCALL_SEEDS sets how many programs each mode tries.
"""

from support import Scenario, callgrind_format, seeds, self_costs

SEEDS = seeds(2)
MODES = [
    [],
    ["--cache-sim=yes"],
    ["--branch-sim=yes", "--collect-jumps=yes", "--collect-bus=yes"],
    ["--cache-sim=yes", "--cycle-estimation=yes", "--collect-systime=nsec"],
    ["--cache-sim=yes", "--separate-threads=yes"],
    ["--cache-sim=yes", "--separate-callers=2", "--separate-recs=3", "--code-cache-size=64K"],
    ["--cycle-estimation=yes", "--obj-skip=libc.so.6", "--fn-skip=work", "--code-cache-size=64K"],
    ["--cache-sim=yes", "--toggle-collect=work", "--collect-atstart=yes"],
    ["--cache-sim=yes", "--toggle-collect=job", "--toggle-collect=visit", "--collect-scope=process"],
]


class Steering(Scenario):
    def test_no_order_of_requests_loses_or_changes_a_count(self):
        self.compile("steered.c")
        for number, mode in enumerate(MODES):
            for seed in SEEDS:
                with self.subTest(mode=mode, seed=seed):
                    self.shell("rm -f out*")
                    done = self.count("-q", "-o", "out", "--combine-dumps=yes", *mode,
                                      f"--instr-atstart={'yes' if seed % 2 else 'no'}",
                                      "./prog", 1000 * number + seed)
                    self.assertEqual((done.returncode, done.stderr), (0, ""))
                    parts = [part for name in self.files("out*")
                             for part in callgrind_format.read(self.directory / name)]
                    jobs = [cost for part in parts if "Trigger: Client Request: job" in part.descriptions
                            for name, cost in self_costs(part).items() if name.startswith("job")]
                    self.assertEqual([cost for cost in jobs if cost], [100] * 4)
