# SPDX-License-Identifier: MIT
"""What recordings of machines and containers need outside a guest. tests/system has the rest."""
import json
import os
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from support import BUILD, KERNELS, PROGRAMS, SANITIZED, TestCase, XEPROBE, compile_kernels, json_lines, run, xeprobe

AGENT = BUILD / "libxeprobe-agent.so"


class Options(TestCase):
    """Each of these ends before eBPF is tried."""

    def test_a_mistake_is_named(self):
        for options, message in [
                (["-a", "-p", "1"], "only one of"), (["-p", "1x"], "id of a process, not '1x'"),
                (["-a", "--duration", "nan"], "number of seconds"), (["--duration", "1", "true"], "needs -a"),
                (["-a", "--duration", "1", "true"], "only one of them"), ([], "command to run, or one of -a"),
                (["-a", "--flight", "0"], "megabytes"), (["--thread-states", "true"], "needs the driver tool"),
                (["-a", "--flight", "1", "-t", "callpath"], "works with the tools")]:
            with self.subTest(options):
                self.assertIn(message, xeprobe("record", *options, status=2, cwd=self.dir).stderr)

    def test_a_missing_target_is_named_and_nothing_is_written(self):
        for options, message in [(["-p", 2 ** 30], "there is no process"),
                                 (["--cgroup", "no/such"], "there is no cgroup no/such"),
                                 (["--cgroup", "../../../etc"], "there is no cgroup"),
                                 (["--container", "no-such"], "no running container has the id no-such")]:
            with self.subTest(options):
                self.assertIn(message, xeprobe("record", *options, status=125, cwd=self.dir).stderr)
        self.assertEqual(list(self.dir.iterdir()), [])


class Environment(TestCase):
    def copy(self, name):
        (self.dir / name).mkdir()
        for file in XEPROBE, AGENT:
            shutil.copy(file, self.dir / name)
        return self.dir / name / XEPROBE.name, self.dir / name / AGENT.name

    def test_a_shell_keeps_its_own_lists(self):
        program, agent = self.copy("l'été")
        done = run("sh", "-c", 'eval "$("$0" env)"; echo "$LD_PRELOAD $OPENCL_LAYERS"', program,
                   env={"LD_PRELOAD": "libm.so.6"})
        self.assertEqual((done.stdout, done.stderr), (f"libm.so.6:{agent} {agent}\n", ""))

    @unittest.skipIf(SANITIZED, "the agent has brought another compiler's sanitizer")
    def test_a_program_with_the_address_sanitizer_starts_in_that_shell(self):
        run("gcc", "-fsanitize=address", "-no-pie", "-x", "c", "-", input="int main(void) { return 7; }", cwd=self.dir)
        run("sh", "-c", 'eval "$("$0" env)"; ./a.out', XEPROBE, status=7, cwd=self.dir)

    def test_systemd_gets_its_specifiers_escaped(self):
        program, agent = self.copy("100%")
        self.assertIn(f'Environment="LD_PRELOAD={str(agent).replace("%", "%%")}"\n',
                      run(program, "env", "systemd").stdout)

    def test_the_cdi_spec_and_the_options_agree(self):
        program, _ = self.copy("a b")
        private = "unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none /run && "$@"', "-"
        edits = json.loads(run(*private, program, "env", "cdi").stdout)["devices"][0]["containerEdits"]
        words = run("sh", "-c", "printf '%s\\n' " + run(*private, program, "env", "container").stdout)
        self.assertEqual(words.stdout.splitlines()[1::2],
                         [f"{mount['hostPath']}:{mount['containerPath']}:ro" for mount in edits["mounts"]]
                         + edits["env"])
        self.assertIn("without a space", run(program, "env", status=1).stderr)

    def test_an_idle_agent_changes_nothing_on_the_gpu(self):
        binary = compile_kernels(KERNELS / "selection.cl", self.dir / "binary")
        idle = ("env", f"XEPROBE_SOCKET={self.dir}/socket", f"LD_PRELOAD={AGENT}", f"OPENCL_LAYERS={AGENT}")
        for command in [PROGRAMS / "paced_ze", binary, "immediate"], [PROGRAMS / "paced_cl", binary]:
            executed = []
            for prefix in (), idle:
                xeprobe("sim", "--truth", self.dir / "truth", "--", *prefix, *command, input="5\n")
                executed.append([(line["code"], line["instructions"]) for line in json_lines(self.dir / "truth")])
            self.assertGreaterEqual(len(executed[0]), 5)
            self.assertEqual(*executed)


class Worker(TestCase):
    def test_it_has_no_privilege_when_it_reads_a_tenants_module(self):
        with subprocess.Popen([BUILD / "xeprobe-worker"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              env={"XEPROBE_UNTRUSTED": "1"}) as worker:
            deadline = time.monotonic() + 30
            while "NoNewPrivs:\t1" not in (status := Path(f"/proc/{worker.pid}/status").read_text()) \
                    and time.monotonic() < deadline:
                time.sleep(0.01)
        self.assertIn("CapPrm:\t0000000000000000\n", status)
        self.assertIn("NoNewPrivs:\t1\n", status)
        self.assertIn(f"Uid:\t{os.geteuid() or 65534}\t", status)
