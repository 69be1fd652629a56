# SPDX-License-Identifier: MIT
"""xeprobe record as a wrapper: what it passes on, what it refuses, and what it survives."""
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from recording import RecordingCase, query
from support import (BUILD, KERNELS, POCL_ONLY, PROGRAMS, SANITIZED, XEPROBE, compile_kernels, run,
                     view, xeprobe)

PARTS = ("xeprobe", "xeprobe-vgpu", "xeprobe-worker", "libxeprobe-agent.so")


def setUpModule():
    global binaries, CLIENT
    binaries = tempfile.TemporaryDirectory(prefix="xeprobe-test-")
    CLIENT = (PROGRAMS / "agent_ze", compile_kernels(
        KERNELS / "agent.cl", Path(binaries.name) / "agent", "-cl-std=CL3.0"))


def tearDownModule():
    binaries.cleanup()


class Case(RecordingCase):
    def start(self, *command, env=None):
        """Returns the collector once the command has said "waiting"."""
        self.recording = next(self.names)
        collector = subprocess.Popen([XEPROBE, "record", "--sim", "-o", self.recording, "--",
                                      *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     stderr=subprocess.DEVNULL, text=True,
                                     env={**os.environ, **(env or {})}, start_new_session=True)
        self.addCleanup(collector.__exit__, None, None, None)
        while (line := collector.stdout.readline()) != "waiting\n":
            self.assertTrue(line)
        return collector

    def install(self, folder):
        (self.dir / folder).mkdir()
        for part in PARTS:
            shutil.copy(BUILD / part, self.dir / folder)
        self.recording = next(self.names)
        return self.dir / folder


class Command(Case):
    def test_keeps_its_input_output_and_status(self):
        done = self.record("sh", "-c", "cat; echo 'é x' >&2; exit 7", input="in\n", status=7)
        self.assertEqual(done.stdout, "in\n")
        self.assertEqual(done.stderr, f"é x\nxeprobe: {self.recording}: the command launched "
                                      "nothing through Level Zero or OpenCL\n")
        self.assertEqual(query(self.recording, "SELECT command, tools, placement, exit_status, "
                               "complete FROM recording"),
                         [{"command": "sh -c 'cat; echo '\\''é x'\\'' >&2; exit 7'", "complete": 1,
                           "tools": "time,count", "placement": "tuned", "exit_status": 7}])

    def test_inherits_no_file_and_no_signal_state_of_the_collector(self):
        probe = ("sh", "-c", "ls /proc/$$/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status")
        self.assertEqual(self.record(*probe).stdout, self.simulate(*probe).stdout)

    def test_keeps_an_ignored_sigchld_which_does_not_hold_up_a_worker(self):
        ignoring, show = ("env", "--ignore-signal=CHLD"), ("grep", "^SigIgn", "/proc/self/status")
        done = self.simulate(*ignoring, XEPROBE, "record", "-t", "latency", "-o", self.dir / "db", "--", *show,
                             env={"XEPROBE_CACHE": "off"})
        self.assertEqual(done.stdout, self.simulate(*ignoring, *show).stdout)

    def test_gets_signals_and_its_death_is_passed_on(self):
        collector = self.start("sh", "-c", "echo waiting; exec cat")
        collector.terminate()
        self.assertEqual(collector.wait(60), -signal.SIGTERM)
        self.assertEqual(query(self.recording, "SELECT exit_status, complete FROM recording"),
                         [{"exit_status": 128 + signal.SIGTERM, "complete": 1}])

    def test_gets_a_signal_to_its_group_once(self):
        # Blocked signals of one kind merge, so the command takes the first before xeprobe goes on.
        collector = self.start(sys.executable, "-uc", """if True:
            import signal
            wanted = {signal.SIGUSR1, signal.SIGUSR2}
            signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
            print("waiting")
            for _ in range(2):
                print(signal.sigwait(wanted).name)""")
        collector.send_signal(signal.SIGSTOP)
        os.killpg(collector.pid, signal.SIGUSR1)
        first = collector.stdout.readline()
        collector.send_signal(signal.SIGCONT)
        collector.send_signal(signal.SIGUSR2)
        self.assertEqual((first, collector.stdout.read()), ("SIGUSR1\n", "SIGUSR2\n"))

    def test_is_followed_through_wrappers_and_children(self):
        self.assert_exact("sh", "-c", '"$@" once; exec env "$@" once once', "sh", *CLIENT)
        rows = view(self.recording, "kernels")
        self.assertEqual(sorted((row["comm"], row["launches"]) for row in rows),
                         [("agent_ze", 1), ("agent_ze", 2)])

    @unittest.skipIf(SANITIZED, "the sanitizer cannot start behind a preloaded libm")
    def test_keeps_the_users_own_layers_and_libraries(self):
        show = ("sh", "-c", 'echo "$LD_PRELOAD $OPENCL_LAYERS"')
        env = {"LD_PRELOAD": "libm.so.6", "OPENCL_LAYERS": "mine.so"}
        agent = (BUILD / "libxeprobe-agent.so").resolve()
        self.assertEqual(self.record(*show, env=env).stdout, f"libm.so.6:{agent} mine.so:{agent}\n")

    def test_runs_from_a_folder_with_spaces_and_accents(self):
        folder = self.install("é t:é")
        run(folder / "xeprobe", "record", "--sim=dg2", "-o", "ré sultat.db", "--", "sh", "-c",
            '"$1" "$2" once && "$3" "$4" start once', "sh", *CLIENT, PROGRAMS / "agent_cl",
            KERNELS / "agent.cl", cwd=folder)
        rows = view(folder / "ré sultat.db", "kernels")
        self.assertEqual([row["threads"] > 0 for row in rows], [True, True])

    def test_each_tool_alone(self):
        self.record(*CLIENT, "once", options=("-t", "time"))
        kernel = self.kernels()["collatz"]
        self.assertEqual((kernel["instructions"], kernel["gpu_ns"] > 0), (None, True))
        self.assert_exact(*CLIENT, "once", options=("-t", "count"))
        self.assertIsNone(self.kernels()["collatz"]["gpu_ns"])


class Refusals(Case):
    def assert_refused(self, words, *arguments, status, program=XEPROBE):
        """One message, a command that has not run, and an earlier recording that is untouched."""
        earlier = self.dir / "xeprobe.db"
        earlier.write_text("earlier")
        before = sorted(self.dir.iterdir())
        done = run(program, "record", *arguments, status=status, cwd=self.dir)
        self.assertRegex(done.stderr, rf"\Axeprobe: .*{words}.*\n(    try: .*\n)?\Z")
        self.assertEqual((done.stdout, earlier.read_text(), sorted(self.dir.iterdir())),
                         ("", "earlier", before))

    def test_mistakes_in_the_command_line(self):
        for words, *arguments in (("no tool 'tme'.*time,count,driver", "-t", "count,tme", "echo"),
                                  ("no placement 'x'", "--placement", "x", "echo"),
                                  ("need the count tool", "-t", "time", "-k", "a*", "echo"),
                                  ("empty argument", "-o", "", "echo"),
                                  ("needs a command",)):
            self.assert_refused(words, *arguments, status=2)

    def test_commands_that_cannot_run(self):
        self.assert_refused("cannot run no-such: No such file", "--sim", "no-such", status=127)
        self.assert_refused("Permission denied", "--sim", KERNELS / "agent.cl", status=126)

    def test_an_unwritable_output(self):
        self.assert_refused("absent/out.db", "--sim", "-o", "absent/out.db", "echo", status=125)

    def test_no_gpu(self):
        hide = '[ ! -e /dev/dri ] || mount -t tmpfs none /dev/dri; exec "$@"'
        done = run("unshare", "-Urm", "sh", "-c", hide, "sh", XEPROBE, "record", "echo",
                   status=125, cwd=self.dir)
        self.assertRegex(done.stderr, r"\Axeprobe: no Intel GPU.*--sim.*\n\Z")
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_an_incomplete_installation(self):
        for part in ("xeprobe-worker", "libxeprobe-agent.so"):
            folder = self.install(f"without-{part}")
            (folder / part).unlink()
            self.assert_refused(f"not installed completely.*{part}", "--sim", "echo", status=125,
                                program=folder / "xeprobe")

    def broken(self, *libraries):
        """An environment in which these libraries cannot be loaded."""
        for library in libraries:
            (self.dir / library).touch()
        return {"LD_LIBRARY_PATH": str(self.dir)}

    def test_no_iga(self):
        done = self.record("echo", status=125, env=self.broken("libiga64.so.1", "libiga64.so.2"))
        self.assertRegex(done.stderr, r"\Axeprobe: .*libiga64.*\n\Z")
        self.assertFalse(self.recording.exists())

    def test_no_runtime(self):
        done = self.record(*CLIENT, "once", status=1, env=self.broken("libze_intel_gpu.so.1"))
        self.assertIn("Intel's GPU runtime (libze_intel_gpu.so.1) is not installed", done.stderr)

    def test_a_runtime_older_than_the_gpu(self):
        self.device = ("--device", "bmg")
        for client in ((*CLIENT, "once"), (PROGRAMS / "agent_cl", KERNELS / "agent.cl", "start")):
            self.assertIn("the runtime may be too old", self.record(*client, status=1).stderr)

    def test_a_loader_without_its_tracing_layer(self):
        loader = run("ldd", CLIENT[0]).stdout.split("libze_loader.so.1 => ")[1].split()[0]
        shutil.copy(loader, self.dir)
        done = self.record(*CLIENT, "once", env=self.broken("libze_tracing_layer.so.1"))
        self.assertEqual(done.stdout, "once: correct\n")
        self.assertRegex(done.stderr, r"Level Zero was not followed: .*libze_tracing_layer")

    def test_an_earlier_recording_is_kept(self):
        (self.dir / "xeprobe.db").write_text("earlier")
        done = xeprobe("record", "--sim", "true", cwd=self.dir)
        self.assertIn("the earlier file is now xeprobe.db.1", done.stderr)
        self.assertEqual((self.dir / "xeprobe.db.1").read_text(), "earlier")


# Runs as the recorded command, and talks nonsense to the collector that started it.
FALSE_AGENT = r"""
import mmap, os, random, socket, struct
def ask(request):
    with socket.socket(socket.AF_UNIX) as collector:
        collector.connect("\0" + os.environ["XEPROBE_SOCKET"])
        collector.sendall(request)
        collector.shutdown(socket.SHUT_WR)
        return socket.recv_fds(collector, 4096, 1)[1]
def record(kind, body):
    return struct.pack("II", kind, len(body)) + body + bytes(-len(body) % 8)
generator = random.Random(1)
silent = socket.socket(socket.AF_UNIX)
silent.connect("\0" + os.environ["XEPROBE_SOCKET"])
for kind in range(14):
    ask(record(kind, generator.randbytes(40) + b"\0"))
    ask(struct.pack("II", kind, 1 << 31))
    (fd,) = ask(record(1, struct.pack("I", 2)))
    event = record(kind, bytes(generator.choice((0, 1, 255)) for _ in range(generator.randrange(99))))
    ring = mmap.mmap(fd, 0)
    ring[128:128 + len(event)] = event
    ring[:8] = struct.pack("Q", len(event) if kind else 1 << 40)
"""


class Survival(Case):
    def test_the_program_outlives_the_collector(self):
        collector = self.start(*CLIENT, "once", "prompt", "new-module", "once", "rerun")
        deadline = time.monotonic() + 60
        while not query(self.recording, "SELECT * FROM block_counts"):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.1)
        os.kill(collector.pid, signal.SIGKILL)
        output, _ = collector.communicate("\n", timeout=120)
        self.assertTrue(output.endswith("once: correct\nrerun: correct\n"), output)
        self.assertEqual(self.kernels()["collatz"]["launches"], 1)
        self.assertFalse(view(self.recording, "health")[0]["complete"])

    def test_events_are_lost_only_to_a_stalled_collector_and_then_counted(self):
        (self.dir / "k.cl").write_text("kernel void nothing() {}")
        collector = self.start(PROGRAMS / "agent_cl", self.dir / "k.cl", "start", "flood", "prompt",
                               "flood", env=POCL_ONLY)
        collector.send_signal(signal.SIGSTOP)
        collector.stdin.close()
        output = [collector.stdout.readline() for _ in range(2)]
        collector.send_signal(signal.SIGCONT)
        self.assertEqual((output[-1], collector.wait(120)), ("flood: correct\n", 0))
        (stored,) = query(self.recording, "SELECT count(*) + count(gpu_end_ns) AS events, "
                          "count(gpu_end_ns) FILTER (WHERE id <= 70000) AS first FROM launches")
        lost = view(self.recording, "health")[0]["lost_events"]
        self.assertEqual((stored["first"], lost > 0), (70000, True))
        # The end of a launch whose start was lost has no row to go to.
        self.assertAlmostEqual(stored["events"] + lost, 4 * 70000, delta=1000)

    def test_a_worker_that_fails_costs_only_the_counts(self):
        folder = self.install("copy")
        for script, words in (("kill -SEGV $$", "worker died on its module: Segmentation fault"),
                              ("exit 3", "status 3"),
                              (f"{BUILD / 'xeprobe-worker'} \"$@\" | head -c 999", "damaged")):
            (folder / "xeprobe-worker").write_text(f"#!/bin/sh\nulimit -c 0\n{script}\n")
            done = run(folder / "xeprobe", "record", "--sim", "-o", self.recording, *CLIENT, "once")
            kernel = self.kernels()["collatz"]
            self.assertEqual((done.stdout, kernel["instructions"]), ("once: correct\n", None))
            self.assertIn(words, kernel["reason"])

    def test_nonsense_from_an_agent_harms_no_other(self):
        self.record("sh", "-c", '"$0" -c "$1" && "$2" "$3" once', sys.executable, FALSE_AGENT,
                    *CLIENT)
        self.assertGreater(self.kernels()["collatz"]["instructions"], 0)
        self.assertIn("its agent's events are damaged, so the rest of them were dropped",
                      self.notes())
        self.assertGreater(view(self.recording, "health")[0]["lost_events"], 0)
