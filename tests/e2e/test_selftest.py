# SPDX-License-Identifier: MIT
"""xeprobe selftest and doctor, the canary, and the cache of rewrites."""
import json
import os
import shutil
import tempfile
from pathlib import Path

from recording import RecordingCase, figures
from support import BUILD, KERNELS, PROGRAMS, SID, XEPROBE, compile_kernels, json_lines, run, view

APIS = ("level-zero", "opencl")


def setUpModule():
    global scratch, CLIENT
    scratch = tempfile.TemporaryDirectory(prefix="xeprobe-test-")
    CLIENT = (PROGRAMS / "agent_ze",
              compile_kernels(KERNELS / "agent.cl", Path(scratch.name) / "agent", "-cl-std=CL3.0"), "once")


def tearDownModule():
    scratch.cleanup()


class Case(RecordingCase):
    """Has a cache of its own, and a copy of xeprobe whose parts can be replaced by scripts."""

    def setUp(self):
        super().setUp()
        self.cache = self.dir / "cache é"
        self.env = {"XEPROBE_CACHE": str(self.cache), "NEO_CACHE_DIR": scratch.name}
        self.xeprobe = Path(shutil.copy(XEPROBE, self.dir))
        for part in (*BUILD.glob("xeprobe-*"), BUILD / "libxeprobe-agent.so"):
            (self.dir / part.name).symlink_to(part)

    def replace(self, part, script):
        """The script finds the real part in $real."""
        path = self.dir / part
        path.unlink()
        path.write_text(f"#!/bin/sh\nreal={BUILD / part}\n{script}\n")
        path.chmod(0o755)

    def spoil_patched_trials(self, script):
        for api in APIS:
            self.replace(f"xeprobe-trial-{api}", f'[ ! "$XEPROBE_SOCKET" ] || {{ {script}; }}; exec $real "$@"')

    def rows(self, *command, **options):
        return json.loads(self.simulate(self.xeprobe, *command, "-j", **options).stdout)["rows"]

    def count(self, *options, command=None, **more):
        self.recording = next(self.names)
        self.done = self.simulate(self.xeprobe, "record", "-o", self.recording, *options, "--",
                                  *(command or CLIENT), **more)
        return self.kernels().get("collatz")

    def without(self, *libraries):
        (self.dir / "lib").mkdir()
        for library in libraries:
            (self.dir / "lib" / library).touch()
        return {"LD_LIBRARY_PATH": str(self.dir / "lib")}


class Selftest(Case):
    def test_every_tool_passes_and_ebpf_is_left_alone(self):
        results = {(row["api"], row["test"]): row["result"] for row in self.rows("selftest", "--quick")}
        self.assertEqual([results.pop((api, "driver")) for api in APIS], ["skipped"] * 2)
        self.assertEqual({test for test, result in results.items() if result != "passed"}, set())
        self.assertLessEqual({(api, test) for api in APIS for test in ("unpatched", "time", "count")}, set(results))

    def test_the_current_runtime_and_the_slowdown(self):
        self.prefix, self.device = SID, ("--device", "bmg")
        self.env["XEPROBE_CACHE"] = "off"  # a folder would move the root of scripts/current too
        report = self.simulate(self.xeprobe, "selftest", "count").stdout
        self.assertRegex(report, r"renderD128: xe, PCI id e20b.*simulated")
        for api in APIS:
            self.assertRegex(report, rf"\n{api} +count +passed +\d+\.\d+")
        self.assertTrue(report.endswith("5 passed, 0 failed, 0 skipped\n"), report)

    def test_wrong_counts_fail(self):
        self.spoil_patched_trials('$real "$@" >/dev/null')
        rows = self.rows("selftest", "--quick", "count", status=1)
        self.assertEqual([(row["result"], row["detail"]) for row in rows if row["test"] == "count"],
                         [("FAILED", "threads: 384, not 192")] * 2)

    def test_an_api_that_is_not_installed_is_skipped(self):
        rows = self.rows("selftest", "--quick", "time", env=self.without("libze_loader.so.1"))
        self.assertEqual([row["result"] for row in rows], ["passed", "skipped", "passed", "passed"])
        self.assertIn("libze_loader", rows[1]["detail"])

    def test_an_unknown_test(self):
        self.assertIn("no test 'cuont'", run(XEPROBE, "selftest", "cuont", status=2).stderr)


