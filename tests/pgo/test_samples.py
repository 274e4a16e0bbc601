"""`everycall pgo --perf-script` on what real recordings hold, and on bad input."""

import gzip
import re

from pgo.scenario import PROGRAMS, PgoScenario, heads, sampled
from support import EVERYCALL, needs

ELSEWHERE = 0x10000000


class Plt(PgoScenario):
    def test_a_sample_that_ends_in_the_plt_keeps_the_code_after_the_return(self):
        self.shell(f"gcc -no-pie -nostartfiles '{PROGRAMS}/rand_loop.S' -o prog "
                   "-Wl,--section-start=.plt=0x400530,-Ttext=0x400870,-z,noseparate-code")
        self.assertRegex(self.shell("objdump -d prog"), r"400870:.*call +400540 <rand@plt>")
        sample = ("400870 0x400870/0x400540/P/-/-/1 0x4008bf/0x400870/P/-/-/7 "
                  "0x7f7448e88cc1/0x400875/P/-/-/1\n")
        self.assertEqual(self.converted(sample, "--format=unsymbolized", "--use-offset=no").split(),
                         ["2", "400870-400870:1", "400875-4008bf:1", "2", "1->400875:1", "4008bf->400870:1"])


class Recordings(PgoScenario):
    script = None  # Single-stepping is slow, and every test's build is the same.

    def setUp(self):
        super().setUp()
        self.build("split.c", "gcc -fPIE -pie -Wl,--build-id")
        Recordings.script = self.script or sampled(self.record(), 16, 19)
        self.expected = self.converted(self.script)
        lines = self.script.splitlines()
        [self.mapping] = [line for line in lines if line.endswith("/prog")]
        self.samples = [line for line in lines if "PERF_RECORD" not in line]
        self.build_id = re.search(r"Build ID: (\w+)", self.shell("readelf -n prog"))[1]

    def mapped(self, pid=1000, shift=0, path="/gone/prog", details="00:00 0 0"):
        start, size, offset = (int(number, 16) for number in re.findall(r"0x\w+", self.mapping)[:3])
        return (f"PERF_RECORD_MMAP2 {pid}/{pid}: [{start + shift:#x}({size:#x}) @ {offset:#x} {details}]: "
                f"r-xp {path}")

    @staticmethod
    def moved(sample):
        return re.sub(r"0x\w+", lambda number: hex(int(number[0], 16) + ELSEWHERE), sample)

    def check(self, lines, *words):
        self.assertEqual(self.converted("\n".join(lines) + "\n", *words), self.expected)

    def check_refused(self, expected, lines):
        self.write("script", "".join(line + "\n" for line in lines))
        self.refused(expected, "--perf-script=script")

    def check_warning(self, expected, lines):
        self.write("script", "\n".join(lines))
        done = self.pgo("--perf-script=script")
        self.assertRegex(done.stderr, expected)
        self.assertEqual(done.returncode, 0)

    def test_blanks_after_the_lines_change_nothing(self):
        self.check(line + " \t" for line in [self.mapped(), *self.samples])

    def test_processes_at_different_addresses_add_up(self):
        mappings = [self.mapped(7), self.mapped(8, ELSEWHERE)]
        for first, second in (("", ""), ("prog 7 ", "prog 8 ")):
            self.check(mappings + [first + sample if index % 2 else second + self.moved(sample)
                                   for index, sample in enumerate(self.samples)])

    def test_processes_whose_mappings_overlap_are_told_apart_by_their_ids(self):
        self.check([self.mapped(7), self.mapped(8, -0x100), *(f"7/7 {sample}" for sample in self.samples)])

    def test_other_programs_at_the_same_address_are_left_out(self):
        events = [self.mapped(7), self.mapped(8, path="/gone/other"),
                  "other 8 PERF_RECORD_FORK(9:9):(8:8)", "other 9 PERF_RECORD_FORK(9:10):(9:9)"]
        self.check(events + [f"x {task} {sample}" for sample in self.samples for task in (7, 8, 9, 10)])
        self.check_warning("other code was mapped at the addresses of prog", events + self.samples)

    def test_an_exec_ends_the_mapping(self):
        samples = [f"7 {sample}" for sample in self.samples]
        self.check([self.mapped(7), *samples, self.mapped(7, path="/gone/next"), *samples])

    def test_a_child_of_an_unrecorded_fork_has_the_mapping_of_its_parent(self):
        self.check([self.mapped(7), self.mapped(8, ELSEWHERE, "/gone/plugin.so"),
                    *(f"8 {sample}" for sample in self.samples)])

    def test_columns_are_skipped(self):
        for columns in ("Web Content 2  1000 [003] 51.250: 200003 cycles:u: ", " 1000/1001 ", "cafe 31 "):
            self.check([columns + line for line in [self.mapped(), *self.samples]])

    def test_fields_of_other_versions_and_options(self):
        for old, new in (("/P/-/-/0", "/M/-/-/12/COND/NON_SPEC_CORRECT_PATH"), ("/P/-/-/0", ""),
                         (r"(0x\w+)/", r"\1(/opt/my (old) app/prog)/"), ("$", " insn: 48 89 e5")):
            samples = [re.sub(old, new, sample) for sample in self.samples]
            self.check(["# header 0x1/0x2/", self.mapped(), *samples])

    def test_call_stacks_change_nothing_and_keep_the_process(self):
        stacks = [f"\t{sample.split()[0]:>16}\n\t    7ffff7dd1234\n {sample.split(None, 1)[1]}"
                  for sample in self.samples]
        self.check([self.mapped(), *("\n" + stack for stack in stacks)])
        self.check([self.mapped(7), self.mapped(8, path="/gone/other"),
                    *(f"\nprog {pid} \n{stack}" for stack in stacks for pid in (7, 8))])

    def test_a_repeat_count_multiplies_one_sample(self):
        self.expected = self.converted("\n".join([self.mapped(), *self.samples[:1] * 2, *self.samples]))
        self.check([self.mapped(), "3", *self.samples])

    def test_forms_of_mappings(self):
        self.check([self.mapped(details="").replace("MMAP2", "MMAP").replace("r-xp", "x"), *self.samples])
        self.check([self.mapped(path="/my build/prog (deleted)"), *self.samples])
        data = re.sub(r"@ 0x\w+", "@ 0", self.mapped(shift=-0x1000)).replace("r-xp", "r--p")
        self.check([data, self.mapped(), self.mapped(shift=0x40).replace("r-xp", "rw-p"), *self.samples])

    def test_the_mapping_of_an_old_kernel_covers_nothing(self):
        kernel = "PERF_RECORD_MMAP -1/0: [0(0xffffffff9fffffff) @ 0xffffffff80200000]: x [kernel.kallsyms]"
        self.check([kernel, self.mapped(), *self.samples])

    def test_a_renamed_binary_is_found(self):
        self.check([self.mapped(path="/gone/old", details=f"<{self.build_id}>"), *self.samples])
        self.check([self.mapped(path="/gone/old"), *self.samples], "--mapped-as=old")
        self.shell("strip prog -o installed")
        self.check([self.mapped(path=self.directory / "installed"), *self.samples])

    @needs("zstd")
    def test_compressed_input_line_endings_and_pipes(self):
        self.assertEqual(self.converted(self.script.replace("\n", "\r\n")), self.expected)
        (self.directory / "packed").write_bytes(gzip.compress(self.script.encode()))
        self.assertEqual(self.written("--perf-script=packed"), self.expected)
        piped = self.shell(f"zstd -c script | '{EVERYCALL}' pgo --binary=prog --perf-script=- -o -")
        self.assertEqual(piped, self.expected)
        self.shell("truncate -s -20 packed")
        self.refused("packed", "--perf-script=packed")

    def test_a_damaged_entry_ends_its_sample(self):
        self.check_warning(r"script:2: expected a branch.*in all: 2\)",
                           [self.mapped(), self.samples[0] + " 0x12/zz/ " + self.samples[0].split(None, 1)[1],
                            *self.samples[1:], " 55 0x5555/0x"])
        self.assertEqual(self.text("out"), self.expected)

    def test_samples_of_another_build_draw_a_warning(self):
        self.check_warning("start no instruction; is it the build that was recorded",
                           [self.mapped(), self.mapped(8, ELSEWHERE + 1), *self.samples,
                            *map(self.moved, self.samples)])

    def test_what_gives_no_profile_says_what_to_do(self):
        self.check_refused("no branch stacks; record with perf record -b", [])
        self.check_refused("no branch stacks", [self.mapped(), " 555555555040", " 555555555044"])
        self.check_refused("add --show-mmap-events", self.samples)
        self.check_refused("only of /gone/prig, /gone/libc.so; .*--mapped-as",
                           [self.mapped(path="/gone/libc.so"), self.mapped(path="/gone/prig"), *self.samples])
        self.check_refused("another build of prog", [self.mapped(details="<0123456789>"), *self.samples])
        self.check_refused("none of the .* samples", [self.mapped(), *map(self.moved, self.samples)])
        self.check_refused("turn it into text with perf script", ["PERFILE2h\0\0\0"])

    def test_a_binary_that_will_not_do(self):
        self.refused("cannot open missing", "--perf-script=script", binary="missing")
        self.refused("not an x86-64 executable", "--perf-script=script", binary="script")
        self.shell("objcopy --only-keep-debug prog prog.debug; strip -g prog")
        self.refused("no sections with code", "--perf-script=script", binary="prog.debug")
        self.refused("no debug information; build it with -g", "--perf-script=script")
        self.assertIn("\nF ", self.written("--perf-script=script", "--format=bolt"))

    def test_bad_options(self):
        self.refused("either a program")
        self.refused("but not both", "--perf-script=script", "./prog")
        self.refused("takes llvm, unsymbolized, bolt or gcc", "--format=afdo", "./prog")
        self.refused("did you mean --perf-script", "--perfscript=script")
        self.refused("prog is an input", "--perf-script=script", "-o", "prog")
        self.refused("cannot write missing/out", "--perf-script=script", "-o", "missing/out")
        self.assertIn("step", heads(self.written("--perf-script=script")))
