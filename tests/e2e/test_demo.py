# SPDX-License-Identifier: MIT
"""scripts/demo, as a newcomer runs it."""
import re

from support import ROOT, TestCase, run


def checkout_files():
    return {path for path in ROOT.glob("[!.]*") if not path.name.startswith("build")
            for path in (path, *path.rglob("*"))}


class Demo(TestCase):
    def demo(self, *arguments):
        """Each report that the demo prints, by the name of its view."""
        before = checkout_files()
        done = run(ROOT / "scripts" / "demo", *arguments, cwd=ROOT, env={"TMPDIR": str(self.dir)},
                   timeout=900)
        self.assertEqual(checkout_files(), before)
        self.assertEqual(list(self.dir.iterdir()), [])
        program, *parts = re.split(r"^\$ xeprobe report ?(\w*)\n", done.stdout, flags=re.M)
        self.assertEqual(program.count(": correct\n"), 4)
        reports = dict(zip(parts[::2], parts[1::2]))
        self.assertRegex(reports[""], r"(?m)^mandelbrot +4 ")
        source = (ROOT / "examples" / "mandelbrot.cl").read_text().splitlines()
        number, loop = next(line for line in enumerate(source, 1) if "while (" in line[1])
        self.assertRegex(reports["lines"],
                         rf"(?m)^ *[1-9][\d,]* .* {number} +{re.escape(loop.strip())}$")
        return reports

    def test_prints_a_profile_with_annotated_source(self):
        self.demo()

    def test_shows_kernels_beside_contexts_and_submissions(self):
        reports = self.demo("--vm")
        self.assertRegex(reports["contexts"], r"mandelbrot-ze .* compute0 ")
        carriers = [line for line in reports["submissions"].splitlines() if "count_inside" in line]
        self.assertEqual(len(carriers), 4)
        self.assertRegex(reports["ioctls"], "I915_GEM_EXECBUFFER2")

    def test_an_unknown_option_gets_the_usage(self):
        self.assertIn("usage:", run(ROOT / "scripts" / "demo", "--fast", status=2).stderr)
