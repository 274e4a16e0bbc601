"""The manual's example with a real Redis. Run by `make soak`."""

import os
import re

from support import BUILD, TESTS, Scenario, needs


class Redis(Scenario):
    @needs("redis-server", "redis-benchmark", "redis-cli")
    def test_the_slowest_command_names_its_key(self):
        example = re.search(r"```sh\n(.*?)```", (TESTS.parent / "docs/arguments.md").read_text(), re.S)[1]
        done = self.run_here("bash", "-ec", example,
                             env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"})
        self.assertEqual(done.returncode, 0, done.stderr)
        if "it has no debug information" in done.stderr:
            self.skipTest("needs a redis-server with debug information")
        self.assertIn('declared_name="del", (char*)c->argv[1]->ptr="followers:7"', done.stdout)
