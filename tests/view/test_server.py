"""everycall view over plain HTTP: its guards, its command line, and odd requests."""

import http.client
import json
import os
import random
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from support import EVERYCALL, TESTS, Scenario

FOLDED = "main;parse;read 30\nmain;parse 5\nmain;write;read 10\nmain 1\n"
TOPICS = "about summary functions function tree source outline call arguments matches next-match".split()


class Server(Scenario):
    def setUp(self):
        super().setUp()
        (self.directory / "stacks").write_text(FOLDED)

    def serve(self, *words, **options):
        self.server = subprocess.Popen([EVERYCALL, "view", *words], cwd=self.directory, text=True,
                                       stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        self.addCleanup(self.stop, self.server)
        self.url = urlsplit(self.server.stdout.readline().strip())
        self.assertEqual(self.url.hostname, "127.0.0.1")

    def stop(self, server):
        server.terminate()
        _, messages = server.communicate(timeout=30)
        self.assertEqual(server.returncode, 0, messages)

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=60)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def ask(self, topic, **parameters):
        response = self.get(f"{self.url.path}api/{topic}?{urlencode(parameters)}")
        self.assertEqual(response.status, 200, response.text)
        return json.loads(response.text)

    def id_of(self, name):
        return self.ask("functions", search=name)["rows"][0]["id"]

    def test_nothing_is_served_without_the_token_or_to_another_host(self):
        self.serve("--no-open", "stacks")
        self.assertRegex(self.url.path, "^/[0-9a-f]{32}/$")
        for path in ("/", "/api/about", f"/{'0' * 32}/api/about", self.url.path[:-2] + "/api/about"):
            self.assertEqual(self.get(path).status, 403)
        for host, status in (("localhost:9", 200), ("[::1]:9", 200), ("example.test", 403),
                             ("localhost.example.test", 403), ("127.0.0.1:80@example.test", 403)):
            self.assertEqual(self.get(self.url.path, Host=host).status, status)
        for name in ("stacks", "../stacks", "%2e%2e/stacks", f"{self.directory}/stacks"):
            self.assertEqual(self.get(self.url.path + name).status, 404)
        self.assertEqual(self.get(self.url.path, "POST").status, 405)
        self.assertIn("default-src 'none'", self.get(self.url.path).headers["Content-Security-Policy"])
        listening = [line.split()[1] for line in Path("/proc/net/tcp").read_text().splitlines()
                     if line.split()[3] == "0A"]
        self.assertIn(f"0100007F:{self.url.port:04X}", listening)

    def test_trees_and_pages_have_the_costs_of_the_stacks(self):
        with open(self.directory / "stacks") as stacks:
            self.serve("--no-open", "-", stdin=stacks)

        def costs(answer, key):
            return [(answer["names"][str(item["id"])]["name"], item["inclusive"])
                    for item in answer[key] if item["id"] >= 0]

        self.assertEqual(costs(self.ask("tree", reach="descendants"), "nodes"),
                         [("main", 46), ("parse", 35), ("read", 30), ("write", 10), ("read", 10)])
        self.assertEqual(costs(self.ask("tree", direction="up", path=self.id_of("read")), "nodes"),
                         [("read", 40), ("parse", 30), ("write", 10)])
        self.assertEqual(costs(self.ask("functions", sort="inclusive", first=1, count=2), "rows"),
                         [("read", 40), ("parse", 35)])

    def test_source_comes_only_from_the_named_lines_of_regular_files(self):
        (self.directory / "long.c").write_text("".join(f"line {n}\n" for n in range(1, 1000)))
        os.mkfifo(self.directory / "pipe.c")
        (self.directory / "out").write_bytes(b"events: Ir\nfl=long.c\nfn=f\xff\n500 7\n"
                                             b"fl=pipe.c\nfn=g\n1 3\nfl=/moved/long.c\nfn=h\n9 1\n")
        self.serve("--no-open", "out")
        [file] = self.ask("source", id=self.id_of("f\\xff"))["files"]
        self.assertEqual((file["text"]["500"], file["lines"][0]["self"]), ("line 500", 7))
        self.assertNotIn("1", file["text"])
        [pipe] = self.ask("source", id=self.id_of("g"))["files"]
        self.assertIn("pipe.c", pipe["problem"])
        self.assertEqual(self.ask("source", id=self.id_of("h"))["files"][0]["text"], {})
        self.serve("--no-open", "--source-dir=.", "out")
        self.assertEqual(self.ask("source", id=self.id_of("h"))["files"][0]["text"]["9"], "line 9")

    def test_the_newest_file_opens_in_the_browser(self):
        browser = self.directory / "xdg-open"
        browser.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
        browser.chmod(0o755)
        self.serve(env={**os.environ, "BROWSER": "", "PATH": f"{self.directory}:{os.environ['PATH']}"})
        self.wait_until((self.directory / "opened").exists, "the browser")
        self.assertEqual(self.shell("cat opened").strip(), self.url.geturl())
        self.assertEqual(self.ask("about")["files"][0]["name"], "stacks")

    def test_bad_arguments_are_explained(self):
        (self.directory / "other").write_text("events: Dr\nfn=f\n1 1\n")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            for words, mention in ((["missing"], "missing"), (["stacks"] * 3, "two to compare"),
                                   (["stacks", "other"], "no event in common"),
                                   (["--port=65536", "stacks"], "up to 65535"),
                                   (["--slowest=f", "stacks"], "needs a trace"),
                                   ([f"--port={taken.getsockname()[1]}", "stacks"], "already in use")):
                done = self.run_here(EVERYCALL, "view", "--no-open", *words)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(mention, done.stderr)

    def test_any_request_gets_an_answer_or_a_reason(self):
        self.shell(f"g++ -g -O2 $('{EVERYCALL}' config --cflags) '{TESTS}/trace/programs/game.cpp' "
                   f"$('{EVERYCALL}' config --libs) -o prog && '{EVERYCALL}' trace -q -o trace ./prog && "
                   f"'{EVERYCALL}' count -q --dump-instr=yes --read-inline-info=yes -o out ./prog")
        chance = random.Random(8)
        numbers = [0, 0, 1, 1, 2, 3, 7, 400, 10**7, 2**32 - 1, 2**63 - 1]
        words = {"sort": "name object max calls old x", "search": "* game ? é", "event": "ns Ir x",
                 "direction": "up down", "reach": "children descendants", "hide": "0 1.2 0.1.2.3 x",
                 "path": "1 1.2 4294967295.1"}
        for files in (["trace"], ["out"], ["trace", "trace"], ["out", "out"]):
            self.serve("--no-open", *files)
            statuses = set()
            for _ in range(200):
                query = {"id": chance.randrange(20), "columns": 50, "end": 10**9}
                for key in chance.sample("id part thread from to first count track start end "
                                         "columns bucket depth reverse".split(), 2):
                    query[key] = chance.choice(numbers)
                for key in chance.sample(sorted(words), 2):
                    query[key] = chance.choice(words[key].split())
                response = self.get(f"{self.url.path}api/{chance.choice(TOPICS)}?{urlencode(query)}")
                statuses.add(response.status)
                self.assertTrue(json.loads(response.text) if response.status == 200 else response.text)
            self.assertEqual(statuses, {200, 400})
        for file in ("trace", "out"):
            page = self.shell(f"'{EVERYCALL}' export --format=html {file}")
            self.assertIn("game::draw_frame", page)
            self.assertNotIn("<img", page)
            self.assertNotIn("sink = i", page)
