# SPDX-License-Identifier: MIT
"""The agent under both APIs: exact counts, device times, and a program that notices nothing."""
import collections
import re
import sys
import tempfile
import unittest
from pathlib import Path

from recording import RecordingCase, figures, query
from support import BUILD, KERNELS, POCL_ONLY, PROGRAMS, SANITIZED, TestCase, compile_kernels, run, view

AGENT = BUILD / "libxeprobe-agent.so"
SOURCE = KERNELS / "agent.cl"
PER_LAUNCH = ("--per-launch",)
STRICT = {"OPENCL_LAYERS": str(BUILD / "tests/libstrict_layer.so")}


def setUpModule():
    global binaries, ONE_KERNEL, SPIRV, ZEBIN
    binaries = tempfile.TemporaryDirectory(prefix="xeprobe-test-")
    ZEBIN = compile_kernels(SOURCE, Path(binaries.name) / "agent", "-cl-std=CL3.0")
    SPIRV = Path(f"{ZEBIN}.spv")
    # Debian 12's runtime cannot rebuild a program with variables, nor give lines for two kernels.
    ONE_KERNEL = Path(binaries.name) / "collatz.cl"
    ONE_KERNEL.write_text("kernel" + SOURCE.read_text().split("\nkernel")[1])


def tearDownModule():
    binaries.cleanup()


def level_zero(*scenarios, module=None):
    return (PROGRAMS / "agent_ze", module or ZEBIN, *scenarios)


def opencl(*scenarios, source=SOURCE):
    return (PROGRAMS / "agent_cl", source, *scenarios)


class Library(TestCase):
    def test_exports_only_its_hooks(self):
        symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", AGENT).stdout.split()
        self.assertEqual(sorted(symbols), ["_Exit", "_exit", "clGetLayerInfo", "clInitLayer", "execv", "execve",
                                           "execvp", "getenv"])

    @unittest.skipIf(SANITIZED, "it needs the sanitizer too")
    def test_needs_only_the_c_library(self):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", AGENT).stdout)
        self.assertEqual([name for name in needed if not name.startswith("ld-linux")],
                         ["libc.so.6"])

    def test_does_nothing_without_a_collector(self):
        env = {**POCL_ONLY, "LD_PRELOAD": str(AGENT), "OPENCL_LAYERS": str(AGENT),
               "XEPROBE_SOCKET": f"xeprobe-test-{self.dir.name}"}
        done = run(*opencl("start", "once", source=ONE_KERNEL), env=env)
        self.assertEqual(done.stdout, "start: correct\nonce: correct\n")

    @unittest.skipIf(SANITIZED, "Python lacks the sanitizer")
    def test_refuses_a_loader_whose_table_is_too_short(self):
        code = ("import ctypes as c, sys; print(c.CDLL(sys.argv[1]).clInitLayer("
                "3, (c.c_void_p * 3)(), c.byref(c.c_uint()), c.byref(c.c_void_p())))")
        done = run(sys.executable, "-c", code, AGENT, env={"XEPROBE_SOCKET": f"xeprobe-test-{self.dir.name}"})
        self.assertEqual(done.stdout, "-30\n")  # CL_INVALID_VALUE


