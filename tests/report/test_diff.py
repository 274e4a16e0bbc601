"""diff pairs functions across builds, explains each change, and gates."""

from report.scenario import Reports, Run


def profile(*functions, program="/build/prog"):
    """Each function is (name, cost, calls, file), and main calls it."""
    calls = "".join(
        f"cfi={file}\ncfn={name}\ncalls={count} 1\n1 {cost}\n" for name, cost, count, file in functions)
    own = "".join(f"fl={file}\nfn={name}\n1 {cost}\n" for name, cost, _, file in functions)
    return f"events: Ir\nob={program}\nfl=main.c\nfn=main\n1 0\n{calls}{own}"


def parts(**costs):
    return "".join(
        f"part: {number}\ndesc: Trigger: Client Request: {label}\n"
        f"events: Ir\nfn=f\n1 {cost}\ntotals: {cost}\n"
        for number, (label, cost) in enumerate(costs.items(), 1))


class Diff(Reports):
    def diff(self, old, new, *options):
        return self.json(self.write("old", old), self.write("new", new), *options, command="diff")

    def changes(self, old, new, *keys):
        return [tuple(row[key] for key in keys) for row in self.diff(old, new)["functions"]]

    def status(self, old, new, limit):
        return self.everycall("diff", f"--fail-above={limit}", self.write("old", old),
                              self.write("new", new)).returncode

    def test_a_file_does_not_differ_from_itself(self):
        for seed in range(20):
            run = Run(seed)
            text = run.folded() if seed % 4 == 0 else run.callgrind(callers=seed % 3)
            found = self.diff(text, text,
                              "--by=" + ["function", "object", "file", "thread", "function"][seed % 5])
            self.assertEqual((found["old"], found["new"], found["functions"]), (run.total(), run.total(), []),
                             seed)

    def test_changes_add_up_whatever_the_recursion_suffixes(self):
        for seed in range(20):
            old, new = Run(seed), Run(seed + 100)
            rows = self.diff(old.callgrind(levels=False), new.callgrind(callers=2))["functions"]
            sizes = [abs(row["new"] - row["old"]) for row in rows]
            self.assertEqual(sizes, sorted(sizes, reverse=True))
            self.assertEqual({row["name"]: row["from_calls"] + row["from_cost_per_call"] for row in rows},
                             {name: new.own()[name] - old.own()[name] for name in old.own() + new.own()},
                             seed)

    def test_more_calls_are_told_from_costlier_calls(self):
        old = profile(("more", 100, 10, "a.c"), ("dearer", 100, 10, "a.c"), ("both", 100, 10, "a.c"),
                      ("gone", 7, 1, "a.c"))
        new = profile(("more", 400, 40, "a.c"), ("dearer", 150, 10, "a.c"), ("both", 600, 20, "a.c"),
                      ("born", 5, 1, "a.c"))
        self.assertEqual(self.changes(old, new, "name", "status", "from_calls", "from_cost_per_call"),
                         [("both", "changed", 100, 400), ("more", "changed", 300, 0),
                          ("dearer", "changed", 0, 50), ("gone", "gone", -7, 0), ("born", "new", 5, 0)])
        self.assertRegex(self.output("diff", "old", "new"),
                         r"\+500 .* \+500.00% +100 +600 +\+100 +\+400 +10 -> 20 +both")

    def test_clones_hashes_versions_and_addresses_match(self):
        pairs = [("a.isra.0", "a.constprop.1.isra.3"), ("b", "b.llvm.1234"),
                 ("c(int)", "c(int) [clone .part.0]"), ("d::e::h0123456789abcdef", "d::e::hfedcba9876543210"),
                 ("f@@GLIBC_2.2", "f@@GLIBC_2.34"), ("0x0000000000001100", "0x0000000000001240"),
                 ("g.lto_priv.0:p1=3", "g:p1=3"), ("h() (.__uniq.12)", "h()")]
        old, new = ([(pair[side], 10 + i, 1, f"/build{side}/a.c")
                     for i, pair in enumerate(pairs)]
                    for side in (0, 1))
        self.assertEqual(self.changes(profile(*old), profile(*new, program="/elsewhere/prog-2"), "name"), [])

    def test_a_function_that_is_split_in_two_is_still_one(self):
        new = ("events: Ir\nfl=a.c\nfn=main\ncfn=f\ncalls=4 1\n1 30\nfn=f\n1 10\n"
               "cfi=a.h\ncfn=f.part.0\ncalls=2 1\n1 20\nfl=a.h\nfn=f.part.0\n1 20\n")
        self.assertEqual(
            self.changes(profile(("f", 25, 4, "a.c")), new, "name", "new", "new_calls", "new_inclusive"),
            [("f", 30, 4, 30)])

    def test_namesakes_are_paired_by_the_ends_of_their_paths(self):
        old = profile(("init", 1, 1, "/old/net/util.c"), ("init", 2, 1, "/old/disk/util.c"),
                      ("init", 4, 1, "/old/x.c"))
        new = profile(("init", 20, 1, "/ci/7/disk/util.c"), ("init", 4, 1, "/ci/7/x.c"),
                      ("init", 10, 1, "/ci/7/net/util.c"))
        self.assertEqual(self.changes(old, new, "old", "new"), [(2, 20), (1, 10)])

    def test_the_gate_fails_only_above_its_limit(self):
        for cost, limit, status in ((1001, "0.1", 0), (1002, "0.1%", 1), (1000, "0", 0),
                                    (1001, "0", 1), (10, "0", 0)):
            self.assertEqual(self.status("a;b 1000\n", f"a;b {cost}\n", limit), status, (cost, limit))
        self.assertEqual(self.status("a;b 1\n", "a;b 1\n", "-1"), 2)

    def test_named_parts_are_compared_one_by_one(self):
        old, new = parts(small=100, large=10000, dropped=5), parts(added=5, large=9000, small=120)
        self.assertEqual([(part["name"], part["status"], part["old"], part["new"])
                          for part in self.diff(old, new)["parts"]], [("small", "changed", 100, 120),
                                                                      ("large", "changed", 10000, 9000),
                                                                      ("dropped", "gone", 5, 0),
                                                                      ("added", "new", 0, 5)])
        self.assertEqual([self.status(old, new, limit) for limit in (19, 20)], [1, 0])
        self.assertIn("the part small grew (+20.00%)",
                      self.everycall("diff", "--fail-above=5", "old", "new").stderr)
        self.assertEqual(self.diff(old, new, "--part=large")["new"], 9000)

    def test_markdown_fits_a_comment(self):
        for name, cost in ("old", 1), ("new", 2):
            self.write(
                name, "".join(f"desc: Trigger: dump {'p|' * 300}{part}\nevents: Ir\n" +
                              "".join(f"fn={'x|' * 500}{i}\n1 {cost}\n"
                                      for i in range(30))
                              for part in range(50)))
        self.assertLess(len(self.output("diff", "--format=markdown", "old", "new")), 20000)

    def test_events_must_be_comparable(self):
        self.assertEqual(self.diff("events: A B\nfn=f\n1 1 2\n", "events: C B\nfn=f\n1 3 4\n")["event"], "B")
        self.assertIn("new: the profile has no event A", self.refusal("diff", "--event=A", "old", "new"))
        self.assertIn("no event in common", self.refusal("diff", "old", self.write("new", "a;b 1\n")))
