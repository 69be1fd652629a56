# SPDX-License-Identifier: MIT
"""The driver tool, on both kernels. driver_guest.sh runs every scenario in one boot."""
import errno
import json
import tempfile
import unittest
from pathlib import Path

from guest_support import Scenario
from support import BUILD, ROOT, XEPROBE, run, view

# The ioctls that submit and that create a context, and the example's device.
UAPIS = {"i915": ("I915_GEM_EXECBUFFER2", "I915_GEM_CONTEXT_CREATE_EXT", 0x56A0),
         "xe": ("XE_EXEC", "XE_EXEC_QUEUE_CREATE", 0xE20B)}


class Guest:
    """The tests that each kernel must pass."""

    maxDiff = None
    sims = [[XEPROBE, "sim", "--"]]
    scenarios = ["level_zero", "family", "real"]

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="xeprobe-test-")
        cls.addClassCleanup(directory.cleanup)
        cls.results = Path(directory.name)
        # Compiling is slow in the guest, so the runtimes' caches are filled out here.
        env = dict.fromkeys(["TMPDIR", "cl_cache_dir", "l0_cache_dir", "NEO_CACHE_DIR"],
                            directory.name)
        for sim in cls.sims:
            for example in "mandelbrot-ze", "mandelbrot-cl":
                run(*sim, BUILD / "examples" / example, 32, env=env, timeout=900)
        run(ROOT / "scripts" / "vm", "--kernel", cls.kernel, "--qemu",
            "-device ati-vga,addr=5,romfile=", "--", Path(__file__).with_name("driver_guest.sh"),
            BUILD, *cls.scenarios, env=env, timeout=900)

    def scenario(self, name, status=0):
        scenario = Scenario(self.results / name)
        self.assertEqual(int(scenario.text("status")), status, scenario.text("stderr"))
        return scenario

    def assert_counts_equal_straces(self, scenario, node, driver):
        ours, straces = scenario.counts(
            [row for row in view(scenario.recording, "ioctls") if row["driver"] == driver], node)
        self.assertTrue(ours)
        self.assertEqual(ours, straces)
        self.assertEqual([(row["complete"], row["lost_events"])
                          for row in view(scenario.recording, "health")], [(True, 0)])
        return {name: calls for name, (calls, _) in ours.items()}

    def check_example(self, name, driver):
        submit, create, pci_id = UAPIS[driver]
        scenario = self.scenario(name)
        calls = self.assert_counts_equal_straces(scenario, "/dev/dri/renderD128", driver)
        self.assertEqual(scenario.query("SELECT driver, pci_id, is_virtual FROM devices"),
                         [(driver, pci_id, 1)])
        # The agent and eBPF agree on which process it was.
        self.assertEqual(scenario.query(
            "SELECT count(*) FROM (SELECT process_id FROM ioctls UNION "
            "SELECT process_id FROM launches)"), [(1,)])
        self.assertEqual(scenario.query("SELECT count(*), count(context_id) FROM submissions"),
                         [(calls[submit],) * 2])
        self.assertEqual(scenario.query(
            "SELECT count(*), count(vm), count(engine), sum(destroyed_ns > created_ns) "
            "FROM contexts"), [(calls[create],) * 4])
        # Each of the 8 kernel launches has a submission on an engine that can run it. Only on xe
        # may that be older than the call.
        self.assertEqual(scenario.query(
            "SELECT count(DISTINCT l.id) FROM launches l "
            "JOIN launch_submissions j ON launch_id = l.id "
            "JOIN submissions s ON s.id = submission_id JOIN contexts c ON c.id = context_id "
            "WHERE kind = 'kernel' AND engine NOT LIKE 'copy%' "
            "AND (s.start_ns > call_start_ns OR driver = 'xe')"), [(8,)])
        return scenario

    def test_level_zero(self):
        scenario = self.check_example("level_zero", "i915")
        # The example executes one list, with both kernels, in each of four rounds.
        self.assertEqual({row["kernel"]: row["submissions"]
                          for row in view(scenario.recording, "kernels")},
                         {"mandelbrot": 4, "count_inside": 4})

    def test_descendants_are_recorded_and_a_stranger_is_not(self):
        scenario = self.scenario("family")
        rows = [row for row in view(scenario.recording, "ioctls")
                if row["ioctl"] == "I915_GEM_EXECBUFFER2"]
        self.assertEqual(sorted((row["calls"], row["errors"], row["comm"]) for row in rows),
                         [(n, n, "drm_calls") for n in (1, 3, 4, 5)])
        pids = {row["calls"]: row["pid"] for row in rows}
        self.assertEqual((pids[1], pids[5]),
                         (int(scenario.text("child")), int(scenario.text("parent"))))
        self.assertEqual(len(set(pids.values())), 4)
        self.assertEqual(scenario.query("SELECT count(*) FROM submissions GROUP BY process_id, tid "
                                        "ORDER BY 1"), [(1,), (2,), (2,), (3,), (5,)])

    def test_contexts_end_when_destroyed_or_with_their_file(self):
        scenario = self.scenario("family")
        did = json.loads(scenario.text("contexts.json"))
        rows = scenario.query("SELECT handle, vm, engine, created_ns, destroyed_ns FROM contexts "
                              "ORDER BY created_ns")
        self.assertEqual([row[:3] for row in rows], list(zip(
            did["handles"], [*did["vms"], did["vms"][0]], ["compute0", "copy0", "render0"])))
        first, second, third = (row[3:] for row in rows)
        for end in second[1], third[1]:
            order = [did["start_ns"], first[0], second[0], first[1], did["destroyed_ns"], third[0],
                     did["closing_ns"], end, did["end_ns"]]
            self.assertEqual(order, sorted(order))

    def test_the_real_i915_is_traced_and_vgem_is_not_taken_for_it(self):
        scenario = self.scenario("real")
        calls = self.assert_counts_equal_straces(scenario, "/dev/dri/renderD129", "i915")
        self.assertEqual(calls, {"I915_GEM_EXECBUFFER2": 20, "VERSION": 1})
        self.assertEqual(scenario.query("SELECT ioctl, calls FROM ioctls WHERE driver = 'vgem' "
                                        "ORDER BY 1"), [("0x40406469", 7), ("VERSION", 1)])
        self.assertEqual(scenario.query("SELECT error, count(*) FROM submissions GROUP BY 1"),
                         [(errno.EINVAL, 20)])
        self.assertEqual(scenario.query("SELECT node, driver, pci_id, is_virtual FROM devices"),
                         [("/dev/dri/renderD129", "i915", 0x5046, 0)])


