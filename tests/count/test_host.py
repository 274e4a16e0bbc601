"""The engine's paths for processors that lack a feature give the same profile as the usual ones."""

import os
import re

from support import EVERYCALL, Scenario, needs, self_costs


def lacking(features):
    return {**os.environ, "EVERYCALL_HOST_LACKS": features}


class MissingFeatures(Scenario):
    def costs(self, features):
        # The variable always has one length, so that the stack is at one place.
        done = self.count("-q", "-o", "out", "--cache-sim=yes", "--repeatable", "./prog", 4,
                          env=lacking(features.ljust(20, ",")))
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        part = self.read()
        return [self_costs(part, event)[name] for event in ("Ir", "Dr", "Dw") for name in ("leaf", "worker")]

    def test_threads_have_the_same_costs(self):
        self.compile("threads.c", "-g -O1 -pthread")
        usual = self.costs("")
        self.assertEqual(usual[0], 500)
        for features in "fsgsbase", "bmi2", "fsgsbase,bmi2":
            with self.subTest(features):
                self.assertEqual(self.costs(features), usual)

    def test_cache_misses_are_the_same_without_bmi2(self):
        self.needs_cpu("bmi2")
        totals = []
        for features in "none", "bmi2":
            self.count("-q", "-o", "out", "--cache-sim=yes", "--repeatable", "/bin/true",
                       env=lacking(features))
            totals.append(self.read().totals)
        self.assertGreater(totals[0]["D1mr"], 0)
        self.assertEqual(totals[1], totals[0])

    @needs("strace")
    def test_the_kernel_sets_fs_only_without_fsgsbase(self):
        self.needs_cpu("fsgsbase")
        calls = {}
        for features in "", "fsgsbase":
            done = self.run_here("strace", "-e", "trace=arch_prctl", EVERYCALL, "count", "-q", "-o", "out",
                                 "/bin/true", env=lacking(features))
            calls[features] = len(re.findall("ARCH_SET_FS", done.stderr))
        self.assertLess(calls[""], 5)
        self.assertGreater(calls["fsgsbase"], 100)
