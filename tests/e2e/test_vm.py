# SPDX-License-Identifier: MIT
"""scripts/vm: what goes into the guest, and what comes back."""
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from support import ROOT, TestCase, run

VM = ROOT / "scripts" / "vm"

DESCRIBE = """
import json, os, sys
open(os.environ["TMPDIR"] + "/written", "w").write("by the guest")
json.dump({"arguments": sys.argv[1:], "directory": os.getcwd(), "uid": os.getuid(),
           "kernel": os.uname().release, "variable": os.environ["PASSED"],
           "file": open("host file").read(), "writable": os.access(".", os.W_OK),
           "interfaces": os.listdir("/sys/class/net"), "fuse": os.path.exists("/dev/fuse")},
          sys.stdout)
for _ in range(2):
    open("/dev/stderr", "w").write("complaint\\n")
sys.exit(7)
"""


class Vm(TestCase):
    def test_runs_from_an_awkward_checkout_with_everything_intact(self):
        checkout, shared = self.dir / "a checkout, é", self.dir / "shared, 'too'"
        shutil.copytree(ROOT / "scripts", checkout / "scripts")
        shared.mkdir()
        (checkout / "host file").write_text("from the host")
        arguments = ["", "two words", "it's \"$HOME\" `id` *", "line\nbreak", "--kernel", "é"]
        done = run("scripts/vm", "--", "/usr/bin/python3", "-c", DESCRIBE, *arguments, status=7,
                   cwd=checkout, env={"TMPDIR": str(shared), "PASSED": "a 'b'\nc"}, timeout=900)
        seen = json.loads(done.stdout)
        self.assertRegex(seen.pop("kernel"), r"^6\.1\.")
        self.assertEqual(seen, {
            "arguments": arguments, "directory": str(checkout.resolve()), "uid": 0,
            "variable": "a 'b'\nc", "file": "from the host", "writable": False,
            "interfaces": ["lo"], "fuse": True})
        # The first run also says what it installs.
        self.assertTrue(done.stderr.endswith("complaint\ncomplaint\n"), done.stderr)
        self.assertEqual({path.name: path.read_text() for path in shared.iterdir()},
                         {"written": "by the guest"})

    def test_long_output_comes_back_though_a_process_is_left_running(self):
        done = run(VM, "--kernel=6.12", "--", "sh", "-c",
                   'sleep 1000 & uname -r >"$TMPDIR/f"; cat "$TMPDIR/f"; seq 100000; kill -9 $$',
                   status=137, env={"TMPDIR": ""}, timeout=900)
        kernel, *numbers = done.stdout.splitlines()
        self.assertRegex(kernel, r"^6\.12\.")
        self.assertEqual(numbers, [str(n) for n in range(1, 100001)])

    def test_a_guest_that_stops_is_not_taken_for_success(self):
        done = run(VM, "--", "busybox", "reboot", "-f", status=125, timeout=900)
        self.assertIn("the guest stopped before the command ended", done.stderr)

    def test_the_guest_ends_with_the_script(self):
        with subprocess.Popen([VM, "--", "sh", "-c", "echo up; sleep 1000"], stdout=subprocess.PIPE,
                              env={**os.environ, "TMPDIR": self.dir}) as vm:
            self.assertEqual(vm.stdout.readline(), b"up\n")
            children = Path(f"/proc/{vm.pid}/task/{vm.pid}/children").read_text().split()
            vm.terminate()
        self.assertTrue(children)
        deadline = time.monotonic() + 60
        while any(map(is_running, children)) and time.monotonic() < deadline:
            time.sleep(0.1)
        self.assertEqual(list(filter(is_running, children)), [])
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_mistakes_are_named(self):
        for arguments, message in [(["--kernel", "5.4", "--", "true"], "no kernel 5.4"),
                                   (["--kernel"], "--kernel needs a value"),
                                   (["--fast", "true"], "unknown option --fast"),
                                   (["--"], "no command")]:
            with self.subTest(arguments):
                self.assertIn(message, run(VM, *arguments, status=2).stderr)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
