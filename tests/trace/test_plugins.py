"""The compiler plugins. A program's own hooks say which functions the compiler gave hooks to."""

import bisect
import ctypes
import os
import re
import shutil
import unittest

from support import BUILD, EVERYCALL, TESTS, Scenario, needs

APP = "app.c lib/disk.c"
OPTION = "-fplugin-arg-instrument_attribute-"
FILES, NAMES, PATTERNS = (f"{OPTION}include-{kind}"
                          for kind in ("file-list", "function-list", "function-pattern"))
EXCLUDE = f"{OPTION}exclude-function-pattern"
BANNER = "Plugin: instrument_function attribute"

MARKED = {"defined", "declared", "tiny"}
IN_APP = {"main", "read_input", "thread_main", "step1", "step22"}
AREAS = {"geo::area(int)", "geo::area(int, int)"}
CONSTRUCTORS = {"Box<int>::Box(int)", "Box<long>::Box(long)"}
SHAPES = {"geo::area(int)", "Box<int>::get()", "Box<long>::get()", "int twice<int>(int)",
          "long twice<long>(long)", "main::LAMBDA::operator()(int) const"}

# The compiler's arguments, and the functions that get hooks.
LISTS = {
    APP: set(),
    f"{FILES}=lib/,bump.h {APP}": {"disk_open", "bump"},
    f"{FILES}=app.c {APP}": IN_APP,
    f"{NAMES}=read,p22 {APP}": {"read_input", "thread_main", "step22"},
    f"{PATTERNS}=read*,main,step? {APP}": {"read_input", "main", "step1"},
    f"{FILES}=bump.h {NAMES}=input {PATTERNS}=*22 {APP}": {"bump", "read_input", "step22"},
    f"{NAMES}=plain marked.c": MARKED | {"plain"},
    f"{FILES}=bump.h {FILES}=app.c {APP}": IN_APP | {"bump"},
    f"{NAMES}=step1 {NAMES}=input {APP}": {"step1", "read_input"},
    f"{PATTERNS}=step1 {PATTERNS}=main {APP}": {"step1", "main"},
    f"{FILES}=,bump.h,,nowhere, {APP}": {"bump"},
    f"{NAMES}=,step1,,input, {APP}": {"step1", "read_input"},
    f"{PATTERNS}=,step1,,main, {APP}": {"step1", "main"},
    f"{EXCLUDE}=step* {APP}": {"main", "read_input", "thread_main", "bump", "disk_open"},
    f"{EXCLUDE}=tiny,plain {NAMES}=plain marked.c": MARKED - {"tiny"},
    f"{NAMES}=disk_ {APP}": {"disk_open"},
    f"{PATTERNS}=disk_* {APP}": {"disk_open"},
    f"{NAMES}=geo::area,<int>::get,5twice shapes.cpp":
        AREAS | {"geo::area_sum(int)", "Box<int>::get()"},
    f"{PATTERNS}=geo::area,Box<*>::set,get shapes.cpp": AREAS | {"Box<int>::set(int)"},
    rf"{PATTERNS}=geo::area(int\,?int),twice<long>,*::Box shapes.cpp":
        CONSTRUCTORS | {"geo::area(int, int)", "long twice<long>(long)"},
}

# A bad option, and what the error has to mention.
ERRORS = {
    FILES: "include-file-list needs a value",
    NAMES: "include-function-list needs a value",
    f"{PATTERNS}=": "include-function-pattern needs a value",
    f"{OPTION}include-fuction-list=a": "include-fuction-list; did you mean include-function-list?",
    f"{FILES}s=a": "include-file-lists",
}


def built(plugin):
    return unittest.skipUnless((BUILD / plugin).exists(), f"this build has no {plugin}")


def listed(output, verdict):
    return sorted(re.findall(rf"^  {verdict} function: (.*)", output, re.M))


class PluginScenario(Scenario):
    compiler = "gcc"
    plain_hooks = False  # -finstrument-functions, and not what `config --cflags` gives.

    def setUp(self):
        super().setUp()
        shutil.copytree(TESTS / "trace/programs/choices", self.directory, dirs_exist_ok=True)
        kind = "clang" if "clang" in self.compiler else "gcc"
        path = self.shell(f"'{EVERYCALL}' config --{kind}-plugin").strip()
        self.plugin = f"-fpass-plugin={path}" if kind == "clang" else f"-fplugin={path}"
        *hooks, self.include = self.shell(f"'{EVERYCALL}' config --cflags={kind}").split()
        self.hooks = ["-finstrument-functions"] if self.plain_hooks else hooks

    def run_compiler(self, arguments, verbose=False):
        # MALLOC_PERTURB_ turns the use of an uninitialised pointer into a crash.
        environment = {**os.environ, "MALLOC_PERTURB_": "165", "VERBOSE": "1" if verbose else ""}
        return self.run_here(self.compiler, "-g", self.include, *self.hooks, self.plugin,
                             *arguments.split(), env=environment)

    def build(self, arguments, verbose=False):
        done = self.run_compiler(arguments, verbose)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def functions_at(self, addresses):
        symbols = re.findall(r"^(\w+) [tTW] (.+)", self.shell("nm -nC prog"), re.M)
        starts = [int(start, 16) for start, _ in symbols]
        names = [symbols[bisect.bisect(starts, int(address, 16)) - 1][1] for address in addresses]
        names = [re.sub(r" \[clone .*|\..*", "", name) for name in names]
        return [re.sub(r"\{lambda\(int\)#1\}|\$_0", "LAMBDA", name) for name in names]

    def check_choice(self, arguments, chosen):
        with self.subTest(arguments):
            self.shell("test -f hook.o || gcc -c hook.c")
            self.assertEqual(self.build(f"{arguments} hook.o -no-pie -o prog"), "")
            self.assertEqual(set(self.functions_at(self.shell("./prog").split())), chosen)


