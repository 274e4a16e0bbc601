"""--simulate-wb, --simulate-hwpref and --cacheuse."""

from collections import Counter

from support import Scenario, needs

GEOMETRIES = ["--I1=32768,8,64 --D1=32768,8,64 --LL=131072,16,64",
              "--I1=256,2,32 --D1=2048,2,32 --LL=16384,4,128"]
FUNCTIONS = ["read_up", "write_down", "modify_with_stride", "straddle", "scatter", "add_atomically", "run"]


def costs(part):
    found = {name: Counter() for name in FUNCTIONS}
    for function, cost in part.self_cost.items():
        found.get(function.name, Counter()).update(+cost)
    return found


def differences(ours, theirs):
    return {(name, event): (ours[name][event], theirs[name][event]) for name in FUNCTIONS
            for event in ours[name] | theirs[name] if ours[name][event] != theirs[name][event]}


class CacheOptions(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("line_patterns.c", "-O1 -fno-inline -static -nostdlib")

    @needs("valgrind")
    def test_each_functions_events_equal_callgrinds(self):
        for option in "--simulate-wb=yes", "--simulate-hwpref=yes", "--cacheuse=yes":
            for geometry in GEOMETRIES:
                with self.subTest(option=option, geometry=geometry):
                    ours = self.profile(option, *geometry.split(), "./prog")
                    self.shell(f"valgrind -q --tool=callgrind {option} {geometry} --callgrind-out-file=peer "
                               "./prog && sed -i /^summary/d peer")
                    theirs = self.read("peer")
                    self.assertEqual(ours.header["events"], theirs.header["events"])
                    self.assertEqual(differences(costs(ours), costs(theirs)), {})

    def test_the_prefetcher_runs_ahead_with_write_backs_too(self):
        options = ["--simulate-wb=yes", *GEOMETRIES[0].split(), "./prog"]
        plain = costs(self.profile(*options))["read_up"]
        prefetched = costs(self.profile("--simulate-hwpref=yes", *options))["read_up"]
        self.assertEqual(prefetched["D1mr"], plain["D1mr"])
        self.assertLess(prefetched["DLmr"], plain["DLmr"] / 4)

    def test_each_stack_pays_for_the_lines_that_it_loaded(self):
        # A difference between the stacks and the functions would draw a warning.
        self.assertEqual(*(costs(self.profile("--cacheuse=yes", *options, "./prog"))
                           for options in ([], ["--stacks"])))

    def test_line_use_outlasts_flushes_threads_and_children(self):
        self.compile("caches.c")
        for how in "thread", "fork":
            part = self.profile("--cacheuse=yes", "--stacks", "--code-cache-size=256K", "./prog", how)
            self.assertGreater(part.totals["SpLoss2"], 0)

    def test_they_need_the_caches_and_line_use_goes_alone(self):
        self.assertEqual(self.profile("--cacheuse=yes", "--cache-sim=no", "./prog").header["events"], "Ir")
        done = self.count("-q", "-o", "out", "--simulate-wb=yes", "--cacheuse=yes", "./prog")
        self.assertIn("--cacheuse=yes turns --simulate-wb and --simulate-hwpref off", done.stderr)
        self.assertRegex(self.read().header["events"], "DLmw AcCost1 SpLoss1 AcCost2 SpLoss2$")
