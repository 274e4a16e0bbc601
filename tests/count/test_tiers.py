"""A profile does not depend on which code is hot, nor on the shortcuts that --hot-calls=0 turns off."""

from support import TIERS, Scenario, arcs, callgrind_format, needs, seeds, self_costs

SEEDS = seeds(2)

FLAGS = "-O2 -fcf-protection=none -U_FORTIFY_SOURCE -pthread"

SCRIPTS = {
    "lua5.4": "local function f(n) if n % 7 == 0 then error(n) end coroutine.yield(n) end "
              "local g = coroutine.wrap(function() for n = 1, 9000 do pcall(f, n) end end) "
              "local t = {} for n in g do t[n] = tostring(n):rep(2) end print(#t)",
    "perl": "my %h; for (1 .. 9000) { eval { die if $_ % 7 == 0; $h{$_ % 99} .= $_ } } print sort keys %h",
}


class Tiers(Scenario):
    def counts(self, *words):
        for old in self.directory.glob("out*"):
            old.unlink()
        done = self.count("-q", "-o", "out", "--combine-dumps=yes", *words)
        self.wait_until(lambda: self.files("out"), "the profile")
        parts = callgrind_format.read(self.directory / "out")
        return done.returncode, done.stdout, [(self_costs(part), arcs(part)) for part in parts]

    def assert_tiers_agree(self, *words):
        cold, *others = (self.counts(tier, "--repeatable", *words) for tier in TIERS)
        for tier, other in zip(TIERS[1:], others):
            self.assertEqual(other[:2], cold[:2], tier)
            self.assertEqual(len(other[2]), len(cold[2]), tier)
            for found, expected in zip(other[2], cold[2]):
                self.assertEqual(found[0], expected[0], tier)
                self.assertEqual(found[1], expected[1], tier)
        return cold

    def test_coroutines_longjmp_and_retpolines(self):
        self.needs_cpu("avx2")
        self.compile("random-transfers.c", FLAGS)
        for seed in SEEDS:
            for ending, *options in (["exit"], ["kill"], ["dump"], ["exit", "--code-cache-size=24K"],
                                     ["exit", "--toggle-collect=descend"], ["exit", "--cache-sim=yes"]):
                with self.subTest(seed=seed, ending=ending, options=options):
                    self.assert_tiers_agree(*options, "./prog", seed, ending)

    def test_every_switch_is_one_call(self):
        self.compile("random-transfers.c", FLAGS)
        calls = arcs(self.profile("./prog", 1, "exit"))
        self.assertEqual(calls["schedule", "switch_stack"][0], 6000)
        self.assertEqual(calls["yield", "switch_stack"][0], 6000)

    @needs(*SCRIPTS)
    def test_interpreters(self):
        self.needs_cpu("avx2")
        for program, script in SCRIPTS.items():
            with self.subTest(program=program):
                status, _, _ = self.assert_tiers_agree(program, "-e", script)
                self.assertEqual(status, 0)
