"""The recorder and `everycall trace`: the right calls on every route, through every kind of end."""

import fcntl
import json
import os
import re
import resource
import signal
import subprocess

from support import BUILD, EVERYCALL, TESTS, needs
from trace.scenario import (
    BARE_HOOKS,
    KEEP_CALLS,
    LIBRARY,
    TraceScenario,
    arcs_of,
    built,
    calls_of,
    check_cases,
    row_of,
)

STATIC_LIBRARY = f"-I'{BUILD}/include' '{BUILD}/libeverycall.a'"


class Routes(TraceScenario):
    def check_maze(self, compiler, libraries="", **options):
        for seed in range(2):
            report = self.record(built("maze.c", compiler, libraries), seed, **options)
            expected = {(caller, callee): int(count)
                        for caller, callee, count in map(str.split, self.output.splitlines())}
            self.assertGreater(sum(expected.values()), 2000)
            self.assertEqual(arcs_of(report), expected)

    def test_the_cases_pass(self):
        check_cases(self, "-finstrument-functions")

    def test_the_cases_pass_with_the_recommended_hooks(self):
        check_cases(self, f"{KEEP_CALLS} {BARE_HOOKS} -Wl,--no-as-needed {LIBRARY}")

    def test_gcc_instrument_functions(self):
        self.check_maze("gcc -O2 -finstrument-functions")
        self.check_maze("gcc -O0 -finstrument-functions -fno-pie -no-pie")
        self.check_maze("g++ -xc++ -O2 -finstrument-functions -fno-plt")

    def test_gcc_fentry(self):
        self.check_maze(f"gcc -O2 {BARE_HOOKS}", LIBRARY)
        self.check_maze(f"g++ -xc++ -O2 {BARE_HOOKS}", LIBRARY)

    @needs("clang")
    def test_clang_instrument_functions(self):
        self.check_maze("clang -O2 -finstrument-functions")
        self.check_maze("clang++ -xc++ -O2 -finstrument-functions")

    @needs("clang")
    def test_clang_after_inlining(self):
        flags = f"$('{EVERYCALL}' config --cflags=clang)"
        self.check_maze(f"clang -O2 {flags}", LIBRARY)
        self.check_maze(f"clang++ -xc++ -O2 {flags}", LIBRARY)

    def test_the_static_library_in_a_dynamic_and_in_a_static_program(self):
        self.check_maze(f"gcc -O2 {BARE_HOOKS}", STATIC_LIBRARY)
        self.check_maze("gcc -O2 -finstrument-functions -static", STATIC_LIBRARY)

    def test_a_program_with_address_sanitizer(self):
        self.check_maze(f"gcc -O1 -fsanitize=address {BARE_HOOKS}", LIBRARY)

    def test_hooks_in_a_library_alone_are_found(self):
        (self.directory / "part.c").write_text("void part(void) {}")
        (self.directory / "main.c").write_text("void part(void); int main(void) { part(); }")
        self.shell("gcc -finstrument-functions -fPIC -shared part.c -o libpart.so && "
                   "gcc main.c -L. -lpart -Wl,-rpath,'$ORIGIN' -o prog")
        report = self.record("./prog")
        self.assertEqual(calls_of(report), {"part": 1})
        self.assert_noted(report, "self time includes the others")

    def test_the_report_says_whether_some_functions_have_no_hooks(self):
        for compiler, libraries in (f"gcc -O2 {BARE_HOOKS}", LIBRARY), ("gcc -O2 -finstrument-functions", ""):
            self.assert_noted(self.record(built("maze.c", compiler, libraries)), "includes the others")
        for compiler in f"g++ -O2 {BARE_HOOKS}", "g++ -O2 -finstrument-functions":
            notes = self.record(built("getters.cpp", compiler))["notes"]
            self.assertNotIn("includes the others", " ".join(notes))

    def symbols(self, options, library):
        lines = self.shell(f"nm {options} '{BUILD / library}'").splitlines()
        return {line.split()[-1] for line in lines if " w " not in line and " " in line}

    def test_the_library_exports_only_its_interface(self):
        own = "begin", "end", "mark", "snapshot", "scope_begin", "scope_end"
        wrapped = """dlclose dlmopen dlopen execl execle execlp execv execve execveat execvp execvpe fexecve
            makecontext popen posix_spawn posix_spawnp prctl sigaltstack system"""
        self.assertEqual(self.symbols("-D --defined-only", "libeverycall.so"), {
            "EVERYCALL_1", "__return__@@EVERYCALL_1", *(f"everycall_{name}@@EVERYCALL_1" for name in own),
            "__fentry__", "__cyg_profile_func_enter", "__cyg_profile_func_exit", *wrapped.split()})

    def test_the_hooks_change_no_vector_register_and_use_no_other_function_of_libc(self):
        stores_of_arguments = r"movq +%xmm[0-7],0x\w+\(%rsp\)"
        code = re.sub(stores_of_arguments, "", self.shell(f"objdump -d '{BUILD}/libeverycall.so'"))
        self.assertNotRegex(code, r"%[xyz]mm")
        self.assertEqual(self.symbols("-u", "libeverycall.a") | {"_GLOBAL_OFFSET_TABLE_"}, {
            "_GLOBAL_OFFSET_TABLE_", "__libc_stack_end", "environ", "pthread_atfork", "dlsym",
            "recorder_forget_unloaded", "__errno_location"})


