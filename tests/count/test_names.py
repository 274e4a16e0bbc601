"""Names and lines, from every kind of debug information, and from none."""

import random
import re
from os.path import basename

from support import EVERYCALL, TESTS, Scenario, arcs, needs, self_costs

LINES = {("first.c", 11): 30, ("first.c", 12): 50, ("second.c", 21): 7, ("second.c", 22): 11}


class Names(Scenario):
    def build(self, compiler="gcc", flags="-g"):
        source = f"{TESTS}/count/cases/user-dwarf-split.c"
        self.shell(f"{compiler} -O1 {flags} -c '{source}' -o a.o\n"
                   f"{compiler} -O1 {flags} -c '{source}' -DSECOND -o b.o\n"
                   f"{compiler} {flags} a.o b.o -o prog")

    def assert_lines(self, part):
        found = {(basename(line.file), line.number): cost["Ir"]
                 for (_, line), cost in part.line_cost.items()}
        self.assertEqual({key: found.get(key) for key in LINES}, LINES)

    def section(self, name):
        [(offset, size)] = re.findall(rf"\] {name} +\w+ +\w+ (\w+) (\w+)", self.shell("readelf -SW prog"))
        return int(offset, 16), int(size, 16)

    @needs("clang")
    def test_both_compilers_in_every_form(self):
        for compiler in "gcc", "clang":
            for version in 4, 5:
                for form in "", "-gsplit-dwarf", "-gz", "-ffunction-sections -Wl,--gc-sections":
                    with self.subTest(compiler=compiler, version=version, form=form):
                        self.build(compiler, f"-gdwarf-{version} {form}")
                        self.assert_lines(self.profile("./prog"))

    @needs("clang")
    def test_rare_forms_of_the_line_table(self):
        for compiler, flags in [("gcc", "-gdwarf-2"), ("gcc", "-gdwarf-3"), ("clang", "-gdwarf-5 -gdwarf64"),
                                ("clang", "-gdwarf-5 -gembed-source"),
                                ("clang", "-g -fpseudo-probe-for-profiling")]:
            with self.subTest(flags):
                self.build(compiler, flags)
                self.assert_lines(self.profile("./prog"))

    @needs("clang")
    def test_paths_are_whole(self):
        self.shell("mkdir -p src/deep\n"
                   "echo 'int twice(int n) { return 2 * n; }' >src/deep/twice.h\n"
                   "printf '#include \"twice.h\"\\nint main() { return twice(0); }\\n' >src/main.c")
        for command in ("gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4", "clang -gdwarf-5"):
            for include in "src/deep", "$PWD/src/deep":
                with self.subTest(command=command, include=include):
                    self.shell(f"{command} -I{include} src/main.c -o prog")
                    files = {line.file for _, line in self.profile("./prog").line_cost}
                    self.assertIn(f"{self.directory}/src/main.c", files)
                    self.assertIn(f"{self.directory}/src/deep/twice.h", files)

    def test_each_compression(self):
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method):
                self.build()
                self.shell(f"objcopy --compress-debug-sections={method} prog")
                self.assert_lines(self.profile("./prog"))

    @needs("clang")
    def test_line_tables_alone_give_the_lines_that_the_units_give(self):
        def lines(*options):
            return set(self.profile("--dump-instr=yes", *options, "./prog").line_cost)
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                self.build(compiler, '-gdwarf-5 -gz -ffunction-sections -fdebug-prefix-map="$PWD"=./here')
                self.assertEqual(lines(), lines("--read-inline-info=yes"))

    def test_units_of_two_versions_in_one_compressed_file(self):
        self.build(flags="-gdwarf-5")
        self.shell(f"gcc -O1 -gdwarf-4 -c '{TESTS}/count/cases/user-dwarf-split.c' -DSECOND -o b.o\n"
                   "gcc -gz a.o b.o -o prog")
        self.assert_lines(self.profile("./prog"))

    def assert_inlined(self):
        self.profile("--read-inline-info=yes", "./prog")
        self.assertIn("cfni=multiply\n", (self.directory / "out").read_text())

    def test_split_units_are_found_beside_a_compressed_program(self):
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method):
                self.compile("rare-branch.c", '-O2 -g -gsplit-dwarf -fdebug-prefix-map="$PWD"=.')
                self.shell(f"objcopy --compress-debug-sections={method} prog")
                self.assert_inlined()

    @needs("dwz")
    def test_what_dwz_has_moved_to_another_file_is_read(self):
        self.compile("rare-branch.c", "-O2 -g")
        self.shell("mkdir shared && cp prog twin && dwz -m shared/common prog twin\n"
                   "objcopy --compress-debug-sections=zstd prog\n"
                   "objcopy --compress-debug-sections=zstd shared/common")
        self.assert_inlined()

    def own_functions(self, part):
        return {function.name for function in part.self_cost if function.obj.endswith("/prog")}

    @needs("clang-19")
    def test_the_parts_that_clang_splits_off_belong_to_their_function(self):
        self.compile("rare-branch.c", "-O2", "clang-19")
        whole = self.profile("./prog", "rare")
        (self.directory / "blocks").write_text("!work\n!!0\n")
        for sections, suffix in ("all", "work.__part.1"), ("list=blocks", "work.cold"):
            with self.subTest(sections):
                self.compile("rare-branch.c", f"-O2 -fbasic-block-sections={sections}", "clang-19")
                self.assertIn(suffix, self.shell("nm prog"))
                split = self.profile("./prog", "rare")
                self.assertEqual(self.own_functions(split), self.own_functions(whole))
                self.assertEqual(arcs(split)["main", "work"][0], 1000)

    def test_a_name_that_only_looks_like_a_part_is_a_function(self):
        self.shell("""echo 'void warm(void) asm("cache.warm"); __attribute__((noipa)) void warm(void) {}
                   __attribute__((noipa)) void jump(void) { warm(); } int main(void) { jump(); }' >a.c
                   gcc -O2 a.c -o prog""")
        self.assertEqual(arcs(self.profile("./prog"))["jump", "cache.warm"], (1, 1))

    @needs("xz")
    def test_mini_debug_info_adds_to_the_exported_symbols(self):
        self.compile("rare-branch.c", "-O2 -Wl,--export-dynamic-symbol=main")
        named = self.profile("./prog")
        self.shell("objcopy --only-keep-debug prog all && objcopy -S -K work all symbols && xz symbols\n"
                   "head -c 100 symbols.xz >cut.xz && strip prog\n"
                   "objcopy --add-section .gnu_debugdata=cut.xz prog damaged\n"
                   "objcopy --add-section .gnu_debugdata=symbols.xz prog")
        self.assertEqual(arcs(self.profile("./prog"))["main", "work"], arcs(named)["main", "work"])
        self.assertIn(".gnu_debugdata cannot be unpacked", self.count("-o", "out", "./damaged").stderr)

    def test_more_libraries_than_descriptors_all_have_names_and_lines(self):
        self.compile("load-libraries.c")
        self.shell("echo 'int plugin(void) { return 1; }' >plugin.c; gcc -g -shared -fPIC plugin.c -o 0.so\n"
                   "for n in $(seq 99); do cp 0.so $n.so; done\n"
                   f"ulimit -n 64; '{EVERYCALL}' count -q -o out ./prog 100")
        plugins = [function.file for function in self.read().self_cost if function.name == "plugin"]
        self.assertEqual(plugins, [f"{self.directory}/plugin.c"] * 100)

    def test_a_debug_file_from_another_build_is_not_used(self):
        self.build(flags="-g -DOTHER -fno-omit-frame-pointer")
        self.shell("objcopy --only-keep-debug prog prog.debug")
        self.build()
        self.shell("objcopy --strip-all --add-gnu-debuglink=prog.debug prog")
        done = self.count("-q", "-o", "out", "./prog")
        self.assertIn("prog.debug is damaged or from another build", done.stderr)
        self.assertNotIn("first", self_costs(self.read()))

    def test_a_stripped_program_has_the_same_functions_by_address(self):
        self.build()
        named = self.profile("./prog")
        address = {name: f"0x{value}" for value, _, name in
                   (line.split() for line in self.shell("nm --defined-only prog").splitlines())}
        self.shell("strip prog")
        self.assertEqual(arcs(self.profile("./prog"))[address["main"], address["first"]],
                         arcs(named)["main", "first"])

    def test_the_summary_says_why_names_are_addresses(self):
        self.compile("../../../examples/words.c", "-O1 -fno-inline")
        self.assertNotIn("prog is stripped", self.count("-o", "out", "./prog").stderr)
        self.shell("strip prog")
        self.assertIn("prog is stripped; install its debug symbols", self.count("-o", "out", "./prog").stderr)

    def test_damage_costs_only_names(self):
        self.build()
        whole, image = self.profile("./prog"), (self.directory / "prog").read_bytes()
        sections = [".debug_info", ".debug_line", ".debug_abbrev"]
        places = {name: self.section(name) for name in sections + [".debug_line_str", ".strtab"]}
        chance = random.Random(1)
        for name, (offset, size) in places.items():
            for garbled in size, 1, 3, 10:
                with self.subTest(section=name, garbled=garbled):
                    damaged = bytearray(image)
                    for place in chance.sample(range(offset, offset + size), garbled):
                        damaged[place] = 0xfe if garbled == size else chance.randrange(256)
                    (self.directory / "prog").write_bytes(damaged)
                    done = self.count("-q", "-o", "out", "--read-inline-info=yes", "./prog")
                    self.assertEqual((done.returncode, self.read().totals), (0, whole.totals))
                    if garbled == size and name in sections:
                        self.assertRegex(done.stderr, r"\A.*warning: .*prog is damaged.*\n\Z")
                        self.assertEqual(self_costs(self.read()), self_costs(whole))

    def test_demangling_can_be_turned_off(self):
        self.compile("shapes.cpp", compiler="g++")
        self.assertIn("shapes::Polygon<3>::area() const", self_costs(self.profile("./prog")))
        self.assertIn("_ZN6shapes9fibonacciEi'2", self_costs(self.profile("--demangle=no", "./prog")))

    def test_a_cpp_pattern_needs_no_parameter_list(self):
        self.compile("shapes.cpp", compiler="g++")
        whole = self.profile("./prog")
        skipped = self.profile("--fn-skip=shapes::fibonacci", "./prog")
        self.assertEqual(skipped.totals, whole.totals)
        self.assertEqual(self_costs(skipped)["main"] - self_costs(whole)["main"],
                         arcs(whole)["main", "shapes::fibonacci(int)"][1])

    @needs("ld.lld", "ld.gold")
    def test_stubs_of_every_linker_are_folded(self):
        self.shell("echo '#include <string.h>\n__attribute__((noipa)) long f(char *s) { return strlen(s); }"
                   "int main(int n, char **v) { return !(f(v[0]) + f(v[0])); }' > a.c")
        for linker in "bfd", "gold", "lld":
            for flags in "", "-static", "-no-pie -fno-pie", "-fno-plt", "-Wl,-z,now":
                with self.subTest(linker=linker, flags=flags):
                    self.shell(f"gcc -O2 -fuse-ld={linker} {flags} a.c -o prog")
                    callees = {callee: calls for (caller, callee), (calls, _)
                               in arcs(self.profile("./prog")).items() if caller == "f"}
                    self.assertEqual(max(callees.values()), 2)
                    self.assertLessEqual(sum(callees.values()), 3)  # With the resolver.
                    self.assertFalse([name for name in callees if "PLT" in name])

    def test_a_library_that_is_overwritten_keeps_its_name(self):
        source = f"{TESTS}/count/cases/flow-dlopen-reload.c"
        self.shell(f"gcc -g -shared -fPIC -DNAME=first -DVALUE=1 '{source}' -o liba.so\n"
                   "echo '#include <dlfcn.h>\n#include <unistd.h>\n"
                   "int main() { void *l = dlopen(\"./liba.so\", 2); ((int (*)())dlsym(l, \"first\"))();"
                   "dlclose(l); return truncate(\"liba.so\", 0); }' | gcc -xc - -o prog")
        self.assertEqual(self.count("-q", "-o", "out", "./prog").returncode, 0)
        self.assertEqual(arcs(self.read())["main", "first"][0], 1)

    def test_the_address_of_a_stripped_function_is_a_pattern(self):
        self.shell("""echo '__attribute__((noipa)) int leaf(int n) { return n + 1; }
            int main(void) { for (int i = 0; i < 7; i++) leaf(i); }' >leaf.c
            gcc -O1 -fcf-protection=none leaf.c -o named && strip named -o prog""")
        [address] = [line.split()[0] for line in self.shell("nm named").splitlines() if " leaf" in line]
        self.assertEqual(self_costs(self.profile("./prog"))[f"0x{address}"], 14)
        for pattern in (f"0x{address}", f"prog+0x{address.lstrip('0')}"):
            self.assertEqual(self.profile(f"--toggle-collect={pattern}", "./prog").totals["Ir"], 14)
