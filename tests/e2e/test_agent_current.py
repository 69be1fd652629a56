# SPDX-License-Identifier: MIT
"""The agent with Debian sid's runtime and loader, on every device and both kernel drivers."""
import tempfile
from pathlib import Path

from recording import RecordingCase, figures
from support import KERNELS, PROGRAMS, SID, compile_kernels, run

SOURCE = KERNELS / "agent.cl"
DEVICES = (("tgl", "i915"), ("dg2", "i915"), ("mtl", "i915"), ("pvc", "xe"), ("bmg", "xe"),
           ("lnl", "xe"), ("ptl", "xe"))


def setUpModule():
    global scratch, SPIRV
    run(*SID, "true", timeout=1000)
    scratch = tempfile.TemporaryDirectory(prefix="xeprobe-test-")
    SPIRV = f"{compile_kernels(SOURCE, Path(scratch.name) / 'agent', '-cl-std=CL3.0')}.spv"
    # The runtime's cache saves compiling the same kernels for each run.
    Current.env = {"NEO_CACHE_DIR": scratch.name}


def tearDownModule():
    scratch.cleanup()


class Current(RecordingCase):
    prefix = SID
    device = ("--device", "bmg")

    def assert_exact_and_timed(self, *command, launches, untimed):
        self.assert_exact(*command, launches=launches)
        timed = [row for row in self.launches() if row["gpu_start_ns"]]
        self.assertEqual(len(timed), launches - untimed)
        self.assert_timed(timed + self.launches("copy") + self.launches("fill"))
        self.assert_in_turn(timed)

    def test_both_apis_on_every_device(self):
        script = ('"$0/agent_ze" "$1" rerun immediate device-reset variables && '
                  '"$0/agent_ze_current" "$1" new-calls counter-events appended-list && '
                  '"$0/agent_cl" "$1" start profiling uneven variables copies')
        for device, driver in DEVICES:
            with self.subTest(device=device, driver=driver):
                self.device = ("--device", device, "--driver", driver)
                # Each of three events with timestamps of the program's own is reused twice.
                self.assert_exact_and_timed("sh", "-c", script, PROGRAMS, SPIRV, untimed=6,
                                            launches=(5 + 4 + 4 + 2) + (2 + 18 + 3) + (2 + 1 + 2))

    def test_each_launch_by_the_newer_calls(self):
        truth = self.assert_exact(PROGRAMS / "agent_ze_current", SPIRV, "new-calls",
                                  "appended-list", options=("--per-launch",))
        self.assertEqual(list(map(figures, self.launches())), list(map(figures, truth)))
        self.assertEqual([(row["call"].removeprefix("zeCommandListAppend"), row["local_size"])
                          for row in self.launches()[:2]],
                         [("LaunchKernelWithArguments", "64"), ("LaunchKernelWithParameters", "32")])

    def test_overlap_threads_and_teardown_under_direct_submission(self):
        self.assert_exact(PROGRAMS / "agent_ze", SPIRV, "identity", "overlap", "threads", "reload",
                          "once", "late", launches=12 + 20 + 4 + 1)
        self.assert_timed(self.launches())
        self.assert_exact(PROGRAMS / "agent_cl", SOURCE, "start", "identity", "overlap", "threads",
                          "abandon", launches=12 + 20 + 1)
        self.assert_timed(self.launches())

    def test_a_launch_does_not_end_because_another_has_signalled_its_event(self):
        self.assert_exact(PROGRAMS / "agent_ze", SPIRV, "signalled-again", "shared-event", launches=3 + 2)
        _, after_launch, after_host, _, shared = self.launches()
        for launch in (after_launch, after_host, shared):
            self.assert_timed([launch])
            # The program holds it back for 20 ms.
            self.assertGreater(launch["gpu_start_ns"] - launch["call_start_ns"], 15e6)

    def test_graphs_are_counted_at_each_replay(self):
        self.assert_exact(PROGRAMS / "agent_ze_current", SPIRV, "graphs", launches=2 * 7)

    def test_a_mutable_launch_is_recorded_as_it_was_last_changed(self):
        command = (PROGRAMS / "agent_ze_current", SPIRV, "mutable")
        self.assert_exact(*command)
        self.assertEqual([(row["name"], row["global_size"], row["local_size"]) for row in self.launches()],
                         [("collatz", "64", "32"), ("collatz", "48", "16"), ("get_total", "48", "16")])
        self.assert_timed(self.launches())
        self.assert_in_turn(self.launches())
        self.assertEqual(self.record(*command, options=("--every", "2")).stdout, "mutable: correct\n")
        self.assertEqual({row["reason"] for row in self.kernels().values()}, {"none of its launches was selected"})

    def test_opencl_on_top_of_level_zero_is_recorded_once(self):
        self.assert_exact(PROGRAMS / "agent_cl", SPIRV, "start", "once", "once", launches=2,
                          env={"NEOReadDebugKeys": "1", "EnableLEO": "1"})

    def test_runs_that_the_runtime_skips_are_noted(self):
        (only,) = self.assert_exact(PROGRAMS / "agent_ze", SPIRV, "once")
        self.record(PROGRAMS / "agent_ze", SPIRV, "back-to-back")
        self.assertRegex(" ".join(self.notes()), r"^a command list was submitted again[^.]*place$")
        self.assertEqual(self.kernels()["collatz"]["threads"], only["threads"])
