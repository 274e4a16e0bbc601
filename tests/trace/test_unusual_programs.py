"""Programs that do what would hide calls from the recorder, or make its hooks fatal."""

import os

from support import needs
from trace.scenario import BARE_HOOKS, LIBRARY, TraceScenario, arcs_of, built, calls_of

WORK = "__attribute__((noinline)) void work(void) { __asm__ volatile(\"\"); }\n"
FIVE_CALLS = "for (int i = 0; i < 5; i++) work();"
HOOKS = "-finstrument-functions"

IFUNC = WORK + """
static void (*choose(void))(void) { return work; }
static void chosen(void) __attribute__((ifunc("choose")));
int entry(void) { for (int i = 0; i < 5; i++) chosen(); return 0; }
"""

LOADER = """
#define _GNU_SOURCE
#include <dlfcn.h>
int main(int argc, char **argv) {
    void *library = argc == 1 ? dlopen("plugin.so", RTLD_LAZY | RTLD_DEEPBIND)
                              : dlmopen(LM_ID_NEWLM, "plugin.so", RTLD_NOW);
    ((void (*)(void))dlsym(library, "entry"))();
}
"""

PRCTL = "#include <pthread.h>\n#include <sys/prctl.h>\n#include <unistd.h>\n" + WORK


class UnusualPrograms(TraceScenario):
    def build(self, text, flags, output="prog", compiler="gcc"):
        (self.directory / f"{output}.c").write_text(text)
        self.shell(f"{compiler} -O1 {output}.c {flags} -o {output}")

    def warned(self, *words):
        done = self.trace("-q", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr, calls_of(self.report())

    def test_a_child_with_an_environment_of_its_own_is_traced(self):
        self.assertEqual(calls_of(self.record(built("children.c", f"gcc -O1 {HOOKS}", "")))["work"], 12)
        self.assertEqual(self.output, "")

    def test_so_is_the_child_of_a_static_program(self):
        self.assertEqual(calls_of(self.record(built("children.c", f"gcc -static {BARE_HOOKS}")))["work"], 12)
        self.assertEqual(self.output, "")

    def test_a_child_keeps_its_own_variables(self):
        self.warned("--hooks", "sh", "-c", "env -i A=1 LD_PRELOAD=libm.so.6 env >seen")
        self.assertRegex((self.directory / "seen").read_text(), r"^A=1\nLD_PRELOAD=libm.so.6:.*libeverycall")

    def build_plugin(self, flags=""):
        self.build(WORK + f"void entry(void) {{ {FIVE_CALLS} }}", f"-shared -fPIC {HOOKS} {flags}",
                   "plugin.so")
        self.build(LOADER, f"{HOOKS} -Wl,-rpath,'$ORIGIN'")

    def test_a_plugin_that_binds_deeply_is_recorded(self):
        for flags in "", "-fno-plt":
            self.build_plugin(flags)
            self.assertEqual(arcs_of(self.record("./prog"))["entry", "work"], 5)

    def test_a_plugin_in_another_namespace_draws_a_warning(self):
        for flags in "", f"-Wl,--no-as-needed {LIBRARY}":
            self.build_plugin(flags)
            warning, calls = self.warned("./prog", "apart")
            self.assertIn("dlmopen", warning)
            self.assertEqual(calls, {"main": 1})

    def test_an_ifunc_resolver_may_run_before_the_recorder_can(self):
        main = "int entry(void); int main(void) { return entry(); }"
        self.build(IFUNC + main, f"-static {BARE_HOOKS} {LIBRARY}", "static")
        self.build(IFUNC, f"-shared -fPIC -fno-plt {HOOKS}", "library.so")
        self.build(main, "./library.so", "dynamic")
        for program in "./static", "./dynamic":
            warning, calls = self.warned(program)
            self.assertIn("IFUNC", warning)
            self.assertEqual(calls["work"], 5)

    def test_a_function_with_target_clones_has_its_name(self):
        self.build('__attribute__((target_clones("avx2", "default"))) void work(void) { __asm__(""); }\n'
                   f"int main(void) {{ {FIVE_CALLS} }}", HOOKS)
        calls = calls_of(self.record("./prog"))
        self.assertEqual([count for name, count in calls.items() if name.startswith("work")], [5])

    def test_calls_are_recorded_while_the_time_stamp_counter_is_off(self):
        text = PRCTL + f"""
            void *other(void *none) {{ {FIVE_CALLS} return none; }}
            int main(void) {{
                pthread_t thread;
                int setting;
                prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
                {FIVE_CALLS}
                pthread_create(&thread, 0, other, 0);
                pthread_join(thread, 0);
                prctl(PR_GET_TSC, &setting);
                return setting != PR_TSC_SIGSEGV;
            }}"""
        for flags in HOOKS, f"-static {BARE_HOOKS} {LIBRARY}", "":
            with self.subTest(flags):
                self.build(text, flags)
                self.assertEqual(calls_of(self.record("./prog"))["work"], 10)

    def test_strict_seccomp_ends_the_recording_and_not_the_program(self):
        self.build(PRCTL + "int main(void) { work(); prctl(PR_SET_SECCOMP, 1); "
                   f"{FIVE_CALLS} syscall(60, 0); }}",
                   HOOKS)
        if self.run_here("./prog").returncode:
            self.skipTest("needs strict seccomp")
        self.assertIn("strict seccomp", self.warned("./prog")[0])

    def test_a_stack_in_a_local_array_is_apart_from_the_stack_around_it(self):
        plain, hooked = built("local_stacks.c", "gcc -O1", ""), built("local_stacks.c")
        for program, way in (plain, "context"), (plain, "signal"), (plain, "own"), \
                (hooked, "context"), (hooked, "signal"):
            with self.subTest(way=way, hooks=program == hooked):
                report = self.record(program, way)
                self.assertEqual((arcs_of(report).get(("scheduler", "work")), calls_of(report)["aside"]),
                                 (5, 5))

    def test_hooks_are_looked_for_in_the_libraries_of_the_childs_environment(self):
        self.shell("mkdir lib")
        self.build("static inline __attribute__((always_inline)) void inlined(void) {}\n"
                   "void entry(void) { inlined(); }", f"-shared -fPIC {HOOKS}", "lib/libhooked.so")
        self.build("void entry(void); int main(void) { entry(); }", "-Llib -lhooked")
        report = self.record("sh", "-c", "cd lib; LD_LIBRARY_PATH=. ../prog")
        self.assertEqual(arcs_of(report)["entry", "inlined"], 1)

    @needs("gdb")
    def test_a_debugger_can_stop_its_child(self):
        self.build("int main(void) { return 0; }", "-g")
        done = self.trace("-q", "--only=main", "gdb", "-nx", "-q", "-batch", "-ex", "break main", "-ex",
                          "run",
                          "-ex", "continue", "./prog")
        self.assertIn("Breakpoint 1, main", done.stdout)

    @needs("setpriv")
    def test_a_program_that_becomes_another_user_goes_on(self):
        if os.getuid():
            self.skipTest("needs root")
        done = self.trace("-q", "setpriv", "--reuid", "65534", "/bin/echo", "hello")
        self.assertEqual((done.returncode, done.stdout), (0, "hello\n"))
        self.assertIn("warning", done.stderr)
