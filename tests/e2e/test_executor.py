# SPDX-License-Identifier: MIT
"""The executor against PoCL, on the parts of each generation that the outside suites barely touch."""
import re
from functools import cache

from support import KERNELS, POCL_ONLY, PROGRAMS, SID, XEPROBE, TestCase, run


def results(*wrapper, columns, **options):
    flags = "-w -cl-fp32-correctly-rounded-divide-sqrt" + (f" -DCOLUMNS={columns}" if columns else "")
    done = run(*wrapper, PROGRAMS / "run_kernels", KERNELS / "features.cl", flags, **options)
    # What a kernel prints lands anywhere among the program's own words.
    printed = re.compile(r"work-item .*\n")
    return sorted(printed.findall(done.stdout) + printed.sub("", done.stdout).splitlines())


@cache
def expected(columns):
    return results(columns=columns, env=POCL_ONLY)


class Features(TestCase):
    def check(self, runtime, device, columns=None, doubles=True):
        wanted = [line for line in expected(columns) if doubles or not line.startswith("doubles")]
        self.assertEqual(results(*runtime, XEPROBE, "sim", "--device", device, "--", columns=columns), wanted)

    def test_tgl(self):
        self.check([], "tgl", doubles=False)

    def test_dg2(self):
        self.check([], "dg2", columns=8, doubles=False)

    def test_current_tgl(self):
        self.check(SID, "tgl", doubles=False)

    def test_current_dg2(self):
        self.check(SID, "dg2", columns=8, doubles=False)

    def test_mtl(self):
        self.check(SID, "mtl")

    def test_pvc(self):
        self.check(SID, "pvc", columns=16)

    def test_bmg(self):
        self.check(SID, "bmg", columns=16)

    def test_ptl(self):
        self.check(SID, "ptl", columns=16)
