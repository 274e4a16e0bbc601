"""The GCC plugin under LTTng, whose session daemon runs for this test alone."""

import os
import pwd
import re
import signal
import subprocess

from trace import test_plugins
from support import needs


def as_ordinary_user():
    """Root's daemon would be the machine's, whatever LTTNG_HOME says."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@needs("lttng", "lttng-sessiond", "babeltrace2")
@test_plugins.built("instrument_attribute.so")
class UnderLttng(test_plugins.PluginScenario):
    plain_hooks = True

    def start_daemon(self):
        self.directory.chmod(0o777)
        self.private = {**as_ordinary_user(),
                        "env": {**os.environ, "LTTNG_HOME": str(self.directory)}}
        daemon = subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"], cwd=self.directory,
                                  start_new_session=True, **self.private)
        self.addCleanup(daemon.wait, timeout=30)
        self.addCleanup(daemon.send_signal, signal.SIGTERM)
        self.wait_until(lambda: self.lttng("list").returncode == 0, "lttng-sessiond")

    def lttng(self, command):
        # A group that does not exist keeps the client away from a daemon of root's.
        return self.run_here("lttng", "--no-sessiond", "--group=everycall-test", *command.split(),
                             **self.private)

    def steer(self, *commands):
        for command in commands:
            done = self.lttng(command)
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_exactly_the_chosen_functions_are_recorded(self):
        self.build("-O2 -no-pie marked.c -o prog")
        self.start_daemon()
        self.steer(f"create chosen --output={self.directory}/ctf",
                   "enable-event --userspace lttng_ust_cyg_profile_fast:*", "start")
        done = self.run_here("env", "LD_PRELOAD=liblttng-ust-cyg-profile-fast.so", "./prog",
                             **self.private)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.steer("stop", "destroy")

        events = self.shell("babeltrace2 ctf")
        entered = self.functions_at(re.findall(r"func_entry: .* addr = (\w+)", events))
        self.assertEqual(entered, ["tiny", "declared", "defined"])
        self.assertEqual(events.count("func_exit"), 3)
