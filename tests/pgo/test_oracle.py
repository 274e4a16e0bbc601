"""Profiles against llvm-profgen 19's, byte for byte: from samples, and from the counts of a run.

A run can equal the whole trace although that starts at the entry point: these programs run none of
their own code under the loader, end inside the C library, and do not depend on their addresses.
"""

import random
import re

from pgo.scenario import CLANG, PROGRAMS, PgoScenario, sampled
from support import needs

PIE, FIXED = "-fPIE -pie", "-fno-pie -no-pie"
VARIANTS = {
    **{f"{source.split('.')[0]}_{mode}": (source, f"{compiler} {flags}")
       for mode, flags in (("pie", PIE), ("fixed", FIXED))
       for source, compiler in (("inline.c", CLANG), ("plt.c", CLANG), ("indirect.c", CLANG),
                                ("tail.c", CLANG), ("names.cpp", f"{CLANG} --driver-mode=g++"),
                                ("split.c", "gcc"))},
    "plt_lld": ("plt.c", f"{CLANG} -fuse-ld=lld"),
    "no_plt": ("plt.c", f"{CLANG} -fno-plt"),
    "plt_with_branch_tracking": ("plt.c", f"{CLANG} -fcf-protection -Wl,-z,ibtplt"),
    "flow_sensitive_discriminators": ("inline.c", f"{CLANG} -mllvm -enable-fs-discriminator"),
    "unique_names": ("indirect.c", f"{CLANG} -funique-internal-linkage-names"),
    "block_sections": ("tail.c", f"{CLANG} -fbasic-block-sections=all"),
    "special_flow": ("flow.c", f"{CLANG} -Wl,-z,now"),
    "names_by_gcc": ("names.cpp", "g++"),
    "dropped_code": ("inline.c", f"{CLANG} -ffunction-sections -Wl,--gc-sections"),
    "line_tables_only": ("inline.c", f"{CLANG} -Xclang -debug-info-kind=line-tables-only"),
}


@needs("clang-19", "llvm-profgen-19", "ld.lld-19", "gcc", "g++")
class Oracle(PgoScenario):
    def check_variant(self, source, compiler):
        self.build(source, compiler)
        whole = self.record()
        self.assertEqual(self.converted(sampled(whole, 32, 37)), self.profgen("--perfscript=script"))
        reference = self.profgen("--perfscript=trace")
        self.assertIn("main:", reference)
        self.assertEqual(self.converted(whole), reference)
        self.assertEqual(self.written("./prog"), reference)
        self.assertEqual(self.written("--code-cache-size=24K", "./prog"), reference)

    def test_unsymbolized_samples_are_the_same(self):
        for flags in (PIE, FIXED, "-fuse-ld=lld"):
            self.build("indirect.c", f"{CLANG} {flags}")
            script = sampled(self.record(), 16, 11)
            for ours, theirs in (("yes", 1), ("no", 0)):
                self.assertEqual(
                    self.converted(script, "--format=unsymbolized", f"--use-offset={ours}"),
                    self.profgen("--perfscript=script --skip-symbolization", f"--use-offset={theirs}"))

    def test_an_unsymbolized_run_gives_the_profile_of_the_whole_trace(self):
        for source, flags in (("tail.c", ""), ("flow.c", "-fpseudo-probe-for-profiling"),
                              ("inline.c", "-fpseudo-probe-for-profiling")):
            self.build(source, f"{CLANG} {flags}")
            self.record()
            reference = self.profgen("--perfscript=trace")
            self.assertEqual("!CFGChecksum" in reference, bool(flags))
            self.written("--format=unsymbolized", "./prog")
            self.assertEqual(self.profgen("--unsymbolized-profile=out"), reference)

    def test_random_lines_and_discriminators(self):
        chance = random.Random(1)

        def scramble(match):
            line = chance.choice([0, chance.randrange(50), chance.randrange(200_000)])
            return f"{match[1]} {line} 0 discriminator {chance.getrandbits(chance.randrange(1, 32))}"

        for flags in ("-gdwarf-5", "-gdwarf-3", "-gdwarf64", "-mllvm -enable-fs-discriminator"):
            assembly = self.shell(f"{CLANG} -O2 -g {flags} -S '{PROGRAMS}/inline.c' -o -")
            self.write("scrambled.s", re.sub(r"(\.loc\s+\d+) .*", scramble, assembly))
            self.shell(f"clang-19 {flags} -c scrambled.s && clang-19 scrambled.o -o prog")
            self.assertEqual(self.converted(self.record()), self.profgen("--perfscript=trace"))

    def test_random_samples_with_lost_and_wrong_records(self):
        self.build("indirect.c")
        *mappings, sample = self.record().splitlines()
        entries = [[int(end, 16) for end in entry] for entry in re.findall(r"(0x\w+)/(0x\w+)/", sample)]
        chance = random.Random(2)
        lines = mappings
        for _ in range(400):
            start = chance.randrange(len(entries))
            window = [[end + chance.choice([0] * 30 + [1, -2, 1 << 40]) for end in entry]
                      for entry in entries[start:start + chance.randrange(1, 33)] if chance.random() < 0.98]
            if window and chance.random() < 0.2:
                lines.append(str(chance.randrange(1, 1000)))
            if window:
                lines.append(" 1234" + "".join(f" {a:#x}/{b:#x}/P/-/-/0" for a, b in window))
        self.assertEqual(self.converted("\n".join(lines) + "\n"), self.profgen("--perfscript=script"))

    def test_every_form_of_debug_information_gives_the_same(self):
        self.build("inline.c")
        expected = self.written("./prog")
        self.shell("objcopy --only-keep-debug prog prog.debug")
        self.shell("objcopy --strip-all --add-gnu-debuglink=prog.debug prog")
        self.assertEqual(self.written("./prog"), expected)
        for flags in ("-gdwarf-4", "-gsplit-dwarf", "-gz=zlib", "-Wl,--compress-debug-sections=zstd",
                      "-Wl,--compress-debug-sections=zlib-gnu", "-static"):
            with self.subTest(flags):
                self.build("inline.c", f"{CLANG} {flags}")
                self.pgo("./prog")
                self.assertEqual(self.text("out"), expected)
                (self.directory / "out").unlink()


for name, variant in VARIANTS.items():
    setattr(Oracle, f"test_{name}", lambda self, variant=variant: self.check_variant(*variant))