class Canary(Case):
    ON = {"XEPROBE_CANARY": "60"}

    def processes_on_the_gpu(self):
        self.assertGreater(self.count(sim=("--truth", self.dir / "truth"), env=self.ON)["instructions"], 0)
        return len({line["pid"] for line in json_lines(self.dir / "truth")})

    def test_runs_once_for_each_device(self):
        self.assertEqual([self.processes_on_the_gpu() for _ in range(2)], [3, 1])
        self.assertEqual(list(self.kernels()), ["collatz"])
        self.device = ("--device", "tgl")
        self.count(command=("true",), sim=("--truth", self.dir / "truth"), env=self.ON)
        self.assertEqual(len({line["pid"] for line in json_lines(self.dir / "truth")}), 2)

    def test_a_verdict_does_not_cover_gpus_that_were_hidden(self):
        for mask in ({"ZE_AFFINITY_MASK": "0"}, {}):
            self.count(command=("true",), env={**self.ON, **mask})
        self.assertEqual(len(list((self.cache / "canaries").iterdir())), 2)

    def assert_unpatched(self, cause, env):
        kernel = self.count(env=env)
        self.assertEqual((self.done.stdout, kernel["instrumented"], kernel["gpu_ns"] > 0),
                         ("once: correct\n", False, True))
        for text in (self.done.stderr.splitlines()[0], kernel["reason"], self.notes()[0]):
            self.assertRegex(text, f"a patched test kernel failed.*{cause}")

    def test_a_failure_is_remembered_until_selftest_passes(self):
        self.spoil_patched_trials("$real tiny | sed '$d'; echo \"${0##*/}: wrong result\"; exit 1")
        self.assert_unpatched("wrong result", self.ON)
        self.spoil_patched_trials(":")
        self.assert_unpatched("wrong result", self.ON)
        self.assertEqual([row["check"] for row in self.rows("doctor", status=1) if "selftest" in (row["fix"] or "")],
                         ["canary"])
        self.assertTrue(self.count(env={"XEPROBE_CANARY": "0"})["instrumented"])
        self.rows("selftest", "--quick", "time")
        self.assertTrue(self.count(env=self.ON)["instrumented"])

    def test_a_hang(self):
        for api in APIS:
            self.replace(f"xeprobe-trial-{api}", '[ ! "$XEPROBE_SOCKET" ] || sleep 100; echo results: correct')
        self.assert_unpatched("did not end within 1 s", {"XEPROBE_CANARY": "1"})

    def test_a_patch_that_takes_the_gpu_down_with_it(self):
        for api in APIS:
            self.replace(f"xeprobe-trial-{api}", f"""[ ! "$XEPROBE_SOCKET" ] || touch {self.dir}/wedged
                echo device: x; [ -e {self.dir}/wedged ] || exec echo results: correct
                echo "${{0##*/}}: device lost"; exit 1""")
        self.assert_unpatched("device lost", self.ON)

    def test_a_runtime_that_fails_by_itself_is_no_verdict(self):
        for api in APIS:
            self.replace(f"xeprobe-trial-{api}", "echo device: x; exit 1")
        self.assertTrue(self.count(env=self.ON)["instrumented"])
        self.assertRegex(self.done.stderr, "patched untried.*level-zero: .*opencl: ")
        self.assertEqual(list((self.cache / "canaries").iterdir()), [])


class Doctor(Case):
    def faults(self, **options):
        return {row["check"]: row["fix"] for row in self.rows("doctor", **options)
                if not row["ok"] and row["check"] not in ("btf", "privilege")}

    def test_a_whole_machine(self):
        self.assertEqual(self.faults(), {})

    def test_missing_libraries_are_named_with_their_packages(self):
        env = self.without("libze_intel_gpu.so.1", "libOpenCL.so.1")
        faults = self.faults(status=1, env=env)
        self.assertEqual({check: fix.split()[-1] for check, fix in faults.items()},
                         {"level-zero runtime": "libze-intel-gpu1)", "opencl loader": "ocl-icd-libopencl1)"})
        self.count(command=("sh", "-c", "echo started >&2"), env=env)
        self.assertRegex(self.done.stderr, r"\Axeprobe: .*libze_intel_gpu.*libOpenCL.*doctor.*\nstarted\n")

    def test_a_runtime_older_than_the_gpu(self):
        self.device = ("--device", "bmg")
        self.assertEqual(self.faults(status=1), dict.fromkeys(APIS, "install a runtime that is newer than the GPU"))

    def test_a_gpu_without_a_driver_and_no_iga_btf_or_privilege(self):
        gpu = self.dir / "sys/bus/pci/devices/0000:03:00.0"
        gpu.mkdir(parents=True)
        for name, value in (("vendor", "0x8086"), ("device", "0xe20b"), ("class", "0x030000")):
            (gpu / name).write_text(f"{value}\n")
        hide = '[ ! -e /dev/dri ] || mount -t tmpfs none /dev/dri; mount --bind sys /sys; exec "$@"'
        report = run("unshare", "-Urm", "sh", "-c", hide, "sh", XEPROBE, "doctor", status=1, cwd=self.dir,
                     env={**self.env, **self.without("libiga64.so.1", "libiga64.so.2")}).stdout
        for check, fix in (("driver", "force_probe=e20b"), ("iga", "compiler"),
                           ("btf", "CONFIG_DEBUG_INFO_BTF"), ("privilege", "root")):
            self.assertRegex(report, rf"\nNO +{check} .*\n +fix: .*{fix}")