class LevelZero(RecordingCase):
    def test_each_launch_of_regular_and_immediate_lists(self):
        truth = self.assert_exact(*level_zero("rerun", "immediate", "reload", module=SPIRV),
                                  options=PER_LAUNCH)
        launches = self.launches()
        self.assertEqual(list(map(figures, launches)), list(map(figures, truth)))
        self.assertEqual({(row["api"], row["global_size"], row["local_size"]) for row in launches},
                         {("level-zero", "64", "32")})
        self.assertEqual(len(launches), 5 + 4 + 4)
        self.assertEqual(self.kernels()["collatz"]["launches"], len(launches))
        for kind in ("kernel", "copy", "fill"):
            self.assert_timed(self.launches(kind))
            self.assert_in_turn(self.launches(kind))
        self.assertEqual([row["bytes"] for row in self.launches("copy") + self.launches("fill")],
                         [256] * 10)

    def test_times_survive_events_that_the_device_overwrites(self):
        self.assert_exact(*level_zero("back-to-back", "device-reset"), launches=5 + 4)
        self.assert_timed(self.launches())
        self.assert_in_turn(self.launches())

    def test_a_launch_ends_though_another_list_has_reset_its_event(self):
        self.assert_exact(*level_zero("reset-by-list"), launches=2)

    def test_a_launch_ends_though_its_ipc_event_was_reset_unseen(self):
        self.assert_exact(*level_zero("reset-unseen"), launches=1)

    def test_overlapping_launches_are_counted_together_and_never_singly(self):
        for placement in ("tuned", "naive"):
            self.assert_exact(*level_zero("overlap"), launches=12,
                              options=(*PER_LAUNCH, "--placement", placement))
            self.assertEqual(collections.Counter(row["queue"] for row in self.launches()),
                             {1: 4, 2: 4, 3: 4})
            self.assertEqual({row["instructions"] for row in self.launches()}, {None})
            self.assert_timed(self.launches())

    def test_every_launch_call(self):
        self.assert_exact(*level_zero("other-calls"), launches=4)
        self.assertEqual([(row["call"].removeprefix("zeCommandListAppendLaunch"),
                           row["gpu_start_ns"] is not None) for row in self.launches()],
                         [("KernelIndirect", True), ("MultipleKernelsIndirect", False),
                          ("MultipleKernelsIndirect", False), ("CooperativeKernel", True)])

    def test_the_program_sees_its_own_module(self):
        self.assert_exact(*level_zero("identity", "variables"))

    def test_twins_and_originals_share_variables(self):
        done = self.record(*level_zero("variables"), options=("-k", "add_*"))
        self.assertEqual(done.stdout, "variables: correct\n")
        self.assertEqual({name: bool(row["instrumented"]) for name, row in self.kernels().items()},
                         {"add_total": True, "get_total": False})
        self.assertIsNone(self.kernels()["get_total"]["instructions"])

    def test_threads_closed_files_and_a_context_destroyed_during_exit(self):
        self.assert_exact(*level_zero("close-files", "new-module", "threads", "late"), launches=20)
        self.assertEqual(len({row["tid"] for row in self.launches()}), 4)

    def test_a_loader_opened_with_dlopen(self):
        self.record(PROGRAMS / "agent_dlopen")
        self.assert_timed(self.launches("fill"))

    def test_patch_tokens_run_as_they_are(self):
        old = compile_kernels(SOURCE, self.dir / "old", "-cl-std=CL3.0", binary_format="patchtokens")
        done = self.record(*level_zero("once", module=old))
        kernel = self.kernels()["collatz"]
        self.assertEqual((done.stdout, kernel["launches"], kernel["instructions"]),
                         ("once: correct\n", 1, None))
        self.assertIn("patch-token", kernel["reason"])
        self.assertIn(kernel["reason"], done.stderr)
        self.assert_timed(self.launches())


