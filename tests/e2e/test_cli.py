# SPDX-License-Identifier: MIT
"""The command table, help and usage errors."""
import re
import shutil

from support import ROOT, TestCase, xeprobe


class Commands(TestCase):
    def test_every_listed_command_has_help(self):
        names = re.findall(r"^  (\w+) ", xeprobe("help").stdout, re.M)
        self.assertIn("version", names)
        self.assertEqual(names, sorted(names))
        for name in names:
            self.assertIn(f"Usage: xeprobe {name}", xeprobe("help", name).stdout)

    def test_version(self):
        self.assertRegex(xeprobe("--version").stdout, r"^xeprobe \d+\.\d+\.\d+\n$")

    def test_mistakes_are_named(self):
        self.assertIn("no command 'vers'", xeprobe("vers", status=2).stderr)
        self.assertIn("no option --loud", xeprobe("version", "--loud", status=2).stderr)
        self.assertIn("no option -x", xeprobe("version", "-x", status=2).stderr)

    def test_a_suggested_command_can_be_pasted(self):
        shutil.copy(ROOT / "tests/recordings/1.db", self.dir / "my run.db")
        self.assertIn("`xeprobe report VIEW -i 'my run.db'`", xeprobe("report", "-i", "my run.db", cwd=self.dir).stdout)

    def test_a_terminal_escape_in_a_mistake_is_not_echoed(self):
        for typed, shown in ("\x1b[2J", r"\x1b[2J"), ("\x9b2J", r"\u009b2J"), ("\udc9b2J", r"\x9b2J"), ("é\u202e", r"é\u202e"):
            self.assertIn(f"no command '{shown}'", xeprobe(typed, status=2).stderr)
