# SPDX-License-Identifier: MIT
"""`count` on every device and with both runtimes: hard kernels, and a sample of the outside suites."""
import functools

import conformance
import exact
import generate
from support import DEBIAN_12, KERNELS, POCL_ONLY, PROGRAMS, SID, TestCase, run

# dg2 with Debian 12's runtime has test_count and test_suites.
TARGETS = [("tgl", DEBIAN_12)] + [(device, SID) for device in ("tgl", "dg2", "mtl", "pvc", "bmg", "lnl", "ptl")]
PIGLIT_PROGRAMS = 4


@functools.cache
def expected_output(source):
    return sorted(run(PROGRAMS / "run_kernels", source, env=POCL_ONLY).stdout.splitlines())


class Devices(TestCase):
    def each_target(self):
        for number, (device, runtime) in enumerate(TARGETS):
            yield number, {"device": device, "runtime": runtime}, f"{device} with {'sid' if runtime else 'Debian 12'}"

    def test_hard_and_random_kernels(self):
        generated = self.dir / "generated.cl"
        generated.write_text(generate.kernels(100, 3))
        for _, target, name in self.each_target():
            for source in (KERNELS / "control.cl", generated):
                with self.subTest(name, source=source.name):
                    plain, profiled, faults = exact.check([PROGRAMS / "run_kernels", source], **target)
                    self.assertEqual(sorted(plain.stdout.splitlines()), expected_output(source), plain.stderr)
                    self.assertEqual(faults, [])
                    self.assertEqual(len(profiled["tuned"].launches), 3 * len(expected_output(source)))

    def test_a_different_sample_of_piglit_on_each(self):
        programs = conformance.sample(conformance.SUITES["piglit-generated"](), 0.08)
        for number, target, name in self.each_target():
            with self.subTest(name):
                chosen = programs[number::len(TARGETS)][:PIGLIT_PROGRAMS]
                results = list(conformance.run_programs(chosen, ["tuned"], **target))
                self.assertEqual([cause for result in results for cause in result.causes], [])
                self.assertGreater(sum(result.launches for result in results), 0)

    def test_the_counters_move_no_variable_of_the_program(self):
        source = self.dir / "variables.cl"
        source.write_text("global uchar stride = 3; global uint calls;"
                          "kernel void k(global uint *out, global const uint *in, uint n)"
                          "{ if (!get_global_id(0)) for (uint i = 0; i < n; i++) out[i] = calls += stride; }")
        command = [PROGRAMS / "run_kernels", source, "-cl-std=CL2.0"]
        outputs = set()
        for target in ({}, {"device": "bmg", "runtime": SID}):
            plain, _, faults = exact.check(command, **target)
            self.assertEqual((plain.status, faults), (0, []))
            outputs.add(plain.stdout)
        self.assertEqual(len(outputs), 1)