class OpenCL(RecordingCase):
    def test_each_launch_of_programs_built_in_every_way(self):
        truth = self.assert_exact(*opencl("start", "once", "profiling", "rebuilt", "once", "linked",
                                          "once", "from-binary", "once", source=ONE_KERNEL),
                                  options=PER_LAUNCH)
        self.assertEqual(list(map(figures, self.launches())), list(map(figures, truth)))
        self.assertEqual(len(truth), 6)
        self.assert_timed(self.launches())

    def test_il_and_uneven_groups(self):
        self.assert_exact(*opencl("start", "uneven", "once", source=SPIRV), launches=2)
        self.assertEqual([row["global_size"] for row in self.launches()], ["35", "64"])

    def test_overlapping_launches_on_several_queues(self):
        self.assert_exact(*opencl("start", "overlap"), launches=12)
        self.assertEqual(len({row["queue"] for row in self.launches()}), 3)
        self.assert_timed(self.launches())

    def test_the_program_sees_its_own_program(self):
        self.assert_exact(*opencl("start", "variables", "binary"))

    def test_asking_for_zebins_changes_no_answer(self):
        unset, command = ("env", "-u", "IGC_EnableZEBinary"), opencl("start", "identity", "once")
        self.assertEqual(self.record(*command, wrapper=unset).stdout,
                         self.simulate(*unset, *command).stdout)
        self.assertGreater(self.kernels()["collatz"]["instructions"], 0)

    def test_a_loader_that_is_closed_with_work_in_flight(self):
        self.record(PROGRAMS / "agent_dlopen", "opencl")
        self.assert_timed(self.launches("fill"))

    def test_launches_in_exit_handlers(self):
        self.assert_exact(*opencl("start", "once", "once", "late"), launches=3)

    def test_threads_and_a_program_released_with_its_launch_in_flight(self):
        self.assert_exact(*opencl("start", "threads", "abandon"), launches=21)

    def test_kernels_that_are_made_and_launched_in_callbacks(self):
        for scenario, launches in (("callbacks", 5), ("destructor", 2)):
            with self.subTest(scenario):
                self.assert_exact(*opencl("start", scenario, source=ONE_KERNEL), launches=launches, env=STRICT)
                truth = self.assert_exact(*opencl("start", scenario, source=ONE_KERNEL), launches=launches,
                                          options=PER_LAUNCH, env=STRICT)
                self.assertEqual(list(map(figures, self.launches())), list(map(figures, truth)))
                self.assert_timed(self.launches())

    def test_a_launch_that_its_event_terminates_has_no_times_and_counts_nothing(self):
        self.assert_exact(*opencl("start", "once", "terminated", source=ONE_KERNEL), launches=2)
        self.assertEqual([row["gpu_end_ns"] is None for row in self.launches()], [False, True])

    def test_a_refused_build_keeps_the_variables(self):
        self.assert_exact(*opencl("start", "refused-build"), launches=2)

    def test_a_kernel_that_is_made_in_the_callback_of_a_link(self):
        self.assert_exact(*opencl("start", "link-callback"), launches=1)

    def test_a_queue_whose_flags_are_given_twice(self):
        self.assert_exact(*opencl("start", "flags-twice", "once", source=ONE_KERNEL), launches=1)

    def test_a_launch_by_group_count(self):
        self.assert_exact(*opencl("start", "by-group-count"), launches=1)
        self.assertEqual(self.launches()[0]["global_size"], "64")

    def test_a_released_context_goes_at_once_and_is_counted(self):
        self.assert_exact(*opencl("start", "release-all", source=ONE_KERNEL), launches=1)

    def test_a_launch_that_never_starts_leaves_partial_counts(self):
        done = self.record(*opencl("start", "once", "held"))
        self.assertIn("1 kernel has partial counts (collatz: its counters were last read after 1 of "
                      "its 2 launches)", done.stderr)

    def test_copies_and_fills(self):
        self.record(*opencl("start", "copies"), options=("-t", "time"))
        self.assertEqual([(row["call"], row["bytes"])
                          for row in self.launches("fill") + self.launches("copy")],
                         [("clEnqueueFillBuffer", 256), ("clEnqueueWriteBuffer", 4),
                          ("clEnqueueCopyBuffer", 256), ("clEnqueueReadBuffer", 256)])
        self.assert_timed(self.launches("fill") + self.launches("copy"))

    def test_forked_processes_are_told_apart(self):
        self.assert_exact(*opencl("fork", "start", "once"), launches=2)
        self.assertEqual(len({row["pid"] for row in view(self.recording, "kernels")}), 2)
        self.assertEqual(len(query(self.recording, "SELECT * FROM modules")), 1)

    def test_source_text_is_kept_and_other_devices_are_only_timed(self):
        source = ONE_KERNEL
        self.record(*opencl("start", "once", source=source))
        self.assertEqual([row["text"] for row in query(self.recording, "SELECT text FROM sources")],
                         [source.read_text()])
        self.record(*opencl("start", "once", "profiling", source=source), env=POCL_ONLY)
        kernel = self.kernels()["collatz"]
        self.assertEqual((kernel["launches"], kernel["instructions"], kernel["reason"]),
                         (3, None, "its device is not an Intel GPU"))
        self.assert_timed(self.launches())
