# SPDX-License-Identifier: MIT
"""Runs a command on the virtual GPU with and without xeprobe record, and compares the two."""
import collections
import contextlib
import itertools
import sqlite3

from support import XEPROBE, TestCase, json_lines, run, view

FIGURES = ("threads", "instructions", "lane_instructions")


def query(recording, sql):
    with contextlib.closing(sqlite3.connect(recording)) as database:
        database.row_factory = sqlite3.Row
        database.text_factory = lambda text: text.decode(errors="replace")
        return [dict(row) for row in database.execute(sql)]


def figures(row):
    return tuple(row[name] for name in FIGURES)


class RecordingCase(TestCase):
    prefix = ()  # the command that provides the runtime
    device = ()  # options of `xeprobe sim`
    env = {}

    def setUp(self):
        super().setUp()
        self.names = (self.dir / str(number) for number in itertools.count())

    def simulate(self, *command, sim=(), env=None, **options):
        return run(*self.prefix, XEPROBE, "sim", *self.device, *sim, "--", *command,
                   env={**self.env, **(env or {})}, timeout=120, **options)

    def record(self, *command, options=(), wrapper=(), **more):
        """Sets self.recording, and returns the finished command."""
        self.recording = next(self.names)
        return self.simulate(*wrapper, XEPROBE, "record", "-o", self.recording, *options, "--",
                             *command, **more)

    def kernels(self):
        return {row["kernel"]: row for row in view(self.recording, "kernels")}

    def launches(self, kind="kernel"):
        return query(self.recording, f"""
            SELECT launches.*, name, code FROM launches LEFT JOIN kernels ON kernels.id = kernel_id
            WHERE kind = '{kind}' ORDER BY launches.id""")

    def notes(self):
        return [row["text"] for row in query(self.recording, "SELECT text FROM notes")]

    def assert_exact(self, *command, options=(), launches=None, **more):
        """Checks output and totals against the plain run. Returns its launches of those kernels."""
        plain_truth, recorded_truth = next(self.names), next(self.names)
        plain = self.simulate(*command, sim=("--truth", plain_truth), **more)
        recorded = self.record(*command, options=options, sim=("--truth", recorded_truth), **more)
        self.output = recorded.stdout
        self.assertEqual(self.output, plain.stdout)
        self.assertEqual(self.notes(), [])
        self.assertEqual(query(self.recording, "SELECT * FROM process_kernels "
                               "WHERE reason NOTNULL OR NOT instrumented"), [])
        # The runtime's own copy kernels are the only code that runs in both.
        in_both = {line["code"] for line in json_lines(recorded_truth)}
        truth = [line for line in json_lines(plain_truth) if line["code"] not in in_both]
        expected, counted = collections.Counter(), collections.Counter()
        for name in FIGURES:
            expected[name] = sum(line[name] for line in truth)
            counted[name] = sum(row[name] for row in view(self.recording, "kernels"))
        self.assertGreater(expected["instructions"], 0)
        self.assertEqual(counted, expected)
        self.assertEqual(len(self.launches()), len(truth) if launches is None else launches)
        return truth

    def assert_timed(self, launches):
        """Each lies between its call and the end of the recording."""
        (recording,) = query(self.recording, "SELECT * FROM recording")
        self.assertTrue(launches)
        for launch in launches:
            times = [recording["start_ns"], launch["call_start_ns"], launch["gpu_start_ns"],
                     launch["gpu_end_ns"], recording["end_ns"]]
            self.assertNotIn(None, times, launch)
            self.assertEqual(times, sorted(times), launch)

    def assert_in_turn(self, launches):
        """Each starts after the one before it has started, and none shares another's times."""
        starts = [launch["gpu_start_ns"] for launch in launches]
        self.assertEqual(starts, sorted(set(starts)))
