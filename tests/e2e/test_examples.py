# SPDX-License-Identifier: MIT
"""The examples, and the views of a real recording of them."""
from collections import Counter

from support import BUILD, POCL_ONLY, ROOT, TestCase, run, view, xeprobe

EXAMPLES = BUILD / "examples"
SIZE = 32
LIMITS = 16, 32, 64, 128


def steps(column, row, limit, one=4096):
    """The loop of mandelbrot.cl. int() rounds towards zero, as C's division does."""
    cx, cy = column * 3 * one // SIZE - 2 * one, row * 3 * one // SIZE - 3 * one // 2
    x = y = step = 0
    while step < limit and x * x + y * y <= 4 * one * one:
        x, y, step = int((x * x - y * y) / one) + cx, int(2 * x * y / one) + cy, step + 1
    return step


PICTURES = {limit: [steps(column, row, limit) for row in range(SIZE) for column in range(SIZE)]
            for limit in LIMITS}
OUTPUT = "".join(f"{picture.count(limit)} of 32x32 pixels stay inside for {limit} steps: correct\n"
                 for limit, picture in PICTURES.items())


class Examples(TestCase):
    def test_opencl_on_pocl(self):
        self.assertEqual(run(EXAMPLES / "mandelbrot-cl", SIZE, env=POCL_ONLY).stdout, OUTPUT)

    def test_a_bad_size_is_refused(self):
        for size in "0", "33", "32x", "32768":
            self.assertIn("a multiple of 32", run(EXAMPLES / "mandelbrot-ze", size, status=2).stderr)

    def test_the_loop_is_found_in_the_source_with_its_count(self):
        for program in "mandelbrot-ze", "mandelbrot-cl":
            db = self.dir / f"{program}.db"
            done = xeprobe("record", "--sim", "-o", db, "--", EXAMPLES / program, SIZE)
            self.assertEqual(done.stdout, OUTPUT)
            line, = (row for row in view(db, "lines") if row["source"] == "\t\tstep++;")
            self.assertEqual(line["file"], str(ROOT / "examples" / "mandelbrot.cl"))
            self.assertEqual(line["lane_instructions"],
                             line["static_instructions"] * sum(map(sum, PICTURES.values())))
            for column in "instructions", "lane_instructions":
                expected = {row["kernel"]: row[column] for row in view(db, "kernels")}
                for name in "blocks", "opcodes", "lines":
                    totals = Counter()
                    for row in view(db, name):
                        totals[row["kernel"]] += row[column]
                    self.assertEqual(totals, expected)
