"""Names and lines from a debuginfod server, which each test starts for itself."""

import os
import socket
import subprocess
import urllib.request

from support import EVERYCALL, TESTS, Scenario, arcs, needs, self_costs


@needs("debuginfod", "dwz")
class Debuginfod(Scenario):
    def setUp(self):
        super().setUp()
        self.compile("rare-branch.c", "-O2 -g")
        self.shell("mkdir served && cp prog served/twin && cp prog served/prog\n"
                   "dwz -m served/common -M /nowhere/common served/prog served/twin && strip prog")
        self.listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.port = self.listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        # No proxy may stand between the test and its server.
        self.environment = {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": f"{self.directory}/cache"}

    def has_scanned(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"{self.url}/metrics", timeout=5) as reply:
                metrics = reply.read().decode().splitlines()
        except OSError:
            return False
        return {'thread_work_total{role="traverse"} 1', 'thread_work_pending{role="scan"} 0',
                'thread_busy{role="scan"} 0'} <= set(metrics)

    def serve(self):
        self.shell(f"gcc -shared -fPIC '{TESTS}/count/programs/bind-loopback.c' -o loopback.so")
        self.listener.close()
        server = subprocess.Popen(["debuginfod", "-p", str(self.port), "-d", ":memory:", "-F", "served"],
                                  cwd=self.directory, stderr=subprocess.DEVNULL,
                                  env={**self.environment, "LD_PRELOAD": "./loopback.so"})
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        self.wait_until(self.has_scanned, "debuginfod")

    def ask(self, command, *words, **variables):
        done = self.run_here(EVERYCALL, command, "-o", "out", *words,
                             env={**self.environment, "DEBUGINFOD_URLS": self.url, **variables})
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def test_a_stripped_program_gets_names_lines_and_inlined_functions(self):
        self.serve()
        messages = self.ask("count", "--read-inline-info=yes", "./prog")
        self.assertNotIn("warning", messages)
        self.assertIn(f"downloading the debug information of {self.directory}/prog\n", messages)
        self.assertEqual(arcs(self.read())["main", "work"][0], 1000)
        self.assertRegex((self.directory / "out").read_text(), r"(?s)/rare-branch.c\n.*cfni=multiply\n")
        self.assertNotIn("downloading", self.ask("count", "./prog"))
        self.ask("trace", "./prog")
        self.assertIn("work", self.run_here(EVERYCALL, "report", "out").stdout)

    def test_a_file_that_the_server_lacks_keeps_its_own_names(self):
        self.serve()
        self.compile("rare-branch.c", "-O1")
        self.assertNotRegex(self.ask("count", "./prog"), "warning|downloading")
        self.assertIn("work", self_costs(self.read()))

    def test_a_server_that_is_down_or_silent_is_asked_once(self):
        for state in "silent", "down":
            with self.subTest(state):
                messages = self.ask("count", "-q", "./prog", DEBUGINFOD_TIMEOUT="1",
                                    DEBUGINFOD_RETRY_LIMIT="0")
                self.assertRegex(messages, r"\A.*warning: the servers .* are not asked again\n\Z")
            self.listener.close()

    def test_the_library_is_not_loaded_without_a_server(self):
        for url, is_loaded in ("", False), (self.url, True):
            self.listener.close()
            messages = self.ask("count", "./prog", DEBUGINFOD_URLS=url, LD_DEBUG="files")
            self.assertEqual("libdebuginfod.so" in messages, is_loaded)
