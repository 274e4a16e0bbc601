"""What the tests that drive a browser share."""

import os

from support import EVERYCALL, TESTS, Scenario, needs, not_sanitized


@needs(os.environ.get("EVERYCALL_BROWSER", "chromium"), "node", "npm")
@not_sanitized("test_server covers the sanitized server")
class InBrowser(Scenario):
    def run_script(self, name, timeout):
        """Runs the tests of a file in browser/ on the files in this test's directory."""
        self.shell(f"'{TESTS.parent}/web/tools/install.sh'")
        done = self.run_here("node", "--test-reporter=spec", TESTS / "view/browser" / name,
                             env={**os.environ, "EVERYCALL": EVERYCALL}, timeout=timeout)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
