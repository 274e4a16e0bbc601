"""Real programs give their native results under --trace-children=yes. Run by `make soak`."""

import ctypes
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

from support import BUILD, EVERYCALL, TESTS, Scenario, arcs, callgrind_format, needs

ROOT = TESTS.parent
FOLLOW = [EVERYCALL, "count", "-q", "--trace-children=yes"]
PYTHON_TESTS = """threading thread threading_local threadsignals signal subprocess mmap ctypes asyncio os
    posix fork1 wait3 wait4 faulthandler select selectors poll epoll queue resource fcntl pty eintr
    decimal json re zlib hashlib math""".split()

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("/usr/bin"))
PR_SET_CHILD_SUBREAPER = 36
NOBODY = 65534


def has_children():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def unattached_segments():
    rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()[1:]]
    return {segment for _, segment, _, _, _, _, attachments, *_ in rows if attachments == "0"}


class Soak(Scenario):
    def setUp(self):
        super().setUp()
        # Whatever a test leaves running becomes a child of this process.
        self.assertEqual(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0)
        self.addCleanup(self.check_nothing_is_left, unattached_segments())

    def check_nothing_is_left(self, earlier_segments):
        self.wait_until(lambda: not has_children(), "the last process to end")
        self.assertLessEqual(unattached_segments(), earlier_segments)

    def follow(self, *command, timeout=1800):
        (self.directory / "profiles").mkdir(exist_ok=True)
        return self.run_here(*FOLLOW, "-o", self.directory / "profiles/%p-%n", *command, timeout=timeout)

    def check_profiles(self, at_least=1):
        files = list((self.directory / "profiles").glob("[0-9]*"))
        self.assertGreaterEqual(len(files), at_least)
        for file in files:
            callgrind_format.read(file)

    def assert_native(self, script, profiles=1):
        native = self.run_here("bash", "-ec", f"mkdir native; cd native; {script}")
        profiled = self.follow("bash", "-ec", f"mkdir profiled; cd profiled; {script}")
        self.assertEqual(native.returncode, 0, native.stderr)
        stderr = re.sub("everycall: warning: .* between fork and exec.*\n", "", profiled.stderr)
        self.assertEqual((profiled.returncode, profiled.stdout, stderr),
                         (0, native.stdout, native.stderr))
        self.check_profiles(profiles)

    def test_a_parallel_build(self):
        self.assert_native(f"cp '{ROOT}'/src/base/*.c .\n"
                           f"make -s -j2 CFLAGS='-O2 -D_GNU_SOURCE -I{ROOT}/src' $(ls | sed s/c$/o/)\n"
                           "ld -r *.o -o all; sha256sum *.o all", 15)

    @needs("git")
    def test_git(self):
        self.assert_native(f"cp -r '{ROOT}/src' .; git init -q -b main; git add .\n"
                           "export GIT_AUTHOR_DATE='@1 +0000' GIT_COMMITTER_DATE='@1 +0000'\n"
                           "git -c user.name=test -c user.email=test@example.invalid commit -qm first\n"
                           "git gc -q; git clone -q . copy; git -C copy log --stat; git fsck\n"
                           "git grep -c thread", 8)

    def test_pipelines(self):
        self.assert_native("for i in $(seq 30); do\n"
                           "seq $((i * 999)) | sort -r | awk '{s += $1} END {print s}'; done\n"
                           "yes | head -1; diff <(seq 3) <(seq 3); trap 'echo got' USR1; kill -USR1 $$\n"
                           "timeout 0.5 sleep 100 || echo $?", 90)

    @needs("xz")
    def test_threaded_xz(self):
        self.assert_native("seq 3000000 | xz -T2 -1 | tee a.xz | xz -d -T2 | sha256sum; sha256sum a.xz")

    @needs("redis-server", "redis-benchmark", "redis-cli")
    def test_redis_under_load(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        (self.directory / "profiles").mkdir()
        server = self.start("-q", "--trace-children=yes", "-o", "profiles/%p", "redis-server", "--bind",
                            "127.0.0.1", "--port", str(port), "--io-threads", "2", "--logfile", "log")
        cli = f"redis-cli -h 127.0.0.1 -p {port}"
        self.wait_until(lambda: "PONG" in self.run_here(*cli.split(), "ping").stdout, "the server")
        self.shell(f"redis-benchmark -h 127.0.0.1 -p {port} -q -n 50000 -t incr,lpush,set; {cli} bgsave")
        self.assertEqual(self.shell(f"{cli} get counter:__rand_int__; {cli} llen mylist"), "50000\n" * 2)
        self.wait_until(lambda: self.files("dump.rdb"), "the forked save")
        server.send_signal(signal.SIGTERM)
        self.assertEqual((server.wait(60), server.stderr.read()), (0, ""))
        self.check_profiles(2)

    @needs(str(POSTGRES / "postgres"), str(POSTGRES / "pgbench"))
    def test_postgresql_under_pgbench(self):
        # PostgreSQL refuses to run as root, and another user may not reach the build.
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        for program in "everycall", "everycall-engine":
            shutil.copy(BUILD / program, self.directory)
        self.directory.chmod(0o777)

        def run(program, *words):
            place = {"PGHOST": str(self.directory), "PGUSER": "test", "PGDATABASE": "postgres"}
            return self.run_here(POSTGRES / program, *words, env=place, timeout=600, **user)

        self.assertEqual(run("initdb", "--no-sync", "--auth=trust", "--username=test", "data").returncode, 0)
        command = ["./everycall", "count", "-q", "--trace-children=yes", "--log-file=warnings", "-o",
                   "profiles/", POSTGRES / "postgres", "-D", "data", "-F", "-h", "", "-k", self.directory]
        server = subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL, **user)
        self.addCleanup(server.wait, 120)
        self.addCleanup(server.send_signal, signal.SIGINT)
        self.wait_until(lambda: run("pg_isready").returncode == 0, "the server")
        self.assertEqual(run("pgbench", "--initialize").returncode, 0)
        self.assertIn("processed: 2000/2000", run("pgbench", "--client=4", "--transactions=500").stdout)
        balance = run("psql", "-Atc", "select count(*), sum(delta) = (select sum(abalance) "
                      "from pgbench_accounts) from pgbench_history")
        self.assertEqual(balance.stdout, "2000|t\n")
        server.send_signal(signal.SIGINT)
        self.assertEqual((server.wait(120), (self.directory / "warnings").read_text()), (0, ""))

        # Each client's backend has a profile, and between them they hold every transaction's insert.
        parts = [part for file in self.directory.glob("profiles/*") for part in callgrind_format.read(file)]
        inserts = [sum(calls for (_, callee), (calls, _) in arcs(part).items() if callee == "heap_insert")
                   for part in parts]
        self.assertEqual(inserts.count(500), 4, inserts)

    @needs("bwrap")
    def test_bwrap(self):
        script = "sh -c 'seq 1000 | sort -r | sha256sum; (exit 3) || echo $?; exit 4' || echo $?"
        sandbox = "bwrap --ro-bind / / --proc /proc --dev /dev --die-with-parent"
        self.needs_namespaces(*sandbox.split(), "--unshare-all")
        self.assert_native(f"{sandbox} --unshare-user --unshare-pid --unshare-net {script}", 6)

        # These cannot be followed: one has its own shared memory, and one lacks everycall's files.
        bare = "bwrap --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --unshare-user"
        for command in f"{sandbox} --unshare-all {script}", f"{bare} {script}":
            with self.subTest(command):
                done = self.follow("bash", "-ec", command)
                self.assertEqual((done.returncode, done.stdout), (0, self.shell(command)))
                self.assertRegex(done.stderr, "^(everycall: warning: .* unprofiled: .*\n)+$")

    @needs("node", "java", "go", "luajit")
    def test_runtimes(self):
        self.assert_native(f"cp '{ROOT}'/bench/runtimes/* .; sh -e setup.sh\n"
                           "while read -r name command; do eval \"$command\" </dev/null; done < list.txt", 4)

    def test_cpython_regression_suite(self):
        if not Path("/usr/lib/python3.11/test/test_signal.py").exists():
            self.skipTest("needs libpython3.11-testsuite")

        def failures(done):
            self.assertIn("Tests result:", done.stdout)
            return set(re.findall(r"(?m)^(?:FAIL|ERROR): \w+ \(([\w.]+)\)", done.stdout + done.stderr))

        for name in PYTHON_TESTS:
            with self.subTest(name):
                command = ["/usr/bin/python3", "-m", "test", "-v", f"test_{name}"]
                native = self.run_here(*command, timeout=1800)
                profiled = self.run_here(*FOLLOW, "-o", "/dev/null", *command, timeout=1800)
                self.assertEqual(failures(profiled) - failures(native), set())
                self.assertNotIn("internal error", profiled.stderr)

    def test_signal_and_thread_cases_pass_100_times_beside_a_busy_core(self):
        cases = [*TESTS.glob("count/cases/sig-*"), *TESTS.glob("count/cases/proc-*")]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                for _ in range(100):
                    done = self.run_here(sys.executable, "-B", TESTS / "support/run_cases.py", "--cache",
                                         "cache", "--tool", f"'{EVERYCALL}' count", *cases, timeout=600)
                    self.assertEqual(done.returncode, 0, done.stdout)
            finally:
                busy.kill()
