"""Each compiler and tool accepts its file, and uses the counts."""

import re

from pgo.scenario import CLANG, PROGRAMS, PgoScenario
from support import BUILD, TESTS, needs

SKEWED = PROGRAMS / "skewed.c"
# It goes by its own name, so Debian's link perf2bolt-19 is not the same.
PERF2BOLT = "/usr/lib/llvm-19/bin/perf2bolt"


@needs("clang-19", "llvm-profdata-19", "llvm-profgen-19")
class Llvm(PgoScenario):
    def check_weights(self, flags):
        """The branch in choose() must come out as 1 to 9."""
        code = self.shell(f"{CLANG} -O2 -g {flags} -S -emit-llvm '{SKEWED}' -o -")
        node = re.search(r"define [^\n]*@choose.*?br i1 [^\n]*!prof (!\d+)", code, re.S)[1]
        weights = re.search(rf'^{node} = !{{!"branch_weights", i32 (\d+), i32 (\d+)}}', code, re.M)
        seldom, often = weights.groups()
        self.assertAlmostEqual(int(often) / int(seldom), 9, delta=0.01)

    def test_clang_takes_the_text_and_what_llvm_profdata_makes_of_it(self):
        self.build("skewed.c")
        self.written("./prog", 100_000)
        self.check_weights("-fprofile-sample-use=out")
        self.shell("llvm-profdata-19 merge --sample out out -o merged")
        self.assertRegex(self.shell("llvm-profdata-19 show --sample --function=choose merged"),
                         r"180000, calls: often:180000")
        self.check_weights("-fprofile-sample-use=merged")

    def test_clang_takes_counts_that_were_beyond_32_bits(self):
        self.build("skewed.c")
        *mappings, sample = self.record(100).splitlines()
        self.converted("\n".join([*mappings, "1000000000", sample]))
        self.check_weights("-fprofile-sample-use=out")
        self.written("--perf-script=script", "--format=unsymbolized")
        self.profgen("--unsymbolized-profile=out")
        self.check_weights("-fprofile-sample-use=reference")

    def test_clang_takes_pseudo_probes(self):
        self.build("skewed.c", f"{CLANG} -fpseudo-probe-for-profiling")
        self.written("--format=unsymbolized", "./prog", 100_000)
        self.profgen("--unsymbolized-profile=out")
        self.check_weights("-fpseudo-probe-for-profiling -fprofile-sample-use=reference")

    def test_the_example_builds_trains_and_rebuilds(self):
        printed = self.shell(f"PATH='{BUILD}':$PATH '{TESTS.parent}/examples/pgo/optimize.sh' .")
        self.assertRegex(printed, r"lisp-probes +[\d.]+ s")


@needs("gcc-12")
class Gcc(PgoScenario):
    def test_gcc_takes_the_counts(self):
        self.build("skewed.c", "gcc-12")
        self.written("--format=gcc", "./prog", 100_000)
        done = self.run_here("gcc-12", "-O2", "-g", "-fauto-profile=out",
                             "-fdump-tree-optimized=dump", "-c", SKEWED)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        counts = re.findall(r"\[count: (\d+)\]:\n(?:  #.*\n)*  (often|seldom) \(\)", self.text("dump"))
        self.assertEqual({name: int(count) for count, name in counts}, {"often": 90_000, "seldom": 10_000})

    def test_gcc_takes_inlined_calls_and_call_targets(self):
        self.build("names.cpp", "g++-12")
        self.written("--format=gcc", "./prog")
        self.shell(f"g++-12 -O2 -g -fauto-profile=out -fdump-tree-optimized=dump -c '{PROGRAMS}/names.cpp'")
        for name, calls in (("Square", 30), ("Strip", 10)):
            self.assertRegex(self.text("dump"), rf"int geo::{name}::area [^}}]*\[count: {calls}\]")


@needs("gcc-12")
class GccRelease(PgoScenario):
    def version(self, *words):
        self.written("--format=gcc", *words, "./prog", 10)
        return (self.directory / "out").read_bytes()[4]

    def test_the_version_follows_the_compiler_or_the_option(self):
        self.build("skewed.c", "gcc-12")
        self.assertEqual([self.version(), self.version("--gcc-release=15"), self.version("--gcc-release=16")],
                         [2, 2, 3])
        program = self.directory / "prog"
        program.write_bytes(program.read_bytes().replace(b"GNU C17 12.", b"GNU C23 16."))
        self.assertEqual([self.version(), self.version("--gcc-release=12")], [3, 2])
        self.refused("--gcc-release goes with --format=gcc", "--gcc-release=16", "./prog")

    @needs("gcc-16")
    def test_gcc_16_takes_the_counts_of_two_blocks_on_one_line(self):
        self.write("line.c", SKEWED.read_text().replace("\n\t\t", " ").replace("\n\telse", " else"))
        self.shell("gcc-16 -O2 -g line.c -o prog")
        self.written("--format=gcc", "./prog", 100_000)
        self.shell("gcc-16 -O2 -g -Werror -fauto-profile=out -fdump-tree-optimized=dump -c line.c")
        counts = {name: int(count) for count, name in
                  re.findall(r"\[count: (\d+)\]:\n(?:  #.*\n)*  (often|seldom) \(\)", self.text("dump"))}
        # This release scales all counts by one factor.
        self.assertAlmostEqual(counts["often"] / counts["seldom"], 9, places=3)


@needs("gcc", PERF2BOLT, "llvm-bolt-19")
class Bolt(PgoScenario):
    def edges(self, *words):
        """The edges between and within the program's own functions, as perf2bolt finds them."""
        self.written("--format=bolt", *words)
        self.shell(f"{PERF2BOLT} prog --pa -p out -o out.fdata")
        return sorted(line for line in self.text("out.fdata").splitlines() if "PLT" not in line)

    def test_bolt_takes_the_counts(self):
        self.build("skewed.c", "gcc -Wl,-q")
        edges = "\n".join(self.edges("./prog", 1000))
        self.assertRegex(edges, r"1 choose \w+ 1 often 0 0 900\b")
        graph = self.shell("llvm-bolt-19 prog -data out.fdata -o bolted -reorder-blocks=ext-tsp "
                           "-print-cfg -print-only=choose")
        self.assertRegex(graph, r"Successors: \S+ \(mispreds: 0, count: (100|900)\), "
                                r"\S+ \(mispreds: 0, count: (?!\1)(100|900)\)")
        self.shell("./bolted 1000")

    def test_a_run_gives_the_edges_of_the_whole_trace(self):
        for source in ("indirect.c", "tail.c", "split.c"):
            with self.subTest(source):
                self.build(source, "gcc -Wl,-q")
                self.record()
                traced = self.edges("--perf-script=trace")
                # The trace starts inside _start.
                counted = [edge for edge in self.edges("./prog") if " _start " not in edge]
                self.assertEqual(counted, [edge for edge in traced if " _start " not in edge])
