"""Replays what Valgrind's front ends run, and checks what they then parse."""

import os
import re
import shutil
import subprocess

from support import BUILD, TESTS, Scenario, arcs, callgrind_format, needs, self_costs

COMPAT = BUILD / "compat"
CACHES = "--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64"
CACHE_EVENTS = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw"
REAL_VALGRIND = shutil.which("valgrind")


class StandIn(Scenario):
    def setUp(self):
        super().setUp()
        self.needs_cpu("avx2")
        self.environment = {"PATH": f"{COMPAT}:{os.environ['PATH']}", "HOME": str(self.directory / "home")}

    def front_end(self, command, status=0, **variables):
        done = self.run_here(*command.split(), env={**self.environment, **variables})
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def text(self, name):
        return (self.directory / name).read_text()


class Replays(StandIn):
    def setUp(self):
        super().setUp()
        self.compile("harness.c", "-gdwarf-4 -O1")

    @needs("setarch", "bash")
    def test_codspeed(self):
        self.shell("""printf '#!/usr/bin/env bash\\nbash -c "./prog codspeed; true"\\n' >run; chmod +x run""")
        done = self.front_end(
            f"setarch x86_64 --addr-no-randomize valgrind -q --trace-children=yes --cache-sim=yes {CACHES} "
            "--instr-atstart=no --collect-systime=nsec --read-inline-info=yes --cycle-estimation=yes "
            "--tool=callgrind --compress-strings=no --combine-dumps=yes --dump-line=no "
            "--trace-children-skip=*esbuild,*.rustup-wrapped --obj-skip=/none/libpython.so "
            f"--callgrind-out-file={self.directory}/%p.out --log-file={self.directory}/valgrind.%p.log ./run")
        pid = int(done.stdout)
        self.assertEqual((done.stderr, self.text(f"valgrind.{pid}.log")), ("", ""))
        metadata, small, large, last = callgrind_format.read(self.directory / f"{pid}.out")
        self.assertIn("Trigger: Client Request: Metadata: harness 1.0", metadata.descriptions)
        self.assertIn("LL cache: 8388608 B, 64 B, 16-way associative", metadata.descriptions)
        self.assertEqual(large.descriptions[1:],
                         ["Trigger: Client Request: bench.c::large", r"Rounds: some\x0amore"])
        self.assertEqual(large.header["events"], CACHE_EVENTS + " sysCount sysTime sysCpuTime Ct Cl")
        self.assertEqual([self_costs(part)["work"] for part in (small, large, last)], [100, 3000, 0])
        self.assertEqual([function for function in large.self_cost if "libc" in function.obj], [])
        self.assertNotIn("Rounds", "".join(last.descriptions))

    def test_codspeed_measures_the_children_of_a_benchmark(self):
        self.compile("family.c")
        done = self.front_end("valgrind -q --tool=callgrind --trace-children=yes --combine-dumps=yes "
                              "--instr-atstart=inherit --separate-threads=yes --callgrind-out-file=%p.out "
                              "./prog measure")
        parent, *children = done.stdout.split()
        self.assertEqual([self_costs(self.read(f"{pid}.out"))["work"] for pid in children], [0, 500, 0])
        self.assertEqual([[line for line in part.descriptions if line.startswith("Spawned")]
                          for part in callgrind_format.read(self.directory / f"{parent}.out")],
                         [[f"Spawned pid: {pid}"] for pid in children])

    def test_what_ran_before_an_exec_is_in_no_file(self):
        self.front_end("valgrind --tool=callgrind --trace-children=yes --callgrind-out-file=out env ./prog")
        self.assertEqual((self.files("out*"), self.read().header["cmd"]), (["out"], "./prog"))
        done = self.front_end("valgrind --tool=callgrind --callgrind-out-file=none env ./prog")
        self.assertIn("to profile that too, add --trace-children=yes", done.stderr)

    def test_gungraun(self):
        done = self.run_here(
            COMPAT / "valgrind", *f"--tool=callgrind --error-exitcode=0 --trace-children=yes {CACHES} "
            "--fair-sched=try --cache-sim=yes --compress-strings=no --compress-pos=no --dump-line=yes "
            "--dump-instr=no --combine-dumps=no --separate-threads=yes "
            "--toggle-collect=*::__iai_callgrind_wrapper_mod::* --callgrind-out-file=bench.out.#%p "
            "--log-file=bench.log.#%p ./prog one".split(), env={})
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        [name], [log] = self.files("bench.out*"), self.files("bench.log*")
        pid = re.fullmatch(r"bench\.out\.#(\d+)-01", name)[1]
        part = self.read(name)
        self.assertEqual([part.header[key] for key in ("version", "pid", "cmd", "thread", "events")],
                         ["1", pid, "./prog one", "1", CACHE_EVENTS])
        self.assertEqual(arcs(part)["main", "bench::__iai_callgrind_wrapper_mod::run"],
                         (1, part.totals["Ir"]))
        self.assertEqual(self_costs(part)["work"], 100)
        self.assertNotRegex(self.text(name), r"(?m)^(cfni=|fn=\(\d|[-+*])")

        lines = self.text(log).splitlines()
        self.assertEqual([line for line in lines if not line.startswith(f"=={pid}== ")], [])
        lines = [line.split("== ", 1)[1] for line in lines]
        self.assertEqual(lines[1:4], ["Command: ./prog one", f"Parent PID: {os.getpid()}", ""])
        totals = " ".join(str(part.totals[event]) for event in CACHE_EVENTS.split())
        self.assertEqual(lines[5:7], [f"Events    : {CACHE_EVENTS}", f"Collected : {totals}"])
        self.assertRegex("\n".join(lines),
                         rf"I   refs: +{part.totals['Ir']}\n(.*\n)*D   refs: +3  \( *2 rd \+ +1 wr\)")

    @needs("callgrind_annotate")
    def test_pytorch(self):
        done = self.front_end("valgrind --tool=callgrind --callgrind-out-file=cg --dump-line=yes "
                              "--dump-instr=yes --instr-atstart=yes --collect-atstart=no ./prog pytorch")
        pid, *status = done.stdout.splitlines()
        self.assertIn(f"PID {pid}: ./prog pytorch", status)
        for part in 1, 2:
            for inclusive in "yes", "no":
                table = self.shell(f"callgrind_annotate --inclusive={inclusive} --threshold=100 "
                                   f"--show-percs=no --auto=no cg.{part} 2>&1")
                self.assertRegex(table, r"(?s)PROGRAM TOTALS.*\nIr +file:function")
                self.assertRegex(table, rf"(?m)^ *{100 * part} .*:work\b")
                self.assertNotIn("WARNING", table)

    @needs("callgrind_annotate")
    def test_rustc_perf(self):
        self.assertIn("valgrind: no program specified", self.front_end("valgrind", status=1).stderr)
        done = self.front_end("valgrind --tool=callgrind --cache-sim=no --branch-sim=no "
                              "--callgrind-out-file=clgout ./prog")
        part = self.read("clgout")
        self.assertIn(f"== I   refs:      {part.totals['Ir']:,}\n", done.stderr)
        self.assertRegex(self.text("clgout"), r"desc: LL cache: \ndesc: Timerange: Basic block 0 - [1-9]")
        self.assertIn("KEEP void wrapper", self.shell("callgrind_annotate --auto=yes clgout"))
        self.front_end("valgrind --tool=cachegrind --cache-sim=no --branch-sim=no "
                       "--cachegrind-out-file=cgout ./prog")
        self.assertTrue(self.text("cgout").startswith("cmd: ./prog\nevents: Ir\nfl="))
        self.assertTrue(self.text("cgout").endswith(f"\nsummary: {part.totals['Ir']}\n"))

    @needs("cg_annotate")
    def test_sqlite(self):
        done = self.front_end(f"valgrind --tool=cachegrind {CACHES} ./prog")
        [name] = self.files("cachegrind.out.*")
        self.assertRegex(done.stderr, rf"=={name.split('.')[-1]}== I refs: +[\d,]+\n$")
        table = self.shell(f"cg_annotate --show=Ir --auto=yes --context=40 {name} 2>&1")
        self.assertRegex(table, r"[\d,]+ .*PROGRAM TOTALS")

    @needs("valgrind")
    def test_cachegrind_counts_accesses_as_the_real_one(self):
        def accesses(valgrind):
            self.front_end(f"{valgrind} -q --tool=cachegrind --cache-sim=yes --cachegrind-out-file=cg "
                           "./prog cachegrind")
            source = TESTS / "count/programs/harness.c"
            line = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if "lock incl" in text)
            events, counts = re.search(rf"(?ms)^events: (.*?) *$.*^fn=main$.*?^{line} (.*?)$",
                                       self.text("cg")).groups()
            return events, counts.split()[::3]

        self.assertEqual(accesses("valgrind"), accesses(REAL_VALGRIND))

    def test_cachegrind_obeys_its_own_requests_alone(self):
        self.front_end("valgrind --tool=cachegrind --instr-at-start=no --cachegrind-out-file=cg "
                       "./prog cachegrind")
        self.assertRegex(self.text("cg"), r"fn=work\n\d+ 100\n")

    def test_qt_creator(self):
        self.compile("waits.c")
        command = ("valgrind --tool=callgrind --smc-check=stack --callgrind-out-file=out --cache-sim=yes "
                   "--branch-sim=yes --collect-bus=yes --collect-systime=yes --instr-atstart=no ./prog spin")
        with subprocess.Popen(command.split(), cwd=self.directory, env=self.environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as program:
            try:
                self.assertEqual(program.stdout.readline(), "ready\n")
                for option in "--instr=on", "--zero", "--dump", "--instr=off", "-d":
                    self.assertEqual(self.front_end(f"callgrind_control {option} {program.pid}").stdout,
                                     f"PID {program.pid}: ./prog spin\n  OK.\n")
                self.assertIn(f"PID {program.pid}:", self.front_end("callgrind_control prog").stdout)
                self.front_end(f"callgrind_control -k {program.pid}")
                self.assertEqual(program.wait(30), -9)
            finally:
                program.kill()
        self.wait_until(lambda: self.files("out"), "the last part")
        part = self.read("out.1")
        self.assertEqual(part.header["events"], CACHE_EVENTS + " Bc Bcm Bi Bim Ge sysCount sysTime")
        self.assertEqual(int(part.header["summary"].split()[0]), part.totals["Ir"])
        self.assertEqual(set(self_costs(part)), {"spin", "busy"})


class Options(StandIn):
    def test_sources_apply_in_valgrinds_order(self):
        self.shell(r"mkdir home; printf '# Mine\r\n--callgrind-out-file=home.out\r\n"
                   r"--memcheck:leak-check=full --callgrind:branch-sim=yes' > home/.valgrindrc")
        options = {"VALGRIND_OPTS": "-q  --callgrind-out-file=variable.out"}
        self.front_end("valgrind --tool=callgrind true")
        self.assertEqual(self.front_end("valgrind --tool=callgrind true", **options).stderr, "")
        self.shell("echo --callgrind-out-file=here.out > .valgrindrc; chmod 644 .valgrindrc")
        self.front_end("valgrind --tool=callgrind true", **options)
        self.front_end("valgrind --callgrind-out-file=line.out --tool=callgrind true", **options)
        self.assertEqual(self.files("*.out"), ["here.out", "home.out", "line.out", "variable.out"])
        self.assertEqual(self.read("line.out").header["events"], "Ir Bc Bcm Bi Bim")
        self.shell("rm here.out; chmod 666 .valgrindrc")
        self.assertIn("is not read", self.front_end("valgrind --tool=callgrind true").stderr)
        self.assertEqual(self.files("here.out"), [])

    def test_mistakes_end_with_valgrinds_statuses(self):
        for status, message, words in [
                (1, "did you mean --cache-sim", "--tool=callgrind --cachesim=yes true"),
                (1, "--dump-bb=yes is not implemented", "--tool=callgrind --dump-bb=yes true"),
                (1, "--pop-on-jump=yes is not implemented", "--tool=callgrind --pop-on-jump=yes true"),
                (1, "is no option of --tool=cachegrind", "--tool=cachegrind --dump-instr=yes true"),
                (127, "no such command", "--tool=callgrind no-such-program"),
                (126, "/dev/null", "--tool=callgrind /dev/null")]:
            self.assertIn(message, self.front_end(f"valgrind {words}", status=status).stderr)
        self.assertIn("no run of yours", self.front_end("callgrind_control -d 1", status=1).stderr)

    def test_the_program_keeps_its_status_and_the_version_names_both(self):
        self.front_end("valgrind --tool=callgrind false", status=1)
        self.assertEqual(self.front_end("valgrind --version").stdout,
                         "valgrind-3.27.1+everycall.codspeed12\n")
        wanted = "valgrind-3.26.0.codspeed6"
        self.assertEqual(self.front_end("valgrind --version", EVERYCALL_VALGRIND_VERSION=wanted).stdout,
                         wanted + "\n")

    def test_harmless_core_options_are_accepted(self):
        self.front_end("valgrind --tool=callgrind --command-line-only=yes --stats=no --trace-syscalls=no "
                       "--xml=no --show-error-list=no --exit-on-first-error=no --vgdb-stop-at=none "
                       "--merge-recursive-frames=0 --allow-mismatched-debuginfo=no "
                       "--callgrind-out-file=out true", VALGRIND_OPTS="--no-such-option")
        self.assertGreater(self.read().totals["Ir"], 0)


class OtherTools(StandIn):
    def test_they_go_to_the_next_valgrind_past_other_stand_ins(self):
        self.shell(f"mkdir link next; ln -s '{COMPAT}/valgrind' link\n"
                   """printf '#!/bin/sh\\necho "$@"; exit 9' > next/valgrind; chmod +x next/valgrind""")
        for words in "-q true", "--tool=massif --depth=3 true --tool=callgrind", "--tool=helgrind --help":
            done = self.front_end(f"valgrind {words}", status=9,
                                  PATH=f"{COMPAT}:{self.directory}/link:{self.directory}/next")
            self.assertEqual(done.stdout, words + "\n")

    def test_with_no_other_valgrind_the_tool_is_named(self):
        for tool, words in ("memcheck", "/bin/true"), ("massif", "--tool=massif /bin/true"):
            done = self.front_end(f"valgrind {words}", status=1, PATH=str(COMPAT))
            self.assertIn(f"the tool {tool} is not available", done.stderr)

    @needs("valgrind")
    def test_memcheck_finds_an_error(self):
        self.shell("echo 'int main(void) { char *volatile p = __builtin_malloc(1); p[1] = 0; }' |"
                   "gcc -w -xc - -o prog")
        self.assertIn("Invalid write", self.front_end("valgrind --error-exitcode=9 ./prog", status=9).stderr)
