# SPDX-License-Identifier: MIT
"""Probes that are attached to running programs. XEPROBE_CYCLES sets how often, for `Cycles`."""
import json
import os
import signal
import sqlite3
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from attaching import ITEMS, AttachCase, Program, expected_maps, maps_of, until
from daemons import ALICE, BOB
from support import BUILD, KERNELS, SANITIZED, XEPROBE, run, view

CYCLES = int(os.environ.get("XEPROBE_CYCLES", 3))


class Cycles(AttachCase):
    def cycle(self, mode):
        program, buffers = self.paced(mode, is_traced=True), []
        for cycle in range(CYCLES):
            program.launch(1)
            self.attach(program, "count", "params", f"weight={cycle + 1}")
            launches = 1 + cycle % 4
            rounds = program.launch(launches)
            attached = program.buffers()
            self.assertEqual(maps_of(self.rows("probe", "detach", program.pid)),
                             expected_maps(launches, rounds, cycle + 1))
            program.launch(1)
            buffers.append(program.buffers())
            self.assertLess(buffers[-1], attached)
        program.launch(3)
        self.assertEqual(self.rows("kernel", "show", program.pid)[0]["launches"], program.launches)
        self.assertEqual(self.rows("proc", "show", program.pid)[0]["notes"], [])
        # A leak would add one in each cycle. The runtime adds a few for its commands, as it does without probes.
        self.assertLessEqual(max(buffers) - buffers[1], CYCLES // 10)

        executed, plain = program.executed(), self.plain(mode, program.launches)
        expected, launch = [], 0
        for cycle in range(CYCLES):
            expected += plain[launch], plain[launch + 2 + cycle % 4]
            launch += 3 + cycle % 4
        self.assertEqual([line for line in executed if line[0] == plain[0][0]], expected + plain[-3:])

    def test_level_zero(self):
        self.cycle("immediate")

    def test_opencl(self):
        self.cycle("opencl")

    def cycle_in_flight(self, name):
        program, probed = Program(self, name, self.binary), 0
        for _ in range(CYCLES):
            self.attach(program)
            until(lambda: maps_of(self.rows("map", "dump", program.pid, "name", "items")).get("items", {}).get(0))
            maps = maps_of(self.rows("probe", "detach", program.pid))
            launches = len(maps["starts"])
            self.assertEqual(maps, expected_maps(launches, maps["rounds"][0]))
            probed += launches
        time.sleep(0.2)
        launches = int(program.say())
        self.assertEqual(self.rows("kernel", "show", program.pid)[0]["launches"], launches)
        original = self.plain("immediate", 1)[0][0]
        self.assertEqual(sum(code == original for code, _ in program.executed()), launches - probed)

    def test_level_zero_threads_with_launches_in_flight(self):
        self.cycle_in_flight("busy_ze")

    def test_opencl_threads_with_launches_in_flight(self):
        self.cycle_in_flight("busy_cl")


class Verbs(AttachCase):
    def test_counts_equal_the_virtual_gpus(self):
        for mode in "rerecorded", "opencl":
            with self.subTest(mode):
                program = self.paced(mode)
                program.launch(3)
                self.assertEqual(self.rows("probe", "attach", program.pid, "count", "kernels", "si*")[0]["state"], "waiting")
                program.launch(5)
                self.assertEqual(self.figures(program, "launches", "timed_launches"), (8, 8))
                [kernel], [probe] = self.rows("kernel", "list", program.pid), self.rows("probe", "list", program.pid)
                instructions = sum(count for _, count in self.plain(mode, 5))
                self.assertEqual([kernel[name] for name in ("kernel", "instrumented", "launches", "counted_launches", "instructions")],
                                 ["sizes", True, 8, 5, instructions])
                self.assertEqual((probe["state"], probe["instrumented"], probe["refused"]), ("attached", 1, 0))
                self.ask("probe", "detach", program.pid, "output", self.dir / f"{mode}.db")
                self.assertEqual(view(self.dir / f"{mode}.db", "kernels")[0]["instructions"], instructions)
                self.assertEqual(self.rows("kernel", "show", program.pid), [{**kernel, "instrumented": False}])
                self.assertEqual(self.rows("probe", "list", program.pid), [])

    def test_maps_are_listed_dumped_and_cleared_and_outlive_their_process(self):
        program = self.paced("immediate")
        self.attach(program, "params", "weight = 0x10")
        rounds = program.launch(2)
        self.assertEqual(maps_of(self.rows("map", "dump", program.pid)), expected_maps(2, rounds, 16))
        self.assertCountEqual([(row["map"], row["kind"], row["entries"]) for row in self.rows("map", "list", program.pid)],
                              [("items", "array", 1), ("rounds", "hash", ITEMS), ("starts", "ring", 2)])
        self.assertIn("no map 'other'", self.error("map", "dump", program.pid, "name", "other", status=4))
        self.assertEqual(self.rows("map", "clear", program.pid), [])
        self.assertEqual(self.rows("map", "dump", program.pid), [])
        rounds = program.launch(3)
        program.end()
        self.assertEqual(self.rows("probe", "list", program.pid)[0]["state"], "ended")
        self.assertEqual(maps_of(self.rows("probe", "detach", program.pid)), expected_maps(3, rounds, 16))
        self.assertEqual(self.rows("kernel", "show", program.pid)[0]["launches"], 5)

    def test_a_script(self):
        program = self.paced("opencl")
        self.ask("probe", "attach", program.pid, "script", "atomic { @bytes[kernel] = sum(size); @n = count(); }")
        rounds = program.launch(4)
        self.assertEqual(self.ask("map", "dump", program.pid, "name", "@n").stdout, f"@n: {rounds * ITEMS}\n")
        self.assertEqual([(row["map"], row["kind"]) for row in self.rows("map", "list", program.pid)], [("bytes", "sum"), ("n", "count")])
        self.assertEqual(maps_of(self.rows("probe", "detach", program.pid))["bytes"], {"sizes": 4 * rounds * ITEMS})

    def test_a_script_cannot_steer_the_terminal_of_whoever_dumps_it(self):
        program = self.paced("immediate")
        self.ask("probe", "attach", program.pid, "script", 'entry /global_id == 7/ { printf("\x1b[2J %d\\n", global_id); }')
        program.launch(2)
        self.assertRegex(self.ask("map", "dump", program.pid).stdout, r"\A([^\x1b\n]*\[2J 7\n){2}\Z")

    @unittest.skipIf(SANITIZED, "LeakSanitizer cannot follow unshare into the namespace")
    def test_a_process_in_a_pid_namespace_before_and_after_exec(self):
        script = f'echo ready; read line; exec {self.bin / "paced_ze"} {self.binary} immediate'
        program = Program(self, "/usr/bin/unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script)
        program.pid = int(Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text())
        self.attach(program)
        self.assertEqual(program.say(), "ready")
        rounds = program.launch(2)
        self.assertEqual(maps_of(self.rows("probe", "detach", program.pid)), expected_maps(2, rounds))

    def test_dumps_are_the_code_that_runs(self):
        program = self.paced("immediate")
        program.launch(1)
        self.assertEqual(self.ask("kernel", "dump", program.pid, "name", "s*").stdout,
                         run(XEPROBE, "binary", "dump", self.binary).stdout)
        self.assertIn("not instrumented", self.error("kernel", "dump", program.pid, "instrumented", status=4))
        self.ask("probe", "attach", program.pid, "count")
        program.launch(1)
        for form in "original", "instrumented":
            self.ask("kernel", "dump", program.pid, form, "file", self.dir / form)
        self.assertEqual((self.dir / "original").read_bytes(), self.binary.read_bytes())
        run(XEPROBE, "binary", "verify", self.dir / "instrumented")
        self.assertEqual(self.ask("kernel", "dump", program.pid, "instrumented", "-j").stdout,
                         run(XEPROBE, "binary", "dump", self.dir / "instrumented", "-k", "sizes__xp", "-j").stdout)
        self.assertIn("File exists", self.error("kernel", "dump", program.pid, "file", self.dir / "original", status=1))

    @unittest.skipIf(any(BUILD.glob("sanitizer/*tsan*")), "ThreadSanitizer holds back the signal that ends demangling")
    def test_kernels_are_chosen_by_either_name_and_a_slow_one_stays_a_symbol(self):
        slow = "_Z1fDp1BI1A" + "".join(f"S_IS{part}_S{part}_E" for part in "0123456789ABCDEFGHIJKLMNOPQRSTUVWX") + "E"
        program = self.paced("immediate")
        program.launch(1)
        self.rows("kernel", "list")
        self.stop_daemon()
        with closing(sqlite3.connect(self.home / "state/state.db")) as db, db:
            for symbol in slow, "_Z5saxpyfPf":
                added = db.execute("INSERT INTO kernels (name) VALUES (?)", [symbol]).lastrowid
                db.execute("INSERT INTO launch_sums (process_id, kernel_id, kind, launches) "
                           "SELECT id, ?, 'kernel', 7 FROM processes", [added])
        self.start_daemon()
        self.assertEqual([(row["kernel"], row["symbol"], row["launches"]) for row in self.rows("kernel", "list")],
                         [(slow, slow, 7), ("saxpy(float, float*)", "_Z5saxpyfPf", 7), ("sizes", "sizes", 1)])
        for name in "saxpy*", "_Z5*", "saxpy(float, float*)":
            self.assertRegex(self.ask("kernel", "show", program.pid, "name", name).stdout, r"\nsymbol +_Z5saxpyfPf\n")
        self.assertIn("no agent has sent", self.error("kernel", "dump", program.pid, "name", "sax*", status=4))
        for verb in "show", "dump":
            self.assertIn("2 kernels of", self.error("kernel", verb, program.pid, "name", "s*", status=1))
            self.assertIn("a kernel like x", self.error("kernel", verb, program.pid, "name", "x", status=4))

    def test_mistakes_are_named_and_leave_no_attachment(self):
        program = self.paced("immediate")
        (self.dir / "wrong.cl").write_text("#include <xeprobe/probe.h>\n\nXP_PROBE(\"entry\") void f(void) { unknown++; }\n")
        for words, message in [(("file", self.dir / "none.cl"), "No such file"),
                               (("file", self.dir / "wrong.cl"), "wrong.cl:3:.*unknown"),
                               (("file", self.probes, "params", "other=1"), "no parameter 'other'; they have weight"),
                               (("count", "params", "weight"), "NAME=VALUE")]:
            with self.subTest(words):
                done = self.ask("probe", "attach", program.pid, *words, "-j", status=1)
                self.assertRegex(json.loads(done.stdout)["error"], message)
        self.assertIn("no attachment", self.error("probe", "detach", program.pid, status=4))
        self.assertIn("has no agent", self.error("probe", "attach", os.getpid(), "count", status=5))
        self.assertNotIn(os.getpid(), [row["pid"] for row in self.rows("proc", "list")])
        self.ask("probe", "attach", program.pid, "script", "entry { @n = count(); }")
        self.assertIn("has an attachment", self.error("probe", "attach", program.pid, "count", status=5))
        for path in "/no/such/file", self.probes / "file":
            self.assertIn("cannot create", self.error("probe", "detach", program.pid, "output", path, status=1))
        program.launch(1)
        taken = self.dir / "taken".ljust(255, "n")
        taken.write_text("No longer name is free to put this aside.")
        done = self.ask("probe", "detach", program.pid, "output", taken, status=1)
        self.assertEqual((done.stdout, "taken" in done.stderr), (f"@n: {ITEMS}\n", True))

    def test_launches_in_flight_at_a_question_keep_their_times(self):
        program = Program(self, "busy_ze", self.binary)
        program.say()
        self.ask("probe", "attach", program.pid, "count")
        program.say()
        until(lambda: self.rows("kernel", "list", program.pid))
        for _ in range(30):
            self.ask("probe", "list")
        launches = int(program.say())
        self.assertEqual(self.figures(program, "launches", "timed_launches"), (launches, launches))

    def test_lists_fail_neither_for_a_busy_attachment_nor_for_one_that_ends(self):
        program = self.paced("immediate")
        self.ask("probe", "attach", program.pid, "count")
        keeper = int(Path(f"/proc/{self.daemon.pid}/task/{self.daemon.pid}/children").read_text().split()[-1])
        os.kill(keeper, signal.SIGSTOP)
        with ThreadPoolExecutor(21) as pool:
            answers = [pool.submit(self.rows, "probe", "detach", program.pid)]
            time.sleep(0.3)
            answers += [pool.submit(self.rows, "map", "list") for _ in range(20)]
            time.sleep(0.5)
            os.kill(keeper, signal.SIGCONT)
        self.assertEqual([answer.result() for answer in answers], [[]] * 21)

    def refusal(self, program, *words):
        """Why a program's kernel was left alone, which it was."""
        program.launch(3)
        self.ask("probe", "attach", program.pid, "count", *words)
        program.launch(3)
        [kernel] = self.rows("kernel", "list", program.pid)
        self.assertEqual((kernel["instrumented"], self.rows("probe", "list", program.pid)[0]["refused"]), (False, not words))
        said = self.ask("probe", "detach", program.pid).stderr
        self.assertEqual(kernel["reason"] in said, not words)
        executed = program.executed()
        self.assertEqual(executed[-3:], executed[-6:-3])
        return kernel["reason"]

    def test_a_module_with_variables_is_left_alone(self):
        source = self.dir / "variables.cl"
        source.write_text("global uint runs = 1;\nkernel void tick(void) { runs++; }\n" + (KERNELS / "selection.cl").read_text())
        binary = self.compile(source, self.dir / "variables", "-cl-std=CL3.0")
        self.assertIn("its module has variables", self.refusal(self.paced("immediate", binary)))

    def test_a_list_that_was_recorded_before_is_left_alone(self):
        self.assertIn("command list before the attachment", self.refusal(self.paced("replayed")))

    def test_a_kernel_that_is_not_chosen_is_left_alone(self):
        self.assertIn("not selected", self.refusal(self.paced("opencl"), "kernels", "other*"))
        self.assertIn("not selected", self.refusal(self.paced("replayed"), "kernels", "other*"))

    def test_a_list_that_was_recorded_meanwhile_is_named_and_goes_on_working(self):
        program = self.paced("replayed")
        self.attach(program)
        rounds = program.launch(5)
        self.assertEqual(maps_of(self.rows("map", "dump", program.pid)), expected_maps(5, rounds))
        self.assertIn("command lists hold 3 launches", self.ask("probe", "detach", program.pid).stderr)
        program.launch(5)
        self.attach(program)
        program.launch(5)
        self.assertEqual(self.rows("probe", "detach", program.pid), [])

    def test_the_original_runs_again_after_the_keeper_or_the_daemon_is_killed(self):
        program, plain = self.paced("opencl"), self.plain("opencl", 6)
        for victim in "keeper", "daemon":
            self.attach(program)
            program.launch(1)
            [socket] = (self.home / "attached").glob(f"*-{program.pid}")
            if victim == "keeper":
                children = Path(f"/proc/{self.daemon.pid}/task/{self.daemon.pid}/children").read_text().split()
                os.kill(int(children[-1]), signal.SIGKILL)
                until(lambda: "died" in "".join(self.rows("proc", "show", program.pid)[0]["notes"]))
            else:
                self.stop_daemon(signal.SIGKILL)
                until(lambda: not socket.exists())
                self.start_daemon()
            time.sleep(0.1)
            program.launch(2)
        self.assertEqual([line for line in program.executed() if line[0] == plain[0][0]], plain[1:3] + plain[4:])


@unittest.skipIf(os.geteuid(), "only root can be two users")
class Users(AttachCase):
    def test_a_user_probes_only_what_is_theirs_and_reads_no_file_through_the_daemon(self):
        program = self.paced("immediate", uid=ALICE)

        def ask(uid, *words, status=0):
            done = self.ask(*words, uid=uid, status=status)
            return done.stdout + done.stderr

        secret, including = self.dir / "secret", self.dir / "including.cl"
        secret.write_text("the_secret_word\n")
        secret.chmod(0o640)
        including.write_text(f'#include "{secret}"\n')
        for file in secret, including:
            said = ask(ALICE, "probe", "attach", program.pid, "file", file, status=1)
            self.assertIn("Permission denied", said)
            self.assertNotIn("the_secret_word", said)
        ask(BOB, "probe", "attach", program.pid, "count", status=4)
        ask(ALICE, "probe", "attach", program.pid, "file", self.probes)
        program.launch(2)
        for words in ("probe", "detach"), ("map", "dump"), ("map", "clear"), ("kernel", "show"), ("kernel", "dump"):
            self.assertIn("knows no process", ask(BOB, *words, program.pid, status=4))
        for name in "probe", "map", "kernel":
            self.assertNotIn("paced_ze", ask(BOB, name, "list", "-j"))
            self.assertIn("paced_ze", ask(ALICE, name, "list", "-j"))
        self.assertIn(f'"value":{2 * ITEMS}', ask(ALICE, "probe", "detach", program.pid, "-j").replace(" ", ""))