class Cache(Case):
    def setUp(self):
        super().setUp()
        self.log = self.dir / "log"
        self.replace("xeprobe-worker", f'echo >>{self.log}; exec $real "$@"')

    def has_worked(self, *options, **more):
        self.log.write_text("")
        self.kernel = self.count(*options, **more)
        self.assertEqual(self.done.stdout, "once: correct\n")
        return bool(self.log.read_text())

    def entries(self):
        return list((self.cache / "rewrites").iterdir())

    def test_a_second_run_needs_no_worker_and_gives_the_same(self):
        self.assertTrue(self.has_worked())
        first = (figures(self.kernel), [row["instructions"] for row in view(self.recording, "opcodes")])
        self.assertFalse(self.has_worked())
        self.assertEqual((figures(self.kernel), [row["instructions"] for row in view(self.recording, "opcodes")]), first)

    def test_all_that_affects_the_result_is_in_the_key(self):
        for options in ((), ("--placement", "naive"), ("-k", "c*"), ("-k", "x*"), ("-t", "time")):
            self.assertTrue(self.has_worked(*options), options)
        other = compile_kernels(KERNELS / "agent.cl", self.dir / "other", "-cl-std=CL3.0 -cl-opt-disable")
        self.assertTrue(self.has_worked(command=(CLIENT[0], other, "once")))
        for step, is_new in ((1, True), (2, True), (1, False)):
            (self.dir / "probe.cl").write_text('#include <xeprobe/probe.h>\nXP_ARRAY(uint, n, 1);\n'
                                               f'XP_PROBE("entry") void enter(void) {{ atomic_add(n, {step}); }}\n')
            self.assertEqual(self.has_worked("--probe", self.dir / "probe.cl"), is_new)
        os.utime(self.dir / "xeprobe-worker", (1, 1))
        self.assertTrue(self.has_worked())

    def test_a_probe_follows_its_header(self):
        (self.dir / "probe.cl").write_text('#include <xeprobe/probe.h>\n # include "step.h"\nXP_ARRAY(uint, n, 1);\n'
                                           'XP_THREAD_PROBE("entry") void enter(void) { atomic_add(n, STEP); }\n')
        for step in 1, 2:
            (self.dir / "step.h").write_text(f"#define STEP {step}\n")
            threads = self.count("--probe", "probe.cl", cwd=self.dir)["threads"]
            self.assertEqual([row["value"] for row in view(self.recording, "maps")], [step * threads])

    def test_a_damaged_entry_is_made_again(self):
        self.has_worked()
        (entry,) = self.entries()
        whole = entry.read_bytes()
        for damaged in (whole[:-9], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], b""):
            entry.write_bytes(damaged)
            self.assertEqual((self.has_worked(), entry.read_bytes()), (True, whole))

    def test_is_not_used_when_off_or_open_to_others(self):
        self.has_worked()
        self.assertTrue(self.has_worked(env={"XEPROBE_CACHE": "off"}))
        (self.cache / "rewrites").chmod(0o777)
        self.assertTrue(self.has_worked())

    def test_the_oldest_entries_go_past_a_gibibyte(self):
        self.has_worked()
        for age, name in enumerate((f"{'a' * 16}.xp", f"{'b' * 16}.xp", "the user's own")):
            with open(self.cache / "rewrites" / name, "w") as sparse:
                sparse.truncate(600 << 20)
            os.utime(sparse.name, (100 - age, 100 - age))
        self.has_worked("-k", "c*")
        self.assertEqual(sorted(path.name for path in self.entries() if path.stat().st_size > 1 << 20),
                         [f"{'a' * 16}.xp", "the user's own"])
        self.assertEqual(len(self.entries()), 4)
