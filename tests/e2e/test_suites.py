# SPDX-License-Identifier: MIT
"""Programs that nobody here wrote pass their own checks, and are counted exactly."""
import re
from collections import Counter

import conformance
from support import TestCase, xeprobe


class Suites(TestCase):
    def assert_exact_and_passing(self, programs, share, **options):
        results = list(conformance.run_programs(programs, **options))
        cases = sum((result.cases for result in results), Counter())
        causes = "\n".join(f"{result.name}: {cause}" for result in results for cause in result.causes)
        print(dict(cases), sum(result.launches for result in results), "launches")
        self.assertEqual(cases["inexact"], 0, causes)
        self.assertGreaterEqual(cases["pass"], share * (cases["pass"] + cases["fail"]), causes)
        self.assertGreater(sum(result.launches for result in results), len(programs))

    def test_clinfo_says_the_same_when_recorded(self):
        # The device has no LUID, and the runtime leaves whatever was on the stack in its place.
        plain, recorded = (re.sub(r"Device (LUID|Node Mask) .*", "", xeprobe(*command, "--", "clinfo").stdout)
                           for command in (["sim"], ["record", "--sim", "-o", self.dir / "db"]))
        self.assertIn("Intel(R) Graphics [0x56a0]", plain)
        self.assertEqual(recorded, plain)

    def test_piglit(self):
        self.assert_exact_and_passing(conformance.SUITES["piglit-execute"](), 0.98)

    def test_clblast(self):
        self.assert_exact_and_passing([conformance.Clblast(name) for name in ("xaxpy", "xdot")], 1)