class Routes:
    """What holds for each compiler and each kind of hook."""

    lto = "-flto"
    marked_shapes = SHAPES | CONSTRUCTORS

    def test_the_attribute_chooses_however_the_program_is_optimised(self):
        for flags in ("-O0", "-O2", f"-O2 {self.lto}"):
            self.check_choice(f"{flags} marked.c", MARKED)
            self.check_choice(f"{flags} -DMARKED shapes.cpp", self.marked_shapes)

    def test_a_list_chooses_under_lto(self):
        self.check_choice(f"-O2 {self.lto} {NAMES}=open,step1 {APP}", {"disk_open", "step1"})

    def test_no_instrument_function_beats_the_attribute(self):
        self.check_choice("refused.c", {"main"})


class Options:
    """What holds for each plugin."""

    def test_lists_and_patterns_choose(self):
        for arguments, chosen in LISTS.items():
            self.check_choice(arguments, chosen)

    def test_a_bad_option_is_an_error_that_names_it(self):
        for option, mention in ERRORS.items():
            done = self.run_compiler(f"{option} -c app.c")
            self.assertEqual(done.returncode, 1)
            self.assertIn(mention, done.stderr)

    def test_verbose_lists_the_chosen(self):
        banner, *lines = self.build("-c marked.c", verbose=True).splitlines()
        self.assertEqual(banner, BANNER)
        self.assertEqual(sorted(lines), [f"  instrumented function: (marked.c:{line}) {name}" for
                                         line, name in enumerate(["defined", "declared", "tiny"], 3)])
        self.assertEqual(listed(self.build("-c refused.c", verbose=True), "instrumented"),
                         ["(refused.c:5) main"])

    def test_debug_adds_the_lists_the_reasons_and_the_rest(self):
        output = self.build(f"{OPTION}debug {NAMES}=step,no_name {FILES}=no_path -c app.c")
        for text in (BANNER, "include-function-list: no_name", "include-file-list: no_path",
                     "step22\n    its name contains step\n"):
            self.assertIn(text, output)
        self.assertEqual(listed(output, "instrumented"), ["(app.c:5) step1", "(app.c:6) step22"])
        self.assertEqual(listed(output.replace("(./", "("), "NOT instrumented"), [
            "(app.c:3) read_input", "(app.c:4) thread_main", "(app.c:7) main",
            "(inc/bump.h:1) bump"])

    def test_the_plugin_warns_when_nothing_asks_for_hooks(self):
        self.hooks = []
        done = self.run_compiler("-c app.c")
        self.assertEqual(done.returncode, 0)
        self.assertIn("no function gets hooks without", done.stderr)


@built("instrument_attribute.so")
class GccFentry(Routes, PluginScenario):
    def test_excluding_leaves_the_rest_to_be_inlined(self):
        inlined = {"bump", "step1", "step22"} if self.plain_hooks else set()
        self.check_choice(f"-O2 {EXCLUDE}=*_input,thread_* {APP}", {"main", "disk_open"} | inlined)

    def test_late_declarations_and_nested_functions_are_seen(self):
        self.check_choice("-O2 late.c", {"late", "nested"})

    def test_the_bodies_of_parallel_regions_get_no_hooks(self):
        self.check_choice("-fopenmp parallel.c", {"add"})


class GccPlain(Options, GccFentry):
    plain_hooks = True

    def test_a_gcc_that_lacks_its_functions_can_still_load_it(self):
        """GCC binds every symbol when it loads a plugin, and so does ctypes."""
        self.assertTrue(ctypes.CDLL(BUILD / "instrument_attribute.so").plugin_init)

    @needs("gcc-11")
    def test_another_gcc_is_refused(self):
        self.compiler = "gcc-11"
        done = self.run_compiler("-c app.c")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"was built for GCC \d+.*another build: 11\.")


@needs("clang-14", "ld.lld")
@built("instrument_attribute_clang14.so")
class Clang14Plain(Routes, PluginScenario):
    compiler, plain_hooks = "clang-14", True
    lto = "-flto -fuse-ld=lld"
    marked_shapes = SHAPES  # This version drops the annotations of constructors.


class Clang14AfterInlining(Options, Clang14Plain):
    plain_hooks = False

    def test_options_may_be_in_a_response_file(self):
        (self.directory / "flags").write_text(f"{NAMES}=plain")
        self.check_choice("@flags marked.c", MARKED | {"plain"})

    def test_a_file_list_needs_line_information(self):
        done = self.run_compiler(f"-g0 {FILES}=app.c -c app.c")
        self.assertEqual(done.returncode, 1)
        self.assertIn("include-file-list needs -g", done.stderr)

    def test_a_clang_that_has_no_pass_is_refused(self):
        shutil.copy(BUILD / "instrument_attribute_clang.so", self.directory / "alone.so")
        self.plugin = "-fpass-plugin=./alone.so"
        done = self.run_compiler("-c app.c")
        self.assertEqual(done.returncode, 1)
        self.assertIn("not built for Clang 14; install llvm-14-dev", done.stderr)


@needs("clang-19", "ld.lld-19")
@built("instrument_attribute_clang19.so")
class Clang19Plain(Routes, PluginScenario):
    compiler, plain_hooks = "clang-19", True
    lto = "-flto=thin -fuse-ld=lld"


class Clang19AfterInlining(Clang19Plain):
    plain_hooks = False