class Scenes(TraceScenario):
    def play(self, *words, options=(), **more):
        return self.record(*options, built("scenes.c"), *words, **more)

    def test_durations_agree_with_the_programs_own_clock(self):
        for options in (), ("--clock=system",):
            report = self.play("timed", options=options)
            nap = row_of(report, "nap")
            self.assertTrue(60e6 <= nap["duration"]["max"] <= int(self.output) + 5000, (nap, self.output))
            self.assertEqual(nap["self"]["ns"], nap["duration"]["min"])
            self.assertEqual(row_of(report, "main")["inclusive"], report["totals"])
            self.assertTrue(nap["file"].endswith("scenes.c"))

    def test_a_program_runs_as_usual_when_it_is_not_traced(self):
        for scene in "blocks", "migrate":
            done = self.run_here(built("scenes.c"), scene)
            self.assertEqual((done.returncode, done.stderr, self.files()), (0, "", []))

    def test_threads_their_destructors_and_more_of_them_than_rings(self):
        def leave_few_rings():
            resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        sanitized = "libasan" in self.shell(f"ldd '{EVERYCALL}'")
        report = self.play("threads", 400, preexec_fn=None if sanitized else leave_few_rings)
        self.assertEqual(calls_of(report),
                         {"main": 1, "threads": 1, "work": 400, "many": 400, "farewell": 400, "tiny": 40400})
        self.assertEqual(report["lost_events"], 0)
        self.assertEqual(len(self.report("--by=thread")["functions"]), 401)

    def test_a_raw_fork_vfork_and_exec_go_into_one_file(self):
        calls = calls_of(self.play("children"))
        self.assertEqual((calls["tiny"], calls["main"], calls["count"]), (4321, 3, 2))

    def test_a_child_that_outlives_the_program_is_recorded_to_its_end(self):
        done = self.trace(built("scenes.c"), "daemonize", stdin=subprocess.DEVNULL)
        self.assertIn("still being recorded", done.stderr)
        self.assert_noted(self.report(), "still being recorded")
        (self.directory / "go").touch()
        self.wait_for_file()
        self.assertEqual(calls_of(self.report()), {"main": 1, "daemonize": 1, "many": 2, "tiny": 21})

    def wait_for_file(self):
        with open(self.directory / "everycall.trace") as file:
            fcntl.flock(file, fcntl.LOCK_SH)

    def test_a_block_outlives_the_function_that_began_it(self):
        report = self.play("blocks")
        self.assertEqual(arcs_of(report), {
            ("main", "blocks"): 1, ("blocks", "begin_for_me"): 1, ("begin_for_me", "wrapped"): 1,
            ("wrapped", "nap"): 1, ("wrapped", "end_for_me"): 1, ("blocks", "x" * 1023): 1,
            ("blocks", "(unnamed)"): 1, ("(unnamed)", "tiny"): 1})
        self.assertGreater(row_of(report, "wrapped")["duration"]["min"], 5e6)
        events = json.loads(self.shell(f"'{EVERYCALL}' export --format=chrome *.trace"))["traceEvents"]
        self.assertEqual(sum(event.get("name") == "twelve bytes" for event in events), 1)

    def test_blocks_need_no_hooks(self):
        report = self.record(built("scenes.c", "gcc -O2"), "blocks")
        self.assertEqual(calls_of(report), {"wrapped": 1, "x" * 1023: 1, "(unnamed)": 1})

    def test_a_fiber_keeps_its_calls_from_thread_to_thread(self):
        self.assertEqual(arcs_of(self.play("migrate")), {
            ("main", "migrate"): 1, ("migrate", "host"): 50, ("host", "many"): 100, ("many", "tiny"): 100,
            ("wander", "tiny"): 100})

    def test_fibers_that_nobody_announces_are_told_apart(self):
        for compiler in f"gcc -O2 {BARE_HOOKS}", "gcc -O2 -finstrument-functions":
            self.assertEqual(arcs_of(self.record(built("switcher.c", compiler))),
                             {("main", "yield"): 1, ("run", "step"): 29, ("step", "yield"): 29})

    def test_handlers_on_another_stack_interrupt_names_with_and_without_glibcs_rseq(self):
        for options, tunables in ((), ""), ((), "glibc.pthread.rseq=0"), (("--clock=system",), ""):
            report = self.play("alternate", options=options, env={**os.environ, "GLIBC_TUNABLES": tunables})
            calls, signals = calls_of(report), int(self.output)
            self.assertEqual(calls["interrupted, with a long name"], 30000)
            self.assertEqual(arcs_of(report).get(("in a handler, with a long name", "tiny"), 0), signals)

    def test_only_and_skip_give_time_to_the_callers(self):
        report = self.play("timed", options=["--skip=n?p", "--skip=many"])
        self.assertEqual(arcs_of(report), {("main", "timed"): 1, ("timed", "tiny"): 10})
        self.assertGreater(row_of(report, "timed")["self"]["ns"], 60e6)
        self.assert_noted(report, "self time includes the others")
        self.assertEqual(calls_of(self.play("count", 500000, options=["--only=many", "--only=main"])),
                         {"main": 1, "many": 1})
        self.assertEqual(calls_of(self.play("blocks", options=["--only=wrapped", "--only=tiny"])),
                         {"wrapped": 1, "tiny": 1})
        done = self.trace("-q", "--skip=tini", built("scenes.c"), "timed")
        self.assertRegex(done.stderr, "--skip=tini matched no function; the nearest: tiny")

    def test_min_time_keeps_the_long_calls_and_their_callers(self):
        report = self.play("stutter", 200, 100, "nap", options=["--min-time=100ms"])
        self.assertEqual(arcs_of(report)["frame", "nap"], 1)
        self.assertLess(sum(calls_of(report).values()), 20)

    def test_a_file_that_is_being_recorded_is_not_replaced(self):
        self.start_obeying()
        done = self.trace("true")
        self.assertEqual(done.returncode, 125)
        self.assertIn("everycall.trace is still being recorded", done.stderr)
        self.assertEqual(self.finish(), (0, ""))
        self.record("true")
        self.assertIn("obey", calls_of(self.report(file="everycall.trace.old")))

    def test_a_window_and_the_hooks_cost(self):
        report = self.play("count", 100000)
        self.assert_noted(report, "The hooks cost about")
        self.assertLess(self.report("--subtract-hooks")["totals"]["ns"], report["totals"]["ns"])
        self.play("timed")
        [nap] = self.report("--slowest=nap")["slowest"]
        window = self.report(f"--window={nap['start'] + 10**7}ns..{nap['start'] + 2 * 10**7}ns")
        self.assertEqual((window["totals"]["ns"], row_of(window, "nap")["self"]["ns"]), (10**7, 10**7))

    def test_a_full_ring_drops_and_counts_or_waits(self):
        self.start_obeying("--when-full=drop")
        self.command("f")
        collector = self.child_named("everycall-coll")
        os.kill(collector, signal.SIGSTOP)
        self.command("m")
        os.kill(collector, signal.SIGCONT)
        status, errors = self.finish()
        report = self.report()
        self.assertEqual(status, 0)
        self.assertIn("events were lost", errors)
        self.assertAlmostEqual(calls_of(report)["tiny"] + report["lost_events"] / 2, 1000100, delta=10)
        self.assertGreater(report["lost_events"], 1000000)

        report = self.play("count", 2000000)
        self.assertEqual((calls_of(report)["tiny"], report["lost_events"]), (2000000, 0))

    def test_a_killed_collector_leaves_a_readable_file_and_a_running_program(self):
        self.start_obeying()
        self.command("m")
        os.kill(self.child_named("everycall-coll"), signal.SIGKILL)
        self.command("mm")
        status, errors = self.finish()
        self.assertEqual(status, 125)
        self.assertIn("the collector was killed", errors)
        report = self.report()
        self.assertTrue(600000 < calls_of(report)["tiny"] <= 1000000)
        self.assert_noted(report, "truncated")

    def test_signals_to_the_command_reach_the_program_and_lose_nothing(self):
        for number in signal.SIGTERM, signal.SIGKILL:
            self.start_obeying()
            self.command("ff")
            self.process.send_signal(number)
            self.assertEqual(self.process.wait(timeout=60), -number)
            self.wait_for_file()
            report = self.report()
            self.assertEqual(calls_of(report), {"main": 1, "obey": 1, "many": 2, "tiny": 200})
            self.assert_noted(report, "Unfinished calls")