class Linux61(Guest, unittest.TestCase):
    kernel = "6.1"
    scenarios = ["xe_level_zero", "xe_opencl", "level_zero", "opencl", "family", "unprivileged",
                 "capabilities", "no_btf", "no_gpu", "real", "no_permission", "flood"]
    sims = [*Guest.sims, [ROOT / "scripts" / "current", "--", XEPROBE, "sim", "--device=bmg", "--",
                          "env", "-u", "IGC_EnableZEBinary"]]

    def test_opencl(self):
        scenario = self.check_example("opencl", "i915")
        # On this device the runtime holds kernels back, so the join must look past their calls.
        self.assertTrue(scenario.query(
            "SELECT 1 FROM launches l JOIN launch_submissions ON launch_id = l.id "
            "JOIN submissions s ON s.id = submission_id "
            "WHERE kind = 'kernel' AND s.start_ns > call_end_ns"))

    def test_every_lost_event_is_counted(self):
        scenario = self.scenario("flood")
        self.assertEqual(scenario.query("SELECT calls FROM ioctls WHERE ioctl LIKE '%EXECBUFFER2'"),
                         [(140000,)])
        [(stored,)] = scenario.query("SELECT count(*) FROM submissions")
        [health] = view(scenario.recording, "health")
        self.assertLess(stored, 140000)
        # One more call, VERSION, finds the ring full too.
        self.assertEqual(stored + health["lost_events"], 140001)

    def test_each_obstacle_gives_one_message_and_runs_nothing(self):
        for name, message in [("unprivileged", "no privilege for eBPF"), ("no_btf", "no BTF at"),
                              ("no_gpu", "no Intel GPU.*--sim"),
                              ("no_permission", "no permission to open /dev/dri/renderD129")]:
            with self.subTest(name):
                scenario = self.scenario(name, status=125)
                self.assertRegex(scenario.text("stderr"), rf"\Axeprobe: .*{message}.*\n\Z")
                self.assertEqual(scenario.text("stdout"), "")
                self.assertFalse(scenario.recording.exists())

    def test_doctor_agrees_with_the_kernel_on_capabilities(self):
        self.assertEqual(self.scenario("capabilities").text("stdout").split(),
                         ["true", "ran", "false", "refused", "false", "refused"])

    def test_one_ring_carries_all_of_a_level_zero_queues_launches(self):
        scenario = self.check_example("xe_level_zero", "xe")
        # Four rounds of a fill, two kernels and two copies.
        self.assertEqual(scenario.query(
            "SELECT count(*), buffers FROM submissions JOIN launch_submissions "
            "ON submission_id = id GROUP BY id"), [(20, None)])

    def test_opencl_launches_go_with_the_latest_start_of_their_ring(self):
        scenario = self.check_example("xe_opencl", "xe")
        self.assertEqual(scenario.query(
            "SELECT count(DISTINCT launch_id) FROM launch_submissions"), [(20,)])
        self.assertEqual(scenario.query(
            "SELECT l.id FROM launches l JOIN launch_submissions ON launch_id = l.id "
            "JOIN submissions s ON s.id = submission_id JOIN submissions later USING (context_id) "
            "WHERE later.start_ns > s.start_ns AND later.start_ns < call_start_ns"), [])
        # The runtime opens the node a second time for Level Zero, and handles repeat.
        self.assertEqual(scenario.query(
            "SELECT count(DISTINCT client) FROM contexts WHERE handle = 1"), [(2,)])


class Linux612(Guest, unittest.TestCase):
    kernel = "6.12"
