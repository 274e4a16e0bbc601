"""--collect-systime."""

from support import Scenario


class SystemTime(Scenario):
    def test_time_in_a_system_call_is_in_its_callers_inclusive_cost(self):
        self.shell("echo '#include <unistd.h>\nint main() { return usleep(50000); }' | gcc -xc - -o prog")
        for unit, least in ("msec", 50), ("usec", 50000):
            part = self.profile(f"--collect-systime={unit}", "./prog")
            [cost] = [arc.inclusive for (caller, callee), arc in part.arcs.items()
                      if (caller.name, callee.name) == ("main", "usleep")]
            self.assertEqual((part.header["events"], cost["sysCount"]), ("Ir sysCount sysTime", 1))
            self.assertTrue(least <= cost["sysTime"] < 900 * least, cost)

    def test_each_thread_has_its_own_system_calls(self):
        self.compile("sleepers.c")
        self.count("-o", "out", "--collect-systime=usec", "--separate-threads=yes", "./prog")
        for name in "out-01", "out-02":
            calls = self.read(name).arcs
            [cost] = [arc.inclusive for (_, callee), arc in calls.items() if callee.name == "nap"]
            self.assertEqual(cost["sysCount"], 5)
            self.assertGreaterEqual(cost["sysTime"], 50000)