class Command(TraceScenario):
    def test_mistakes_are_named_before_anything_runs(self):
        program = built("scenes.c")
        (self.directory / "plain").touch()
        for words, status, message in [
            ([], 125, "name a program"),
            (["--mute-hat", program], 125, "did you mean --mute-hot"),
            (["--min-time=5", program], 125, "takes a time"),
            (["--flight=0", program], 125, "at least 4K"),
            (["--trigger=f@1ms", program], 125, "needs --flight"),
            (["--flight=1M", "--trigger=f", program], 125, "PATTERN@TIME"),
            (["--when-full=maybe", program], 125, "--when-full=wait or"),
            (["-o", "missing/x", program, "timed"], 125, "cannot write missing/x"),
            (["./absent"], 127, "absent"),
            (["./plain"], 126, "Permission denied"),
        ]:
            done = self.trace(*words)
            self.assertEqual((done.returncode, done.stdout), (status, ""), words)
            self.assertIn(message, done.stderr)
        self.assertEqual(self.files(), ["plain"])

    def test_the_status_is_the_programs_and_an_empty_trace_is_explained(self):
        done = self.trace("--hooks", "sh", "-c", "exit 3")
        self.assertEqual(done.returncode, 3)
        self.assertIn("No calls were recorded", done.stderr)
        self.assert_noted(self.report(), "No calls were recorded")

    def test_the_older_trace_is_kept_and_names_outlast_the_program(self):
        self.shell(f"cp '{built('scenes.c')}' copy")
        self.record("./copy", "count", 1)
        self.record("--hooks", "sh", "-c", "./copy count 2 && rm copy")
        self.assertEqual([calls_of(self.report(file=name))["tiny"] for name in self.files()], [2, 1])

    def test_closed_streams_and_a_childs_own_limits_do_no_harm(self):
        self.shell(f"'{EVERYCALL}' trace --skip=none '{built('scenes.c')}' count 5 <&- >&- 2>&-")
        self.assertEqual(calls_of(self.report())["tiny"], 5)
        done = self.trace("--hooks", "bash", "-c", f"ulimit -v 500000; ls; '{built('scenes.c')}' count 5")
        self.assertEqual((done.returncode, done.stderr.count("cannot reach the collector")), (0, 1))

    def test_a_trace_goes_through_a_pipe(self):
        output = self.shell(f"'{EVERYCALL}' trace -o /dev/stdout '{built('scenes.c')}' count 5 | "
                            f"'{EVERYCALL}' report --format=json -")
        self.assertEqual(calls_of(json.loads(output))["tiny"], 5)

    def test_a_full_disk_is_reported_and_the_program_goes_on(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
        done = self.trace(built("scenes.c"), "count", 2000000, preexec_fn=limit_files)
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot write everycall.trace", done.stderr)
        self.assert_noted(self.report(), "truncated")

    def test_the_first_format_stays_readable_and_a_later_one_is_refused(self):
        first = TESTS / "fuzz" / "seeds" / "trace" / "blocks"
        self.assertEqual(arcs_of(self.report(file=first))["wrapped", "nap"], 1)
        bytes_ = first.read_bytes()
        (self.directory / "later").write_bytes(bytes_[:8] + b"\x63" + bytes_[9:])
        done = self.run_here(EVERYCALL, "report", "later")
        self.assertEqual(done.returncode, 2)
        self.assertIn("trace format 99", done.stderr)

    def test_the_manual_lists_every_option(self):
        manual = (TESTS.parent / "docs" / "trace.md").read_text()
        for option in re.findall(r"^ +(?:-., )?(--[a-z-]+)", self.trace("--help").stdout, re.MULTILINE):
            self.assertIn(f"`{option}", manual)
